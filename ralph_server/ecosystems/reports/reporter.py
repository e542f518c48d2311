"""How a test runner is made to report each test, without a change to the user's command.

Every reporter is attached to every check, since nothing predicts what a command runs. So attaching
is quick, harmless to a command that runs no such runner, and the same if it is done twice.

A reporter inside a runner finds its folder in $RALPH_REPORTS and its `Wishes` in wishes.json there.
It appends JSON Lines to a file of its own in that folder, `<nanoseconds since 1970>-<pid>.jsonl`,
as results come, so that a hard exit loses nothing. It also sets $RALPH_REPORTING to the folder: a
runner that finds the two equal was started by a test, and neither reports nor follows the wishes.

A report is these records, told apart by "kind". Paths are absolute, or relative to the workdir.

start     First. "runner": its name. Optional: "tolerates": true if it follows that wish;
          "partial": true if it followed `only`; "variant": what tells it from another run of the
          same tests that must pass too, such as its interpreter; "rerun": {"argv", "cwd", "env"}
          that start this runner alone, on the source as it then is; "built_in": the
          build folder whose programs it ran; "variables": with no "rerun", a hash of each of its
          environment's variables, by name.
test      "id", "outcome" (ledger.Outcome). The id is `scope::name`, the same from run to run.
          The scope is the test's file relative to the workdir, or else its package or class. Two
          tests with one title differ by " #2". A later record of an id replaces an earlier one,
          but for a failure in a call that this one does not retry (`retries.py`).
          Optional: "file"; "inline": true if that file is source code; "unloaded": true if the id
          is a file or package that could not be loaded or built; for a failure "message", "path"
          and "line"; for a skip "path", the file that caused it.
running   "id": this test, or this file of tests, has begun. It runs until a
          test record has that as its id or file. If the check times out, it is named as hanging.
outside   "paths": code that the tests loaded from outside the workdir, other than libraries.
doubt     "message": a sentence saying why the runner cannot be trusted, as when it was edited.
end       Last. Without it the runner was cut off.
"""

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Record = Mapping[str, Any]
FOLDER_VARIABLE = "RALPH_REPORTS"
LEFT_OUT = "…"
"""Stands in a ledger's id for what differs from run to run."""
_ADDRESS_OR_UUID = r"0x[0-9a-fA-F]{6,16}\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"


@dataclass(frozen=True)
class Wishes:
    """What a reporter should do besides report. It may pass over any of them."""

    workdir: str
    since: float
    """When the run began, in Unix time. A runner that was edited after that is in doubt."""
    tolerate: str | None = None
    """A regular expression. A failing test whose id it finds is reported as tolerated, and neither
    stops the runner nor makes it exit with an error."""
    only: Sequence[str] | None = None
    """Load and run only the tests in these files, which are relative to the workdir."""
    go_on: bool = False
    """Run every test that can run, in spite of a limit on failures or a file that cannot load."""
    survey: bool = False
    """Like `go_on`, for a runner that can neither list the tests that it did not reach nor be
    started alone. The check's output and exit code stay as they are."""
    lenient: bool = False
    """Pass over files and tests that the command names and that do not exist."""
    secret: Sequence[str] = ()
    """Variables to leave out of "rerun", so that no key is written to disk."""

    def unstable(self) -> str:
        """A regular expression for the parts of an id that a ledger leaves out."""
        temporary = re.escape(os.path.join(tempfile.gettempdir(), ""))
        return rf"{_ADDRESS_OR_UUID}|{re.escape(self.workdir)}|{temporary}[^\s\]\"':]+"

    def for_reporters(self) -> dict[str, Any]:
        """Returns the content of wishes.json. Reporters see each id with nothing left out."""
        whole = f"(?:{LEFT_OUT}|{self.unstable()})"
        return vars(self) | {"tolerate": self.tolerate and self.tolerate.replace(LEFT_OUT, whole)}


@dataclass(frozen=True)
class Attachment:
    """One run of one check."""

    folder: Path
    """Private to it, and empty but for wishes.json."""
    workdir: Path
    wishes: Wishes
    variables: Mapping[str, str]
    """What the check gets, with the reporters attached so far."""
    started: float
    """In Unix time, as the workdir's files tell it. A file older than this is not this run's."""
    report_globs: Sequence[str] = ()
    """Where the user says that the check writes JUnit XML."""


class BadReport(Exception):
    """A report cannot be used. The message is a sentence for the user."""


@dataclass(frozen=True, kw_only=True)
class Reporter:
    """How one kind of test runner is made to report."""

    attach: Callable[[Attachment], Mapping[str, str]] | None = None
    """Returns the variables that load it."""
    collect: Callable[[Attachment, Sequence[str]], Iterable[Iterable[Record]]] | None = None
    """For a runner that leaves results in a form of its own: after the check, a report for each
    call of the runner. Also given the lines that `lines` found. May raise BadReport."""
    lines: str | None = None
    """A regular expression for the starts of the output lines that `collect` needs."""
    stopped_it: tuple[str, ...] = ()
    """Regular expressions for the output of a check that failed because of this reporter. Each
    starts with plain text, which is many times quicker to find than a choice of texts."""
