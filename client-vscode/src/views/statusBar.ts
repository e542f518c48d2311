import * as vscode from "vscode";
import { commandOf } from "../errors";
import type { Status } from "../generated/protocol";
import type { Runs } from "../runs";
import type { Server } from "../server/server";
import { iconOf } from "../status";
import { brief, inert } from "../text";
import { tooltipOf } from "./rows";

const WARNING = new vscode.ThemeColor("statusBarItem.warningBackground");

export function createStatusBar(server: Server, runs: Runs): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  item.name = "Ralph";

  function render(): void {
    const status = runs.current()[0] ?? runs.all().find(({ needsYou }) => needsYou.length > 0);
    const down = server.state !== "running" && server.state !== "starting";
    if (down) {
      item.text = `$(warning) Ralph: server ${server.state === "missing" ? "not found" : "stopped"}`;
      item.tooltip = "Click to start the server";
    } else if (status) {
      item.text = `$(${iconOf(status)}) ${line(runs, status)}`;
      item.tooltip = tooltipOf(status);
    } else {
      item.text = "$(target) Ralph";
      item.tooltip = "Start a goal";
    }
    item.command = commandOf(down ? "restart" : status ? "menu" : "start");
    item.backgroundColor = down || status?.needsUser ? WARNING : undefined;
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
  const others = runs.all().filter((other) => other !== status);
  const running = others.filter((other) => other.state === "active").length;
  const waiting = others.filter((other) => other.needsYou.length > 0).length;
  const parts = [
    brief(status.summary, 200),
    !status.detached && status.holder && `${brief(status.holder, 40)} runs it`,
    running && `${running} more running`,
    waiting && `${waiting} more waiting for you`,
  ];
  return `${inert(runs.titleOf(status))}: ${parts.filter(Boolean).join(" · ")}`;
}
