"""Which items of a plan may start, beside which."""

import json
import random
from dataclasses import replace

import pytest

from ralph_server.core.run.plan import Item, Plan
from ralph_server.host.taskfiles.task_file import parse_plan

SECTIONS = "# Plan\n## One\n- [ ] a\n- [ ] b\n## Two\n- [ ] c\n- [ ] d\n## Optional\n- [ ] e\n"
HEADINGS = (
    "## One\n### Task 1: a\n- [ ] x\n### Task 2: b\n- [ ] y\n## Two\n### Task 3: c\n- [ ] z\n"
)
MARKED = "- [ ] a\n- [ ] b [P]\n- [ ] c [P]\n- [ ] d\n- [ ] e\n## Two\n- [ ] f [P]\n"
PHASES = json.dumps(
    {
        "phases": [
            {"tasks": [{"id": "a", "title": "a"}, {"id": "b", "title": "b", "priority": 2}]},
            {"tasks": [{"id": "c", "title": "c", "priority": 1}]},
        ]
    }
)


def ticked(plan, ids):
    return Plan(tuple(replace(item, done=item.done or item.id in ids) for item in plan.items))


@pytest.mark.parametrize(
    ("text", "done", "under_way", "passed_over", "expected"),
    [
        (SECTIONS, "", "", "", "ab"),
        (SECTIONS, "", "a", "", "b"),
        (SECTIONS, "a", "b", "", ""),
        (SECTIONS, "ab", "b", "", ""),  # Ticked, and not yet landed.
        (SECTIONS, "a", "", "b", "cd"),
        (SECTIONS, "a", "c", "", "b"),  # Answered while the next section is under way.
        (SECTIONS, "abcd", "", "", ""),
        (HEADINGS, "", "", "", "ab"),
        (HEADINGS, "ab", "", "", "c"),
        (MARKED, "", "", "", "a"),
        (MARKED, "", "a", "", ""),
        (MARKED, "a", "", "", "bc"),
        (MARKED, "ab", "c", "", ""),
        (MARKED, "abc", "", "", "d"),
        (MARKED, "abc", "", "d", "e"),
        (MARKED, "", "b", "", ""),
        (MARKED, "ac", "d", "", ""),
        ("- [ ] a Generic[P]\n- [ ] b [P](p.md)\n- [ ] c\n", "", "", "", "abc"),
        (PHASES, "", "", "", "ba"),
        (PHASES, "b", "a", "", ""),
        (PHASES, "b", "", "a", "c"),
    ],
)
def test_what_may_start(text, done, under_way, passed_over, expected):
    plan = parse_plan("plan", text)

    def ids(letters):
        return [item.id for item in plan.items if item.id[0] in letters]

    found = ticked(plan, ids(done)).startable(ids(under_way), ids(passed_over))
    assert "".join(item.id[0] for item in found) == expected


def random_plan(rng):
    """Dependencies point up and down the file, and form no cycle."""
    size = rng.randint(1, 12)
    ranks = rng.sample(range(size), size)
    stages = sorted(rng.randrange(4) for _ in ranks)
    items = []
    for line, (rank, stage) in enumerate(zip(ranks, stages, strict=True), 1):
        needs = tuple(str(other) for other in range(rank) if rng.random() < 0.15)
        priority, alone = rng.choice([None, 1, 2]), rng.random() < 0.2
        items.append(
            Item(str(rank), "", "", False, line, priority, needs, stage=stage, alone=alone)
        )
    return Plan(tuple(items))


def test_random_plans_end_with_their_order_kept():
    for seed in range(400):
        rng = random.Random(seed)
        whole, jobs = random_plan(rng), rng.randint(1, 5)
        done, parked, under_way = set(), set(), []
        while True:
            plan = ticked(whole, done)
            startable = plan.startable(under_way, parked)
            if not under_way:
                assert plan.next_item(parked) == next(iter(startable), None), seed
            for item in startable[: jobs - len(under_way)]:
                assert item.id not in {*done, *parked, *under_way}, seed
                assert done.issuperset(item.depends_on), seed
                above = [o for o in plan.items if o.stage < item.stage and not o.done]
                assert all(o.id in parked or set(o.depends_on) - done for o in above), seed
                under_way.append(item.id)
            assert len(under_way) < 2 or not any(plan.find(n).alone for n in under_way), seed
            if not under_way:
                break
            ended = under_way.pop(rng.randrange(len(under_way)))
            (parked if rng.random() < 0.2 else done).add(ended)
            if parked and rng.random() < 0.2:
                parked.remove(min(parked))
        left = [item for item in whole.items if item.id not in done | parked]
        assert all(set(item.depends_on) - done for item in left), seed
        assert parked or not left, seed
