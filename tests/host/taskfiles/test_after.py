"""What an item of a plan waits for."""

import json
import time

import pytest

from ralph_server.core.base.errors import FileProblem
from ralph_server.host.taskfiles.task_file import parse_plan, plan_of

ABOVE = "- [ ] T1 Add the table\n- [ ] T02: Save and load carts\n- [ ] **T3** Pay, then ship\n"


def waits(text, name="plan.md"):
    """For each item that waits, its place from 1 and the places of those that it waits for."""
    plan = parse_plan(name, text)
    places = {item.id: place for place, item in enumerate(plan.items, 1)}
    return {places[i.id]: [places[n] for n in i.depends_on] for i in plan.items if i.depends_on}


@pytest.mark.parametrize(
    "line",
    [
        "Docs (after: T1, T02)",
        "Docs (After:t1,T2)",
        "Docs ( AFTER : T1  and  T2 )",
        "Docs\xa0(after:\xa0T1, and T2.)",
        "Docs (after: T1 & T2)",
        "Docs (after: T1; T2; T1,)",
        "Docs (after: T1 T2)",
        "Docs (after: T1-T2)",
        "Docs (after: tasks T1 to T2)",
        "Docs (after: `T1`, **T2**)",
        "Docs *(after: T1, T2)*",
        "Docs (**after:** T1, T2)",
        "Docs [after: T1, T2]",
        "Docs (after: T1) (after: T2)",
        "Docs (after: T1, T2",
        "Docs (after: T1,\n  T2)",
        "Docs — after: T1, T2",
        "(after: T1, T2) Docs",
        "Docs\n  (after: T1, T2)",
        "Docs\n  - After: T1, T2",
        "Docs\n  - **Depends on:** T1 and T2",
        "Docs (after: Add the table, save and load carts)",
        "Docs (after: “add” and “save”)",
        "Docs (after: t1-add-the-table, t02-save)",
    ],
)
@pytest.mark.parametrize("encode", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-16")])
def test_after_as_people_type_it_is_no_part_of_the_title_or_the_id(line, encode):
    plan = plan_of("plan.md", encode(f"{ABOVE}- [ ] {line}\n"))
    item = plan.items[-1]
    assert (item.id, item.title, plan.warnings) == ("docs", "Docs", ())
    assert item.depends_on == tuple(other.id for other in plan.items[:2])


@pytest.mark.parametrize(
    "rest",
    [
        "(after: T3) verify: `make a`",
        "verify: `make a` (after: T3)",
        "(verify: `make a`) (after: Pay, then ship)",
        "(after: T3, verify: `make a`)",
        "(verify: `make a`, after: T3)",
        "after: T3 verify: `make a`",
    ],
)
def test_after_and_a_check_in_either_order(rest):
    *_, pay, docs = parse_plan("plan.md", f"{ABOVE}- [ ] Docs {rest}\n").items
    assert (docs.title, docs.check, docs.depends_on) == ("Docs", "make a", (pay.id,))


@pytest.mark.parametrize(
    "title",
    [
        "Parse `(after: T9)`",
        "Call it (after `load`, before `save`)",
        "Cut the queries (before: 12, after: 3)",
        "Clean up after: the logs",
        "Retry (after 5 seconds)",
        "Mind that the release depends on T1",
        "Use match (depends on Python 3.10)",
    ],
)
def test_other_uses_of_the_words_are_no_dependency(title):
    plan = parse_plan("plan.md", f"{ABOVE}- [ ] {title}\n")
    assert (plan.items[-1].title, plan.items[-1].depends_on, plan.warnings) == (title, (), ())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [ ] a (after: none)\n- [ ] b (after: )\n", {}),
        ("- [ ] a (after: b)\n- [ ] b\n", {1: [2]}),
        ("1. [ ] a\n2. [ ] b\n3. [ ] c (after: #1 and item 2)\n", {3: [1, 2]}),
        ("- [ ] A: one\n- [ ] Add two\n- [ ] c (after: A)\n", {3: [1]}),
        ("- [ ] T1 a\n- [ ] T10 b\n- [ ] c (after: T1)\n", {3: [1]}),
        ("- [ ] Add tax\n- [ ] Add tax rates\n- [ ] c (after: add tax)\n", {3: [1]}),
        ("- [ ] Fix add()\n- [ ] Fix sub() (after: Fix add())\n", {2: [1]}),
        ("- [ ] T001 [P] a\n- [ ] T002 b (depends on T001)\n", {2: [1]}),
        ("## A\n1. [ ] a\n## B\n1. [ ] b\n2. [ ] c (after: 1)\n", {3: [2]}),
        ("- [ ] 1. a\n- [ ] 1.1 b\n- [ ] 1.2 c\n- [ ] 2. d (after: 1)\n", {3: [1, 2]}),
        ("- [ ] 1. a\n- [ ] 2. b (after: 1)\n- [ ] 2.1 c\n- [ ] 2.2 d\n", {2: [1], 3: [1]}),
        ("## Phase 1: Base\n- [ ] a\n- [ ] b\n## Rest\n- [ ] c (after: phase 1)\n", {3: [1, 2]}),
        ("## Base\n- [ ] a\n## Rest (after: Base)\n- [ ] b\n- [ ] c\n", {2: [1], 3: [1]}),
        ("### Task 1: a\n- [ ] x\n### Task 2: b (after: 1)\n- [ ] y\n", {2: [1]}),
        ("## US-001: a\n- [ ] x\n## US-002: b\nDepends on: US-001\n- [ ] y\n", {2: [1]}),
        ("- [ ] a\n  - [ ] x\n  - [ ] y (after: x)\n- [ ] b (after: y)\n", {2: [1]}),
        ("- [x] a (after: gone)\n- [x] b (after: c)\n- [ ] c (after: b)\n", {2: [3], 3: [2]}),
        ("Write (after: ID) on an item.\n- [ ] a\n  ```\n  (after: b)\n  ```\n", {}),
    ],
)
def test_what_a_name_stands_for(text, expected):
    assert waits(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{ABOVE}- [ ] Docs\n  (after: T1, T9)\n", "5: “Docs” comes after “T9”, but there is no"),
        ("- [ ] Add a\n- [ ] Add b\n- [ ] c (after: add)\n", "3: “c” .* fits lines 1, 2"),
        ("- [ ] a (after: c)\n- [ ] b (after: a)\n- [ ] c (after: b)\n", "1: .*“a” → “c” → “b” →"),
        ("- [ ] a\n- [ ] T2 b (after: T2)\n", "2: dependency cycle: “T2 b” → “T2 b”"),
    ],
)
def test_a_dependency_that_cannot_be_met_is_refused(text, message):
    with pytest.raises(FileProblem, match=rf"plan\.md:{message}"):
        parse_plan("plan.md", text)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("- [ ] a (after: b)\n- [ ] b (optional)\n", "“a” waits for “b (optional)”, which is not"),
        ("- [ ] a (depends on T9)\n", "comes after “T9”, which is no one item"),
    ],
)
def test_a_doubtful_dependency_gets_a_warning(text, warning):
    assert any(warning in line for line in parse_plan("plan.md", text).warnings)


@pytest.mark.parametrize("form", ["### {}", "**{}:**"])
def test_criteria_wait_for_the_work_of_their_phase(form):
    criteria, tasks = form.format("Acceptance criteria"), form.format("Tasks")
    above = f"## Phase 1\n{criteria}\n- [ ] c\n\n{tasks}\n- [ ] a\n- [ ] b\n"
    below = f"## Phase 2\n{tasks}\n- [ ] d\n\n{criteria}\n- [ ] e\n"
    assert waits(above + below) == {1: [2, 3], 5: [4]}


def test_a_closing_section_waits_for_no_work_below_it():
    text = "## Build\n- [ ] a\n## Validation\n- [ ] b\n## Release\n- [ ] c\n"
    assert waits(text) == {2: [1]}


def beads(*issues):
    def issue(name, kind, **links):
        found = [{"depends_on_id": target, "type": how} for target, how in links.items()]
        fields = {"id": name, "title": name, "issue_type": kind, "dependencies": found}
        return json.dumps(fields | {"status": "open"})

    return "\n".join(issue(name, kind, **links) for name, kind, links in issues)


def test_a_task_with_a_subtask_is_worked_after_it_and_an_epic_is_not_worked():
    text = beads(
        ("base", "task", {}),
        ("epic", "epic", {"cart": "blocks"}),
        ("cart", "bug", {"epic": "parent-child", "base": "blocks"}),
        ("part", "task", {"cart": "parent-child"}),
        ("till", "task", {"epic": "blocks"}),
    )
    needs = {item.id: item.depends_on for item in parse_plan("issues.jsonl", text).items}
    assert needs == {
        "base": (),
        "cart": ("part", "base"),
        "part": ("base",),
        "till": ("cart", "part"),
    }


def test_parallel_groups_go_in_order_and_an_item_in_none_runs_alone():
    groups = {"a": 1, "c": 2, "d": None, "b": 1}
    tasks = [{"title": name, "completed": False, "parallel_group": n} for name, n in groups.items()]
    plan = parse_plan("tasks.yaml", json.dumps({"tasks": tasks}))
    started = [[item.id for item in plan.startable([], over)] for over in ("", "d", "dab")]
    assert started == [["d"], ["a", "b"], ["c"]]


def test_a_long_chain_is_read_quickly():
    text = "- [ ] T0 Start\n" + "".join(f"- [ ] T{n + 1} Go (after: T{n})\n" for n in range(5000))
    start = time.process_time()
    assert waits(text) == {n + 2: [n + 1] for n in range(5000)}
    assert time.process_time() - start < 10
