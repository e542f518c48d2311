import * as vscode from "vscode";
import type { EventNotice, RoundInfo, Status } from "../generated/protocol";
import { runParams } from "../ralph";
import type { Runs, StatusChange } from "../runs";
import type { Server } from "../server/server";
import { needsUser } from "../steps";
import { folderNode, type Node, runNode } from "./nodes";

const REDRAW_DELAY_MS = 200;
const CHANGES_ROUNDS = new Set(["round_started", "agent_finished", "checks_finished", "run_ended"]);

export class RunsView implements vscode.TreeDataProvider<Node> {
  // The server reads whole journals to answer, so answers are kept until an event outdates them.
  private readonly histories = new Map<string, Promise<Status[]>>();
  private readonly rounds = new Map<string | null, Promise<RoundInfo[]>>();
  private readonly changes = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changes.event;
  private readonly view: vscode.TreeView<Node>;
  private due: NodeJS.Timeout | undefined;

  constructor(
    private readonly server: Server,
    private readonly runs: Runs,
  ) {
    this.view = vscode.window.createTreeView("ralphServer.runs", { treeDataProvider: this });
    runs.onChange(() => this.redrawSoon());
    runs.onStatus((change) => this.noteStatus(change));
    server.onEvent((notice) => this.noteEvent(notice));
  }

  getTreeItem(node: Node): vscode.TreeItem {
    return node.item;
  }

  async getChildren(node?: Node): Promise<Node[]> {
    try {
      return await (node ? (node.children?.() ?? []) : this.roots());
    } catch (error) {
      this.server.output.warn(`The Runs view could not be filled: ${String(error)}`);
      return [];
    }
  }

  dispose(): void {
    clearTimeout(this.due);
    this.view.dispose();
  }

  private async roots(): Promise<Node[]> {
    const folders = this.runs.all();
    if (folders.length === 1 && folders[0]) return this.runNodes(folders[0]);
    const histories = await Promise.all(folders.map((status) => this.runNodes(status)));
    return folders.flatMap((status, index) => {
      const nodes = histories[index] ?? [];
      return nodes.length ? [folderNode(status, this.runs.nameOf(status.workspace), nodes)] : [];
    });
  }

  private async runNodes(latest: Status): Promise<Node[]> {
    const { workspace } = latest;
    const history = await kept(this.histories, workspace, async () => {
      return (await this.server.request("ralph/runs", { workspace })).runs;
    });
    const earlier = history.filter((status) => status.runId !== latest.runId);
    return [...(latest.runId ? [latest] : []), ...earlier].map((status) =>
      runNode(status, status === latest, () => this.roundsOf(status), this.runs.uriOf(workspace)),
    );
  }

  private roundsOf(status: Status): Promise<RoundInfo[]> {
    return kept(this.rounds, status.runId, async () => {
      return (await this.server.request("ralph/rounds", runParams(status))).rounds;
    });
  }

  private noteStatus({ before, now }: StatusChange): void {
    if (before?.runId !== now.runId) this.histories.delete(now.workspace);
    if (before?.state !== now.state || before.round !== now.round) this.rounds.delete(now.runId);
  }

  private noteEvent({ runId, workspace, event }: EventNotice): void {
    if (event.type === "undone") this.histories.delete(workspace);
    else if (CHANGES_ROUNDS.has(event.type)) this.rounds.delete(runId);
    else return;
    this.redrawSoon();
  }

  private redrawSoon(): void {
    this.due ??= setTimeout(() => {
      this.due = undefined;
      const value = this.runs.all().filter(needsUser).length;
      this.view.badge = { value, tooltip: "Ralph needs you" };
      this.changes.fire(undefined);
    }, REDRAW_DELAY_MS);
  }
}

/** The promise is kept rather than its value, so that dropping it also drops an answer in flight. */
function kept<Key, Value>(cache: Map<Key, Promise<Value>>, key: Key, fetch: () => Promise<Value>) {
  const answer = cache.get(key) ?? fetch();
  cache.set(key, answer);
  answer.catch(() => cache.delete(key));
  return answer;
}
