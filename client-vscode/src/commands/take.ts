// Taking a step that the server offers: its asks, then its request. See "Steps" in protocol/README.md.
import * as vscode from "vscode";
import { attempt, commandButton } from "../errors";
import type { Ask, Discard, Report, Status, Step } from "../generated/protocol";
import { type Ralph, runParams, type Taking, type Target } from "../ralph";
import { withField } from "../server/settings";
import { isAsShown, needOf, stepOf, stillOffered } from "../status";
import { brief, inert, listing } from "../text";
import { READS_FILES, saveFirst } from "../unsaved";
import { showDiff } from "../views/diffs";
import { tellHowItStands } from "../views/notices";
import { showReport, showReview } from "../views/reading";
import { isOwn, type OwnStep } from "../views/steps";
import { askAgent, askAgents, askChecks, askText, Draft, required } from "./asking";
import { correct } from "./choices";
import { setKey } from "./setup";
import { offer } from "./start";
import { undo } from "./undo";

type Params = Record<string, unknown>;
type Known = Pick<Taking, "read" | "chosen">;
type Own = (ralph: Ralph, target: Target, params: Params) => Thenable<unknown>;

/** The steps that have no request. */
const OWN: Record<OwnStep, Own> = {
  review: showReview,
  diff: showDiff,
  report: showReport,
  undo,
  log: ({ logs }, { status }) => logs.show(status),
  openPlan: ({ runs }, { status }, { path }) =>
    vscode.window.showTextDocument(runs.fileOf(status, String(path))),
  open: (_ralph, _target, { path }) =>
    vscode.commands.executeCommand("vscode.openFolder", vscode.Uri.file(String(path)), {
      forceNewWindow: true,
    }),
  setKey: async (ralph, { status }, { name }) => {
    const step = stepOf(status, "resume");
    if ((await setKey(ralph, String(name))) && step) await take(ralph, { status, step });
  },
};

/** For a button, which may be older than the run's state. */
export async function take(ralph: Ralph, { read, chosen, ...given }: Taking): Promise<void> {
  const status = await ralph.runs.fetch(runParams(given.status));
  const step = stillOffered(status, given.step);
  if (step) {
    const isRead = read && isAsShown(given.status, status, step);
    return perform(ralph, { status }, step, { read: isRead, chosen });
  }
  const message = `${ralph.runs.titleOf(status)}: “${given.step.title}” no longer applies.`;
  tellHowItStands(ralph.runs, status, inert(message));
}

export async function perform(ralph: Ralph, target: Target, step: Step, known: Known = {}) {
  const { read, chosen = {} } = known;
  const { status } = target;
  const item = typeof step.params.item === "string" ? step.params.item : target.item;
  if (step.request === null) {
    if (isOwn(step.id)) await OWN[step.id](ralph, { ...target, item }, step.params);
    return;
  }
  if (step.request === "offer") return offer(ralph, step.params);
  if (!read && !(await confirmed(ralph, status, step))) return;
  let params = { ...step.params, ...chosen };
  // By field and not by step, so that a refused Steer is still there for Follow Up.
  const draftOf = ({ field }: Ask) => new Draft(ralph, status.runId, item, field);
  for (const ask of step.asks) {
    const [group = "", name] = ask.field.split(".");
    if (name ? (chosen[group] as Params | undefined)?.[name] !== undefined : group in chosen)
      continue;
    const value = await valueFor(ralph, status, step, ask, draftOf(ask));
    if (value === undefined) return;
    params = withField(params, ask.field, value);
  }
  if (READS_FILES.includes(step.request)) {
    const { runs } = ralph;
    const folder = step.request === "apply" ? runs.uriOf(status.workspace) : runs.workdirOf(status);
    if (!(await saveFirst(folder))) return;
  }
  const send = async (more: Params) => {
    const result = await ralph.server.send(`ralph/${step.request ?? ""}`, { ...params, ...more });
    for (const ask of step.asks) draftOf(ask).drop();
    await followUp(ralph, step, params, result);
  };
  await attempt(status.workspace, send, () => [
    commandButton("Try Again", "step", { status, step, ...known } satisfies Taking),
    commandButton("More…", "menu", { status }),
  ]);
}

async function valueFor(ralph: Ralph, status: Status, step: Step, ask: Ask, draft: Draft) {
  const { title } = step;
  const [proposed = ""] = ask.proposed;
  if (ask.kind === "text" || ask.kind === "number") {
    const question = ask.field === "message" && needOf(status, step)?.question;
    const isNumber = ask.kind === "number";
    const text = await askText({
      title,
      prompt: brief(question || ask.prompt, 2000),
      placeholder: question ? ask.prompt : undefined,
      proposed,
      draft,
      problem: isNumber
        ? (typed) => (/^\d+$/.test(typed) ? undefined : "A whole number.")
        : required,
    });
    return isNumber && text ? Number(text) : text;
  }
  const options = await ralph.server.request("ralph/options", { workspace: status.workspace });
  if (ask.kind === "agent") return askAgent(title, proposed, options, draft);
  if (ask.kind === "agents") return askAgents(title, ask.proposed, options, draft);
  return askChecks(title, ask.proposed, options, { draft, doubted: true });
}

/** What a run's own ending will not say. */
async function followUp(ralph: Ralph, step: Step, params: Params, result: unknown): Promise<void> {
  const status = result as Status;
  switch (step.request) {
    case "resume":
      await ralph.logs.showOnStart(status);
      return correct(ralph, status.workspace, params);
    case "sync":
      return ralph.logs.showOnStart(status);
    case "steer":
      // The run may have stopped while the message was being typed.
      if (status.state !== "active") tellHowItStands(ralph.runs, status);
      return;
    case "verify":
      return showReport(ralph, result as Report);
    case "accept":
    case "skip":
      if (status.state !== "complete") tellHowItStands(ralph.runs, status);
      return;
    case "discard":
      void vscode.window.showInformationMessage(inert(`Ralph: ${(result as Discard).summary}`));
  }
}

/** Asks before a step that allows, accepts or removes something which a short row does not show. */
async function confirmed({ pages }: Ralph, status: Status, step: Step): Promise<boolean> {
  const asked = questionBefore(status, step);
  if (!asked) return true;
  const [question, ...paragraphs] = asked;
  const text = paragraphs.filter(Boolean).join("\n");
  return (await pages.choose(question, text, [step.title])) !== undefined;
}

function questionBefore(status: Status, step: Step): [string, ...string[]] | undefined {
  const need = needOf(status, step);
  if (need?.kind === "permission" && ["answer.once", "answer.run", "allow"].includes(step.id)) {
    return ["Allow this?", need.why, need.allow ? `This allows: ${need.allow}` : ""];
  }
  if (step.id === "accept") {
    const files = need?.review?.files ?? [];
    return [
      "Accept this result?",
      `${need?.item ? "The item counts as done. The run will end" : "The run ends"} as complete, but not verified.`,
      files.length ? `Changed: ${listing(files).replaceAll("\n", ", ")}` : "",
      need?.said ? `The agent's last answer: ${need.said.slice(0, 600)}` : "",
    ];
  }
  if (step.id === "discard") {
    return ["Discard the worktree?", `The branch ${status.branch ?? ""} stays, with its commits.`];
  }
  if (step.id === "clear" && status.state === "active") {
    const stays = "Its changes stay, and so does its row in the Runs view.";
    return ["Stop the running goal and clear it?", stays];
  }
  return undefined;
}
