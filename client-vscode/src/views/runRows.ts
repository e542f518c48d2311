// The rows of the Runs view: folder > run > item > round > check > failing test.
import * as vscode from "vscode";
import type {
  Finding,
  ItemInfo,
  RoundCheck,
  RoundInfo,
  Rounds,
  Status,
} from "../generated/protocol";
import { iconOf } from "../status";
import { brief, clock, day, moment } from "../text";
import type { Failure } from "./failures";
import { ATTENTION, folding, look, onClick, type Row, tooltipOf, whole } from "./rows";

/** Where a run's rows get what they show. */
export interface Sources {
  rounds: () => Promise<Rounds>;
  /** With its findings, which `rounds` has only for the latest. */
  round: (round: number) => Promise<RoundInfo | undefined>;
  folder: vscode.Uri;
}

const PASSED = new vscode.ThemeIcon("pass", new vscode.ThemeColor("testing.iconPassed"));
const FAILED = new vscode.ThemeIcon("error", new vscode.ThemeColor("testing.iconFailed"));
const FAILURE = new vscode.ThemeIcon("close", FAILED.color);
const OBJECTED = new vscode.ThemeIcon("warning", ATTENTION);
const TOLERATED = new vscode.ThemeIcon("circle-slash");
const WORKING = new vscode.ThemeIcon("loading~spin");
const OPEN = new vscode.ThemeIcon("circle-large-outline");
const UNDONE = new vscode.ThemeIcon("discard", new vscode.ThemeColor("disabledForeground"));
const ITEM_ICONS: Record<ItemInfo["state"], vscode.ThemeIcon> = {
  open: OPEN,
  active: WORKING,
  done: PASSED,
  parked: OBJECTED,
  skipped: new vscode.ThemeIcon("debug-step-over"),
};
const ROUND_ICONS: Record<RoundInfo["outcome"], vscode.ThemeIcon> = {
  unchecked: OPEN,
  failed: FAILED,
  objected: OBJECTED,
  tolerated: TOLERATED,
  passed: PASSED,
};

export function folderRow(workspace: string, name: string, runs: Row[]): Row {
  const command = onClick("start", { workspace });
  const start = { look: look("Start Goal", new vscode.ThemeIcon("add"), { command }) };
  const rest = { ...folding(workspace, true), contextValue: "folder" };
  const children = () => (runs.length ? runs : [start]);
  return { workspace, look: look(name, new vscode.ThemeIcon("root-folder"), rest), children };
}

export function runRow(status: Status, isCurrent: boolean, sources: Sources): Row {
  const started = status.startedAt ?? 0;
  const colour = status.verified ? PASSED.color : status.needsUser ? ATTENTION : undefined;
  const tooltip = tooltipOf(status);
  // A narrow side bar cuts off the description, so the date leads, and the result has its own row.
  const label = `${day(started) || clock(started)} · ${status.title}`;
  const rest = {
    ...folding(status.runId ?? "", isCurrent),
    description: brief(
      [day(started) && clock(started), status.summary].filter(Boolean).join(" · "),
      200,
    ),
    tooltip,
    contextValue: ["run", ...status.steps.map(({ id }) => id)].join(" "),
  };
  const command = onClick("report", { status });
  const children = async () => [
    { look: look(status.summary, new vscode.ThemeIcon("book"), { tooltip, command }) },
    ...branchRows(status),
    ...workRows(status, await sources.rounds(), sources),
  ];
  return {
    status,
    look: look(label, new vscode.ThemeIcon(iconOf(status), colour), rest),
    children,
  };
}

function branchRows(status: Status): Row[] {
  if (!status.branch) return [];
  const where = status.discarded ? "worktree discarded" : "in a worktree";
  const description = status.workdir === status.workspace ? "" : where;
  const rest = { description, command: onClick("menu", { status }) };
  return [{ look: look(status.branch, new vscode.ThemeIcon("git-branch"), rest) }];
}

/** A plan's rounds stand under their items, between the baseline and the final checks. */
function workRows(status: Status, { rounds, items }: Rounds, sources: Sources): Row[] {
  const rowsOf = (some: RoundInfo[]) => some.map((info) => roundRow(status, info, sources));
  const known = new Set<string | null>(items.map(({ id }) => id));
  const loose = rounds.filter(({ item }) => !known.has(item));
  const itemRow = ({ id, title, state }: ItemInfo): Row => {
    const own = rounds.filter(({ item }) => item === id);
    const need = status.needsYou.find(({ item }) => item === id);
    const isOpen = state === "active" || state === "parked";
    const rest = {
      ...(own.length ? folding(`${status.runId ?? ""}/item/${id}`, isOpen) : {}),
      description: brief([state, need?.why].filter(Boolean).join(" · ")),
      tooltip: whole(title, need?.why ?? state),
      contextValue: [own.some(({ fileCount }) => fileCount) && "diff", need && "settle"]
        .filter(Boolean)
        .join(" "),
    };
    return {
      status,
      item: id,
      look: look(title, ITEM_ICONS[state], rest),
      children: () => rowsOf(own),
    };
  };
  return [...rowsOf(loose.slice(0, 1)), ...items.map(itemRow), ...rowsOf(loose.slice(1))];
}

function roundRow(status: Status, info: RoundInfo, sources: Sources): Row {
  const { round, files, checks } = info;
  const running = round === status.round && status.state === "active";
  const isNow = round === (status.undoneTo ?? status.round);
  const marks = [
    info.summary,
    info.best && round > 0 && info.item === null && !isNow && "best",
    isNow && status.undoneTo !== null && "the files are here",
  ];
  const canUndo = status.steps.some(({ id }) => id === "undo");
  const rest = {
    ...(checks.length + files.length ? folding(`${status.runId ?? ""}/${round}`, isNow) : {}),
    description: (running && status.activity) || marks.filter(Boolean).join(" · "),
    tooltip: whole(`Started ${moment(info.at ?? 0)}`, info.said),
    contextValue: [files.length && "diff", canUndo && "undo"].filter(Boolean).join(" "),
  };
  const children = async () => {
    const full = (info.detailed ? undefined : await sources.round(round)) ?? info;
    return [
      ...full.checks.map((result, check) => checkRow({ status, round, check }, result)),
      ...full.objections.map((finding) => findingRow({ status, round, finding }, OBJECTED)),
      ...files.map((file) => fileRow(status, round, file, sources.folder)),
    ];
  };
  const label = round ? `Round ${round}` : "Baseline";
  const icon = info.undone ? UNDONE : ROUND_ICONS[info.outcome];
  return { status, round, look: look(label, running ? WORKING : icon, rest), children };
}

function checkIcon({ passed, report }: RoundCheck): vscode.ThemeIcon {
  if (!passed) return FAILED;
  return report?.toleratedCount ? TOLERATED : PASSED;
}

function checkRow(where: Failure, result: RoundCheck): Row {
  const command = onClick("output", where);
  const printed = result.output.trim().split("\n").slice(-12);
  const rows = result.passed
    ? []
    : result.findings.map((finding) => findingRow({ ...where, finding }, FAILURE));
  // With no test to name, the check's last words are the best clue.
  const last = printed.at(-1);
  if (!result.passed && rows.length === 0 && last) {
    rows.push({ look: look(last, FAILURE, { tooltip: whole(printed.join("\n")), command }) });
  }
  for (const finding of result.toleratedFindings) {
    rows.push(findingRow({ ...where, finding }, TOLERATED, "tolerated"));
  }
  const id = [where.status.runId, where.round, "check", where.check].join("/");
  const rest = {
    ...(rows.length ? folding(id, true) : {}),
    description: result.label,
    tooltip: whole(result.command, "Click for all that it printed."),
    command,
  };
  return { look: look(result.command, checkIcon(result), rest), children: () => rows };
}

function findingRow(
  failure: Failure & { finding: Finding },
  icon: vscode.ThemeIcon,
  note = "",
): Row {
  const { name, message, path, line } = failure.finding;
  const place = [path, line].filter(Boolean).join(":");
  const rest = {
    description: brief([note, name ? message : place].filter(Boolean).join(" · ")),
    tooltip: whole(name, place, message),
    command: onClick("failure", failure),
  };
  return { look: look(name ? ownName(name) : message, icon, rest) };
}

/** The ids of a file's tests start alike, and a narrow side bar would show only that. */
function ownName(id: string): string {
  return /^[^\s[]*(?:::|\.)(\w+(?:\[.*)?)$/.exec(id)?.[1] ?? id;
}

function fileRow(status: Status, round: number, file: string, folder: vscode.Uri): Row {
  const rest = {
    resourceUri: vscode.Uri.joinPath(folder, file),
    tooltip: `Show what round ${round} changed`,
    command: onClick("diff", { status, round, file }),
  };
  return { look: look(file, vscode.ThemeIcon.File, rest) };
}
