import * as path from "node:path";
import * as vscode from "vscode";
import type { Status } from "./generated/protocol";
import type { Server } from "./server/server";

export interface StatusChange {
  before: Status | undefined;
  now: Status;
}

/** The status of every run of the open folders. */
export class Runs {
  private readonly statuses = new Map<string, Status>();
  /** By the server's name for the folder, in which links are resolved. */
  private readonly folders = new Map<string, vscode.WorkspaceFolder>();
  /** When each run was last heard of, so that a slow answer cannot bring back an older status. */
  private readonly heard = new Map<string | null, number>();
  private clock = 0;
  private loading = Promise.resolve();
  private readonly changes = new vscode.EventEmitter<void>();
  private readonly arrivals = new vscode.EventEmitter<StatusChange>();
  readonly onChange = this.changes.event;
  readonly onStatus = this.arrivals.event;

  constructor(
    private readonly server: Server,
    private readonly onError: (error: unknown) => void,
  ) {
    server.onStatus((status) => {
      this.heard.set(status.runId, ++this.clock);
      this.keep(status);
    });
    server.onEvent(({ runId, event }) => {
      // What is sent for a cleared run is the folder's idle status, which names no run.
      const isPutAway = event.type === "cleared" || this.of(runId)?.cleared;
      if (isPutAway) this.fetch({ runId }).catch(onError);
    });
    server.onState(() => this.followFolders());
  }

  /** Settles once every folder's runs are known. */
  loaded(): Promise<void> {
    return this.loading;
  }

  /** The newest first. */
  all(workspace?: string): Status[] {
    return [...this.statuses.values()]
      .filter((status) => workspace === undefined || status.workspace === workspace)
      .sort((a, b) => (b.startedAt ?? 0) - (a.startedAt ?? 0));
  }

  of(runId: string | null): Status | undefined {
    return this.statuses.get(runId ?? "");
  }

  /** Those that are running, and the one that worked last in each folder. The most pressing first. */
  current(): Status[] {
    const document = vscode.window.activeTextEditor?.document;
    const here = document && this.workspaceOf(document.uri);
    const rank = (status: Status) =>
      8 * Number(status.permission !== null) +
      4 * Number(status.state === "active") +
      2 * Number(status.needsUser) +
      Number(status.workspace === here);
    const last = this.workspaces().map((folder) => this.all(folder).sort(lastWorkedFirst)[0]);
    return this.all()
      .filter((status) => status.state === "active" || (last.includes(status) && !status.cleared))
      .sort((a, b) => rank(b) - rank(a));
  }

  /** What a command from the palette may mean: those, and runs with something left to settle. */
  inHand(): Status[] {
    const isOpen = ({ needsYou, workdir, workspace, discarded, cleared }: Status) =>
      needsYou.length > 0 || (workdir !== workspace && !discarded && !cleared);
    const unfinished = this.workspaces().flatMap((folder) => {
      const goals = this.all(folder).filter(
        ({ workdir, steps }) => workdir === folder && steps.some((s) => s.request === "resume"),
      );
      const [last] = goals.sort(lastWorkedFirst);
      return last && last.state !== "complete" && !last.cleared ? [last] : [];
    });
    return [...new Set([...this.current(), ...unfinished, ...this.all().filter(isOpen)])];
  }

  /** Also those whose runs cannot be read, since a new goal may still start there. */
  workspaces(): string[] {
    return [...this.folders.keys()];
  }

  /** The editor's name for the folder, which may lead through links. */
  uriOf(folder: string): vscode.Uri {
    return this.folders.get(folder)?.uri ?? vscode.Uri.file(folder);
  }

  workdirOf({ workdir, workspace }: Status): vscode.Uri {
    return this.uriOf(workdir ?? workspace);
  }

  /** The editor's name for a file that the server names. */
  fileOf(status: Status, file: string): vscode.Uri {
    const workdir = status.workdir ?? status.workspace;
    const whole = path.resolve(workdir, file);
    const inside = path.relative(workdir, whole);
    const isOutside = inside.split(path.sep)[0] === ".." || path.isAbsolute(inside);
    return isOutside ? vscode.Uri.file(whole) : vscode.Uri.joinPath(this.uriOf(workdir), inside);
  }

  workspaceOf(uri: vscode.Uri): string | undefined {
    const folder = vscode.workspace.getWorkspaceFolder(uri);
    return [...this.folders].find(([, known]) => known === folder)?.[0];
  }

  nameOf(workspace: string): string {
    return this.folders.get(workspace)?.name ?? path.basename(workspace);
  }

  /** The folder, if there are several, and the branch of a worktree. */
  placeOf({ workspace, workdir, branch }: Status): string {
    const parts = [
      this.folders.size > 1 && this.nameOf(workspace),
      workdir !== workspace && branch,
    ];
    return parts.filter(Boolean).join(", ");
  }

  /** What a message about this run starts with. */
  titleOf(status: Status): string {
    const place = this.placeOf(status);
    return place ? `Ralph (${place})` : "Ralph";
  }

  followFolders(): void {
    const open = (this.server.state === "running" && vscode.workspace.workspaceFolders) || [];
    for (const [workspace, folder] of this.folders) {
      if (!open.includes(folder)) this.folders.delete(workspace);
    }
    for (const [runId, { workspace }] of this.statuses) {
      if (!this.folders.has(workspace)) this.statuses.delete(runId);
    }
    const known = [...this.folders.values()];
    this.loading = this.load(open.filter((f) => f.uri.scheme === "file" && !known.includes(f)));
    this.changes.fire();
  }

  /** Asks for a run, or for a folder's latest. */
  async fetch(params: { workspace?: string; runId?: string | null }): Promise<Status> {
    const asked = this.clock;
    const status = await this.server.request("ralph/status", params);
    this.keepAnswer(status, asked);
    return status;
  }

  /** The server learns of what a terminal or another window did only when it is asked. */
  async refresh(workspaces = this.workspaces()): Promise<void> {
    for (const workspace of workspaces) await this.fetch({ workspace }).catch(this.onError);
  }

  async readHistory(workspaces = this.workspaces()): Promise<void> {
    for (const workspace of workspaces) {
      const asked = this.clock;
      await this.server.request("ralph/runs", { workspace }).then(({ runs }) => {
        for (const status of runs) this.keepAnswer(status, asked);
      }, this.onError);
    }
  }

  private async load(folders: vscode.WorkspaceFolder[]): Promise<void> {
    for (const folder of folders) {
      const { workspace } = await this.fetch({ workspace: folder.uri.fsPath }).catch(
        (error: unknown) => {
          this.onError(error);
          return { workspace: folder.uri.fsPath };
        },
      );
      if (this.server.state !== "running") return;
      this.folders.set(workspace, folder);
      this.changes.fire();
      await this.readHistory([workspace]);
    }
  }

  private keepAnswer(status: Status, asked: number): void {
    if ((this.heard.get(status.runId) ?? 0) <= asked) this.keep(status);
  }

  private keep(now: Status): void {
    const before = this.of(now.runId);
    if (!now.runId || JSON.stringify(before) === JSON.stringify(now)) return;
    this.statuses.set(now.runId, now);
    this.changes.fire();
    this.arrivals.fire({ before, now });
  }
}

function lastWorkedFirst(a: Status, b: Status): number {
  return (b.endedAt ?? Number.MAX_VALUE) - (a.endedAt ?? Number.MAX_VALUE);
}

/** A run writes to `.ralph-server/`, which is how one that a terminal starts gets noticed. */
export function watchMirrors(runs: Runs): vscode.Disposable {
  // The folder itself too: files made along with a new folder may not be reported.
  const watcher = vscode.workspace.createFileSystemWatcher("**/{.ralph-server,.ralph-server/*}");
  const look = (uri: vscode.Uri) => {
    const workspace = runs.workspaceOf(uri);
    const isWatched = runs.all().some((s) => s.state === "active" && s.workdir === workspace);
    if (workspace && !isWatched) void runs.refresh([workspace]);
  };
  watcher.onDidCreate(look);
  watcher.onDidChange(look);
  // A worktree's run writes nothing here. The state also changes when the user only goes idle.
  let wasFocused = vscode.window.state.focused;
  const focus = vscode.window.onDidChangeWindowState(({ focused }) => {
    if (focused && !wasFocused) void runs.readHistory();
    wasFocused = focused;
  });
  return vscode.Disposable.from(watcher, focus);
}
