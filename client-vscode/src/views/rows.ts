// What the rows of both views have in common.
import * as vscode from "vscode";
import { commandOf } from "../errors";
import type { Status } from "../generated/protocol";
import type { Target } from "../ralph";
import { overviewOf } from "../status";
import { brief, literal } from "../text";

/** A command that a row's menu runs gets the row as its argument. */
export interface Row extends Partial<Target> {
  workspace?: string;
  look: vscode.TreeItem;
  children?: () => Row[] | Promise<Row[]>;
}

type Traits = Omit<vscode.TreeItem, "label" | "iconPath">;

export const ATTENTION = new vscode.ThemeColor("list.warningForeground");

export function look(label: string, icon: vscode.ThemeIcon, rest: Traits = {}): vscode.TreeItem {
  return Object.assign(new vscode.TreeItem(brief(label, 200)), { iconPath: icon }, rest);
}

export function onClick(name: string, argument: object): vscode.Command {
  return { title: "", command: commandOf(name), arguments: [argument] };
}

/** A tooltip with a text's own lines. */
export function whole(...texts: (string | null)[]): vscode.MarkdownString {
  const paragraphs = texts.flatMap((text) => (text ? [text.slice(0, 1500)] : []));
  const lines = (text: string) =>
    text
      .split("\n")
      .map((line) => literal(line.trim()))
      .join("  \n");
  return new vscode.MarkdownString(paragraphs.map(lines).join("\n\n"));
}

/** VS Code remembers by id whether a row is open, so the id changes with what is wanted. */
export function folding(id: string, isOpen: boolean): Traits {
  const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
  return { id: `${id}/${String(isOpen)}`, collapsibleState: isOpen ? Expanded : Collapsed };
}

export function tooltipOf(status: Status): vscode.MarkdownString {
  const lines = overviewOf(status).map(
    ({ name, text }) => `**${name}:** ${literal(brief(text, 300))}`,
  );
  const paragraphs = [
    `**${literal(status.summary)}**`,
    literal(brief(status.detail, 400)),
    lines.join("  \n"),
  ];
  return new vscode.MarkdownString(paragraphs.filter(Boolean).join("\n\n"));
}
