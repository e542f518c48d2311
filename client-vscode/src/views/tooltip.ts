import * as vscode from "vscode";
import type { Status } from "../generated/protocol";
import { brief, literal } from "../text/inert";
import { facts } from "../text/words";

export function tooltipOf(status: Status): vscode.MarkdownString {
  const lines = facts(status).map(([name, text]) => `**${name}:** ${literal(brief(text, 300))}`);
  const paragraphs = [
    `**${literal(status.summary)}**`,
    literal(brief(status.detail, 400)),
    lines.join("  \n"),
  ];
  return new vscode.MarkdownString(paragraphs.filter(Boolean).join("\n\n"));
}
