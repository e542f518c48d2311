import * as vscode from "vscode";
import { ServerMissing } from "./server/locate";
import { settingsEditor } from "./server/settings";
import { commandOf } from "./steps";
import { brief } from "./text/inert";

/** From the table of errors in protocol/README.md. */
export const Code = { wrongState: 1003, agentUnavailable: 1004, unconfirmed: 1006 };

const INSTALL_HINT =
  "Install it from your clone of the project with “pipx install /path/to/clone” or " +
  "“uv tool install /path/to/clone”, or set ralph.serverPath.";

export function codeOf(error: unknown): unknown {
  return error instanceof Error && "code" in error ? error.code : undefined;
}

/** Shows what went wrong, with buttons for the commands that might help. */
export function report(error: unknown, buttons = remedies(error)): void {
  if (codeOf(error) === Code.unconfirmed) return; // The user has just said no.
  const cause = error instanceof Error ? error.message : String(error);
  const hint = error instanceof ServerMissing ? ` ${INSTALL_HINT}` : "";
  void vscode.window
    .showErrorMessage(`Ralph: ${brief(cause, 800)}${hint}`, ...buttons)
    .then(runButton);
}

export function runButton(button: vscode.Command | undefined): void {
  const args: unknown[] = button?.arguments ?? [];
  if (button) void vscode.commands.executeCommand(button.command, ...args);
}

export function remedies(error: unknown): vscode.Command[] {
  if (error instanceof ServerMissing) {
    const query = "ralph.serverPath";
    return [
      { title: "Try Again", command: commandOf("restart") },
      { title: "Open Setting", command: settingsEditor(), arguments: [{ query }] },
    ];
  }
  const code = codeOf(error);
  if (code === Code.agentUnavailable) {
    return [{ title: "Set API Key", command: commandOf("setKey") }];
  }
  const isRefusal = typeof code === "number" && (code > 0 || code === -32602);
  return isRefusal ? [] : [{ title: "Show Server Log", command: "ralphServer.serverLog" }];
}
