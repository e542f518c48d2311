// What the user chose in the start form, remembered for each folder.
import type { SettingsInput } from "../generated/protocol";
import type { Ralph } from "../ralph";

/** Only what the user picked. The rest comes from settings, which the server reads itself. */
export type Choices = SettingsInput;

export function remembered(ralph: Ralph, workspace: string): Choices {
  return ralph.context.workspaceState.get(`choices:${workspace}`, {});
}

export async function remember(ralph: Ralph, workspace: string, choices: Choices): Promise<void> {
  await ralph.context.workspaceState.update(`choices:${workspace}`, choices);
}

export function overlay<Below extends Choices>(below: Below, above: Choices): Below {
  return {
    ...below,
    ...above,
    verify: { ...below.verify, ...above.verify },
    budget: { ...below.budget, ...above.budget },
  };
}
