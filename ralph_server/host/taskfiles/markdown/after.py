"""`(after: T1, T2)`, and the looser ways in which a Markdown plan says what comes first."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

_pattern = partial(re.compile, flags=re.IGNORECASE)
_KIND = r"(?:(?:task|item|step|story|phase|iteration)s?\s)"
_LABEL = rf"[*_`]{{0,2}}{_KIND}?#?(?:[a-z]{{1,4}}-?)?\d+(?:\.\d+)*[a-z]?[*_`]{{0,2}}"
_LABELS = rf"{_LABEL}(?:(?:[ ,;&+–—-]|\.\.|\b(?:and|to|through)\b){{1,6}}+{_LABEL}){{0,200}}+"
_VERIFY = r"[\s,;]{0,4}[*_]{0,2}verify[*_]{0,2}:"
_AFTER = r"[*_]{0,2}after[*_]{0,2}\s{0,4}[:：][*_]{0,2}\s{0,9}+"
_NAMES = r"(?:\([^()]{0,200}\)|\[[^\[\]]{0,200}\]|[^()\[\]]){0,2000}?"
_CODE = r"``.{1,2000}?``|`[^`\n]{1,2000}`"
_SURE = (
    rf"[^\S\n]{{0,9}}[*_]{{0,2}}[(\[]\s{{0,4}}{_AFTER}"
    rf"(?P<sure>{_NAMES})(?:[)\]][*_]{{0,2}}|(?={_VERIFY})|\Z)"
)
_BARE = rf"(?:^|[ ,;—–-]{{1,3}}){_AFTER}(?P<bare>{_LABELS})(?=\.?[ )]*+$|{_VERIFY})"
# It starts a sentence, since "Task 4 depends on Task 3" may stand in any task.
_PROSE = (
    r"(?:^|(?<=[(\[])|(?<=[.,;|—–-] ))[*_]{0,2}"
    r"(?:depends on|blocked by|dependencies(?=\W{0,2}:)|(?<=\()after)"
    rf"[*_:]{{0,3}}\s{{1,4}}(?P<prose>{_LABELS})(?=\.?[ ]*+(?:$|[()\]]))"
)
_CLAUSE = re.compile("|".join((_CODE, _SURE, _BARE, _PROSE)), re.IGNORECASE | re.MULTILINE)
_MAY_HAVE_CLAUSE = _pattern("after|depend|blocked")
_COMPARISON = _pattern(r"\bbefore\W{0,2}:")


class Clause(NamedTuple):
    """A place that names what must be done first."""

    line: int
    """From 0."""
    names: str
    is_sure: bool
    """It is `(after: …)`. The other forms may be prose about something else."""


def clauses_in(text: str, line: int) -> Iterator[Clause]:
    """Yield the clauses of a paragraph or a heading that starts on this line."""
    counted = 0
    for match in _matches(text):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        yield Clause(line, " ".join(match[match.lastgroup or 0].split()), match.lastgroup == "sure")


def without_after(text: str) -> str:
    """Return text without each `after:` and its names. The lines keep their numbers."""
    kept, start = [], 0
    for match in _matches(text):
        if match.lastgroup != "prose":
            kept += [text[start : match.start()], "\n" * match[0].count("\n")]
            start = match.end()
    return "".join([*kept, text[start:]])


def _matches(text: str) -> list[re.Match[str]]:
    if not _MAY_HAVE_CLAUSE.search(text):
        return []
    forms = ("sure", "prose") if _COMPARISON.search(text) else ("sure", "prose", "bare")
    return [match for match in _CLAUSE.finditer(text) if match.lastgroup in forms]
