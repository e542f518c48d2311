"""JavaScript's errors and their stacks."""

import re
from collections.abc import Iterable, Sequence

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems.output.lines import Location, Printout, finding, first_of_users, place

_JS_FRAME = re.compile(r"((?:file://)?(?:[A-Za-z]:)?[^:]++):(\d{1,9}):(\d{1,9})\)?(?: \{)?$")


def js_place(text: str) -> Location | None:
    """The place in `file:1:2` or `function (file:1:2)`."""
    match = _JS_FRAME.match(text.partition(" (")[2] or text.removeprefix("async "))
    return place(match[1].removeprefix("file://"), match[2], match[3]) if match else None


def js_stack(lines: Iterable[str]) -> Location | None:
    """Returns the innermost place in a stack that is in no library."""
    frames = (line.lstrip()[3:] for line in lines if line.lstrip().startswith("at "))
    return first_of_users(filter(None, map(js_place, frames)))


def js_message(lines: Sequence[str]) -> str:
    """The first line, with the values that an assertion prints under it."""
    first, *rest = [line.strip() for line in lines[:6]] or [""]
    values = [line for line in rest if line.startswith(("Expected", "Received"))]
    if first.endswith(":") and rest and not rest[0].startswith(("at ", "+ ")):
        values = rest[:1]
    return " ".join([first, *values])


def read_crash(output: Printout) -> list[Finding] | None:
    """Returns the error that ended a Node program, if the output has one."""
    if (thrown := output.matches(r"\w*Error\b.*")) and (at := js_stack(output.lines)):
        return [finding(thrown[0][0], at)]
    return None
