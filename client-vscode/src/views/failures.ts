// Opening what a check printed, and a failing test at its line.
import * as vscode from "vscode";
import type { Finding } from "../generated/protocol";
import type { Ralph, Target } from "../ralph";
import { oneLine } from "../text";

export interface Failure extends Target {
  round: number;
  /** The check's place in its round. The guard's objections have none. */
  check?: number;
  finding?: Finding;
}

let shown: { dispose: () => void } | undefined;

export async function showOutput({ documents }: Ralph, { status, round, check = 0 }: Failure) {
  const name = `${round ? `Round ${round}` : "Baseline"}, check ${check + 1}.log`;
  documents.forget();
  const uri = documents.uriOf(name, { of: "output", runId: status.runId ?? "", round, check });
  await vscode.window.showTextDocument(uri);
}

/** Problems has only the latest round's failures, so the message is also put beside the line. */
export async function showFailure(ralph: Ralph, failure: Failure): Promise<void> {
  const { file, line, message = "" } = failure.finding ?? {};
  const document =
    file &&
    (await vscode.workspace
      .openTextDocument(ralph.runs.fileOf(failure.status, file))
      .then(undefined, () => undefined));
  if (!document) return showOutput(ralph, failure);
  const { range } = document.lineAt(Math.max(Math.min(line ?? 1, document.lineCount) - 1, 0));
  const selection = new vscode.Range(range.start, range.start);
  const editor = await vscode.window.showTextDocument(document, { selection });
  shown?.dispose();
  const color = new vscode.ThemeColor("editorError.foreground");
  const after = { contentText: oneLine(message, 200), color, margin: "0 0 0 2em" };
  const style = vscode.window.createTextEditorDecorationType({ after });
  const hoverMessage = new vscode.MarkdownString().appendCodeblock(
    message.replaceAll("```", "'''"),
    "text",
  );
  editor.setDecorations(style, [{ range, hoverMessage }]);
  shown = vscode.Disposable.from(
    style,
    vscode.workspace.onDidChangeTextDocument(
      (edit) => edit.document === document && shown?.dispose(),
    ),
    ralph.server.onEvent(({ event }) => event.type === "checks_finished" && shown?.dispose()),
  );
  await vscode.commands.executeCommand("editor.action.showHover", { focus: "noAutoFocus" });
}
