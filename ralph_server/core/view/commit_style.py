"""The style of a repository's commit subjects: learning it from the log, and writing in it."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

WIDTH = 72
_SHORT = 50
_ENOUGH = 3
"""Fewer subjects show no habit of case or of prefixes."""
_TYPES = "feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert"
_CONVENTIONAL = re.compile(rf"({_TYPES})(?:\(([^()]+)\))?!?: +")
_PREFIX = re.compile(r"[\w./-]+: +|\[[^\]]+\]:? +")
_TICKET = re.compile(r"(?<![A-Za-z])(?!(?:UTF|SHA|AES|ISO|RFC|PEP|CVE|HTTP)-)[A-Z]{2,10}-\d+")
_TICKET_FIRST = re.compile(rf"\[?{_TICKET.pattern}\]?:? +")
_NUMBERING = re.compile(
    r"\A(?:(?:T|US-?|Task |Step )\d+[:.]? +|\d+(?:\.\d+)*[.):] +|\[(?:P|US\d+)\] +)+"
)
_LEADING_WORDS = {
    "fix": "fix repair correct resolve handle prevent avoid stop mend",
    "refactor": "refactor rename move extract simplify split inline remove delete drop clean",
    "docs": "document",
    "perf": "speed optimise optimize",
    "chore": "bump upgrade merge",
    "revert": "revert undo",
}
_LOOSE_END = re.compile(r"(?: (?:a|an|and|as|at|by|for|from|in|of|on|or|that|the|to|with))+\Z")
_TEST = re.compile(r"(?i)(^|[/_.-])(tests?|spec)([/_.-]|$)")


class Logged(NamedTuple):
    """An earlier commit."""

    subject: str
    paths: Sequence[str]


@dataclass(frozen=True)
class Style:
    """How subjects are written. The default changes nothing but their length."""

    form: Literal["plain", "conventional", "prefixed", "ticket"] = "plain"
    case: Literal["any", "upper", "lower"] = "any"
    """Of the first letter after any prefix."""
    full_stop: bool = False
    width: int = WIDTH
    log: Sequence[Logged] = ()
    """Newest first."""


OF_MERGES = Style(width=100)
"""A merge is named as git names it, whatever the log's style."""


def learn(log: Sequence[Logged], *, requires_conventional: bool = False) -> Style:
    """Return the style that most of a log has. A rule in the repository goes before its log."""
    subjects = [one.subject for one in log]

    def is_usual(pattern: str | re.Pattern[str], texts: Sequence[str] = subjects) -> bool:
        return 2 * sum(bool(re.match(pattern, text)) for text in texts) > len(texts)

    is_conventional = requires_conventional or is_usual(_CONVENTIONAL)
    if len(subjects) < _ENOUGH or (is_conventional and not is_usual(_CONVENTIONAL)):
        return Style("conventional", "lower", log=log) if is_conventional else Style()
    form: Literal["plain", "conventional", "prefixed", "ticket"] = "plain"
    if is_conventional:
        form = "conventional"
    elif is_usual(_TICKET_FIRST):
        form = "ticket"
    elif is_usual(_PREFIX):
        form = "prefixed"
    texts = [_split(subject)[1] for subject in subjects]
    is_short = len(subjects) >= 20 and max(map(len, subjects)) <= _SHORT
    case: Literal["upper", "lower"] = "upper" if is_usual("[^a-z]", texts) else "lower"
    return Style(form, case, is_usual(r".*\w\.$"), _SHORT if is_short else WIDTH, log)


def subject(style: Style, title: str, paths: Collection[str], about: str = "") -> str:
    """Return a title as a subject in this style. A ticket's number is looked for in `about`."""
    if style.form != "plain":
        title = _NUMBERING.sub("", title) or title
    prefix, text = _split(title)
    if style.form == "conventional" and not _CONVENTIONAL.fullmatch(prefix):
        scope = _usual_prefix(style, paths, _CONVENTIONAL, group=2)
        kind = _type_of(title, paths)
        # The scope gives way before the title's own words do.
        is_crowded = len(f"{kind}({scope}): {title}") > style.width >= len(f"{kind}: {title}")
        prefix, text = f"{kind}({scope}): " if scope and not is_crowded else f"{kind}: ", title
        if text.lower().startswith(f"{kind} "):
            text = text[len(kind) + 1 :] if len(text.split()) > 2 else text
    elif style.form == "prefixed" and not prefix:
        prefix = _usual_prefix(style, paths, _PREFIX) or _prefix_by_place(style, paths)
    elif style.form == "ticket" and not prefix and (ticket := _TICKET.search(about)):
        model = next(m[0] for one in style.log if (m := _TICKET_FIRST.match(one.subject)))
        prefix = _TICKET.sub(ticket[0], model)
    end = "." if style.full_stop else ""
    text = _cased(text, style.case, is_strict=style.form == "conventional")
    return prefix + _shortened(text, style.width - len(prefix) - len(end)) + end


def subjects(style: Style, title: str, paths: Collection[str], about: str = "") -> list[str]:
    """Return the subject in this style, and then the forms that a commit-msg hook may want."""
    others = (Style("conventional", "lower", width=_SHORT), Style(case="upper", width=_SHORT))
    styles = (style, Style(), Style("conventional", "lower"), *others)
    forms = [subject(one, title, paths, about) for one in styles]
    if ticket := _TICKET.search(about):
        room = WIDTH - len(ticket[0]) - 3
        plain = subject(Style(width=room), title, paths)
        typed = subject(Style("conventional", "lower", width=room), title, paths)
        leads = (f"{ticket[0]} ", f"{ticket[0]}: ", f"[{ticket[0]}] ")
        forms += [*(lead + plain for lead in leads), f"{typed} ({ticket[0]})"]
    return list(dict.fromkeys(forms))


def _split(title: str) -> tuple[str, str]:
    match = _CONVENTIONAL.match(title) or _TICKET_FIRST.match(title) or _PREFIX.match(title)
    return (match[0], title[match.end() :]) if match else ("", title)


def _type_of(title: str, paths: Collection[str]) -> str:
    if paths and all(path.endswith((".md", ".rst", ".adoc")) for path in paths):
        return "docs"
    if paths and all(map(_TEST.search, paths)):
        return "test"
    first = title.lower().partition(" ")[0]
    return next((kind for kind, words in _LEADING_WORDS.items() if first in words.split()), "feat")


def _usual_prefix(
    style: Style, paths: Collection[str], pattern: re.Pattern[str], group: int = 0
) -> str:
    """Return the prefix or scope that most commits had which changed the same files, or else files
    in the same folders."""
    for place_of in (str, posixpath.dirname):
        places = set(map(place_of, paths)) - {""}
        near = (one for one in style.log if not places.isdisjoint(map(place_of, one.paths)))
        found = Counter(match[group] or "" for one in near if (match := pattern.match(one.subject)))
        if found:
            return found.most_common(1)[0][0]
    return ""


def _prefix_by_place(style: Style, paths: Collection[str]) -> str:
    """Return a prefix for files that the log knows nothing of: their folder, or the file's name."""
    if not (path := min(paths, key=lambda one: (bool(_TEST.search(one)), one), default="")):
        return ""
    name = posixpath.basename(posixpath.dirname(path)) or posixpath.splitext(path)[0]
    model = next(match[0] for one in style.log if (match := _PREFIX.match(one.subject)))
    return f"[{name}] " if model.startswith("[") else f"{name}: "


def _cased(text: str, case: str, *, is_strict: bool) -> str:
    """A name such as `API` or `get_user` keeps its case. If no capital may lead, it is quoted."""
    first, space, rest = text.partition(" ")
    if re.fullmatch(r"[^\W\d_][^\W\d_A-Z]*(-[a-z]+)*[,:]?", first):
        changed = {"upper": first[0].upper(), "lower": first[0].lower()}.get(case, first[0])
        return changed + text[1:]
    return (
        f"`{first}`{space}{rest}" if is_strict and case == "lower" and text[:1].isupper() else text
    )


def _shortened(text: str, room: int) -> str:
    """End a long text after a sentence, a clause or a word."""
    room = max(room, 20)
    if len(text := text.rstrip(". :")) <= room:
        return text
    head = text[: room + 1]
    for ends in (r"[.!?] ", r"[,;:] | \(| - | (?=(?:so|because|which|when|and|but) )", " "):
        if cuts := [m.start() for m in re.finditer(ends, head) if m.start() >= room // 4]:
            return _LOOSE_END.sub("", head[: cuts[-1]]).rstrip(",;:. ")
    return text[:room]
