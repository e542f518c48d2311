// The agent and the checks work on the files on disk, and know nothing of unsaved text.
import * as vscode from "vscode";
import type { EventNotice } from "./generated/protocol";
import type { Runs } from "./runs";
import { brief, listing, plural } from "./text";

/** The requests that judge the files on disk. */
export const READS_FILES = ["resume", "recheck", "apply", "verify", "accept"];

const SAVE = "Save and Continue";
const SKIP = "Continue Without Saving";

/** Asks to save the folder's unsaved files. False if the user would rather not go on. */
export async function saveFirst(folder: vscode.Uri): Promise<boolean> {
  const files = unsavedIn(folder);
  if (files.size === 0) return true;
  const choice = await vscode.window.showWarningMessage(
    `Save ${plural(files.size, "file")} first?`,
    { modal: true, detail: `Ralph works only on what is saved.\n\n${listing([...files.keys()])}` },
    SAVE,
    SKIP,
  );
  if (choice !== SAVE) return choice === SKIP;
  for (const [name, uri] of files) {
    if (!(await vscode.workspace.save(uri))) throw new Error(`${name} could not be saved.`);
  }
  return true;
}

/** VS Code keeps the unsaved text, but says nothing of the other version until the next save. */
export async function warnOfClash(runs: Runs, { runId, event }: EventNotice): Promise<void> {
  const status = runs.of(runId);
  if (!status || status.base) return; // A run that verifies a branch changes no file.
  if (event.type !== "agent_finished" && event.type !== "changes_submitted") return;
  const clashes = [...unsavedIn(runs.workdirOf(status))].filter(([n]) => event.files.includes(n));
  await Promise.all(
    clashes.map(async ([name, uri]) => {
      const message =
        `Ralph: ${brief(name)} changed on disk during this round, and you have unsaved edits ` +
        "in it. Your text is still in the editor.";
      if (await vscode.window.showWarningMessage(message, "Compare")) {
        await vscode.commands.executeCommand("workbench.files.action.compareWithSaved", uri);
      }
    }),
  );
}

/** By path within the folder. */
function unsavedIn(folder: vscode.Uri): Map<string, vscode.Uri> {
  // A tab restored after a reload can be unsaved before it has a document.
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  const uris = [
    ...vscode.workspace.textDocuments.filter((d) => d.isDirty).map((d) => d.uri),
    ...tabs
      .filter((tab) => tab.isDirty)
      .map((tab) => (tab.input as Partial<{ uri: unknown }> | undefined)?.uri),
  ].filter((uri) => uri instanceof vscode.Uri);
  const prefix = folder.fsPath.replace(/[/\\]?$/, "/").replaceAll("\\", "/");
  const named = uris
    .filter((uri) => uri.scheme === "file")
    .map((uri) => [uri.fsPath.replaceAll("\\", "/"), uri] as const)
    .filter(([path]) => path.startsWith(prefix));
  return new Map(named.map(([path, uri]) => [path.slice(prefix.length), uri]));
}
