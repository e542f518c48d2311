import * as vscode from "vscode";
import type { Need, Status } from "../generated/protocol";
import type { Taking } from "../ralph";
import type { Runs } from "../runs";
import { NEED_ICONS, stepOf } from "../status";
import { brief } from "../text";
import { ATTENTION, folding, look, onClick, type Row, whole } from "./rows";
import { canTake, stepIcon } from "./steps";

/** Every question, review and permission of all runs and folders, each above the ways to settle it. */
export class NeedsView implements vscode.TreeDataProvider<Row> {
  private readonly changes = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changes.event;
  private readonly view = vscode.window.createTreeView("ralphServer.needs", {
    treeDataProvider: this,
  });
  private drawn = "";

  constructor(private readonly runs: Runs) {
    runs.onChange(() => this.redraw());
  }

  getTreeItem(row: Row): vscode.TreeItem {
    return row.look;
  }

  getChildren(row?: Row): Row[] | Promise<Row[]> {
    if (row) return row.children?.() ?? [];
    setTimeout(() => this.showOrHide());
    return this.runs.all().flatMap((status) => status.needsYou.map((n) => this.row(status, n)));
  }

  dispose(): void {
    this.view.dispose();
  }

  private row(status: Status, need: Need): Row {
    const { item } = need;
    const place = this.runs.placeOf(status);
    const icon = new vscode.ThemeIcon(NEED_ICONS[need.kind], ATTENTION);
    const command = onClick("settle", { status, item });
    const tooltip = whole(need.title, need.question ?? need.why, place);
    // An old run may never be settled, so it can be put away from here.
    const clear = item === null ? stepOf(status, "clear") : undefined;
    const steps = [...need.steps.filter(canTake), ...(clear ? [clear] : [])];
    const asked = need.question ?? (item === null ? status.permission?.title : undefined);
    const why = look(asked ?? need.why, new vscode.ThemeIcon("blank"), {
      tooltip,
      command,
    });
    const children = () => [
      { look: why },
      ...steps.map((step) => ({
        look: look(step.title, new vscode.ThemeIcon(stepIcon(step)), {
          command: onClick("step", { status, step } satisfies Taking),
        }),
      })),
    ];
    const id = [status.runId, item, need.kind].join("/");
    const rest = { ...folding(id, true), description: brief(place), tooltip };
    return { status, item, look: look(need.title, icon, rest), children };
  }

  private redraw(): void {
    const waiting = this.runs.all().filter(({ needsYou }) => needsYou.length > 0);
    const drawn = JSON.stringify(
      waiting.map((status) => [this.runs.placeOf(status), status.needsYou]),
    );
    if (drawn === this.drawn) return;
    this.drawn = drawn;
    const value = waiting.flatMap(({ needsYou }) => needsYou).length;
    this.view.badge = { value, tooltip: "Ralph needs you" };
    // A view that is hidden with its rows has them again for a moment when it comes back.
    if (value > 0 || !this.view.visible) this.showOrHide();
    this.changes.fire(undefined);
  }

  private showOrHide(): void {
    const isNeeded = this.runs.all().some(({ needsYou }) => needsYou.length > 0);
    void vscode.commands.executeCommand("setContext", "ralphServer.needsYou", isNeeded);
  }
}
