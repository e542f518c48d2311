// The rows of the start form: what each shows, and how it is changed.
import * as vscode from "vscode";
import type { Options, Settings } from "../generated/protocol";
import { brief, inert } from "../text/inert";
import { caps, turns } from "../text/words";
import type { Choices } from "./choices";
import { askLimit, limitItems } from "./limits";

export interface Field {
  label: string;
  show: (settings: Settings, options: Options) => string;
  ask: (settings: Settings, options: Options) => Promise<Choices | undefined>;
}

const KEEP_OPEN = { ignoreFocusOut: true };

export const CHECKS: Field = {
  label: "$(beaker) Checks",
  show: ({ verify }, { checks: [found] }) =>
    verify.commands.join("; ") || (found ? `none chosen (found: ${found})` : "none"),
  async ask({ verify }, options) {
    const known = [...new Set([...verify.commands, ...options.checks])].map((command, index) => ({
      label: inert(command),
      description: verify.commands.includes(command) ? "" : "found in this project",
      picked: verify.commands.length ? verify.commands.includes(command) : index === 0,
      command,
    }));
    const other = { label: "$(edit) Another command…", command: "" };
    const picked = known.length
      ? await vscode.window.showQuickPick([...known, other], {
          title: "Checks",
          placeHolder: "The goal is met when these commands pass",
          canPickMany: true,
          ...KEEP_OPEN,
        })
      : [other];
    if (!picked) return undefined;
    const typed = picked.includes(other)
      ? await vscode.window.showInputBox({
          title: "Checks",
          placeHolder: "A command that exits 0 when the goal is met, such as make test",
          prompt: "With no check, the result cannot be verified.",
          ...KEEP_OPEN,
        })
      : "";
    if (typed === undefined) return undefined;
    return {
      verify: { commands: [...picked.map((p) => p.command), typed.trim()].filter(Boolean) },
    };
  },
};

export const AGENT: Field = {
  label: "$(hubot) Agent",
  show({ agent }, options) {
    if (!agent) return options.agents[0]?.name ?? "not chosen";
    return typeof agent === "string"
      ? agent
      : ("acp" in agent ? agent.acp : agent.command).join(" ");
  },
  async ask({ agent }, options) {
    const installed = options.agents.map(({ name, about }) => ({
      label: name,
      description: about,
    }));
    const other = { label: "$(edit) A model…", description: "by API, or for an installed agent" };
    const picked = installed.length
      ? await vscode.window.showQuickPick([...installed, other], { title: "Agent", ...KEEP_OPEN })
      : other;
    if (picked !== other) return picked && { agent: picked.label };
    const typed = await vscode.window.showInputBox({
      title: "Agent",
      value: typeof agent === "string" ? agent : "",
      placeHolder: "backend/model",
      prompt:
        (installed.length ? "" : "No agent program is on PATH. ") +
        "The built-in agent takes openai/MODEL, anthropic/MODEL or ollama/MODEL.",
      ...KEEP_OPEN,
    });
    return typed?.trim() ? { agent: typed.trim() } : undefined;
  },
};

const FLOW: Field = {
  label: "$(git-merge) Flow",
  show: ({ flow, executionMode }) =>
    flow ?? (executionMode === "fresh_context" ? "ralph_loop" : "stateful_ralph"),
  async ask(_, options) {
    const flows = options.flows.map(({ name, about }) => ({ label: name, description: about }));
    const picked = await vscode.window.showQuickPick(flows, { title: "Flow", ...KEEP_OPEN });
    return picked && { flow: picked.label as Settings["flow"] };
  },
};

const BUDGET: Field = {
  label: "$(dashboard) Limits",
  show: (settings) =>
    `${turns(settings.maxTurns, settings.maxIterations)}; ${caps(settings.budget)}`,
  async ask(settings) {
    const options = { title: "Limits", ...KEEP_OPEN };
    const picked = await vscode.window.showQuickPick(limitItems(settings), options);
    return picked && askLimit(picked.limit, picked.label, picked.limit.current(settings));
  },
};

const MODES = {
  ask: { label: "Attended", description: "asks before commands other than the checks" },
  auto: { label: "Unattended", description: "the agent may run anything, with no sandbox" },
};

const PERMISSIONS: Field = {
  label: "$(shield) Permissions",
  show: ({ permissions }) => `${MODES[permissions].label}: ${MODES[permissions].description}`,
  async ask() {
    const options = { title: "Permissions", ...KEEP_OPEN };
    const picked = await vscode.window.showQuickPick([MODES.ask, MODES.auto], options);
    return picked && { permissions: picked === MODES.auto ? "auto" : "ask" };
  },
};

export function fieldItems(settings: Settings, options: Options) {
  return [CHECKS, AGENT, FLOW, BUDGET, PERMISSIONS].map((field) => ({
    label: field.label,
    description: brief(field.show(settings, options), 200),
    field,
  }));
}
