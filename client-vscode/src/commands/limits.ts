// The limits that can be typed in, when starting and when resuming.
import * as vscode from "vscode";
import type { Budget, SettingsInput } from "../generated/protocol";

export type Limits = Pick<SettingsInput, "maxTurns" | "maxIterations" | "budget">;

export interface InForce {
  maxTurns: number | "unlimited" | null;
  maxIterations: number | null;
  budget: Budget | null;
}

export interface Limit {
  label: string;
  hint: string;
  /** 0 is no cap. */
  current: (limits: InForce) => number;
  form: RegExp;
  set: (amount: number) => Limits;
}

const DECIMAL = String.raw`(\d+(\.\d*)?|\.\d+)`;
const SCALES: Partial<Record<string, number>> = { k: 1e3, m: 1e6 };

export const LIMITS = {
  turns: {
    label: "Turns",
    hint: "A whole number. 0 is unlimited, as long as the budget has a cap.",
    current: ({ maxTurns }) => (typeof maxTurns === "number" ? maxTurns : 0),
    form: /^\d+$/,
    set: (amount) => ({ maxTurns: amount || "unlimited" }),
  },
  rounds: {
    label: "Rounds in a turn",
    hint: "A whole number from 1. A round is one call to the agent, then the checks.",
    current: ({ maxIterations }) => maxIterations ?? 0,
    form: /^[1-9]\d*$/,
    set: (maxIterations) => ({ maxIterations }),
  },
  dollars: {
    label: "Dollars",
    hint: "An amount such as 5 or 0.50. 0 is no cap.",
    current: ({ budget }) => budget?.dollars ?? 0,
    form: new RegExp(String.raw`^\$?${DECIMAL}$`),
    set: (dollars) => ({ budget: { dollars } }),
  },
  hours: {
    label: "Hours",
    hint: "Hours of active time, such as 2 or 0.5. 0 is no cap.",
    current: ({ budget }) => budget?.hours ?? 0,
    form: new RegExp(`^${DECIMAL}$`),
    set: (hours) => ({ budget: { hours } }),
  },
  tokens: {
    label: "Output tokens",
    hint: "A count such as 500k or 10m. 0 is no cap.",
    current: ({ budget }) => budget?.outputTokens ?? 0,
    form: new RegExp(String.raw`^(\d+|${DECIMAL}[km])$`, "i"),
    set: (amount) => ({ budget: { outputTokens: Math.ceil(amount) } }),
  },
} satisfies Record<string, Limit>;

export function limitItems(inForce: InForce) {
  return Object.values<Limit>(LIMITS).map((limit) => {
    const amount = limit.current(inForce);
    const description = amount ? amount.toLocaleString("en") : "no cap";
    return { label: limit.label, description, limit };
  });
}

export async function askLimit(limit: Limit, title: string, proposal: number) {
  const typed = await vscode.window.showInputBox({
    title,
    prompt: limit.hint,
    value: String(proposal),
    ignoreFocusOut: true,
    validateInput: (text) => (limit.form.test(text.trim()) ? undefined : limit.hint),
  });
  if (typed === undefined) return undefined;
  const text = typed.trim().toLowerCase().replace("$", "");
  return limit.set(parseFloat(text) * (SCALES[text.slice(-1)] ?? 1));
}
