import * as vscode from "vscode";
import type { Ralph } from "../ralph";
import { KEYS, settingsEditor, storedKeys } from "../server/settings";

export async function restart({ server, runs }: Ralph): Promise<void> {
  if (runs.all().some((run) => run.state === "active" && !run.holder && !run.detached)) {
    const options = { modal: true, detail: "That pauses the running goal. You can resume it." };
    if (!(await vscode.window.showWarningMessage("Restart the server?", options, "Restart")))
      return;
  }
  await server.stop();
  await server.start();
}

/** True if a key was stored. */
export async function setKey({ context, server }: Ralph, variable?: string): Promise<boolean> {
  const { secrets } = context;
  const stored = await storedKeys(secrets);
  const items = Object.entries(KEYS).map(([name, use]) => ({
    label: name,
    description: stored[name] ? "stored" : "",
    detail: `For ${use}`,
  }));
  const name =
    variable ?? (await vscode.window.showQuickPick(items, { title: "Set API Key" }))?.label;
  if (!name) return false;
  const typed = await vscode.window.showInputBox({
    title: name,
    prompt: "It is kept in VS Code's secret storage. Leave it empty to remove the key.",
    password: true,
    ignoreFocusOut: true,
  });
  if (typed === undefined) return false;
  const key = typed.trim();
  await (key ? secrets.store(name, key) : secrets.delete(name));
  await server.sendKeys();
  const outcome = key ? "stored, and in force from the next start or resume" : "removed";
  void vscode.window.showInformationMessage(`Ralph: ${name} is ${outcome}.`);
  return key !== "";
}

export async function openSettings({ context }: Ralph): Promise<void> {
  const query = `@ext:${context.extension.id}`;
  await vscode.commands.executeCommand(settingsEditor(), { query });
}
