// A run's snapshots in VS Code's own diff editors.
import * as path from "node:path";
import * as vscode from "vscode";
import type { FileDiff, Reviewing, Status } from "../generated/protocol";
import { type Ralph, runParams, type Target } from "../ralph";
import { brief } from "../text";
import { type Side, type Source, textOf } from "./documents";

type UriOf = (changed: FileDiff, side: Side) => vscode.Uri;

export async function showDiff(ralph: Ralph, target: Target): Promise<void> {
  const chosen = target.round || target.item ? target : await pickSpan(ralph, target.status);
  if (!chosen) return;
  const { round = null, item } = chosen;
  const params = { ...runParams(target.status), round, item: round ? null : item };
  const { runId, files } = await ralph.server.request("ralph/diff", {
    ...params,
    path: target.file,
  });
  const span = round ? `round ${round}` : item ? `item ${brief(item, 30)}` : "whole run";
  ralph.documents.forget();
  await show(files, span, (changed, side) =>
    stored(ralph, changed, { runId, round, item: params.item, side }),
  );
}

/** Where the work is on disk, the right side is the file itself, and can be edited. */
export async function compareReviewed(ralph: Ralph, status: Status, review: Reviewing) {
  const { runId, item, onDisk } = review;
  ralph.documents.forget();
  await show(review.files, "review", (changed, side) =>
    side === "after" && onDisk && changed.change !== "deleted"
      ? ralph.runs.fileOf(status, changed.path)
      : stored(ralph, changed, { of: "review", runId, item, side }),
  );
}

async function pickSpan({ server }: Ralph, status: Status) {
  const { rounds, items } = await server.request("ralph/rounds", runParams(status));
  const changing = rounds.filter(({ fileCount }) => fileCount > 0).reverse();
  const whole = { label: "Whole run" };
  const rows: (vscode.QuickPickItem & Pick<Target, "round" | "item">)[] = [
    whole,
    ...items
      .filter(({ id }) => changing.some(({ item }) => item === id))
      .map(({ id, title, state }) => ({ label: brief(title), description: state, item: id })),
    ...changing.map(({ round, summary }) => ({
      label: `Round ${round}`,
      description: summary,
      round,
    })),
  ];
  return changing.length > 1 ? vscode.window.showQuickPick(rows, { title: "Show Diff" }) : rows[0];
}

function stored({ documents }: Ralph, changed: FileDiff, source: Source & { side: Side }) {
  // A file that was left out of a large diff may fit when it is asked for alone.
  const text = changed.omitted ? undefined : textOf(changed, source.side);
  return documents.uriOf(changed.path, source, text);
}

async function show(files: FileDiff[], span: string, uriOf: UriOf): Promise<void> {
  const pairs = files.map((changed) => ({
    changed,
    before: uriOf(changed, "before"),
    after: uriOf(changed, "after"),
  }));
  const [first] = pairs;
  if (!first) {
    void vscode.window.showInformationMessage(`Ralph: no file changed (${span}).`);
  } else if (pairs.length === 1) {
    const title = `${path.posix.basename(first.changed.path)} (${span})`;
    await vscode.commands.executeCommand("vscode.diff", first.before, first.after, title);
  } else {
    const entries = pairs.map(({ changed, before, after }) => [
      after,
      changed.change === "added" ? undefined : before,
      changed.change === "deleted" ? undefined : after,
    ]);
    await vscode.commands.executeCommand("vscode.changes", `Ralph: ${span}`, entries);
  }
}
