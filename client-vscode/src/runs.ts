import * as path from "node:path";
import * as vscode from "vscode";
import type { Status } from "./generated/protocol";
import type { Server } from "./server/server";
import { needsUser } from "./steps";

export interface StatusChange {
  before: Status | undefined;
  now: Status;
}

/** The status of each folder's latest run. */
export class Runs {
  /** By the server's name for the folder, in which links are resolved. */
  private readonly statuses = new Map<string, Status>();
  private readonly folders = new Map<string, vscode.WorkspaceFolder>();
  private loading = Promise.resolve();
  private readonly changes = new vscode.EventEmitter<void>();
  private readonly arrivals = new vscode.EventEmitter<StatusChange>();
  readonly onChange = this.changes.event;
  readonly onStatus = this.arrivals.event;

  constructor(
    private readonly server: Server,
    private readonly onError: (error: unknown) => void,
  ) {
    server.onStatus((status) => this.receive(status));
    server.onState(() => this.followFolders());
  }

  /** Settles once every folder's status is known. */
  loaded(): Promise<void> {
    return this.loading;
  }

  all(): Status[] {
    return [...this.statuses.values()];
  }

  /** Also those whose status cannot be read, since a new goal may still start there. */
  workspaces(): string[] {
    return [...this.folders.keys()];
  }

  of(workspace: string): Status | undefined {
    return this.statuses.get(workspace);
  }

  /** The one to show when there is room for only one. */
  foremost(): Status | undefined {
    const document = vscode.window.activeTextEditor?.document;
    const folder = document && vscode.workspace.getWorkspaceFolder(document.uri);
    const rank = (status: Status) =>
      8 * Number(needsUser(status)) +
      4 * Number(status.state === "active") +
      2 * Number(status.state !== "idle") +
      Number(folder !== undefined && this.folders.get(status.workspace) === folder);
    return this.all().sort((a, b) => rank(b) - rank(a) || newestFirst(a, b))[0];
  }

  /** The editor's name for the folder, which may lead through links. */
  uriOf(workspace: string): vscode.Uri {
    return this.folders.get(workspace)?.uri ?? vscode.Uri.file(workspace);
  }

  workspaceOf(uri: vscode.Uri): string | undefined {
    const folder = vscode.workspace.getWorkspaceFolder(uri);
    return [...this.folders].find(([, known]) => known === folder)?.[0];
  }

  nameOf(workspace: string): string {
    return this.folders.get(workspace)?.name ?? path.basename(workspace);
  }

  /** What a message about this folder starts with. */
  titleOf(workspace: string): string {
    return this.folders.size > 1 ? `Ralph (${this.nameOf(workspace)})` : "Ralph";
  }

  followFolders(): void {
    const folders = this.server.state === "running" ? vscode.workspace.workspaceFolders : undefined;
    for (const workspace of [...this.statuses.keys(), ...this.folders.keys()]) {
      const folder = this.folders.get(workspace);
      if (folders && (!folder || folders.includes(folder))) continue;
      this.folders.delete(workspace);
      this.statuses.delete(workspace);
    }
    const known = [...this.folders.values()];
    const added = (folders ?? []).filter((f) => f.uri.scheme === "file" && !known.includes(f));
    this.loading = this.load(added);
    this.changes.fire();
  }

  /** The server learns of what a terminal or another window did only when it is asked. */
  async refresh(workspaces = this.workspaces()): Promise<void> {
    for (const workspace of workspaces) {
      if (this.of(workspace)?.state !== "active") await this.ask(workspace);
    }
  }

  private ask(workspace: string): Promise<void> {
    return this.server
      .request("ralph/status", { workspace })
      .then((status) => this.keep(status), this.onError);
  }

  private async load(folders: vscode.WorkspaceFolder[]): Promise<void> {
    for (const folder of folders) {
      try {
        const status = await this.server.request("ralph/status", { workspace: folder.uri.fsPath });
        this.folders.set(status.workspace, folder);
        this.keep(status);
      } catch (error) {
        this.folders.set(folder.uri.fsPath, folder);
        this.onError(error);
      }
    }
  }

  private receive(status: Status): void {
    const held = this.statuses.get(status.workspace);
    if (status.state === "active" || held?.runId === status.runId) {
      this.keep(status);
    } else if (held) {
      // Undoing an earlier run sends that run's status, which is not the folder's.
      void this.ask(status.workspace);
    }
  }

  private keep(now: Status): void {
    const before = this.statuses.get(now.workspace);
    this.statuses.set(now.workspace, now);
    this.changes.fire();
    this.arrivals.fire({ before, now });
  }
}

function newestFirst(a: Status, b: Status): number {
  return (b.startedAt ?? 0) - (a.startedAt ?? 0);
}
