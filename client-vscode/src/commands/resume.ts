import * as vscode from "vscode";
import { Code, codeOf } from "../errors";
import type { ResumeParams, Status } from "../generated/protocol";
import { type Ralph, runParams, type Target } from "../ralph";
import { saveFirst } from "../unsaved";
import { askLimit, type Limit, limitItems, LIMITS, type Limits } from "./limits";

export async function resume(ralph: Ralph, { status }: Target): Promise<void> {
  await resumeRun(ralph, status, {});
}

export async function resumeWith(ralph: Ralph, { status }: Target): Promise<void> {
  const spent = spentLimit(status);
  const limits = limitItems(status).map(({ label, description, limit }) => ({
    label: `$(dashboard) ${label}`,
    description: limit === spent ? `${description}, all spent` : description,
    ask: () => raise(limit, status),
    limit,
  }));
  const choices: (vscode.QuickPickItem & { ask: () => Promise<ResumeParams | undefined> })[] = [
    ...limits.filter(({ limit }) => limit === spent),
    { label: "$(comment) A message", description: "for the agent's next prompt", ask: askMessage },
    ...limits.filter(({ limit }) => limit !== spent),
    {
      label: "$(refresh) A fresh conversation",
      description: "from the task and the memory",
      ask: () => Promise.resolve({ fresh: true }),
    },
  ];
  const chosen = await vscode.window.showQuickPick(choices, { title: "Resume With" });
  const params = await chosen?.ask();
  if (params) await resumeRun(ralph, status, params);
}

/** If a spent limit is in the way, this asks for a higher one, and so keeps a typed message. */
export async function resumeRun(ralph: Ralph, status: Status, params: ResumeParams): Promise<void> {
  if (!(await saveFirst(ralph.runs.uriOf(status.workspace)))) return;
  const send = async (more: Limits) => {
    const request = { ...runParams(status), ...params, ...more };
    await ralph.logs.showOnStart(await ralph.server.request("ralph/resume", request));
  };
  try {
    await send({});
  } catch (error) {
    const spent = spentLimit(status);
    if (codeOf(error) !== Code.wrongState || !spent) throw error;
    const more = await raise(spent, status);
    if (more) await send({ ...more, budget: { ...params.budget, ...more.budget } });
  }
}

function spentLimit({ budget, spend, ...status }: Status): Limit | undefined {
  const reached = (cap: number | undefined, used: number | null) => cap && (used ?? 0) >= cap;
  if (reached(budget?.dollars, spend.dollars)) return LIMITS.dollars;
  if (reached(budget?.outputTokens, spend.outputTokens)) return LIMITS.tokens;
  if (reached(budget?.hours, spend.seconds / 3600)) return LIMITS.hours;
  const lastRound = status.turn === status.maxTurns && status.iteration === status.maxIterations;
  return lastRound ? LIMITS.turns : undefined;
}

function raise(limit: Limit, status: Status): Promise<Limits | undefined> {
  const now = limit.current(status);
  return askLimit(limit, `Resume: New Total of ${limit.label} (now ${now || "no cap"})`, 2 * now);
}

async function askMessage(): Promise<ResumeParams | undefined> {
  const message = await vscode.window.showInputBox({
    title: "Resume with a Message",
    placeHolder: "What should the agent know?",
    ignoreFocusOut: true,
  });
  return message?.trim() ? { message } : undefined;
}
