"""What people's words for a task's state and priority mean."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal

State = Literal["done", "waiting", "started", "dropped"]

NOTHING = ("", "none", "nothing", "n/a", "na", "-", "–", "—", "tbd")
"""What people write in a field that they leave empty."""

_STATES: dict[State, str] = {
    "done": "done complete completed passed passing pass passes closed finished resolved fixed "
    "implemented verified merged shipped delivered",
    "waiting": "open pending todo notstarted backlog ready planned new available queued failing "
    "incomplete notdone draft drafted readyfordev",
    "started": "inprogress wip doing started active claimed blocked review inreview failed partial",
    "dropped": "cancelled canceled deferred postponed onhold skip skipped wontfix wontdo dropped "
    "abandoned rejected obsolete superseded duplicate removed deleted tombstone archived "
    "descoped outofscope optional na",
}
_STATE_OF = {word: state for state, words in _STATES.items() for word in words.split()}
_DONE_FOR = {"open": "closed", "failing": "passing", "incomplete": "complete"}
_OPEN_FOR = {done: waiting for waiting, done in _DONE_FOR.items()} | {"complete": "pending"}
_PRIORITIES = {
    **dict.fromkeys(("critical", "urgent", "highest", "blocker"), 0),
    **dict.fromkeys(("high", "must"), 1),
    **dict.fromkeys(("medium", "normal", "should"), 2),
    **dict.fromkeys(("low", "could"), 3),
    "lowest": 4,
}
_PRIORITY = re.compile(r"(?<![a-z0-9])p?(-?[0-9]{1,15}(?:\.[0-9]+)?)")


def state_of(status: object) -> State | None:
    """Return what a status such as "In progress" or "done (see the notes)" means."""
    if not isinstance(status, str):
        return None
    head = re.split(r"[(:,;]| [-–—] ", unicodedata.normalize("NFKC", status[:80]).lower())[0]
    return _STATE_OF.get(re.sub(r"[\W_]", "", head))


def priority_of(written: str) -> float | None:
    """Return the number that "P1" or "high" means. A lower one goes first."""
    written = written[:80].lower()
    if number := _PRIORITY.search(written):
        return float(number[1])
    words = (word.removesuffix("have") for word in re.findall("[a-z]+", written))
    return next((_PRIORITIES[word] for word in words if word in _PRIORITIES), None)


def in_case_of(model: str, word: str) -> str:
    """Return `word` in upper or title case if `model` is."""
    return word.upper() if model.isupper() else word.title() if model[:1].isupper() else word


class Statuses:
    """The words that one file uses for done and for open."""

    def __init__(self, used: Iterable[object]) -> None:
        counts = Counter(word for word in used if isinstance(word, str))
        plain = [word for word, _ in counts.most_common() if re.fullmatch(r"[^\"'\\:#,\n(]+", word)]
        done = next((word for word in plain if state_of(word) == "done"), "")
        waiting = next((word for word in plain if state_of(word) == "waiting"), "")
        model = plain[0] if plain else ""
        self.done = done or in_case_of(model, _DONE_FOR.get(waiting.lower(), "done"))
        self.open = waiting or in_case_of(model, _OPEN_FOR.get(done.lower(), "pending"))
