import type * as vscode from "vscode";
import type { Status, Step } from "./generated/protocol";
import type { Runs } from "./runs";
import type { Server } from "./server/server";
import type { Documents } from "./views/documents";
import type { Logs } from "./views/logs";
import type { Pages } from "./views/pages";

/** The parts that commands work with. */
export interface Ralph {
  context: vscode.ExtensionContext;
  server: Server;
  runs: Runs;
  logs: Logs;
  documents: Documents;
  pages: Pages;
}

/** What a command is about. A row of either view is one. */
export interface Target {
  status: Status;
  item?: string | null;
  round?: number;
  file?: string;
}

/** The argument of the command `step`. */
export interface Taking {
  status: Status;
  step: Step;
  /** The user has had in view all that the step allows or accepts. */
  read?: boolean;
  /** Params that the user has already chosen. They are not asked for again. */
  chosen?: Record<string, unknown>;
}

export function runParams({ workspace, runId }: Status) {
  return { workspace, runId };
}
