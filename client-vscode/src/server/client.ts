// The language client, and where it departs from a stock one.
import { homedir } from "node:os";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { inert } from "../text/inert";
import { SECTION, userSettings } from "./settings";

export interface Launch {
  program: string;
  keys: Record<string, string>;
  output: vscode.LogOutputChannel;
  executeCommand: NonNullable<lsp.Middleware["executeCommand"]>;
  onLost: () => void;
}

export class Client extends lsp.LanguageClient {
  constructor({ program, keys, output, executeCommand, onLost }: Launch) {
    const options = { cwd: homedir(), env: { ...process.env, ...keys } };
    super(
      "ralphServer",
      "Ralph Server",
      { command: program, args: ["serve"], options },
      {
        // Every file, since undo must hear of each save and any file can hold a TODO.
        documentSelector: [{ scheme: "file" }],
        outputChannel: output,
        revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
        middleware: {
          executeCommand,
          workspace: {
            configuration: ({ items }) =>
              items.map((item) => (item.section === SECTION ? userSettings() : null)),
          },
        },
        errorHandler: {
          error: () => ({ action: lsp.ErrorAction.Continue, handled: true }),
          closed: () => {
            onLost();
            return { action: lsp.CloseAction.DoNotRestart, handled: true };
          },
        },
      },
    );
    this.onRequest(lsp.ShowMessageRequest.type, confirmStart);
  }

  get protocolVersion(): unknown {
    const experimental = this.initializeResult?.capabilities.experimental as
      { ralph?: { protocolVersion?: unknown } } | undefined;
    return experimental?.ralph?.protocolVersion;
  }

  protected override fillInitializeParams(params: lsp.InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { ralph: { ownUi: true } };
  }
}

/**
 * With `ownUi` the server asks only before a start. A notification would cut the text short and
 * run its lines together, so this is a dialog.
 */
async function confirmStart({ message, actions = [] }: lsp.ShowMessageRequestParams) {
  const buttons = actions.map(({ title }) => ({ title, isCloseAffordance: title === "Cancel" }));
  const options = { modal: true, detail: inert(message).replaceAll("\n", "\n\n") };
  const chosen = await vscode.window.showInformationMessage(
    "Start this goal?",
    options,
    ...buttons,
  );
  return chosen ? { title: chosen.title } : null;
}
