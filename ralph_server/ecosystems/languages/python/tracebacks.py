"""Python's tracebacks."""

import re
from collections.abc import Sequence

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems.output.compilers import located
from ralph_server.ecosystems.output.lines import Location, Printout, finding, first_of_users, place

_PYTHON_FRAME = re.compile(r'(?:E )?\s+File "([^"]+)", line (\d{1,9})')


def python_frame(line: str) -> Location | None:
    """Returns the place that a line of a traceback names."""
    match = _PYTHON_FRAME.match(line)
    return place(match[1], match[2]) if match else None


def traceback(lines: Sequence[str]) -> tuple[str, Location | None]:
    """The exception that a Python traceback ends in, and the innermost of the user's frames."""
    frames = [(n, at) for n, line in enumerate(lines) if (at := python_frame(line))]
    after = lines[frames[-1][0] + 1 :] if frames else lines
    message = next((line for line in after if not line.startswith(" ")), "")
    return message, first_of_users(at for _, at in reversed(frames))


def read_crash(output: Printout) -> list[Finding] | None:
    """Returns the exception that ended a Python program, if the output has one."""
    message, at = traceback(output.lines)
    if at:
        return [finding(message, at)]
    if errors := [line[1:] for line in output.lines if line.startswith("E   ")]:
        # pytest could not load a conftest.py.
        frames = filter(None, map(located, reversed(output.lines)))
        at = first_of_users(place(match[1], match[2]) for match in frames)
        return [finding(errors[-1], at)] if at else []
    return None
