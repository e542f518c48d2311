"""Turning the events of older journals into today's, as they are read.

No other module knows an old journal. Format 1 had no test reports, and no causes for parked items.
Formats 1 and 2 stored messages as finished text, and gave runs with no agent an empty round.

A resumed run has today's events after its old ones. Those have every key that is filled in here,
and so pass through unchanged.
"""

import contextlib
import re
from pathlib import Path
from typing import Any

from ralph_server.core.base.errors import Refusal
from ralph_server.core.run.kind import RunKind

Data = dict[str, Any]
"""An event as it is stored."""
_LIMITS_AND_STALLS = ("max_turns", "max_iterations", "no_progress", "empty_rounds")
_PARKED_LIST = re.compile(r"(?:\A|\n)(?=Blocked: |\d+ of \d+ items? done\. Parked: )")
_LIMIT_ADVICE = {
    "MORE_TURNS": r"(The limit of .*) Resume with --max-turns (\d+) or more to go on\.",
    "HIGHER_CAP": r"(The allowance .*) Resume with a higher --([a-z-]+) to go on\.",
}


def is_needed(first: Data) -> bool:
    """Return whether a journal with this first event was begun in an older format."""
    return "kind" not in first


class Upgrade:
    """Upgrades the events of one journal. It must be given all of them, in order."""

    def __init__(self) -> None:
        self._kind = RunKind.GOAL
        self._has_parked = False

    def __call__(self, event: Data) -> Data:
        """Return an event as today's version would have stored it."""
        match event["type"]:
            case "run_started":
                self._kind = _kind_of(event)
                return _started(event, self._kind)
            case "run_ended" if "facts" not in event:
                # In format 1 a plan ended as its first parked item had.
                for_parked = self._has_parked and event.get("reason") in _LIMITS_AND_STALLS
                return _ended({"forParked": for_parked, **event})
            case "snapshot_taken" if event["store"].startswith("plain-"):
                return event | {"lacksContent": True}  # It was made without git.
            case "item_finished" if not event["done"]:
                self._has_parked = True
                return event | {"parked": _parked(event)}
            case "turn_started" | "round_started" if not self._kind.has_agent:
                return event | {"type": "skipped"}
            case "agent_finished" if not self._kind.has_agent:
                return event | {"type": "changes_submitted"}
        return event


def _kind_of(started: Data) -> RunKind:
    marks = {
        "base": RunKind.VERIFY,
        "applies": RunKind.APPLY,
        "drafts": RunKind.DRAFT,
        "itemChecks": RunKind.PLAN,
    }
    return next((kind for key, kind in marks.items() if started.get(key) is not None), RunKind.GOAL)


def _started(event: Data, kind: RunKind) -> Data:
    event = event | {"kind": kind, "cautions": _facts(*event.get("warnings", ()))}
    if event.get("hasLedger"):
        return event
    spec = event["spec"]
    return event | {
        "hasLedger": False,
        "spec": spec | {"verify": spec.get("verify", {}) | {"testReports": False}},
        "typed": _typed(spec) if spec.get("file") and kind is RunKind.GOAL else None,
    }


def _typed(spec: Data) -> str:
    """Format 1 stored a prompt file's text and what was typed beside it as one objective."""
    from ralph_server.host.taskfiles.file_text import read_text

    objective, path = str(spec["objective"]), Path(spec["file"])
    with contextlib.suppress(Refusal):
        if objective.endswith(text := read_text(path)):
            return objective.removesuffix(text).removesuffix("\n\n")
    return f"{objective}\n\nThe user has since changed {path.name}. It now reads:"


def _parked(event: Data) -> Data:
    parked: Data = event.get("parked") or {
        "title": event["title"],
        "kind": "failing",
        "state": "budget_limited",
        "reason": "max_turns",
        "why": "It ran out of turns, or made no progress.",
    }
    return {"facts": _facts(parked.get("why")), **parked}


def _ended(event: Data) -> Data:
    """The text is cut where today's has separate facts: the parked items, and notes on commits."""
    detail = event.get("detail", "")
    if event["state"] == "complete":
        return event | {"facts": _facts(*re.split(r"\n(?=\S)", detail))}
    own, *listed = _PARKED_LIST.split(detail, maxsplit=1) if event["forParked"] else [detail]
    return event | {"facts": _ending(own), "parkedList": _facts(*listed)}


def _ending(detail: str) -> list[Data]:
    """A limit's advice becomes a hint. Other advice stays in the terminal's words."""
    first, _, rest = detail.partition("\n")
    for advice, pattern in _LIMIT_ADVICE.items():
        if match := re.fullmatch(pattern, first):
            hint = {"advice": advice, "values": [match[2]]}
            return [{"text": match[1], "hint": hint}, *_facts(rest)]
    return _facts(detail)


def _facts(*texts: str | None) -> list[Data]:
    return [{"text": text} for text in texts if text]
