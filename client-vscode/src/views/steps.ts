// Which steps are shown, and how. One that has no icon here is shown too.
import { type Button, commandButton } from "../errors";
import type { Status, Step } from "../generated/protocol";
import type { Taking } from "../ralph";

/** By id, or else by request. */
const ICONS: Partial<Record<string, string>> = {
  "answer.deny": "circle-slash",
  "answer.once": "check",
  "answer.run": "check-all",
  accept: "check",
  allow: "check",
  answer: "reply",
  apply: "git-merge",
  changeAgent: "hubot",
  changeCheck: "beaker",
  changeEndpoint: "plug",
  clear: "clear-all",
  detach: "debug-disconnect",
  diff: "diff-multiple",
  discard: "trash",
  fallback: "arrow-swap",
  followUp: "comment",
  fresh: "refresh",
  hint: "comment",
  liftCap: "unlock",
  openPlace: "unlock",
  log: "output",
  open: "empty-window",
  openPlan: "checklist",
  pause: "debug-pause",
  recheck: "beaker",
  reject: "close",
  report: "book",
  resume: "debug-continue",
  review: "eye",
  setKey: "key",
  skip: "debug-step-over",
  steer: "comment",
  sync: "sync",
  undo: "discard",
};

/** The steps with no request that this extension knows. */
const OWN = ["review", "diff", "report", "undo", "log", "openPlan", "open", "setKey"] as const;
export type OwnStep = (typeof OWN)[number];

export function isOwn(id: string): id is OwnStep {
  return OWN.some((own) => own === id);
}

export function canTake(step: Step): boolean {
  return step.request !== null || isOwn(step.id);
}

export function stepIcon({ id, request }: Step): string {
  return ICONS[id] ?? ICONS[request ?? ""] ?? "play";
}

export function stepButton(status: Status, step: Step, read = false): Button {
  return commandButton(step.title, "step", { status, step, read } satisfies Taking);
}
