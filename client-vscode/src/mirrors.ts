import * as vscode from "vscode";
import type { Runs } from "./runs";

/** A run writes to `.ralph-server/`, which is how one that a terminal starts gets noticed. */
export function watchMirrors(runs: Runs): vscode.Disposable {
  // The folder itself too: files made along with a new folder may not be reported.
  const watcher = vscode.workspace.createFileSystemWatcher("**/{.ralph-server,.ralph-server/*}");
  const look = (uri: vscode.Uri) => {
    const workspace = runs.workspaceOf(uri);
    if (workspace) void runs.refresh([workspace]);
  };
  watcher.onDidCreate(look);
  watcher.onDidChange(look);
  return watcher;
}
