import json

import pytest
import yaml

from ralph_server.core.base.errors import FileProblem
from ralph_server.host.taskfiles.task_file import parse_plan, parse_task_file


def prd(*stories, key="userStories"):
    """One story a line, from line 2."""
    return f'{{"{key}": [\n' + ",\n".join(map(json.dumps, stories)) + "\n]}"


def only(**fields):
    (item,) = parse_plan("prd.json", prd({"title": "Cart", **fields})).items
    return item


def test_stories_go_by_priority_once_their_dependencies_are_done():
    plan = parse_plan(
        "prd.json",
        prd(
            {"id": "A", "title": "Pay", "priority": 1, "passes": False, "dependsOn": [3]},
            {"id": "B", "title": "Docs", "passes": False},
            {"id": 3, "title": "Cart", "priority": "low", "verify": "make cart"},
        ),
    )
    item = plan.next_item()
    assert (item.id, item.line, item.check) == ("3", 4, "make cart")
    assert plan.next_item(blocked=["3"]).id == "B"


def test_the_agent_is_told_every_field_but_the_tick():
    item = only(acceptanceCriteria=["Adds", "Removes"], notes="", passes=False, owner={"a": 1})
    assert item.text == 'title: Cart\nacceptanceCriteria:\n- Adds\n- Removes\nowner: {"a": 1}'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("work.json", prd({"title": "Cart", "completed": False}, key="tasks")),
        ("stdin", prd({"title": "Cart"})),
        ("PRD.JSON", prd({"Title": "Cart"}, key="user_stories")),
        ("issues.jsonl", '[{"title": "Cart", "status": "open"}]'),
        ("features.json", '[{"description": "Cart", "passes": false}]'),
    ],
)
def test_a_plan_is_told_by_its_content(name, text):
    assert [(item.id, item.done) for item in parse_plan(name, text).items] == [("cart", False)]


@pytest.mark.parametrize(
    "text",
    [
        '{"parts": [{"name": "a", "status": "done"}, {"name": "b"}]}',
        '{"goal": "Fix it"}',
        '{"tasks": {"dev": "deno run"}}',
        '{"tasks": [{"label": "a"}]}',
    ],
)
def test_other_json_is_a_prompt(text):
    plan, (warning,) = parse_task_file("notes.json", text)
    assert plan is None
    assert warning.startswith("notes.json:1: no list of tasks")


@pytest.mark.parametrize(
    ("fields", "done"),
    [
        *(({"passes": value}, False) for value in (False, "false", "No", 0, None, "")),
        *(({"passes": value}, True) for value in (True, "TRUE", "yes", 1)),
        *(({"status": word}, True) for word in ("done", "✅ DONE", "ｄｏｎｅ", "Done (see notes)")),
        ({"status": "done", "passes": False}, False),
    ],
)
def test_ticks_as_people_write_them(fields, done):
    assert only(**fields).done is done


@pytest.mark.parametrize(
    ("written", "priority"),
    [
        (0, 0),
        ("2", 2),
        (1.5, 1.5),
        ("P1", 1),
        ("High", 1),
        (None, None),
        ("P0-Critical", 0),
        ("n/a", None),
    ],
)
def test_priorities(written, priority):
    assert only(priority=written).priority == priority


A, B = {"id": "A", "title": "a"}, {"id": "B", "title": "b"}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (prd(A, A), 3, "id A is already used on line 2"),
        (prd(A, B | {"dependsOn": ["Z"]}), 3, "depends on Z"),
        (prd(A | {"dependsOn": "B"}, B | {"dependsOn": ["A"]}), 2, "A → B → A"),
        (prd(A, B | {"passes": "almost"}), 3, "true or false"),
        (prd(A | {"passes": True, "completed": False}), 2, "disagree"),
        (prd(A | {"verify": 5}), 2, "shell command"),
        (prd(A, "b"), 3, "should be an object"),
        (prd({"passes": False}), 2, "title"),
        (prd(), 1, "list of items"),
        ('{"tasks": [{"title": "a"}],\n"userStories": [{"title": "b"}]}', 2, "second list"),
        ('{"tasks": [{"title": "a", "passes": true,\n"passes": false}]}', 2, "twice"),
        ('{"tasks": [\n{"title": "a"},\n]}', 2, "remove the comma"),
        ('{"tasks": [\n{"title": “a”}]}', 2, "straight double quotes"),
        ('{"tasks": [\n{"title": "a"}\n\n', 2, "ends before"),
        (f"```json\n{prd(A)}\n```", 1, "code fence"),
        (prd(A) + "\n}", 4, "after the end"),
        ("[" * 500_000, 1, "20 levels"),
        (prd(*[{"title": "a"}] * 10_001), 1, "10,000 items"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_broken_plan_is_refused_with_its_line_and_cause(text, line, cause):
    with pytest.raises(FileProblem, match=rf"prd\.json:{line}: .*{cause}"):
        parse_plan("prd.json", text)


OPEN, DONE = A | {"status": "pending"}, B | {"status": "done"}
SYNTAXES = {"a.json": lambda value: json.dumps(value, indent=1), "a.yaml": yaml.safe_dump}


@pytest.mark.parametrize("name", SYNTAXES)
@pytest.mark.parametrize(
    "value",
    [
        {"stories": [OPEN, DONE]},
        {"chores": [A | {"complete": False}, B | {"complete": True}]},
        {"plan": {"features": [A | {"isDone": "no"}, B | {"isDone": "yes"}]}},
        {"master": {"tasks": [OPEN | {"subtasks": [{**DONE}]}, DONE], "metadata": {}}},
        {"phases": [{"name": "x", "status": "open", "tasks": [OPEN]}, {"tasks": [DONE]}]},
        {"tasks": {"A": {"title": "a", "done": False}, "B": {"title": "b", "done": True}}},
        {"users": [{"id": 1, "name": "Ann"}], "work": [OPEN, DONE]},
        [OPEN, DONE],
    ],
)
def test_a_plan_is_told_by_its_shape(name, value):
    plan = parse_plan(name, SYNTAXES[name](value))
    assert [(item.id, item.done) for item in plan.items] == [("A", False), ("B", True)]
    assert plan.warnings == ()


def test_in_json_lines_an_epic_is_no_work_and_only_blocking_links_count():
    def issue(name, **links):
        found = [{"depends_on_id": target, "type": kind} for target, kind in links.items()]
        return json.dumps({"id": name, "title": name, "status": "open", "dependencies": found})

    lines = [issue("e"), issue("a", e="parent-child", c="related"), issue("c", e="blocks")]
    plan = parse_plan("issues.jsonl", "\n".join(lines))
    assert [(i.id, i.line, i.depends_on) for i in plan.items] == [("a", 2, ()), ("c", 3, ("a",))]


def test_phases_go_in_order_and_may_use_the_same_ids():
    def phase(name, priority):
        tasks = [{"id": 1, "title": "a"}, {"id": 2, "title": "b", "dependsOn": [1]}]
        return {"id": name, "name": "Cart", "tasks": [t | {"priority": priority} for t in tasks]}

    value = {"goal": "Sell", "phases": [phase("x", "low"), phase("y", "high")]}
    plan = parse_plan("a.json", json.dumps(value))
    assert (plan.next_item().id, plan.find("y.2").depends_on) == ("x.1", ("y.1",))
    assert plan.context == "goal: Sell"
    assert plan.items[0].text.endswith("Part of: Cart")


@pytest.mark.parametrize(
    ("text", "worked", "line", "cause"),
    [
        (prd(A, B | {"status": "cancelled"}), ["A"], 3, "b is not worked: cancelled"),
        (prd(A | {"dependsOn": "B"}, B | {"status": "Deferred"}), ["A"], 2, "A waits for B"),
        (prd(A | {"priority": "soon"}), ["A"], 2, "priority soon"),
        (
            f'{{"old": {prd(DONE, key="tasks")},\n"master": {prd(OPEN, key="tasks")}}}',
            ["A"],
            1,
            "old.tasks",
        ),
        (
            f'{{"features": [{json.dumps(OPEN)}],\n"risks": [{json.dumps(DONE)}]}}',
            ["A"],
            2,
            "risks",
        ),
        (
            prd({"tasks": [OPEN]}, {"name": "Later", "status": "open"}, key="phases"),
            ["A"],
            3,
            "Later",
        ),
        (prd({"tasks": [OPEN]}, {"name": "Later"}, key="phases"), ["A"], 3, "Later"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_what_is_not_worked_gets_a_warning(text, worked, line, cause):
    plan = parse_plan("a.json", text)
    assert [item.id for item in plan.required] == worked
    assert plan.warnings[0].startswith(f"a.json:{line}: ")
    assert cause in plan.warnings[0]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("tasks:\n- title: a\n- title: b: c\n", 3, "not valid YAML"),
        ("tasks:\n- title: 'a\n  done: no\n", 2, "not valid YAML"),
        ("tasks:\n- title: a\n  done: &x no\n- title: b\n  done: *x\n", 3, "anchor"),
        ("a: &a [1]\nb: &b [*a, *a]\ntasks: [*b]\n", 3, "alias"),
        ("tasks:\n\t- title: a\n", 2, "not tabs"),
        ("x: &x {title: a}\ntasks:\n- title: b\n- *x\n", 4, "alias"),
        ("tasks: " + "[" * 30 + "]" * 30, 1, "20 levels"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_broken_yaml_plan_is_refused_with_its_line_and_cause(text, line, cause):
    with pytest.raises(FileProblem, match=rf"a\.yml:{line}: .*{cause}"):
        parse_plan("a.yml", text)


def test_a_plan_of_2000_items_and_over_1_6_mb_is_read():
    stories = [{"id": n, "title": "a" * 800, "dependsOn": [n - 1] * (n > 0)} for n in range(2000)]
    assert len(parse_plan("prd.json", prd(*stories)).items) == 2000
