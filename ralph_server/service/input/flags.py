"""The flags of `/goal` and `ralph-server run`, and the spec fields that they set."""

import os
import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import one_line
from ralph_server.core.base.wire import nearest
from ralph_server.core.settings.setting import Completion, Setting, declared
from ralph_server.core.settings.spec import Spec

BUDGET_FILE = "budgetFile"
"""Not a spec field: the file is read and laid under the other budget flags."""


def number(text: str) -> object:
    """Return the text as a number. Other text stays, for the spec to refuse by the field's name."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def _argv(kind: str) -> Callable[[str], object]:
    return lambda line: {kind: shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)}


@dataclass(frozen=True)
class CommandFlag:
    """A flag of a command line, and the field that it sets."""

    names: tuple[str, ...]
    field: str
    value: str
    """The value's name in help. Empty for a switch."""
    about: str
    convert: Callable[[str], object] = str
    repeats: bool = False
    sets: bool = True
    """What a switch sets its field to."""
    choices: Sequence[str] = ()
    completes: Completion | None = None


def flags_of(setting: Setting) -> Iterator[CommandFlag]:
    """Yield the flags that a setting declares."""
    plain = number if setting.is_number else str
    for flag in setting.flags:
        yield CommandFlag(
            names=tuple(flag.names.split()),
            field=setting.key,
            value="" if setting.is_switch else flag.value,
            about=f"{flag.about}; repeats" if setting.is_list else flag.about,
            convert=_argv(flag.program) if flag.program else plain,
            repeats=setting.is_list,
            sets=not setting.default,
            choices=setting.choices,
            completes=flag.completes,
        )


_BUDGET = CommandFlag(
    ("-c", "--budget"), BUDGET_FILE, "PATH", "read the caps from a budget.yaml", completes="file"
)
_NO_PROVE = CommandFlag(
    ("--no-prove",), "prove", "", "do not run new tests on the starting source", sets=False
)
_NO_TOLERATE = CommandFlag(
    ("--no-tolerate",), "noTolerate", "", "every test must pass, whatever was tolerated before"
)
FLAGS = (
    *(flag for setting in declared(Spec) for flag in flags_of(setting)),
    _BUDGET,
    _NO_PROVE,
    _NO_TOLERATE,
)
WORKSPACE = next(flag for flag in FLAGS if flag.field == "workspace")
ITEM = CommandFlag(("--item",), "item", "ID", "one item of the plan")
RESUME_FLAGS = (
    WORKSPACE,
    ITEM,
    *(flag for setting in declared(Spec) if setting.on_resume for flag in flags_of(setting)),
    _BUDGET,
    _NO_TOLERATE,
    CommandFlag(("--message", "-m"), "message", "TEXT", "an answer, a hint or a follow-up"),
    CommandFlag(("--fresh",), "fresh", "", "start a new conversation from the task and memory"),
)


def _setting(names: str) -> list[CommandFlag]:
    return [flag for flag in FLAGS if flag.field.partition(".")[0] in names.split()]


PLAN_FLAGS = (
    CommandFlag(("--out",), "out", "PATH", "the file to write, in the workspace; default PLAN.md"),
    *_setting(
        "agent fallback prices baseUrl maxTurns maxIterations budget budgetFile verify "
        "permissions allow sandbox sandboxWrite roundTimeoutSeconds detach notify workspace"
    ),
)
VERIFY_FLAGS = (
    CommandFlag(("--base",), "base", "REF", "the branch or commit that the work started from"),
    *_setting(
        "verify sandbox sandboxWrite protect unprotect tolerate tolerateFailing prove "
        "requireProof hiddenTests noTolerate workspace"
    ),
)
INIT_FLAGS = (
    *(flag for flag in FLAGS if flag.field == "verify.commands"),
    *_setting("sandbox sandboxWrite tolerate tolerateFailing noTolerate workspace"),
)


@dataclass(frozen=True)
class Argument:
    """One argument of a command line."""

    text: str
    quoted: bool = False
    """A quoted word is never a flag."""


def names_of(flags: Collection[CommandFlag]) -> dict[str, CommandFlag]:
    """Return the flags by each of their names."""
    return {name: flag for flag in flags for name in flag.names}


def read_flags(
    words: Sequence[Argument], flags: Collection[CommandFlag]
) -> tuple[dict[str, Any], list[str]]:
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
    if fields.pop(_NO_TOLERATE.field, False):
        fields = {"tolerate": [], "tolerateFailing": False, "oldFailures": "fix"} | fields
    return fields, loose


def _is_flag(word: Argument) -> bool:
    name = word.text.partition("=")[0]
    return (
        not word.quoted
        and name.startswith("-")
        and name.lstrip("-")[:1].isalpha()
        and " " not in name
    )


def _set(fields: dict[str, Any], flag: CommandFlag, name: str, text: str) -> None:
    try:
        value = flag.convert(text) if flag.value else flag.sets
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
