// Notifications for the moments that need the user. They fade, so the status bar and the views
// keep showing whatever is still open.
import * as vscode from "vscode";
import { type Button, commandButton, press } from "../errors";
import type { Status } from "../generated/protocol";
import type { Ralph, Target } from "../ralph";
import type { Runs, StatusChange } from "../runs";
import { overviewOf } from "../status";
import { brief, inert } from "../text";
import { canTake, stepButton } from "./steps";

// A notification cuts longer text short, and nobody should allow what they have not read.
const READABLE_CHARS = 300;
// About as many letters as fit on a notification's buttons beside More.
const BUTTON_CHARS = 42;

export function announce(runs: Runs, { before, now }: StatusChange): void {
  const title = inert(runs.titleOf(now));
  if (now.state === "active") {
    if (isAnothers(now)) return;
    for (const warning of now.warnings) {
      if (!before?.warnings.includes(warning)) warn(`${title}: ${brief(warning, 600)}`, []);
    }
    if (now.permission && now.permission.id !== before?.permission?.id) askPermission(title, now);
  } else if (before?.state === "active") {
    if (!isAnothers(before) && now.reason !== "user" && !now.cleared) tellHowItStands(runs, now);
  } else if (!before && (now.reason === "editor_closed" || now.reason === "crashed")) {
    if (now.cleared || runs.all().find(({ workdir }) => workdir === now.workdir) !== now) return;
    const message = `${title}: ${brief(now.summary)}. Resume “${brief(now.title, 80)}”?`;
    void vscode.window.showInformationMessage(message, ...nextSteps(now)).then(press);
  }
}

/** Whether another editor or terminal drives it, and so tells the user itself. */
function isAnothers({ holder, detached }: Status): boolean {
  return Boolean(holder) && !detached;
}

/** Says how a run stands and why, with its likeliest steps. */
export function tellHowItStands(runs: Runs, status: Status, lead?: string): void {
  const start = lead ?? `${inert(runs.titleOf(status))}:`;
  const texts = [`${status.summary}.`, status.undeliveredNote, status.cause].filter(Boolean);
  const message = [start, ...texts.map((text) => brief(text, 500))].join(" ");
  if (status.needsUser) warn(message, nextSteps(status));
  else void vscode.window.showInformationMessage(message, ...nextSteps(status)).then(press);
}

export async function showStatus({ runs }: Ralph, { status }: Target): Promise<void> {
  const lines = overviewOf(status).map(({ name, text }) => `${name}: ${inert(text)}`);
  const why = inert(status.detail.slice(0, 1200));
  const detail = `${why}\n\n${lines.join("\n")}`.trim();
  const buttons = status.steps
    .filter((step) => step.request === null && canTake(step)) // Enter must not change a run.
    .slice(0, 2)
    .map((step) => stepButton(status, step));
  const chosen = await vscode.window.showInformationMessage<vscode.MessageItem & Button>(
    inert(`${runs.titleOf(status)}: ${status.summary}`),
    { modal: true, detail },
    ...buttons,
    { title: "Close", isCloseAffordance: true, run: () => undefined },
  );
  press(chosen);
}

function nextSteps(status: Status): Button[] {
  const more = commandButton("More…", "menu", { status });
  const [need, another] = status.needsYou;
  if (another) return [commandButton("Show What Needs You", "needs.focus"), more];
  const steps = need?.steps.length ? need.steps : status.steps;
  const buttons = steps
    .filter(canTake)
    .slice(0, 2)
    .map((step) => stepButton(status, step));
  const hasRoom = buttons.map(({ title }) => title).join("").length <= BUTTON_CHARS;
  return hasRoom ? [...buttons, more] : buttons;
}

function askPermission(title: string, status: Status): void {
  const asked = status.permission?.title ?? "";
  const steps = status.needsYou.find(({ item }) => item === null)?.steps ?? [];
  warn(
    `${title}: the agent asks to ${brief(asked, READABLE_CHARS)}`,
    asked.length > READABLE_CHARS
      ? [commandButton("Answer", "answer", { status, item: null })]
      : steps.map((step) => stepButton(status, step, true)),
  );
}

function warn(message: string, buttons: Button[]): void {
  void vscode.window.showWarningMessage(message, ...buttons).then(press);
}
