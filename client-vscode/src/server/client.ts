// The language client, and where it departs from a stock one.
import { homedir } from "node:os";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { SECTION, userSettings } from "./settings";

export interface Handlers {
  executeCommand: NonNullable<lsp.Middleware["executeCommand"]>;
  choose: (question: string, text: string, choices: string[]) => Promise<string | undefined>;
}

/** The params of `window/showMessageRequest`, as a client with its own UI gets them. */
interface Question {
  title: string;
  message: string;
  actions: { title: string; declines?: boolean }[];
}

interface Launch extends Handlers {
  program: string;
  output: vscode.LogOutputChannel;
  onLost: () => void;
}

export class Client extends lsp.LanguageClient {
  constructor({ program, output, executeCommand, choose, onLost }: Launch) {
    const options = { cwd: homedir() };
    super(
      "ralphServer",
      "Ralph Server",
      { command: program, args: ["serve"], options },
      {
        // Every file, since undo must hear of each save and any file can hold a TODO.
        documentSelector: [{ scheme: "file" }],
        outputChannel: output,
        traceOutputChannel: withoutKeys(output),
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
    // With `ownUi` the server asks only before work starts. A notification would cut that short.
    this.onRequest(lsp.ShowMessageRequest.method, async (question: Question) => {
      // A dialog has a Cancel button of its own.
      const choices = question.actions.filter(({ declines }) => !declines);
      const titles = choices.map(({ title }) => title);
      const title = await choose(question.title, question.message, titles);
      return title ? { title } : null;
    });
    this.onNotification(lsp.ShowMessageNotification.type, ({ type, message }) => {
      if (type <= lsp.MessageType.Warning)
        void vscode.window.showWarningMessage(`Ralph: ${message}`);
      else void vscode.window.showInformationMessage(`Ralph: ${message}`);
    });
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

/** A verbose trace holds each request's params, and VS Code writes it to a log file. */
function withoutKeys(output: vscode.LogOutputChannel): vscode.LogOutputChannel {
  const trace = (text: string) =>
    output.trace(text.includes("ralph/keys") ? "ralph/keys (left out)" : text);
  return Object.create(output, { trace: { value: trace } }) as vscode.LogOutputChannel;
}
