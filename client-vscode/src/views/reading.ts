// The report and the review, as pages that follow their run.
import * as vscode from "vscode";
import { type Ralph, runParams, type Target } from "../ralph";
import { oneLine } from "../text";
import { compareReviewed } from "./diffs";
import { rendered } from "./pages";
import { stepButton } from "./steps";

const REPORT_STEPS = ["review", "diff", "apply", "applyAgain"];

export async function showReport(ralph: Ralph, { status }: Target): Promise<void> {
  const read = () => ralph.server.request("ralph/report", runParams(status));
  const first = await read();
  const page = ralph.pages.open(
    `report ${status.runId ?? ""}`,
    `Report: ${oneLine(status.title, 30)}`,
  );
  const fill = ({ markdown, status: now }: typeof first) =>
    page.fill(rendered(markdown), [
      { title: "Copy as Markdown", run: () => copy(markdown) },
      ...now.steps.filter(({ id }) => REPORT_STEPS.includes(id)).map((s) => stepButton(now, s)),
    ]);
  fill(first);
  const refill = refilling(ralph, read, fill);
  page.own(
    ralph.runs.onStatus(({ before, now }) => {
      // Filling a page scrolls it, so a running goal does that only once in a round.
      const isNews = now.state !== "active" || before?.round !== now.round;
      if (now.runId === status.runId && isNews) refill();
    }),
  );
}

export async function copyReport({ server }: Ralph, { status }: Target): Promise<void> {
  await copy((await server.request("ralph/report", runParams(status))).markdown);
}

export async function showReview(ralph: Ralph, { status, item }: Target): Promise<void> {
  const read = async () => {
    // The status first: Accept asks again if the run has moved on since.
    const shown = await ralph.runs.fetch(runParams(status));
    return {
      shown,
      ...(await ralph.server.request("ralph/review", { ...runParams(status), item })),
    };
  };
  const first = await read();
  const title = status.needsYou.find((need) => need.item === first.item)?.title ?? status.title;
  const page = ralph.pages.open(
    `review ${first.runId} ${first.item ?? ""}`,
    `Review: ${oneLine(title, 30)}`,
  );
  const compare = {
    title: "Compare the Files",
    run: async () => compareReviewed(ralph, status, await read()),
  };
  const fill = (review: typeof first) =>
    page.fill(rendered(review.markdown), [
      ...review.steps.map((step) => stepButton(review.shown, step, true)),
      ...(review.files.length ? [compare] : []),
    ]);
  fill(first);
  const refill = refilling(ralph, read, fill);
  page.own(
    vscode.workspace.onDidSaveTextDocument(refill),
    ralph.runs.onStatus(({ now }) => {
      if (now.runId !== status.runId) return;
      const isOpen = now.needsYou.some((need) => need.item === first.item && need.review);
      if (!isOpen) page.panel.dispose();
    }),
  );
}

/** Answers may overtake each other, so only that of the latest reading is shown. */
function refilling<Text>({ server }: Ralph, read: () => Promise<Text>, fill: (text: Text) => void) {
  let latest: Promise<Text> | undefined;
  return () => {
    const reading = (latest = read());
    reading.then(
      (text) => reading === latest && fill(text),
      (error: unknown) => server.output.warn(`A page could not be filled: ${String(error)}`),
    );
  };
}

async function copy(markdown: string): Promise<void> {
  await vscode.env.clipboard.writeText(markdown);
  void vscode.window.showInformationMessage("Ralph: the report is copied, as Markdown.");
}
