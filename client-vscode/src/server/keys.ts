import type * as vscode from "vscode";

export const KEYS = {
  OPENAI_API_KEY: "openai/MODEL, and any OpenAI-compatible endpoint",
  ANTHROPIC_API_KEY: "anthropic/MODEL; Claude Code also prefers it to its login",
  OLLAMA_API_KEY: "ollama/MODEL, if its host wants a key",
};

/** The stored keys, as variables for the server's environment. */
export async function storedKeys(secrets: vscode.SecretStorage): Promise<Record<string, string>> {
  const keys: Record<string, string> = {};
  for (const name of Object.keys(KEYS)) {
    const key = await secrets.get(name);
    if (key) keys[name] = key;
  }
  return keys;
}
