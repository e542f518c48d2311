"""A real Neovim with this process as its screen and keyboard, so no prompt is replaced."""

import contextlib
import queue
import re
import signal
import subprocess
import threading
import time

import msgpack

COLUMNS, ROWS = 100, 36
PATIENCE_SECONDS = 90
_NEVER = re.compile(r"Press ENTER|-- More --|stack traceback|\bE5108\b|Error (in|executing)")


class Grid:
    """The cells of the screen, kept up from Neovim's `redraw` notifications."""

    def __init__(self):
        self.text = ""
        self.interruption = None
        """The first screen that showed a hit-enter prompt or a Lua error."""
        self._rows = []

    def redraw(self, batches):
        for name, *calls in batches:
            if handle := getattr(self, f"_{name}", None):
                for arguments in calls:
                    handle(*arguments)

    def _grid_resize(self, grid, width, height):
        self._rows = [[" "] * width for _ in range(height)]

    def _grid_clear(self, grid):
        self._grid_resize(grid, len(self._rows[0]), len(self._rows))

    def _grid_line(self, grid, row, column, cells, *wrap):
        for text, *more in cells:
            count = more[1] if len(more) > 1 else 1
            self._rows[row][column : column + count] = [text] * count
            column += count

    def _grid_scroll(self, grid, top, bottom, left, right, by, sideways):
        before = [row[left:right] for row in self._rows]
        for row in range(max(top, top - by), min(bottom, bottom - by)):
            self._rows[row][left:right] = before[row + by]

    def _flush(self):
        self.text = "\n".join("".join(row).rstrip() for row in self._rows)
        if not self.interruption and _NEVER.search(self.text):
            self.interruption = self.text


class Editor:
    def __init__(self, command, folder):
        self.process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._grid = Grid()
        self._answers = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        self._call("nvim_ui_attach", COLUMNS, ROWS, {"ext_linegrid": True})
        self.until(lambda: self.lua("return vim.v.vim_did_enter") == 1)

    @property
    def screen(self):
        assert not self._grid.interruption, f"The user was stopped:\n{self._grid.interruption}"
        return self._grid.text

    @property
    def statusline(self):
        return self.lua("return require('ralph_server').statusline()")

    @property
    def status(self):
        return self.lua("return require('ralph_server').status()") or {}

    def lua(self, code, *arguments):
        return self._call("nvim_exec_lua", code, arguments)

    def lines(self, buffer="%"):
        return self.lua("return vim.fn.getbufline(vim.fn.bufnr(...), 1, '$')", buffer)

    def keys(self, keys):
        while keys:
            keys = keys.encode()[self._call("nvim_input", keys) :].decode()

    def type(self, text):
        """Type a line and press Enter."""
        self.keys(text.replace("<", "<lt>") + "<CR>")

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := self.screen and condition()):
            assert time.monotonic() < deadline, f"It never happened. The screen:\n{self.screen}"
            time.sleep(0.02)
        return result

    def sees(self, *texts):
        """Wait until all of these are on the screen together."""
        self.until(lambda: all(text in self.screen for text in texts))

    def loses_sight_of(self, text):
        self.until(lambda: text not in self.screen)

    def pick(self, label):
        """Answer the built-in vim.ui.select with the choice that starts so."""
        pattern = re.compile(rf"^(\d+): {re.escape(label)}.*\n(.+\n)*Type number", re.M)
        self.type(self.until(lambda: pattern.search(self.screen))[1])
        self.until(lambda: not pattern.search(self.screen))

    def reply(self, prompt, text=None):
        """Answer the built-in vim.ui.input that shows this, with the text or what it proposes."""
        self.until(lambda: prompt in "".join(self.screen.split("\n")[-3:]))
        self.keys("" if text is None else "<C-U>")
        self.type(text or "")

    def go_to(self, text):
        """Put the cursor on the first line that holds this, once there is one."""
        find = "return vim.fn.search('\\\\V' .. ..., 'c')"
        self.until(lambda: self.lua(f"vim.fn.cursor(1, 1) {find}", text))

    def completions(self, line):
        return self.lua("return vim.fn.getcompletion(..., 'cmdline')", line)

    @property
    def place(self):
        return self.lua("return vim.fn.expand('%:t') .. ':' .. vim.fn.line('.')")

    @property
    def sides(self):
        """The lines of each window in diff mode."""
        return self.lua("""
        return vim.iter(vim.api.nvim_tabpage_list_wins(0))
          :filter(function(window) return vim.wo[window].diff end)
          :map(function(window) return vim.fn.getbufline(vim.fn.winbufnr(window), 1, '$') end)
          :totable()
        """)

    @contextlib.contextmanager
    def suspended(self):
        """As after CTRL-Z."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def quit(self, command=":qa"):
        self._send(2, "nvim_input", [f"{command}<CR>"])
        assert self.process.wait(PATIENCE_SECONDS) == 0

    def _send(self, *message):
        self.process.stdin.write(msgpack.packb(message))
        self.process.stdin.flush()

    def _call(self, method, *arguments):
        self._send(0, 1, method, arguments)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._answers.empty():
            assert time.monotonic() < deadline, f"Neovim does not answer:\n{self.screen}"
            assert not self._grid.interruption, self.screen
            time.sleep(0.002)
        failure, result = self._answers.get()
        assert not failure, failure
        return result

    def _listen(self):
        # The raw pipe returns what has come, where a buffered one would wait for a full read.
        for kind, *message in msgpack.Unpacker(self.process.stdout.raw, unicode_errors="replace"):
            if kind == 1:
                self._answers.put(message[1:])
            elif message[0] == "redraw":
                self._grid.redraw(message[1])
        self._answers.put(("Neovim has exited.", None))
