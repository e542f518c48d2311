import * as path from "node:path";
import * as vscode from "vscode";
import type { FileDiff } from "../generated/protocol";
import { runParams, type Target } from "../ralph";
import type { Server } from "../server/server";

export const DIFF_SCHEME = "ralph-diff";

type Side = "before" | "after";

/** All that is needed to fetch a text again, for an editor that is restored after a reload. */
interface Query {
  runId: string;
  round: number | null;
  side: Side;
}

/** Shows a run's snapshots in VS Code's own diff editors. */
export class Diffs implements vscode.TextDocumentContentProvider {
  /** The texts of the diff that was opened last, by URI. */
  private readonly texts = new Map<string, string>();
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;

  constructor(private readonly server: Server) {}

  async show({ status, round, file }: Target, only?: string[]): Promise<void> {
    const diff = await this.server.request("ralph/diff", {
      ...runParams(status),
      round,
      path: file,
    });
    const files = diff.files.filter((changed) => only?.includes(changed.path) ?? true);
    const span = round ? `round ${round}` : "whole run";
    this.texts.clear();
    const pairs = files.map((changed) => {
      const uri = (side: Side) =>
        this.offer(changed, { runId: diff.runId, round: diff.round, side });
      return { changed, before: uri("before"), after: uri("after") };
    });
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

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const known = this.texts.get(uri.toString());
    if (known !== undefined) return known;
    const { runId, round, side } = JSON.parse(uri.query) as Query;
    await this.server.start();
    const diff = await this.server.request("ralph/diff", { runId, round, path: uri.path.slice(1) });
    return diff.files[0] ? textOf(diff.files[0], side) : "";
  }

  private offer(changed: FileDiff, query: Query): vscode.Uri {
    const parts = { scheme: DIFF_SCHEME, path: `/${changed.path}`, query: JSON.stringify(query) };
    const uri = vscode.Uri.from(parts);
    // A file that was left out of a large diff may fit when it is asked for alone.
    if (!changed.omitted) this.texts.set(uri.toString(), textOf(changed, query.side));
    this.changes.fire(uri); // The whole run's diff grows with each round.
    return uri;
  }
}

function textOf(changed: FileDiff, side: Side): string {
  return changed.omitted ? `Not shown (${side}): ${changed.omitted}` : (changed[side] ?? "");
}
