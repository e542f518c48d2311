// Showing what went wrong, with buttons that lead to where it can be mended.
import * as path from "node:path";
import * as vscode from "vscode";
import { type ErrorData, SETTING_KEYS } from "./generated/protocol";
import { ServerMissing } from "./server/locate";
import { SECTION, settingsEditor } from "./server/settings";
import { brief } from "./text";

/** From the table of errors in protocol/README.md. */
const UNCONFIRMED = 1006;
const INVALID_PARAMS = -32602;

const INSTALL_HINT =
  "Install it from your clone of the project with “pipx install /path/to/clone” or " +
  "“uv tool install /path/to/clone”, or set ralph.serverPath.";

export interface Button {
  title: string;
  run: () => unknown;
}

type Params = Record<string, unknown>;

export function commandOf(name: string): string {
  return `ralphServer.${name}`;
}

export function commandButton(title: string, name: string, ...args: unknown[]): Button {
  return { title, run: () => vscode.commands.executeCommand(commandOf(name), ...args) };
}

export function press(button: Button | undefined): void {
  void Promise.resolve().then(button?.run).catch(report);
}

export function errorData(error: unknown): Partial<ErrorData> {
  return (error instanceof Error && "data" in error && error.data) || {};
}

export function report(error: unknown, buttons = remedies(error)): void {
  if (codeOf(error) === UNCONFIRMED) return; // The user has just said no.
  const cause = error instanceof Error ? error.message : String(error);
  const hint = error instanceof ServerMissing ? ` ${INSTALL_HINT}` : "";
  void vscode.window.showErrorMessage(`Ralph: ${brief(cause, 800)}${hint}`, ...buttons).then(press);
}

/** Sends a request. If it is refused, the buttons can send it again with all that was typed. */
export async function attempt(
  workspace: string,
  send: (more: Params) => Promise<void>,
  others: (error: unknown) => Button[] = () => [],
  more: Params = {},
): Promise<void> {
  try {
    await send(more);
  } catch (error) {
    const { retry, key, file, line } = errorData(error);
    const again = (params: Params = {}) => attempt(workspace, send, others, { ...more, ...params });
    const withKey = async () => {
      if (await vscode.commands.executeCommand(commandOf("setKey"), { key })) await again();
    };
    const buttons = [
      retry && { title: retry.title, run: () => again(retry.params) },
      key && { title: "Set API Key", run: withKey },
      file && { title: "Open File", run: () => openAt(path.resolve(workspace, file), line ?? 1) },
      ...remedies(error),
      ...others(error),
    ];
    report(error, buttons.filter(Boolean) as Button[]);
  }
}

export function remedies(error: unknown): Button[] {
  if (error instanceof ServerMissing) {
    return [commandButton("Try Again", "restart"), settingButton("serverPath")];
  }
  const { setting, inSettings } = errorData(error);
  // The agent and the checks are chosen in the form, unless it is the settings that are wrong.
  const isChosen = !inSettings && (setting === "agent" || setting === "verify.commands");
  if (setting && !isChosen && (inSettings || SETTING_KEYS.includes(setting))) {
    return [settingButton(setting)];
  }
  const code = codeOf(error);
  const isRefusal = typeof code === "number" && (code > 0 || code === INVALID_PARAMS);
  return isRefusal ? [] : [commandButton("Show Server Log", "serverLog")];
}

function codeOf(error: unknown): unknown {
  return error instanceof Error && "code" in error ? error.code : undefined;
}

function settingButton(key: string): Button {
  const query = `@id:${SECTION}.${key}`;
  return {
    title: "Open Setting",
    run: () => vscode.commands.executeCommand(settingsEditor(), { query }),
  };
}

function openAt(file: string, line: number): Thenable<unknown> {
  const selection = new vscode.Range(Math.max(line - 1, 0), 0, Math.max(line - 1, 0), 0);
  return vscode.window.showTextDocument(vscode.Uri.file(file), { selection });
}
