// Starting work: a goal, a plan to write, an offer from a lens, or a branch to verify.
import * as vscode from "vscode";
import { attempt, type Button, commandButton, errorData } from "../errors";
import type { Options, Spec } from "../generated/protocol";
import type { Ralph } from "../ralph";
import { inert } from "../text";
import { READS_FILES, saveFirst } from "../unsaved";
import { showStatus } from "../views/notices";
import { showReport } from "../views/reading";
import { askChecks, askText, Draft, required, showForm } from "./asking";
import { type Choices, couldNotRun, overlay, remember, remembered } from "./choices";
import { AGENT, CHECKS, type Field, fieldItems } from "./fields";

const WAYS = {
  start: { label: "$(play) Start", description: "type the objective above, then press Enter" },
  startInWorktree: {
    label: "$(git-branch) Start in a Worktree",
    description: "on a branch of its own, beside your work",
  },
  plan: { label: "$(checklist) Make a Plan", description: "the agent writes a checklist first" },
};
const RESET = { label: "$(discard) Forget these choices", description: "and use the settings" };

/** Each is also the name of a command. */
export type Way = keyof typeof WAYS;
type Row = vscode.QuickPickItem & { way?: Way; field?: Field };

interface Line {
  way: Way;
  text: string;
  /** Leads back to the form. */
  edit: Button;
  taken: () => void;
}

export function start(ralph: Ralph, first: Way, folder?: string): Promise<void> {
  return withOptions(ralph, folder, "Start Goal In", async (options) => {
    const { workspace } = options;
    const draft = new Draft(ralph, workspace);
    const filled = await fillIn(ralph, options, first, draft);
    if (!filled) return;
    const { way, text } = filled;
    const edit = commandButton("Edit Goal", way, { workspace });
    const taken = () => {
      // A button may send the line long after, when the form holds the next goal.
      if (draft.text === text) draft.drop();
    };
    const begin = () => sendLine(ralph, options, { way, text, edit, taken });
    await attempt(workspace, begin, () => [edit]);
  });
}

/** Has the server read the line, asks for what the line leaves open, and sends it. */
async function sendLine(ralph: Ralph, options: Options, { way, text, edit, taken }: Line) {
  const { server, runs } = ralph;
  const { workspace } = options;
  const { verb, params } = await server.request("ralph/parse", {
    workspace,
    request: way === "plan" ? "plan" : "goal",
    line: way === "plan" ? text.replace(/^\s*\/goal\s/i, "") : text,
  });
  const typed: Choices & { objective?: string; out?: string } = params;
  const isNew = verb === "start" || verb === "plan";
  if (isNew && !(await askWhatIsMissing(ralph, options, typed))) return;
  const outDraft = new Draft(ralph, workspace, "out");
  const out = verb === "plan" ? (typed.out ?? (await askPlanFile(outDraft))) : "";
  if (out === undefined) return;
  if (isNew || READS_FILES.includes(verb)) {
    if (!(await saveFirst(runs.uriOf(workspace)))) return;
  }
  const send = async (more: object) => {
    const chosen = { ...remembered(ralph, options), workspace };
    const where = way === "startInWorktree" && { worktree: true };
    const old = isNew && !typed.verify?.commands && oldFailures(options, chosen);
    const status = await (out
      ? server.request("ralph/plan", { objective: "", ...overlay(chosen, typed), out, ...more })
      : server.request("ralph/goal", { ...chosen, ...old, ...where, ...more, line: text }));
    taken();
    if (out) outDraft.drop();
    await (verb === "status" ? showStatus(ralph, { status }) : ralph.logs.showOnStart(status));
  };
  await attempt(workspace, send, (error) => [
    ...(typed.agent ? [] : anotherAgent(ralph, options, error, send)),
    edit,
  ]);
}

/** The form stands in for the server's offer of checks, and so brings its choice of old failures. */
function oldFailures({ settings }: Options, chosen: Choices): Pick<Spec, "oldFailures"> {
  const isSettled =
    settings.oldFailures !== "fix" || settings.tolerateFailing || settings.tolerate.length > 0;
  return chosen.verify?.commands && !isSettled ? { oldFailures: "ask" } : {};
}

/** What a lens or a code action runs. The server shows the goal and starts it if the user agrees. */
export function offer(ralph: Ralph, offered: Spec): Promise<void> {
  return withOptions(ralph, offered.workspace, "Start Goal In", async (options) => {
    const { workspace } = options;
    if (!(await saveFirst(ralph.runs.uriOf(workspace)))) return;
    if (!offered.verify?.commands && !(await correctChecks(ralph, options))) return;
    if (lacksAgent(ralph, options) && !(await change(ralph, options, AGENT))) return;
    const send = async (more: object) => {
      const request = { ...overlay(remembered(ralph, options), offered), workspace, ...more };
      await ralph.logs.showOnStart(await ralph.server.request("ralph/offer", request));
    };
    await attempt(workspace, send, (error) => anotherAgent(ralph, options, error, send));
  });
}

export function verifyBranch(ralph: Ralph, folder?: string): Promise<void> {
  return withOptions(ralph, folder, "Verify the Branch In", async (options) => {
    const { workspace } = options;
    const draft = new Draft(ralph, workspace, "base");
    const base = await askText({
      title: "Verify the Branch",
      prompt: "The branch or commit that yours left. Its tests must pass on your files.",
      proposed: options.base ?? "",
      draft,
      problem: required,
    });
    if (!base || !(await change(ralph, options, CHECKS))) return;
    if (!(await saveFirst(ralph.runs.uriOf(workspace)))) return;
    const send = async (more: object) => {
      const { verify } = remembered(ralph, options);
      const request = { workspace, base, verify, ...more };
      const { status } = await ralph.server.request("ralph/verify", request);
      draft.drop();
      await showReport(ralph, { status });
    };
    await attempt(workspace, send, () => [commandButton("Try Again", "verify", { workspace })]);
  });
}

async function withOptions(
  ralph: Ralph,
  folder: string | null | undefined,
  title: string,
  work: (options: Options) => Promise<void>,
): Promise<void> {
  const workspace = folder ?? (await pickFolder(ralph, title));
  if (!workspace) return;
  await attempt(workspace, async () => {
    await work(await ralph.server.request("ralph/options", { workspace }));
  });
}

async function pickFolder({ runs }: Ralph, title: string): Promise<string | undefined> {
  const document = vscode.window.activeTextEditor?.document;
  const current = document && runs.workspaceOf(document.uri);
  const items = runs
    .workspaces()
    .map((workspace) => ({ label: inert(runs.nameOf(workspace)), workspace }))
    .sort((a, b) => Number(b.workspace === current) - Number(a.workspace === current));
  if (items.length > 1) return (await vscode.window.showQuickPick(items, { title }))?.workspace;
  if (!items[0]) void vscode.window.showInformationMessage("Ralph: open a folder first.");
  return items[0]?.workspace;
}

/** Shows the form until the user starts or leaves. */
async function fillIn(ralph: Ralph, options: Options, first: Way, draft: Draft) {
  const ways = [...new Set([first, ...(Object.keys(WAYS) as Way[])])];
  for (;;) {
    const choices = remembered(ralph, options);
    const rows: Row[] = [
      ...ways.map((way) => ({ ...WAYS[way], way })),
      ...fieldItems(overlay(options.settings, choices), options),
      ...(Object.keys(choices).length ? [RESET] : []),
    ];
    const { text, row } = await showForm(
      `Start Goal in ${inert(ralph.runs.nameOf(options.workspace))}`,
      "What should the agent achieve? A whole /goal line works too.",
      draft,
      rows,
    );
    if (!row) return undefined;
    if (row.way && text.trim()) return { way: row.way, text };
    if (row === RESET) await remember(ralph, options, {});
    if (row.field) await change(ralph, options, row.field);
  }
}

function askPlanFile(draft: Draft): Promise<string | undefined> {
  const prompt = "A new file in this folder. Nothing else changes until you start the plan.";
  const title = "Write the Plan To";
  return askText({ title, prompt, proposed: "PLAN.md", draft, problem: required });
}

/** A suggested check never runs unasked, so a folder's first start asks for the checks. */
async function askWhatIsMissing(ralph: Ralph, options: Options, typed: Choices): Promise<boolean> {
  const hasChecks =
    remembered(ralph, options).verify?.commands !== undefined ||
    options.settings.verify.commands.length > 0;
  if (!typed.verify?.commands) {
    if (!(await (hasChecks ? correctChecks(ralph, options) : change(ralph, options, CHECKS))))
      return false;
  }
  return Boolean(typed.agent) || !lacksAgent(ralph, options) || change(ralph, options, AGENT);
}

/** Remembered checks that could not run are shown again before another goal gets them. */
async function correctChecks(ralph: Ralph, options: Options): Promise<boolean> {
  const choices = remembered(ralph, options);
  const chosen = choices.verify?.commands ?? [];
  if (!couldNotRun(ralph, options.workspace, chosen)) return true;
  const about = "Last time a check could not run";
  const commands = await askChecks("Checks", chosen, options, { about, doubted: true });
  if (commands) await remember(ralph, options, overlay(choices, { verify: { commands } }));
  return commands !== undefined;
}

function anotherAgent(
  ralph: Ralph,
  options: Options,
  error: unknown,
  send: (more: object) => Promise<void>,
): Button[] {
  const run = async () => {
    if (!(await change(ralph, options, AGENT))) return;
    await attempt(options.workspace, send, (next) => anotherAgent(ralph, options, next, send));
  };
  return errorData(error).setting === "agent" ? [{ title: "Choose an Agent", run }] : [];
}

function lacksAgent(ralph: Ralph, options: Options): boolean {
  return !(remembered(ralph, options).agent ?? options.settings.agent ?? options.agents[0]);
}

async function change(ralph: Ralph, options: Options, field: Field): Promise<boolean> {
  const choices: Choices = remembered(ralph, options);
  const picked = await field.ask(overlay(options.settings, choices), options);
  if (picked) await remember(ralph, options, overlay(choices, picked));
  return picked !== undefined;
}
