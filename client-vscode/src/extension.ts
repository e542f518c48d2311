import * as vscode from "vscode";
import { intercept, registerCommands } from "./commands/register";
import { commandButton, press, remedies, report } from "./errors";
import type { Ralph } from "./ralph";
import { Runs, watchMirrors } from "./runs";
import { ServerMissing } from "./server/locate";
import { Server, type ServerState } from "./server/server";
import { warnOfClash } from "./unsaved";
import { Documents } from "./views/documents";
import { Logs } from "./views/logs";
import { NeedsView } from "./views/needsView";
import { announce } from "./views/notices";
import { Pages } from "./views/pages";
import { RunsView } from "./views/runsView";
import { createStatusBar } from "./views/statusBar";

const RESTART = commandButton("Restart Server", "restart");

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const pages = new Pages(context.extensionUri);
  const server = new Server(context.secrets, {
    executeCommand: (name, args, next): unknown =>
      intercept(ralph, name, args[0]) ?? next(name, args),
    choose: (question, text, choices) => pages.choose(question, text, choices),
  });
  const note = (error: unknown) => server.output.warn(String(error));
  const runs = new Runs(server, note);
  const logs = new Logs(server, runs);
  const documents = new Documents(server);
  const ralph: Ralph = { context, server, runs, logs, documents, pages };
  running = server;

  context.subscriptions.push(
    logs,
    pages,
    documents,
    new NeedsView(runs),
    new RunsView(server, runs),
    createStatusBar(server, runs),
    watchMirrors(runs),
    ...registerCommands(ralph),
    server.onState(showState),
    server.onEvent((notice) => logs.append(notice).catch(note)),
    server.onEvent((notice) => warnOfClash(runs, notice).catch(note)),
    runs.onStatus(({ now }) => logs.follow(now).catch(note)),
    runs.onStatus((change) => announce(runs, change)),
    context.secrets.onDidChange(() => server.sendKeys().catch(note)),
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
  void vscode.window.showInformationMessage(message, RESTART).then(press);
}

function showState(state: ServerState): void {
  const unavailable = state !== "running" && state !== "starting";
  void vscode.commands.executeCommand("setContext", "ralphServer.unavailable", unavailable);
  if (state === "lost") {
    const error = new Error("the server ended unexpectedly. Restart it to resume your goal.");
    report(error, [RESTART, ...remedies(error)]);
  }
}
