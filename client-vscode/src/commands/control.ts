import * as vscode from "vscode";
import { type Ralph, runParams, type Target } from "../ralph";
import { inert } from "../text/inert";
import { listing, withoutClaim } from "../text/words";

export async function pause({ server }: Ralph, { status }: Target): Promise<void> {
  await server.request("ralph/pause", runParams(status));
}

export async function steer({ server }: Ralph, { status }: Target): Promise<void> {
  const message = await vscode.window.showInputBox({
    title: "Steer",
    placeHolder: "What should the agent know?",
    prompt: "The agent reads this at the start of its next round.",
    ignoreFocusOut: true,
  });
  if (message?.trim()) await server.request("ralph/steer", { ...runParams(status), message });
}

export async function clear({ server }: Ralph, { status }: Target): Promise<void> {
  if (status.state === "active") {
    const options = {
      modal: true,
      detail: "Its changes stay, and so does its row in the Runs view.",
    };
    const question = "Stop the running goal and clear it?";
    if (!(await vscode.window.showWarningMessage(question, options, "Stop and Clear"))) return;
  }
  await server.request("ralph/clear", runParams(status));
}

export async function accept({ server }: Ralph, { status }: Target): Promise<void> {
  const { files = [], explanation = "" } = status.review ?? {};
  const paragraphs = [
    "The run ends as complete, but not verified.",
    files.length > 0 && `Changed tests:\n${listing(files)}`,
    explanation && `The agent's last answer:\n${withoutClaim(explanation).slice(0, 1500)}`,
  ];
  const options = { modal: true, detail: inert(paragraphs.filter(Boolean).join("\n\n")) };
  if (await vscode.window.showWarningMessage("Accept this result?", options, "Accept")) {
    await server.request("ralph/accept", runParams(status));
  }
}
