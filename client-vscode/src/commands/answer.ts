import * as vscode from "vscode";
import type { AnswerParams, Permission, Status } from "../generated/protocol";
import { type Ralph, runParams, type Target } from "../ralph";
import { brief, inert } from "../text/inert";
import { resumeRun } from "./resume";

type Answer = AnswerParams["answer"];

export const PERMISSION_BUTTONS: { title: string; answer: Answer }[] = [
  { title: "Allow Once", answer: "once" },
  { title: "Allow for This Run", answer: "run" },
  { title: "Deny", answer: "deny" },
];

/** Answers what the run is waiting for: a permission prompt, or the agent's question. */
export async function answer(ralph: Ralph, { status }: Target): Promise<void> {
  const { permission, question } = status;
  if (permission) {
    const chosen = await vscode.window.showWarningMessage(
      "Allow this?",
      { modal: true, detail: `The agent asks to ${inert(permission.title)}` },
      ...PERMISSION_BUTTONS,
    );
    if (chosen) await sendAnswer(ralph, status, permission, chosen.answer);
  } else if (question) {
    const message = await vscode.window.showInputBox({
      title: "Answer the Agent",
      prompt: brief(question, 2000),
      placeHolder: "Your answer resumes the run",
      ignoreFocusOut: true,
    });
    if (message?.trim()) await resumeRun(ralph, status, { message });
  }
}

export async function sendAnswer(ralph: Ralph, status: Status, { id }: Permission, answer: Answer) {
  await ralph.server.request("ralph/answer", { ...runParams(status), id, answer });
}
