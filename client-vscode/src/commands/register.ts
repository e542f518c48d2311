import * as vscode from "vscode";
import { commandOf, report } from "../errors";
import type { ItemParams, Need, Spec, Status } from "../generated/protocol";
import { type Ralph, runParams, type Taking, type Target } from "../ralph";
import { stepOf } from "../status";
import { type Failure, showFailure, showOutput } from "../views/failures";
import { showStatus } from "../views/notices";
import { copyReport } from "../views/reading";
import { pickNeed, pickRun, resumeWith, settle, showMenu } from "./menus";
import { openSettings, restart, setKey } from "./setup";
import { offer, start, verifyBranch } from "./start";
import { perform, take } from "./take";

/** A row of a view, a button's argument, or nothing from the palette. */
type Given = Partial<Target & { workspace: string; key: string }> | undefined;

/** Commands that take the run's step of the same name, and what each says when no run has it. */
const STEP_COMMANDS = {
  pause: "no goal is running",
  detach: "no running goal belongs to an editor or a terminal",
  resume: "there is no run to resume",
  steer: "there is no run to steer",
  clear: "there is no run to clear",
  log: "no goal has run yet",
  report: "no goal has run yet",
  diff: "no round has changed a file yet",
  undo: "there is no round to undo. A running goal must be paused first",
  recheck: "no stopped run has work to judge",
  open: "no run has a worktree",
  sync: "no stopped run's branch is behind",
  apply: "no worktree has work to apply. A running goal must be paused first",
  discard: "there is no worktree to discard. A running goal must be paused first",
};

const NEED_COMMANDS = {
  answer: {
    kinds: ["question", "permission"],
    otherwise: "the agent is not waiting for an answer",
  },
  review: { kinds: ["review"], otherwise: "no run needs review" },
  settle: {
    kinds: ["question", "permission", "review", "failing"],
    otherwise: "nothing needs you",
  },
};

export function registerCommands(ralph: Ralph): vscode.Disposable[] {
  const { server, runs } = ralph;
  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- each names its own
  const served = <Argument = Given>(name: string, run: (given: Argument) => Promise<unknown>) =>
    command(name, async (given) => {
      await server.start();
      await runs.loaded();
      await run(given as Argument);
    });
  const onRun = (
    name: string,
    run: (ralph: Ralph, target: Target) => Promise<void>,
    otherwise = "no goal has run yet",
    fits: (status: Status) => unknown = () => true,
  ) =>
    served(name, async (given) => {
      const fitting = (await meant(ralph, given)).filter(fits);
      if (fitting.length === 0) say(otherwise);
      const status = await pickRun(ralph, fitting);
      if (status)
        await run(ralph, { status, item: given?.item, round: given?.round, file: given?.file });
    });
  return [
    command("restart", () => restart(ralph)),
    command("setKey", (given) => setKey(ralph, (given as Given)?.key)),
    command("settings", () => openSettings(ralph)),
    vscode.commands.registerCommand(commandOf("serverLog"), () => server.output.show()),
    served("refresh", () => runs.readHistory()),
    ...(["start", "startInWorktree", "plan"] as const).map((way) =>
      served(way, (given) => start(ralph, way, given?.workspace)),
    ),
    served("verify", (given) => verifyBranch(ralph, given?.workspace)),
    served<Taking>("step", (taking) => take(ralph, taking)),
    served<Failure>("failure", (failure) => showFailure(ralph, failure)),
    served<Failure>("output", (check) => showOutput(ralph, check)),
    served("menu", async (given) => {
      const [status] = await meant(ralph, given);
      await (status ? showMenu(ralph, { status }) : start(ralph, "start"));
    }),
    onRun("status", showStatus),
    onRun("copyReport", copyReport),
    onRun("resumeWith", resumeWith, STEP_COMMANDS.resume, ({ steps }) =>
      steps.some(({ request }) => request === "resume"),
    ),
    ...Object.entries(STEP_COMMANDS).map(([id, otherwise]) => {
      const run = async (_: Ralph, target: Target) => {
        const step = stepOf(target.status, id);
        if (step) await perform(ralph, target, step);
      };
      return onRun(id, run, otherwise, (status) => stepOf(status, id));
    }),
    ...Object.entries(NEED_COMMANDS).map(([name, { kinds, otherwise }]) =>
      served(name, async (given) => {
        const needs = (await needsMeant(ralph, given)).filter(({ need }) =>
          kinds.includes(need.kind),
        );
        if (needs.length === 0) say(otherwise);
        await pickNeed(ralph, needs);
      }),
    ),
    served("accept", async (given) => {
      const needs = (await needsMeant(ralph, given)).filter(({ need }) => stepOf(need, "accept"));
      const [only, another] = needs;
      const step = only && stepOf(only.need, "accept");
      if (!step) say(NEED_COMMANDS.review.otherwise);
      // With several, each is opened for review, where Accept is a button.
      else await (another ? pickNeed(ralph, needs) : perform(ralph, only, step));
    }),
  ];
}

/** Takes over the commands that the server's lenses and code actions run. */
export function intercept(ralph: Ralph, name: string, params: unknown): Promise<void> | undefined {
  if (name === "ralph.offer") return offer(ralph, params as Spec).catch(report);
  const id = name.replace("ralph.", "");
  const { runId, item, ...more } = (params ?? {}) as ItemParams;
  const isLens = id === "status" || (["resume", "skip"].includes(id) && item);
  if (!isLens || (id !== "status" && Object.keys(more).length > 0)) return undefined;
  return ralph.runs
    .fetch({ runId, workspace: more.workspace ?? undefined })
    .then((status) => {
      const need = status.needsYou.find((one) => one.item === item);
      if (!need || id === "status") return showMenu(ralph, { status });
      const step = stepOf(need, id);
      return step ? perform(ralph, { status }, step) : settle(ralph, status, need);
    })
    .catch(report);
}

function command(name: string, run: (given: unknown) => Promise<unknown>) {
  return vscode.commands.registerCommand(commandOf(name), (given: unknown) =>
    run(given).catch((error: unknown) => report(error)),
  );
}

function say(why: string): void {
  void vscode.window.showInformationMessage(`Ralph: ${why}.`);
}

/** The runs that a command may be about, as they are now. */
async function meant({ runs }: Ralph, given: Given): Promise<Status[]> {
  if (given?.status) return [await runs.fetch(runParams(given.status))];
  await runs.refresh();
  return runs.inHand();
}

async function needsMeant(ralph: Ralph, given: Given): Promise<{ status: Status; need: Need }[]> {
  return (await meant(ralph, given))
    .flatMap((status) => status.needsYou.map((need) => ({ status, need })))
    .filter(({ need }) => given?.item === undefined || given.item === need.item);
}
