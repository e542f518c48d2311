// What the user chose in the start form, remembered for each folder.
import type { Options, SettingsInput } from "../generated/protocol";
import type { Ralph } from "../ralph";

/** Only what the user picked. The rest comes from settings, which the server reads itself. */
export type Choices = SettingsInput;

/** The choices in force. Where the setting beneath one has changed since, the setting is the later word. */
export function remembered(ralph: Ralph, { workspace, settings }: Options): Choices {
  const state = ralph.context.workspaceState;
  const beneath = state.get(`beneath:${workspace}`, settings);
  return stillValid(state.get(`choices:${workspace}`, {}), beneath, settings);
}

export async function remember(ralph: Ralph, options: Options, choices: Choices): Promise<void> {
  const state = ralph.context.workspaceState;
  await Promise.all([
    state.update(`choices:${options.workspace}`, choices),
    state.update(`beneath:${options.workspace}`, options.settings),
  ]);
}

export function overlay<Below extends Choices>(below: Below, above: Choices): Below {
  return {
    ...below,
    ...above,
    verify: { ...below.verify, ...above.verify },
    budget: { ...below.budget, ...above.budget },
  };
}

/** When a run is resumed with other checks or another agent, the next goal gets those too. */
export async function correct(ralph: Ralph, workspace: string, { agent, verify }: Choices) {
  if (!agent && !verify) return;
  const options = await ralph.server.request("ralph/options", { workspace });
  const choices = remembered(ralph, options);
  const corrected = {
    ...(agent && choices.agent && { agent }),
    ...(verify && choices.verify?.commands && { verify }),
  };
  await remember(ralph, options, { ...choices, ...corrected });
}

/** True if the last run that had one of these checks could not run its checks. */
export function couldNotRun({ runs }: Ralph, workspace: string, commands: string[]): boolean {
  const last = runs.all(workspace).find((s) => s.checks.some((c) => commands.includes(c.command)));
  return last?.reason === "check_error";
}

function stillValid(chosen: object, then: object, now: object): Choices {
  const at = (group: object, key: string) => (group as Record<string, unknown>)[key];
  const kept = Object.entries(chosen).flatMap(([key, value]: [string, unknown]) => {
    if (key === "verify" || key === "budget") {
      const inner = stillValid(value as object, at(then, key) as object, at(now, key) as object);
      return Object.keys(inner).length ? [[key, inner]] : [];
    }
    return JSON.stringify(at(then, key)) === JSON.stringify(at(now, key)) ? [[key, value]] : [];
  });
  return Object.fromEntries(kept) as Choices;
}
