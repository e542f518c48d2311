import * as vscode from "vscode";
import type { Ralph } from "../ralph";
import { KEYS, storedKeys } from "../server/keys";
import { settingsEditor } from "../server/settings";

export async function restart({ server, runs }: Ralph): Promise<void> {
  if (runs.all().some(({ state, holder }) => state === "active" && !holder)) {
    const options = { modal: true, detail: "That pauses the running goal. You can resume it." };
    if (!(await vscode.window.showWarningMessage("Restart the server?", options, "Restart")))
      return;
  }
  await server.stop();
  await server.start();
}

export async function setKey(ralph: Ralph): Promise<void> {
  const { secrets } = ralph.context;
  const stored = await storedKeys(secrets);
  const items = Object.entries(KEYS).map(([name, use]) => ({
    label: name,
    description: name in stored ? "stored" : "",
    detail: `For ${use}`,
  }));
  const name = (await vscode.window.showQuickPick(items, { title: "Set API Key" }))?.label;
  if (!name) return;
  const key = await vscode.window.showInputBox({
    title: name,
    prompt: "It is kept in VS Code's secret storage. Leave it empty to remove the key.",
    password: true,
    ignoreFocusOut: true,
  });
  if (key === undefined) return;
  await (key.trim() ? secrets.store(name, key.trim()) : secrets.delete(name));
  await restart(ralph); // The server reads keys from its environment.
  void vscode.window.showInformationMessage(
    `Ralph: ${name} is ${key.trim() ? "stored" : "removed"}.`,
  );
}

export async function openSettings({ context }: Ralph): Promise<void> {
  const query = `@ext:${context.extension.id}`;
  await vscode.commands.executeCommand(settingsEditor(), { query });
}
