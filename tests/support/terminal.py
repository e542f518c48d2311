"""The command in a real terminal, which can be typed into and closed."""

import contextlib
import os
import pty
import select
import subprocess

from tests.support.scenario import PATIENCE
from tests.support.warm import RALPH


class Terminal:
    """The command leads a session whose controlling terminal this is, as under sshd."""

    def __init__(self, folder, *words):
        self._keyboard, theirs = pty.openpty()
        self.screen = ""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *RALPH, *map(str, words)],
            cwd=folder,
            env={**os.environ, "TERM": "dumb"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)

    def sees(self, text, times=1):
        while self.screen.count(text) < times:
            assert select.select([self._keyboard], [], [], PATIENCE)[0], self.screen
            try:
                self.screen += os.read(self._keyboard, 4096).decode(errors="replace")
            except OSError:
                raise AssertionError(f"it ended without {text!r}:\n{self.screen}") from None

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    def wait(self):
        return self.process.wait(PATIENCE)

    def hang_up(self):
        """The kernel then sends SIGHUP, and fails every read and write."""
        os.close(self._keyboard)
        self._keyboard = -1

    def close(self):
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(OSError):
            self.hang_up()
