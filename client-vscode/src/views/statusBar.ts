import * as vscode from "vscode";
import type { Status } from "../generated/protocol";
import type { Runs } from "../runs";
import type { Server } from "../server/server";
import { commandOf, iconOf, needsUser } from "../steps";
import { brief, inert } from "../text/inert";
import { tooltipOf } from "./tooltip";

const WARNING = new vscode.ThemeColor("statusBarItem.warningBackground");

export function createStatusBar(server: Server, runs: Runs): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  item.name = "Ralph";

  function render(): void {
    const status = runs.foremost();
    const down = server.state !== "running" && server.state !== "starting";
    if (down) {
      item.text = `$(warning) Ralph: server ${server.state === "missing" ? "not found" : "stopped"}`;
      item.tooltip = "Click to start the server";
    } else if (status && status.state !== "idle") {
      item.text = `$(${iconOf(status)}) ${line(runs, status)}`;
      item.tooltip = tooltipOf(status);
    } else {
      item.text = "$(target) Ralph";
      item.tooltip = "Start a goal";
    }
    const idle = runs.all().every(({ state }) => state === "idle");
    item.command = commandOf(down ? "restart" : idle ? "start" : "menu");
    item.backgroundColor = down || (status && needsUser(status)) ? WARNING : undefined;
    if (vscode.workspace.workspaceFolders?.length) item.show();
    else item.hide();
  }

  render();
  return vscode.Disposable.from(
    item,
    runs.onChange(render),
    vscode.window.onDidChangeActiveTextEditor(render),
  );
}

function line(runs: Runs, status: Status): string {
  const others = runs.all().filter((other) => other !== status && other.state === "active").length;
  const parts = [
    brief(status.summary, 200),
    status.holder && `${brief(status.holder, 40)} runs it`,
    others && `${others} more running`,
  ];
  return `${inert(runs.titleOf(status.workspace))}: ${parts.filter(Boolean).join(" · ")}`;
}
