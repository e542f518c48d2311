// The rows of the Runs view: folder > run > round > checks and changed files.
import * as vscode from "vscode";
import type { CheckSummary, RoundInfo, Status } from "../generated/protocol";
import type { Target } from "../ralph";
import { commandOf, iconOf, type Step, stepsFor } from "../steps";
import { brief } from "../text/inert";
import { plural, verdict, withoutClaim } from "../text/words";
import { tooltipOf } from "./tooltip";

export interface Node extends Target {
  item: vscode.TreeItem;
  children?: () => Node[] | Promise<Node[]>;
}

const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
const PASSED = new vscode.ThemeIcon("pass", new vscode.ThemeColor("testing.iconPassed"));
const FAILED = new vscode.ThemeIcon("error", new vscode.ThemeColor("testing.iconFailed"));
const ATTENTION = new vscode.ThemeColor("list.warningForeground");
const PHASES: Partial<Record<string, string>> = {
  agent: "the agent is working",
  checks: "running the checks",
  guard: "running the original tests",
  review: "in review",
  waiting: "waiting for the provider",
  permission: "waiting for you",
};

export function folderNode(status: Status, name: string, runs: Node[]): Node {
  const item = new vscode.TreeItem(name, Expanded);
  item.id = status.workspace;
  item.iconPath = new vscode.ThemeIcon("root-folder");
  return { status, item, children: () => runs };
}

export function runNode(
  status: Status,
  latest: boolean,
  rounds: () => Promise<RoundInfo[]>,
  folder: vscode.Uri,
): Node {
  const item = new vscode.TreeItem(brief(status.objective, 60), latest ? Expanded : Collapsed);
  item.id = `${status.runId ?? ""}/${String(latest)}`;
  item.description = brief(status.summary, 200);
  item.tooltip = tooltipOf(status);
  const colour = status.verified ? PASSED.color : undefined;
  item.iconPath = new vscode.ThemeIcon(iconOf(status), colour);
  item.contextValue = stepsFor(status)
    .filter((step) => latest || step !== "clear")
    .join(" ");
  const children = async () => [
    ...attentionNodes(status),
    ...(await rounds()).map((round) => roundNode(status, round, folder)),
  ];
  return { status, item, children };
}

function attentionNodes(status: Status): Node[] {
  const row = (label: string, icon: string, step: Step): Node[] => {
    const item = new vscode.TreeItem(brief(label, 200));
    item.iconPath = new vscode.ThemeIcon(icon, ATTENTION);
    item.command = { title: "", command: commandOf(step), arguments: [{ status }] };
    return [{ status, item }];
  };
  if (status.holder) return [];
  if (status.permission) return row(`Asks to ${status.permission.title}`, "shield", "answer");
  if (status.question) return row(`Asks: ${status.question}`, "question", "answer");
  return status.state === "needs_review" ? row("Review the test changes", "eye", "review") : [];
}

function roundNode(status: Status, info: RoundInfo, folder: vscode.Uri): Node {
  const { round, failing, files, checks } = info;
  const last = round === status.round;
  const running = last && status.state === "active";
  const state = checks.length + files.length === 0 ? None : last ? Expanded : Collapsed;
  const item = new vscode.TreeItem(round ? `Round ${round}` : "Baseline", state);
  // VS Code remembers by id whether a row is open, and a round should open when it gains rows.
  item.id = `${status.runId ?? ""}/${round}/${state}`;
  const phase = running ? PHASES[status.phase ?? ""] : undefined;
  item.description = phase ?? roundResult(info);
  item.tooltip = brief(withoutClaim(info.answer), 200) || undefined;
  const judged =
    checks.length === 0 ? new vscode.ThemeIcon("circle-outline") : failing ? FAILED : PASSED;
  item.iconPath = running ? new vscode.ThemeIcon("loading~spin") : judged;
  const canUndo = stepsFor(status).includes("undo");
  item.contextValue = [files.length && "diff", canUndo && "undo"].filter(Boolean).join(" ");
  const children = () => [
    ...checks.map((check) => checkNode(status, check)),
    ...files.map((file) => fileNode({ status, round, file }, folder)),
  ];
  return { status, round, item, children };
}

export function roundResult({ round, failing, files, checks, best }: RoundInfo): string {
  const parts = [
    checks.length > 0 && (failing ? `${failing} failing` : "checks pass"),
    round > 0 && (files.length ? plural(files.length, "file") : "no change"),
    best && round > 0 && "best",
  ];
  return parts.filter(Boolean).join(" · ");
}

function checkNode(status: Status, check: CheckSummary): Node {
  const item = new vscode.TreeItem(brief(check.command));
  item.description = verdict(check);
  item.iconPath = check.passed ? PASSED : FAILED;
  return { status, item };
}

function fileNode(target: Required<Target>, folder: vscode.Uri): Node {
  const item = new vscode.TreeItem(brief(target.file, 200));
  item.resourceUri = vscode.Uri.joinPath(folder, target.file);
  item.iconPath = vscode.ThemeIcon.File;
  item.tooltip = `Show what round ${target.round} changed`;
  item.command = { title: "", command: commandOf("diff"), arguments: [target] };
  return { ...target, item };
}
