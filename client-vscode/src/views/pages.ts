import MarkdownIt from "markdown-it";
import * as vscode from "vscode";
import { type Button, commandOf, press } from "../errors";
import { inert } from "../text";

const PRESS = commandOf("press");
// A dialog does not scroll, so it holds only what fits on a small screen.
const DIALOG_LINES = 24;
const DIALOG_COLUMNS = 70;

/** Text to read, under a row of buttons. No script runs in it. */
export class Page {
  private buttons: Button[] = [];
  private closed = false;

  constructor(
    private readonly key: string,
    readonly panel: vscode.WebviewPanel,
    private readonly style: vscode.Uri,
  ) {
    panel.onDidDispose(() => (this.closed = true));
  }

  fill(html: string, buttons: Button[]): void {
    if (this.closed) return;
    const { webview } = this.panel;
    this.buttons = buttons;
    const links = buttons.map(({ title }) => {
      const query = encodeURIComponent(JSON.stringify([this.key, title]));
      return `<a role="button" href="command:${PRESS}?${query}">${escaped(title)}</a>`;
    });
    webview.html = `<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${webview.cspSource}">
      <link rel="stylesheet" href="${webview.asWebviewUri(this.style).toString()}"></head>
      <body><nav>${links.join("")}</nav><main>${html}</main></body></html>`;
  }

  press(title: string): void {
    press(this.buttons.find((button) => button.title === title));
  }

  /** These end with the page. */
  own(...parts: vscode.Disposable[]): void {
    this.panel.onDidDispose(() => vscode.Disposable.from(...parts).dispose() as unknown);
  }
}

export class Pages {
  private readonly pages = new Map<string, Page>();
  private readonly command = vscode.commands.registerCommand(PRESS, (key: string, title: string) =>
    this.pages.get(key)?.press(title),
  );

  constructor(private readonly extension: vscode.Uri) {}

  /** It takes the place of an earlier page with that key. */
  open(key: string, title: string): Page {
    this.pages.get(key)?.panel.dispose();
    const media = vscode.Uri.joinPath(this.extension, "media");
    const panel = vscode.window.createWebviewPanel(
      "ralphServer.page",
      title,
      vscode.ViewColumn.Active,
      {
        enableCommandUris: [PRESS],
        enableFindWidget: true,
        localResourceRoots: [media],
      },
    );
    const page = new Page(key, panel, vscode.Uri.joinPath(media, "page.css"));
    this.pages.set(key, page);
    panel.onDidDispose(() => this.pages.delete(key));
    return page;
  }

  /** Shows all of a text, and gets one of the choices: in a dialog if it fits, or else as a page. */
  async choose(question: string, text: string, choices: string[]): Promise<string | undefined> {
    const paragraphs = text.split("\n");
    const lines = paragraphs.reduce((sum, p) => sum + 1 + Math.ceil(p.length / DIALOG_COLUMNS), 0);
    if (lines <= DIALOG_LINES) {
      const options = { modal: true, detail: inert(paragraphs.join("\n\n")) };
      return vscode.window.showInformationMessage(question, options, ...choices);
    }
    const page = this.open("question", question);
    return new Promise((resolve) => {
      const button = (title: string, choice?: string) => ({
        title,
        run: () => {
          resolve(choice);
          page.panel.dispose();
        },
      });
      page.panel.onDidDispose(() => resolve(undefined));
      const body = paragraphs.map((p) => `<p class="plain">${escaped(p)}</p>`).join("");
      const buttons = [...choices.map((choice) => button(choice, choice)), button("Cancel")];
      page.fill(`<h1>${escaped(question)}</h1>${body}`, buttons);
    });
  }

  dispose(): void {
    this.command.dispose();
  }
}

// The server's Markdown as HTML. It has no links, images or tags, whatever an agent wrote.
const markdown = new MarkdownIt({
  highlight: (code, language) => (language === "diff" ? code.replace(/.*\n?/g, diffLine) : ""),
}).disable(["link", "image", "autolink", "reference"]);

function escaped(text: string): string {
  return markdown.utils.escapeHtml(text);
}

export function rendered(text: string): string {
  return markdown.render(text);
}

function diffLine(line: string): string {
  if (line.startsWith("index ")) return "";
  const isHead = /^(@@|diff |(---|\+\+\+) "?([ab]\/|\/dev\/null))/.test(line);
  const kind = isHead ? "head" : { "+": "added", "-": "removed" }[line.charAt(0)];
  return kind ? `<span class="${kind}">${escaped(line)}</span>` : escaped(line);
}
