"""Whether a command needs an answer, and what an answer for the whole run would cover."""

import shlex
from dataclasses import dataclass

from ralph_server.agents.actions import bare
from ralph_server.core.base import shell
from ralph_server.core.rules.allow_list import has_prefix, is_listed
from ralph_server.ecosystems.commands.harmless.pipelines import is_harmless
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.ecosystems.commands.harmless.prefixes import prefix_of
from ralph_server.runner.agent.permissions.terms import HAS_POSIX_SHELL, Terms


@dataclass(frozen=True)
class Question:
    """What the user is asked about an action that the rules do not allow."""

    entry: str | None = None
    """The `allow` entry that would."""
    covered_by: str | None = None
    """The prefix that would, had it been granted."""
    grants: str | None = None
    """The prefix that "for this run" grants. With none, that holds for the exact command."""


def question_about(command: str, terms: Terms) -> Question | None:
    """Return what to ask about a shell command, or None if it is allowed."""
    if is_listed(command, [*terms.commands, *terms.allow]):
        return None
    line = _read(command)
    if line is None:
        return Question(command)
    if HAS_POSIX_SHELL and _is_harmless(line, terms.start, terms):
        return None
    words, *piped = line.stages
    if piped or not (line.folder is None or _leads_to_the_top(line.folder, terms.start)):
        return Question(command)
    if has_prefix(words, list(map(_as_posix, terms.allow))):
        return None
    if prefix := " ".join(prefix_of(words)):
        return Question(prefix, covered_by=prefix, grants=None if line.folder else prefix)
    # As an entry, `env` or `sudo -E` would start any command. With an operator, it is no prefix.
    is_bare = all(word.text.startswith("-") for word in words[1:])
    return Question(f"{command.strip().removesuffix(' 2>&1')} 2>&1" if is_bare else command)


def _read(command: str) -> shell.Pipeline | None:
    return shell.read(_as_posix(command))


def _as_posix(command: str) -> str:
    return command if HAS_POSIX_SHELL else shell.from_windows(command) or ""


def _is_harmless(line: shell.Pipeline, start: Place, terms: Terms) -> bool:
    place = start.entering(line.folder) if line.folder else start
    if place is None:
        return False
    words, *piped = line.stages
    if not piped and not any(word.is_glob or word.is_expanded for word in words):
        wrapped = shlex.join(shell.texts(words))
        if (script := bare(wrapped)) != wrapped:
            inner = shell.read(script)
            return inner is not None and _is_harmless(inner, place, terms)
    return is_harmless(line.stages, place, terms.checks())


def _leads_to_the_top(folder: shell.Word, start: Place) -> bool:
    place = start.entering(folder)
    return place is not None and place.folder == start.workspace
