// Offering a run's steps, and the ways to settle what it needs.
import * as vscode from "vscode";
import { type Button, commandButton } from "../errors";
import type { Need, Status, Step } from "../generated/protocol";
import type { Ralph, Target } from "../ralph";
import { NEED_ICONS, stepOf } from "../status";
import { brief, inert, moment } from "../text";
import { showStatus } from "../views/notices";
import { canTake, stepButton, stepIcon } from "../views/steps";
import { askLimit } from "./fields";
import { take } from "./take";

type Row = vscode.QuickPickItem & Partial<Pick<Button, "run">>;

const SEPARATOR: Row = { label: "", kind: vscode.QuickPickItemKind.Separator };

export async function showMenu(ralph: Ralph, { status }: Target): Promise<void> {
  const parked = status.needsYou.filter((need) => need.item !== null);
  const others = ralph.runs.inHand().filter(({ runId }) => runId !== status.runId);
  const other = async () => {
    const chosen = await pickRun(ralph, others);
    if (chosen) await showMenu(ralph, { status: chosen });
  };
  await offer(ralph, status, [
    ...parked.map((need) => needRow(ralph, status, need)),
    SEPARATOR,
    ...stepRows(status, status.steps),
    SEPARATOR,
    { label: "$(info) Show Status", run: () => showStatus(ralph, { status }) },
    ...(others.length ? [{ label: "$(list-tree) Another Run…", run: other }] : []),
    { label: "$(add) Start Goal", run: commandButton("", "start").run },
  ]);
}

export async function resumeWith(ralph: Ralph, { status }: Target): Promise<void> {
  const resume = stepOf(status, "resume");
  const withLimit = async (step: Step) => {
    const limits = await askLimit(status, " in All");
    if (limits) await take(ralph, { status, step, chosen: limits });
  };
  const resuming = status.steps.filter(({ request }) => request === "resume");
  await offer(ralph, status, [
    ...stepRows(status, resuming),
    ...(resume
      ? [{ label: "$(dashboard) Resume with Other Limits", run: () => withLimit(resume) }]
      : []),
  ]);
}

/** Leads to one of the needs, of whichever runs. */
export async function pickNeed(ralph: Ralph, needs: { status: Status; need: Need }[]) {
  const rows = needs.map(({ status, need }) => needRow(ralph, status, need));
  const title = "Needs You";
  await (rows.length > 1 ? await vscode.window.showQuickPick(rows, { title }) : rows[0])?.run?.();
}

/** Shows all of a need, with the ways to settle it. */
export async function settle(ralph: Ralph, status: Status, need: Need): Promise<void> {
  const [first] = need.steps;
  if (first && (need.kind === "question" || need.kind === "review")) {
    return take(ralph, { status, step: first });
  }
  const steps = need.steps.filter(canTake);
  const question = need.kind === "permission" ? "Allow this?" : brief(need.title);
  const titles = steps.map(({ title }) => title);
  const chosen = await ralph.pages.choose(question, need.why, titles);
  const step = steps.find(({ title }) => title === chosen);
  if (step) await take(ralph, { status, step, read: true });
}

export async function pickRun({ runs }: Ralph, statuses: Status[]): Promise<Status | undefined> {
  if (statuses.length < 2) return statuses[0];
  const items = statuses.map((status) => ({
    label: brief(status.title),
    description: inert(
      [runs.placeOf(status), moment(status.startedAt ?? 0)].filter(Boolean).join(", "),
    ),
    detail: brief(status.summary),
    status,
  }));
  const options = { title: "Which Run?", matchOnDescription: true };
  return (await vscode.window.showQuickPick(items, options))?.status;
}

function stepRows(status: Status, steps: Step[]): Row[] {
  return steps.filter(canTake).map((step) => ({
    label: `$(${stepIcon(step)}) ${step.title}`,
    run: stepButton(status, step).run,
  }));
}

function needRow(ralph: Ralph, status: Status, need: Need): Row {
  return {
    label: `$(${NEED_ICONS[need.kind]}) ${brief(need.title)}`,
    description: inert(ralph.runs.placeOf(status)),
    detail: brief(need.why, 200),
    run: () => settle(ralph, status, need),
  };
}

async function offer({ runs }: Ralph, status: Status, rows: Row[]): Promise<void> {
  const chosen = await vscode.window.showQuickPick(rows, {
    title: inert(`${runs.titleOf(status)}: ${status.summary}`),
    placeHolder: brief(status.needsYou.find(({ item }) => item === null)?.why ?? status.title),
  });
  await chosen?.run?.();
}
