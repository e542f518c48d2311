"""What every subcommand shares: reading its arguments, asking the service, printing the result."""

import contextlib
import json
import os
import sys
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from ralph_server.cli import wording
from ralph_server.cli.main import HelpWanted
from ralph_server.cli.terminal import Result, Terminal, with_service
from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.hints import Fact
from ralph_server.core.base.wire import Model, Wire, validate
from ralph_server.core.run.ending import Ending, State
from ralph_server.core.view.status import Status
from ralph_server.host.processes import signals
from ralph_server.service.input.flags import WORKSPACE, Argument, CommandFlag, read_flags
from ralph_server.service.input.resolve import with_budget_file
from ralph_server.service.service import Service

JSON = CommandFlag(("--json",), "json", "", "print the result as JSON on stdout")
RUN_ID = CommandFlag(("--run",), "runId", "ID", "a run other than the workspace's latest")
WHICH = (WORKSPACE, RUN_ID, JSON)
EXIT_CODES: dict[State, int] = {
    "idle": 0,
    "active": 0,
    "complete": 0,
    "failed": 1,
    "budget_limited": 3,
    "stalled": 4,
    "needs_review": 5,
    "paused": 6,
}
_HELP = CommandFlag(("--help", "-h"), "help", "", "show this")


class CommandCall:
    """One use of a subcommand: the fields that its arguments give, and its terminal."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.as_json = fields.pop("json", False)
        self.terminal = Terminal(trust=fields.pop("trust", False))
        self.fields = fields
        self._signal = 0

    def request(
        self, handler: Callable[[Service, Model], Awaitable[Result]], model: type[Model]
    ) -> Result:
        """Validate the fields as `model`, and return what the handler makes of them."""
        params = validate(model, self.fields)
        return with_service(self.terminal, lambda service: handler(service, params))

    def show(self, result: Wire, text: str) -> None:
        """Print the text or, with --json, the result."""
        print(json.dumps(result.to_json()) if self.as_json else text, flush=True)

    def conclude(self, status: Status) -> None:
        """Print the summary of a run that was followed, and what to type next."""
        with contextlib.suppress(OSError):  # The terminal may have closed.
            self.show(status, status.summary)
            if what_next := wording.what_next(status):
                print(what_next, file=sys.stderr)

    def pause_on_signal(self, service: Service, what_next: Fact) -> None:
        """Have a first signal pause the service's runs, and a second one exit at once."""

        def stop(number: int) -> None:
            if self._signal:
                os._exit(128 + number)  # The watcher ends whatever the run has started.
            self._signal = number
            service.stop_all(Ending.of("paused", "user", what_next))

        signals.on_stop(stop)

    def exit_code(self, status: Status) -> int:
        """Return the code of the state that a run ended in, or of the signal that paused it."""
        by_signal = self._signal and status.state == "paused"
        return 128 + self._signal if by_signal else EXIT_CODES[status.state]


Body = Callable[[CommandCall], int | None]


def command(
    *flags: CommandFlag, operand: str = ""
) -> Callable[[Body], Callable[[Sequence[str]], int]]:
    """Decorate a subcommand, so that it takes these arguments. None is the exit code 0."""

    def decorate(body: Body) -> Callable[[Sequence[str]], int]:
        return lambda words: body(CommandCall(read(body.__name__, words, flags, operand))) or 0

    return decorate


def read(
    name: str, words: Sequence[str], flags: Sequence[CommandFlag], operand: str = ""
) -> dict[str, Any]:
    """Return the fields that the flags set. Other words are joined into the field `operand`."""
    split = words.index("--") if "--" in words else len(words)
    marked = [Argument(word, quoted=at > split) for at, word in enumerate(words) if at != split]
    fields, loose = read_flags(marked, [*flags, _HELP])
    if "help" in fields:
        raise HelpWanted(name, operand, flags)
    if loose and not operand:
        raise Refusal(f"{name} does not take {loose[0][:60]!r}. See ralph-server {name} --help.")
    if loose:
        fields[operand] = " ".join(loose)
    return with_budget_file(fields, Path.cwd())
