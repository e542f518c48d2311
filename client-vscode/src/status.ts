// Reading a status: how it looks, and where its steps are.
import type { Need, OverviewLine, Status, Step } from "./generated/protocol";
import { moment } from "./text";

export const NEED_ICONS: Record<Need["kind"], string> = {
  question: "question",
  review: "eye",
  permission: "shield",
  failing: "error",
};

const STATE_ICONS: Partial<Record<Status["state"], string>> = {
  idle: "target",
  complete: "circle-large-outline",
  paused: "debug-pause",
  failed: "error",
};

export function iconOf(status: Status): string {
  if (status.permission) return "shield";
  if (status.state === "active") return "loading~spin";
  if (status.needsYou[0]) return NEED_ICONS[status.needsYou[0].kind];
  if (status.verified) return "pass-filled";
  return STATE_ICONS[status.state] ?? "warning";
}

/** The server's overview, and the run's times in the user's time zone. */
export function overviewOf({ overview, startedAt, endedAt }: Status): OverviewLine[] {
  const at = (name: string, time: number | null) => (time ? [{ name, text: moment(time) }] : []);
  return [...overview, ...at("Started", startedAt), ...at("Ended", endedAt)];
}

export function stepOf(from: Status | Need, id: string): Step | undefined {
  return from.steps.find((step) => step.id === id);
}

/** The need that the step settles, if it settles one. */
export function needOf(status: Status, step: Step): Need | undefined {
  return status.needsYou.find((need) => need.steps.some((other) => isSame(step, other)));
}

/** The step as the run offers it today. A button may be older than the run's state. */
export function stillOffered(status: Status, step: Step): Step | undefined {
  const all = [...status.steps, ...status.needsYou.flatMap((need) => need.steps)];
  return all.find((other) => isSame(step, other));
}

/** Whether what a step would allow or accept is still what the user was shown. */
export function isAsShown(shown: Status, now: Status, step: Step): boolean {
  const subject = (status: Status) => {
    const { why, allow, review } = needOf(status, step) ?? {};
    return JSON.stringify([why, allow, review]);
  };
  return subject(shown) === subject(now);
}

function isSame(a: Step, b: Step): boolean {
  return a.id === b.id && a.params.item === b.params.item && a.params.id === b.params.id;
}
