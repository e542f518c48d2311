"""A VS Code window, as its user sees and works it."""

import contextlib
import json
import math
import re
import socket
import subprocess
import time
from pathlib import Path
from urllib.parse import quote

from tests.e2e.vscode.code_server import NODE, PORT
from tests.support.model.scripted import ScriptedModel

PATIENCE = 120
"""Seconds. Far more than anything takes, since the machine may be busy."""

STATUS = '[id="ralph-server.ralph-server.status"]'
NEEDS_USER = f"{STATUS}.warning-kind"
QUICK_INPUT = ".quick-input-widget"
INPUT = f"{QUICK_INPUT} .quick-input-box input"
ROW = f"{QUICK_INPUT} .monaco-list-row"
DIALOG = ".monaco-dialog-box"
NOTICE = ".notifications-center .notification-list-item"
NEWEST_NOTICE = '.notifications-center .monaco-list-row[data-index="0"]'
BELL = '[id="status.notifications"]'
TREE_ROW = '.part.sidebar .pane:not(:has([aria-label^="Needs You"])) .monaco-list-row'
NEED = '.part.sidebar .pane:has([aria-label^="Needs You"]) .monaco-list-row'
NO_FOLDERS = '.part.sidebar .pane:has-text("not yet added a folder to the workspace")'
PAGE = "page: main"
PAGE_BUTTON = "page: nav a"
PROBLEMS = '[id="status.problems"]'
VERIFIED = "Complete, verified"
NOT_SHOWN = "Complete, nothing broke"
EDITOR = ".part.editor .view-lines"
TAB = ".part.editor .tab"
LENS = ".codelens-decoration a"
PANEL = ".part.panel"
HOVER = ".monaco-hover"


def until(condition, describe):
    deadline = time.monotonic() + PATIENCE
    pause = 0.05
    while not (result := condition()):
        assert time.monotonic() < deadline, describe()
        time.sleep(pause)
        pause = min(1.5 * pause, 0.4)  # Each look takes time from the editor that it waits for.
    return result


def reached(hold):
    assert hold.reached.wait(PATIENCE), "The agent never came to the held step."


@contextlib.contextmanager
def browser(code_server, chromium, width):
    command = [NODE, Path(__file__).with_name("browser.mjs"), chromium, str(PATIENCE), str(width)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = code_server.env | {"TMPDIR": str(code_server.folder)}
    with subprocess.Popen(command, env=env, preexec_fn=code_server.join_network, **pipes) as page:
        yield page


class Window:
    def __init__(self, code_server, page, folder, screenshots):
        self.code_server = code_server
        self._browser = page
        self._folder = folder
        self._screenshots = screenshots
        self._settings = {}
        self._is_open = False

    @contextlib.contextmanager
    def session(self):
        with contextlib.ExitStack() as self._stack:
            try:
                yield
            except BaseException as failure:
                self.do("screenshot", str(picture := self._folder / "failure.png"))
                failure.add_note(f"The window at that moment: {picture}")
                raise
            finally:
                self.do("forget")

    def script(self, *steps, **settings):
        """Start a model, and make it the user's agent."""
        model = self._stack.enter_context(ScriptedModel(*steps))
        self.configure(**{"agent": "openai/scripted", "baseUrl": model.url} | settings)
        return model

    def configure(self, **changes):
        """Change the user's settings. None leaves a setting out."""
        self._settings |= changes
        settings = {f"ralph.{k}": value for k, value in self._settings.items() if value is not None}
        if not self._is_open:
            return self.code_server.configure(settings)
        title = f"settings {time.monotonic()}"  # It shows that the window has read them.
        self.code_server.configure(settings | {"window.title": title})
        return until(lambda: title in self.do("title"), lambda: "The settings were not read.")

    def open(self, path):
        until(_is_listening, lambda: "code-server does not listen.")
        kind = "folder" if path.is_dir() else "workspace"
        address = f"http://127.0.0.1:{PORT}/?{kind}={quote(str(path))}"

        def loaded():
            # VS Code reads a workspace file and its cached copy at once. While the cache is still
            # empty, it may end up with no folders, and stay so until the next load.
            if self.texts(NO_FOLDERS):
                self.do("open", address)
            return self.texts(STATUS)

        self.do("open", address)
        self._is_open = True
        until(loaded, lambda: f"Ralph is not in the status bar: {self.texts('.statusbar-item')}")

    def reload(self):
        """By the command, which saves the window's state first."""
        self.do("mark")
        self.command("Developer: Reload Window")
        self.do("unmarked")
        self.see(STATUS, "Ralph")

    def do(self, action, *arguments):
        print(json.dumps([action, *arguments]), file=self._browser.stdin, flush=True)
        answer = json.loads(self._browser.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer.get("result")

    def screenshot(self, name):
        if self._screenshots:
            self.do("screenshot", f"{self._screenshots}/{name}.png")

    def texts(self, selector):
        return self.do("texts", selector)

    def see(self, selector, text=""):
        """Wait until such an element shows the text, and return all that it shows."""
        return until(
            lambda: [shown for shown in self.texts(selector) if text in shown],
            lambda: f"No {selector} shows {text!r}. Shown: {self.texts(selector)}",
        )[0]

    def see_no(self, selector, text=""):
        until(
            lambda: not any(text in shown for shown in self.texts(selector)),
            lambda: f"{selector} still shows {self.texts(selector)}",
        )

    def click(self, selector, text=""):
        self.do("click", selector, re.escape(text))

    def press(self, *keys):
        for key in keys:
            self.do("press", key)

    def command(self, title):
        self._search(f">{title}", title)

    def edit(self, name):
        self._search(name, name)
        self.see(f"{TAB}.active", name)
        self.see(".part.editor .monaco-editor.focused")

    def pick(self, text, title):
        self.see(f"{QUICK_INPUT} .quick-input-title", title)
        self.do("leave")  # A tooltip may be open, and cover the row.
        self.click(ROW, text)

    def enter(self, text, title):
        self.see(f"{QUICK_INPUT} .quick-input-title", title)
        self.do("fill", INPUT, text)
        self.press("Enter")

    def start(self, line):
        self.command("Ralph: Start Goal")
        self.enter(line, "Start Goal in")

    def dismiss(self):
        """The first Escape may only close the notifications."""
        until(lambda: self.press("Escape") or not self.texts(QUICK_INPUT), lambda: "It stays open.")

    def take(self, step, summary):
        """From the status bar's menu."""
        self.see(STATUS, summary)
        self.click(STATUS)
        self.pick(step, summary)

    def click_input(self):
        """A tree that finishes a redraw just as its row opens the input takes the focus back."""
        self.click(INPUT)

    def typed(self, title):
        self.see(f"{QUICK_INPUT} .quick-input-title", title)
        return until(lambda: self.do("value", INPUT), lambda: "The input is empty.")

    def choose(self, button, asked):
        """Answer a dialog, and return its text."""
        text = self.see(DIALOG, asked)
        self.click(f'{DIALOG} .monaco-button:text-is("{button}")')
        self.see_no(DIALOG, asked)
        return text

    def show_runs(self):
        self.click('.activitybar .action-label[aria-label^="Ralph"]')
        self.see(".part.sidebar .title-label", "RALPH")

    def tooltip(self, selector, text):
        """A tooltip closes when its owner is redrawn, so point again now and then."""
        pointed = -math.inf

        def shown():
            nonlocal pointed
            if time.monotonic() > pointed + 10:
                self.do("hover", ".part.titlebar")
                self.do("hover", selector)
                pointed = time.monotonic()
            return [tip for tip in self.texts(HOVER) if text in tip]

        return until(shown, lambda: f"No tooltip shows {text!r}: {self.texts(HOVER)}")[0]

    def notice(self, text):
        """A toast fades, perhaps before a slow machine has looked. The centre keeps it."""

        def shown():
            # One that arrives while the centre has the focus is put above what is in view.
            if self.texts(NOTICE) and not self.texts(NEWEST_NOTICE):
                self.click(BELL)
            if not self.texts(".notifications-center"):
                self.click(BELL)
            return [notice for notice in self.texts(NOTICE) if text in notice]

        return until(shown, lambda: f"No notification says {text!r}: {self.texts(NOTICE)}")[0]

    def answer_notice(self, text, button):
        self.notice(text)
        self.click(f'{NOTICE}:has-text("{text}") .monaco-button', button)

    def clear_notices(self):
        self.notice("")
        self.click(".notifications-center .codicon-notifications-clear-all")
        self.see_no(NOTICE)

    def _search(self, query, label):
        def found():
            # A window that is still loading may drop the key, or take the focus back.
            if not self.texts(INPUT):
                self.press("F1")
                return False
            if self.do("value", INPUT) != query:
                self.do("fill", INPUT, query)
            return label in self.texts(f"{ROW} .label-name")

        self.see_no(QUICK_INPUT)
        if self.texts("iframe.webview"):
            self.click(f"{TAB}.active")  # A page that has the focus passes keys on late.
        until(found, lambda: f"The palette has no {label!r}: {self.texts(ROW)}")
        self.do("click", f"{ROW} .label-name", f"^{re.escape(label)}$")


def _is_listening():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0
