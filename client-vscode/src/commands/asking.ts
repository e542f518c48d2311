// Getting a value from the user: a text, an agent, or a list. What is typed is kept as a draft.
import * as vscode from "vscode";
import type { Options } from "../generated/protocol";
import type { Ralph } from "../ralph";
import { brief, inert } from "../text";

const MODELS = "The built-in agent takes openai/MODEL, anthropic/MODEL or ollama/MODEL.";

interface Question {
  title: string;
  prompt?: string;
  placeholder?: string;
  proposed?: string;
  draft?: Draft;
  /** Why the text will not do, if it will not. */
  problem?: (text: string) => string | undefined;
}

export function askText(question: Question): Promise<string | undefined> {
  const { title, prompt, placeholder, proposed = "", draft, problem } = question;
  const box = vscode.window.createInputBox();
  const value = draft?.text ?? proposed;
  // With the cursor at the end, the next key adds to the text and does not replace it.
  const valueSelection = [value.length, value.length];
  Object.assign(box, { title, prompt, placeholder, value, valueSelection, ignoreFocusOut: true });
  box.onDidChangeValue((text) => {
    box.validationMessage = undefined;
    draft?.keep(text === proposed ? undefined : text);
  });
  return new Promise((resolve) => {
    let answer: string | undefined;
    box.onDidAccept(() => {
      box.validationMessage = problem?.(box.value.trim());
      if (box.validationMessage) return;
      answer = box.value.trim();
      box.hide();
    });
    box.onDidHide(() => {
      resolve(answer);
      box.dispose();
    });
    box.show();
  });
}

export function required(text: string): string | undefined {
  return text ? undefined : "Type something, or press Escape.";
}

export async function askAgent(title: string, proposed: string, options: Options, draft?: Draft) {
  const installed = options.agents.map(({ name, about }) => ({ label: name, description: about }));
  const other = { label: "$(edit) A model…", description: "by API, or for an installed agent" };
  const picked = installed.length
    ? await vscode.window.showQuickPick([...installed, other], { title, ignoreFocusOut: true })
    : other;
  if (picked !== other) return picked?.label;
  const prompt = (installed.length ? "" : "No agent program is on PATH. ") + MODELS;
  const placeholder = "backend/model";
  return askText({ title, prompt, placeholder, proposed, draft, problem: required });
}

interface List {
  title: string;
  noun: string;
  about: string;
  hint: string;
  proposed: string[];
  offered: [value: string, description: string][];
  /** What is proposed did not work, so Enter should not pick it as it is. */
  doubted?: boolean;
  draft?: Draft;
}

export function askChecks(
  title: string,
  proposed: string[],
  options: Options,
  more?: Partial<List>,
) {
  return askList({
    title,
    noun: "Check",
    about: "The goal is met when these commands pass",
    hint: "A command that exits 0 when the goal is met, such as make test. With no check, the result cannot be verified.",
    proposed,
    offered: options.checks.map((command) => [command, "found in this project"]),
    ...more,
  });
}

export function askAgents(title: string, proposed: string[], options: Options, draft?: Draft) {
  return askList({
    title,
    noun: "Agent",
    about: "They take over in this order when the agent meets a usage limit, fails or stalls",
    hint: MODELS,
    proposed,
    offered: options.agents.map(({ name, about }) => [name, about]),
    draft,
  });
}

async function askList(list: List): Promise<string[] | undefined> {
  const { title, noun, hint, draft } = list;
  let values = draft?.text ? (JSON.parse(draft.text) as string[]) : list.proposed;
  const type = (proposed = "") => {
    const prompt = proposed ? `${hint} Leave it empty to remove it.` : hint;
    return askText({ title: `${title}: ${proposed ? "Edit" : "Add"} ${noun}`, prompt, proposed });
  };
  if (values.length + list.offered.length === 0) {
    const typed = await type();
    if (typed) draft?.keep(JSON.stringify([typed]));
    return typed === undefined ? undefined : [typed].filter(Boolean);
  }
  for (;;) {
    const done = {
      label: values.length ? "$(check) Use these" : "$(check) Use none",
      description: brief(values.join("; "), 200),
      change: undefined,
    };
    const edits = values.map((value) => ({
      label: `$(edit) ${inert(value)}`,
      description: "edit or remove",
      change: async () => {
        const typed = (await type(value)) ?? value;
        return values.map((other) => (other === value ? typed : other));
      },
    }));
    const additions = list.offered
      .filter(([value]) => !values.includes(value))
      .map(([value, description]) => ({
        label: `$(add) ${inert(value)}`,
        description,
        change: () => [...values, value],
      }));
    const other = {
      label: "$(add) Another…",
      change: async () => [...values, (await type()) ?? ""],
    };
    const first = list.doubted && values === list.proposed ? [...edits, done] : [done, ...edits];
    const options = { title, placeHolder: list.about, ignoreFocusOut: true };
    const picked = await vscode.window.showQuickPick([...first, ...additions, other], options);
    if (!picked?.change) return picked && values;
    values = [...new Set(await picked.change())].filter(Boolean);
    draft?.keep(JSON.stringify(values));
  }
}

/**
 * One text input above a list of rows that typing does not filter. Enter picks the first row
 * unless the user has moved.
 */
export function showForm<Row extends vscode.QuickPickItem>(
  title: string,
  placeholder: string,
  draft: Draft,
  rows: Row[],
): Promise<{ text: string; row: Row | undefined }> {
  const form = vscode.window.createQuickPick<Row>();
  Object.assign(form, { title, placeholder, ignoreFocusOut: true });
  form.items = rows.map((row) => ({ ...row, alwaysShow: true }));
  const focusFirst = () => (form.activeItems = form.items.slice(0, 1));
  focusFirst();
  form.onDidChangeValue((text) => {
    draft.keep(text);
    focusFirst();
  });
  return new Promise((resolve) => {
    let row: Row | undefined;
    form.onDidAccept(() => {
      const chosen = form.selectedItems[0];
      row = chosen && rows[form.items.indexOf(chosen)];
      form.hide();
    });
    form.onDidHide(() => {
      draft.keep(form.value);
      resolve({ text: form.value, row });
      form.dispose();
    });
    form.show();
    // Text that is there when the form opens is selected, and the next key would replace it.
    form.value = draft.text ?? "";
  });
}

/** Typed text. It outlives Escape, a refusal and a reload, until the server has taken it. */
export class Draft {
  private readonly key: string;

  constructor(
    private readonly ralph: Ralph,
    ...about: unknown[]
  ) {
    this.key = ["draft", ...about].join(":");
  }

  get text(): string | undefined {
    return this.ralph.context.workspaceState.get(this.key);
  }

  keep(text: string | undefined): void {
    void this.ralph.context.workspaceState.update(this.key, text?.trim() ? text : undefined);
  }

  drop(): void {
    this.keep(undefined);
  }
}
