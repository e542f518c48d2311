import * as vscode from "vscode";
import { SETTING_KEYS } from "../generated/protocol";

export const SECTION = "ralph";

/**
 * The spec keys that the user has set. Defaults are left out because they would override the
 * server's config files, and a workspace's values because nobody has confirmed them.
 */
export function userSettings(): Record<string, unknown> {
  let settings = {};
  for (const key of SETTING_KEYS) {
    const value = userValue(key);
    if (value !== undefined && value !== "") settings = withField(settings, key, value);
  }
  return settings;
}

/** A copy with one field set. A dot leads into a group, as in `budget.dollars`. */
export function withField(params: Record<string, unknown>, field: string, value: unknown) {
  const [group = field, name] = field.split(".");
  return { ...params, [group]: name ? { ...(params[group] as object), [name]: value } : value };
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

export const KEYS = {
  OPENAI_API_KEY: "openai/MODEL, and any OpenAI-compatible endpoint",
  ANTHROPIC_API_KEY: "anthropic/MODEL; Claude Code also prefers it to its login",
  OLLAMA_API_KEY: "ollama/MODEL, if its host wants a key",
};

/** By variable; null where none is stored. */
export async function storedKeys(secrets: vscode.SecretStorage) {
  const keys: Record<string, string | null> = {};
  for (const name of Object.keys(KEYS)) keys[name] = (await secrets.get(name)) ?? null;
  return keys;
}
