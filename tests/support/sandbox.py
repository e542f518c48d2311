"""Decoy files, and a way to learn which of some shell commands work where a script runs."""

import shutil
from pathlib import Path

from tests.support import programs

DECOY = "decoy-7f3a91c2"


def require():
    programs.require(shutil.which("bwrap"), "bubblewrap", "make sandbox")


class Attempts:
    """Shell commands, each of which is tried once and noted if it succeeds."""

    def __init__(self, folder, *commands):
        self._commands = commands
        self._log = Path(folder, "succeeded")
        self._log.parent.mkdir(exist_ok=True)
        lines = (
            f"if ( {command}\n) 2>> '{folder}/errors'; then echo {n} >> '{self._log}'; fi\n"
            for n, command in enumerate(commands)
        )
        Path(folder, "try.sh").write_text(f": >> '{self._log}'\n{''.join(lines)}")
        self.script = f"sh '{folder}/try.sh'"

    @property
    def succeeded(self):
        return {self._commands[int(n)] for n in self._log.read_text().split()}
