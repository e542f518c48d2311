"""Telling the agent which commands need no answer."""

import shlex

from ralph_server.core.base.text import one_line
from ralph_server.core.state.run import RunState
from ralph_server.runner.agent.permissions.terms import HAS_POSIX_SHELL, Terms, terms_of

_ENTRIES_SHOWN = 10


def allowed_note(state: RunState) -> str:
    """Return the prompt's sentences on what needs no permission, if anything is asked at all."""
    if state.spec.permissions == "auto" or state.worker.backend == "command":
        return ""
    terms = terms_of(state)
    listed = ["the checks exactly as written"] if terms.commands else []
    if terms.allow:
        listed.append(f"one command that starts with {_either(terms.allow[:_ENTRIES_SHOWN])}")
    sentences = [
        f"Without asking, you may run {', or '.join(listed)}." if listed else "",
        _harmless(terms) if HAS_POSIX_SHELL else "",
        "Any other command waits for the user, who may be away.",
    ]
    return " ".join(filter(None, sentences))


def _harmless(terms: Terms) -> str:
    checks = terms.checks()
    calls = [f"{manager} test" for manager in checks.script_managers()]
    calls += [] if calls else [runner.calls[0] for runner in checks.runners()]
    tests = f"{_either(calls)} with test paths and selection or verbosity flags, " if calls else ""
    cd = f"cd {shlex.quote(str(terms.start.workspace))} &&"
    first = "" if terms.start.holds(".") else f", if the command begins with `{cd}`"
    return (
        f"In the workspace you may freely run {tests}`ls`, `head`, `tail`, `grep` and "
        f"`git status`/`diff`/`log`, with `|` and `2>&1` but no other operator or variable{first}."
    )


def _either(commands: list[str]) -> str:
    return " or ".join(f"`{one_line(command, 80)}`" for command in commands)
