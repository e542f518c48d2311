"""The flags of `/goal` and `ralph-server run`, and the spec fields that they set."""

import os
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ralph_server.core.errors import Refusal
from ralph_server.core.text import one_line
from ralph_server.core.wire import nearest

BUDGET_FILE = "budgetFile"
"""Not a spec field: the file is read and laid under the other budget flags."""


def number(text: str) -> object:
    """What is no number stays text, for the spec to refuse by the field's name."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def _argv(kind: str) -> Callable[[str], object]:
    return lambda line: {kind: shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)}


@dataclass(frozen=True)
class Flag:
    names: tuple[str, ...]
    field: str
    value: str
    """The value's name in help. Empty for a switch."""
    about: str
    convert: Callable[[str], object] = str
    repeats: bool = False


# fmt: off
FLAGS = (
    Flag(("--verify",), "verify.commands", "COMMAND", "a check to pass; repeats", repeats=True),
    Flag(("--agent", "-a"), "agent", "NAME", "backend[/model[:effort]]"),
    Flag(("--agent-command",), "agent", "COMMAND", "any program as the agent", _argv("command")),
    Flag(("--agent-acp",), "agent", "COMMAND", "any ACP program as the agent", _argv("acp")),
    Flag(("--base-url",), "baseUrl", "URL", "the built-in agent's endpoint"),
    Flag(("--flow", "-f"), "flow", "NAME", "stateful_ralph, ralph_loop, continue_loop, goal, rlar"),
    Flag(("--execution-mode",), "executionMode", "MODE", "reuse_context or fresh_context"),
    Flag(("--reviewer",), "reviewer", "NAME", "the reviewing agent of the rlar flow"),
    Flag(("--file",), "file", "PATH", "take the objective, or a plan, from a file"),
    Flag(("--plain",), "plain", "", "treat the file as a prompt, not a plan"),
    Flag(("--item",), "item", "ID", "work on one item of the plan"),
    Flag(("--workspace",), "workspace", "PATH", "the project folder"),
    Flag(("--max-turns",), "maxTurns", "N", "turns in the run, or unlimited", number),
    Flag(("--max-iterations",), "maxIterations", "N", "rounds in a turn", number),
    Flag(("--hours",), "budget.hours", "AMOUNT", "cap on active time, such as 2 or 90m"),
    Flag(("--output-tokens",), "budget.outputTokens", "AMOUNT", "cap such as 500k or 10m"),
    Flag(("--dollars",), "budget.dollars", "AMOUNT", "cap on cost"),
    Flag(("-c", "--budget"), BUDGET_FILE, "PATH", "read the caps from a budget.yaml"),
    Flag(("--permissions",), "permissions", "MODE", "ask, or auto for unattended runs"),
    Flag(("--allow",), "allow", "PREFIX", "a command needing no approval; repeats", repeats=True),
    Flag(("--protect",), "protect", "GLOB", "guard these files too; repeats", repeats=True),
    Flag(("--unprotect",), "unprotect", "GLOB", "do not guard these; repeats", repeats=True),
    Flag(("--completion-promise",), "completionPromise", "TEXT", "the text of a required claim"),
    Flag(("--verify-repeat",), "verify.repeat", "N", "passes in a row to complete", number),
    Flag(("--verify-timeout",), "verify.timeoutSeconds", "SECONDS", "limit for a check", number),
    Flag(("--round-timeout",), "roundTimeoutSeconds", "SECONDS", "limit for a call", number),
)
RESUME_FLAGS = (
    *(f for f in FLAGS if f.field.startswith(("max", "budget", "workspace"))),
    Flag(("--message", "-m"), "message", "TEXT", "tell the agent this, or answer its question"),
    Flag(("--fresh",), "fresh", "", "start a new conversation from the task and memory"),
)
# fmt: on


@dataclass(frozen=True)
class Word:
    text: str
    quoted: bool = False
    """A quoted word is never a flag."""


def names_of(flags: Collection[Flag]) -> dict[str, Flag]:
    return {name: flag for flag in flags for name in flag.names}


def read_flags(words: Sequence[Word], flags: Collection[Flag]) -> tuple[dict[str, Any], list[str]]:
    """A partial spec, and the words that belong to no flag."""
    known, rest = names_of(flags), list(reversed(words))
    fields: dict[str, Any] = {}
    loose: list[str] = []
    while rest:
        word = rest.pop()
        if not _is_flag(word):
            loose.append(word.text)
            continue
        name, equals, value = word.text.partition("=")
        flag = known.get(name)
        if flag is None:
            hint = nearest(name, known) if name.startswith("--") else ""
            raise Refusal(
                f"Unknown flag {one_line(name, 60)}. {hint}".strip()
                + " If it is part of the objective or of a command, put that in quotes."
            )
        if flag.value and not equals:
            if not rest or _is_flag(rest[-1]):
                raise Refusal(f"{name} needs a value: {name} {flag.value}.")
            value = rest.pop().text
        elif equals and not flag.value:
            raise Refusal(f"{name} takes no value.")
        _set(fields, flag, name, value)
    return fields, loose


def _is_flag(word: Word) -> bool:
    name = word.text.partition("=")[0]
    return (
        not word.quoted
        and name.startswith("-")
        and name.lstrip("-")[:1].isalpha()
        and " " not in name
    )


def _set(fields: dict[str, Any], flag: Flag, name: str, text: str) -> None:
    try:
        value = flag.convert(text) if flag.value else True
    except ValueError as error:
        raise Refusal(f"{name}: {error}.") from None
    group, _, key = flag.field.rpartition(".")
    table = fields.setdefault(group, {}) if group else fields
    if flag.repeats:
        table.setdefault(key, []).append(value)
    elif key in table:
        raise Refusal(f"{name}: {flag.field} is given twice. Keep one.")
    else:
        table[key] = value
