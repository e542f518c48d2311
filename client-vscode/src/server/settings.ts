import * as vscode from "vscode";
import { SETTING_KEYS } from "../generated/protocol";

export const SECTION = "ralph";

/**
 * The spec keys that the user has set. Defaults are left out because they would override the
 * server's config files, and a workspace's values because nobody has confirmed them.
 */
export function userSettings(): Record<string, unknown> {
  const settings: Record<string, unknown> = {};
  for (const key of SETTING_KEYS) {
    const value = userValue(key);
    if (value === undefined || value === "") continue;
    const [group = key, name] = key.split(".");
    settings[group] = name ? { ...(settings[group] as object | undefined), [name]: value } : value;
  }
  return settings;
}

export function serverPath(): string {
  const value = userValue("serverPath");
  return typeof value === "string" ? value.trim() : "";
}

/** In a remote window, machine-scoped settings are only on the Remote tab. */
export function settingsEditor(): string {
  return `workbench.action.${vscode.env.remoteName ? "openRemoteSettings" : "openSettings"}`;
}

function userValue(key: string): unknown {
  return vscode.workspace.getConfiguration(SECTION).inspect(key)?.globalValue;
}
