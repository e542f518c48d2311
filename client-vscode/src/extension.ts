import * as vscode from "vscode";
import { intercept, registerCommands } from "./commands/register";
import { remedies, report, runButton } from "./errors";
import { watchMirrors } from "./mirrors";
import type { Ralph } from "./ralph";
import { Runs } from "./runs";
import { ServerMissing } from "./server/locate";
import { Server, type ServerState } from "./server/server";
import { commandOf } from "./steps";
import { warnOfClash } from "./unsaved";
import { DIFF_SCHEME, Diffs } from "./views/diffs";
import { Logs } from "./views/logs";
import { announce } from "./views/notices";
import { RunsView } from "./views/runsView";
import { createStatusBar } from "./views/statusBar";

const RESTART = { title: "Restart Server", command: commandOf("restart") };

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server = new Server(
    context.secrets,
    (name, args, next): unknown => intercept(ralph, name, args[0]) ?? next(name, args),
  );
  const note = (error: unknown) => server.output.warn(String(error));
  const runs = new Runs(server, note);
  const logs = new Logs(server, runs);
  const ralph: Ralph = { context, server, runs, logs, diffs: new Diffs(server) };
  running = server;

  context.subscriptions.push(
    logs,
    new RunsView(server, runs),
    createStatusBar(server, runs),
    watchMirrors(runs),
    ...registerCommands(ralph),
    server.onState(showState),
    server.onEvent((notice) => logs.append(notice).catch(note)),
    server.onEvent((notice) => warnOfClash(runs, notice).catch(note)),
    runs.onStatus((change) => announce(ralph, change).catch(report)),
    vscode.workspace.registerTextDocumentContentProvider(DIFF_SCHEME, ralph.diffs),
    vscode.workspace.onDidSaveNotebookDocument(({ uri }) => server.didSave(uri).catch(note)),
    vscode.workspace.onDidChangeWorkspaceFolders(() => runs.followFolders()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("ralph.serverPath")) offerRestart();
    }),
  );

  if (vscode.workspace.workspaceFolders?.length) {
    server.start().catch((error: unknown) => {
      // The status bar says that it is missing. The hint waits until Ralph is wanted.
      if (!(error instanceof ServerMissing)) report(error);
    });
  }
}

/** Stopping the server pauses its runs, so that nothing spends money unseen. */
export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}

// Not unasked: the Settings editor reports a path that is still being typed.
function offerRestart(): void {
  const message = "Ralph: restart the server to use the new ralph.serverPath.";
  void vscode.window.showInformationMessage(message, RESTART).then(runButton);
}

function showState(state: ServerState): void {
  const unavailable = state !== "running" && state !== "starting";
  void vscode.commands.executeCommand("setContext", "ralphServer.unavailable", unavailable);
  if (state === "lost") {
    const error = new Error("the server ended unexpectedly. Restart it to resume your goal.");
    report(error, [RESTART, ...remedies(error)]);
  }
}
