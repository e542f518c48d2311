"""Following a plan's items from one reading of its file to the next."""

import bisect
from collections.abc import Mapping

from ralph_server.core.run.plan import Plan


def followed(
    before: Plan, was_required: Mapping[str, str], plan: Plan
) -> tuple[dict[str, str], dict[str, str]]:
    """The items that a note on their title has given a new id, and the titles of those that are
    gone or no longer required."""
    titles = {**was_required, **{item.id: item.title for item in before.items}}
    newcomers = sorted((item.title, item.id) for item in plan.items if item.id not in titles)
    missing = titles.keys() - {item.id for item in plan.items}
    renamed = {}
    for old in sorted(missing, key=lambda item: (-len(titles[item]), item)):
        at = bisect.bisect_left(newcomers, (titles[old], ""))
        if at < len(newcomers) and newcomers[at][0].startswith(titles[old]):
            renamed[old] = newcomers.pop(at)[1]
    required = {item.id for item in plan.required}
    return renamed, {i: t for i, t in was_required.items() if renamed.get(i, i) not in required}
