import * as vscode from "vscode";
import { report } from "../errors";
import type { Status } from "../generated/protocol";
import { type Ralph, runParams, type Target } from "../ralph";
import { brief, inert, plural } from "../text";
import { saveFirst } from "../unsaved";

interface Destination extends vscode.QuickPickItem {
  /** null takes back the latest undo or apply. */
  toRound: number | null;
  question: string;
}

const BEFORE_UNDO: Destination = {
  label: "$(redo) Before the last undo",
  toRound: null,
  question: "Take back the last undo?",
};

const BEFORE_APPLY: Destination = {
  label: "$(discard) Before it was applied",
  toRound: null,
  question: "Take the worktree's work out of the workspace again?",
};

export async function undo(ralph: Ralph, { status, round }: Target): Promise<void> {
  const all = await destinations(ralph, status);
  const options = { title: "Undo", placeHolder: "Go back to the files as they were at…" };
  const chosen =
    all.find(({ toRound }) => toRound === round) ??
    (await vscode.window.showQuickPick(all, options));
  if (chosen) await goBack(ralph, status, chosen);
}

async function destinations({ server }: Ralph, status: Status): Promise<Destination[]> {
  const { rounds } = await server.request("ralph/rounds", runParams(status));
  const latest = await server.request("ralph/undo", { ...runParams(status), preview: true });
  const undone = latest.toRound === null;
  const at = status.undoneTo ?? status.round;
  const places = rounds.toReversed().map((info) => ({
    label: `$(${info.best ? "star-full" : "circle-small"}) ${info.round ? `The end of round ${info.round}` : "The start"}`,
    description: [info.summary, info.best && "fewest failures", info.round === at && "as it is now"]
      .filter(Boolean)
      .join(" · "),
    detail: brief(info.said),
    toRound: info.round,
    question: `Go back to the ${info.round ? `end of round ${info.round}` : "start of the run"}?`,
  }));
  // Without an undo the last round is where the files are now, so it should not be the default.
  const ordered = undone ? places : [...places.slice(1), ...places.slice(0, 1)];
  if (latest.runId !== status.runId) return [BEFORE_APPLY, ...ordered];
  return undone ? [BEFORE_UNDO, ...ordered] : ordered;
}

async function goBack(
  ralph: Ralph,
  status: Status,
  destination: Destination,
  keep: string[] = [],
): Promise<void> {
  const { toRound, question } = destination;
  if (!(await saveFirst(ralph.runs.workdirOf(status)))) return;
  const params = { ...runParams(status), toRound, keep };
  const preview = await ralph.server.request("ralph/undo", { ...params, preview: true });
  const dialog = { modal: true, detail: inert(preview.summary.slice(0, 2500)) };
  if (preview.blocking.length > 0) {
    if (await vscode.window.showWarningMessage("The undo conflicts.", dialog, "Undo the Rest"))
      await goBack(ralph, status, destination, [...keep, ...preview.blocking]);
    return;
  }
  if (preview.restored.length === 0) {
    await vscode.window.showInformationMessage("There is nothing to put back.", dialog);
    return;
  }
  if (!(await vscode.window.showWarningMessage(question, dialog, "Undo"))) return;
  const done = await ralph.server.request("ralph/undo", params);
  const message =
    `Ralph: put back ${plural(done.restored.length, "file")}. ${brief(done.note, 400)}`.trim();
  vscode.window
    .showInformationMessage(message, "Take Back")
    .then((again) => again && undoAgain(ralph, done.runId))
    .then(undefined, report);
}

/** The notification may be clicked long after, when a later round is what the server would undo. */
async function undoAgain(ralph: Ralph, runId: string): Promise<void> {
  const status = await ralph.runs.fetch({ runId });
  const [first] = await destinations(ralph, status);
  await (first === BEFORE_UNDO ? goBack(ralph, status, first) : undo(ralph, { status }));
}
