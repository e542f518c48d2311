import type * as vscode from "vscode";
import type { Status } from "./generated/protocol";
import type { Runs } from "./runs";
import type { Server } from "./server/server";
import type { Diffs } from "./views/diffs";
import type { Logs } from "./views/logs";

/** The parts that commands work with. */
export interface Ralph {
  context: vscode.ExtensionContext;
  server: Server;
  runs: Runs;
  logs: Logs;
  diffs: Diffs;
}

/** What a command is about. A node of the Runs view is one. */
export interface Target {
  status: Status;
  round?: number;
  file?: string;
}

export function runParams({ workspace, runId }: Status) {
  return { workspace, runId };
}
