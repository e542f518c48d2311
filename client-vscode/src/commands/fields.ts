// The rows of the start form: what each shows, and how it is changed.
import * as vscode from "vscode";
import type { Options, Settings, Status } from "../generated/protocol";
import { withField } from "../server/settings";
import { brief } from "../text";
import { askAgent, askAgents, askChecks } from "./asking";
import type { Choices } from "./choices";

export interface Field {
  label: string;
  show: (settings: Settings, options: Options) => string;
  ask: (settings: Settings, options: Options) => Promise<Choices | undefined>;
}

const KEEP_OPEN = { ignoreFocusOut: true };

export const CHECKS: Field = {
  label: "$(beaker) Checks",
  show: ({ verify }, { checks: [found] }) =>
    verify.commands.join("; ") || (found ? `none chosen (found: ${found})` : "none"),
  async ask({ verify }, options) {
    const proposed = verify.commands.length ? verify.commands : options.checks.slice(0, 1);
    const commands = await askChecks("Checks", proposed, options);
    return commands && { verify: { commands } };
  },
};

export const AGENT: Field = {
  label: "$(hubot) Agent",
  show: ({ agent }, options) => (agent ? nameOf(agent) : (options.agents[0]?.name ?? "not chosen")),
  async ask({ agent }, options) {
    const chosen = await askAgent("Agent", typeof agent === "string" ? agent : "", options);
    return chosen ? { agent: chosen } : undefined;
  },
};

const FALLBACK: Field = {
  label: "$(arrow-swap) Fallback",
  show: ({ fallback }) => fallback.map(nameOf).join(", ") || "none",
  async ask({ fallback }, options) {
    const named = fallback.filter((agent) => typeof agent === "string");
    const agents = await askAgents("Fallback", named, options);
    return agents && { fallback: agents };
  },
};

function nameOf(agent: NonNullable<Settings["agent"]>): string {
  return typeof agent === "string" ? agent : ("acp" in agent ? agent.acp : agent.command).join(" ");
}

const FLOW: Field = {
  label: "$(git-merge) Flow",
  show: ({ flow, executionMode }) =>
    flow ?? (executionMode === "fresh_context" ? "ralph_loop" : "stateful_ralph"),
  async ask(_, options) {
    const flows = options.flows.map(({ name, about }) => ({ label: name, description: about }));
    const picked = await vscode.window.showQuickPick(flows, { title: "Flow", ...KEEP_OPEN });
    return picked && { flow: picked.label as Settings["flow"] };
  },
};

const BUDGET: Field = {
  label: "$(dashboard) Limits",
  show: (settings) =>
    limitsOf(settings)
      .filter(({ value }) => value !== "0")
      .map(({ label, description }) => `${label}: ${description}`)
      .join("; "),
  ask: (settings) => askLimit(settings),
};

const MODES = {
  ask: { label: "Attended", description: "asks before commands other than the checks" },
  auto: { label: "Unattended", description: "the agent may run anything, with no sandbox" },
};

const PERMISSIONS: Field = {
  label: "$(shield) Permissions",
  show: ({ permissions }) => `${MODES[permissions].label}: ${MODES[permissions].description}`,
  async ask() {
    const options = { title: "Permissions", ...KEEP_OPEN };
    const picked = await vscode.window.showQuickPick([MODES.ask, MODES.auto], options);
    return picked && { permissions: picked === MODES.auto ? "auto" : "ask" };
  },
};

export function fieldItems(settings: Settings, options: Options) {
  return [CHECKS, AGENT, FALLBACK, FLOW, BUDGET, PERMISSIONS].map((field) => ({
    label: field.label,
    description: brief(field.show(settings, options), 200),
    field,
  }));
}

/** The limits in force, each with what to say when it is asked for. */
function limitsOf({ maxTurns, maxIterations, budget }: Settings | Status) {
  const { dollars, hours, outputTokens } = budget ?? {};
  const limit = (field: string, label: string, amount: unknown, prompt: string) => {
    const description = typeof amount === "number" ? amount.toLocaleString("en") : String(amount);
    return { field, label, description, prompt, value: String(amount) };
  };
  return [
    limit("maxTurns", "Turns", maxTurns, "A whole number, or unlimited if the budget has a cap."),
    limit("maxIterations", "Rounds in a turn", maxIterations, "Each is one call, then the checks."),
    limit("budget.dollars", "Dollars", dollars, "Such as 5 or 0.50. 0 is no cap."),
    limit("budget.hours", "Hours", hours, "Active time, such as 2 or 90m. 0 is no cap."),
    limit("budget.outputTokens", "Output tokens", outputTokens, "Such as 500k. 0 is no cap."),
  ];
}

/** Gets a new value for one limit. The server reads an amount as it was typed. */
export async function askLimit(inForce: Settings | Status, suffix = "") {
  const options = { title: "Limits", ...KEEP_OPEN };
  const limit = await vscode.window.showQuickPick(limitsOf(inForce), options);
  if (!limit) return undefined;
  const { field, label, prompt, value } = limit;
  const question = { title: label + suffix, prompt, value, ...KEEP_OPEN };
  const text = (await vscode.window.showInputBox(question))?.trim();
  return text ? withField({}, field, /^\d+$/.test(text) ? Number(text) : text) : undefined;
}
