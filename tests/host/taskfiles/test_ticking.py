import codecs
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.taskfiles.file_text import read_text
from ralph_server.host.taskfiles.task_file import PlanFile, parse_plan
from ralph_server.host.writing.writer import Backups

ENCODINGS = st.sampled_from(
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "cp1252"),
    ]
)
TITLES = st.sampled_from(["Café", "Same", "Same", "a [ ] b [x]", '"passes": false', "a\\ }, {"])
ROWS = st.lists(st.tuples(TITLES, st.booleans()), min_size=1, max_size=6)


@st.composite
def checklists(draw):
    bullet = draw(st.sampled_from(["-", "*", "+", "1."]))
    above = draw(st.sampled_from(["", "# Plan\n", "---\na: b\n---\n", "```\n- [ ] no\n```\n"]))
    below = draw(st.sampled_from(["", "  ", "\n", "\n    - step", "\n    note\x0c"]))
    return lambda rows: (
        above
        + "\n".join(f"{bullet} [{'x' if done else ' '}] {title}{below}" for title, done in rows)
    )


@st.composite
def prds(draw):
    key, tick = draw(st.sampled_from([("userStories", "passes"), ("tasks", "completed")]))
    values = draw(st.sampled_from([(False, True), ("false", "true"), ("No", "Yes"), (0, 1)]))
    order = draw(st.permutations(["title", tick, "meta"]))
    style = {
        "indent": draw(st.sampled_from([None, 2, "\t"])),
        "separators": draw(st.sampled_from([(",", ":"), (" , ", " : ")])),
        "ensure_ascii": draw(st.booleans()),
    }

    def story(title, done):
        fields = {"title": title, tick: values[done], "meta": {tick: False}}
        return {name: fields[name] for name in order}

    return lambda rows: json.dumps({key: [story(*row) for row in rows]}, **style)


@given(checklists() | prds(), ROWS, ENCODINGS, st.sampled_from(["\n", "\r\n", "\r"]), st.data())
def test_ticking_changes_only_the_tick(tmp_path, write, rows, encoding, line_end, data):
    def saved(rows):
        return encoding[0] + write(rows).replace("\n", line_end).encode(encoding[1])

    path = tmp_path / "plan"
    path.write_bytes(saved(rows))
    ids = [item.id for item in parse_plan("plan", read_text(path)).items]
    index = data.draw(st.integers(0, len(rows) - 1))
    title, done = rows[index]

    PlanFile(path).set_done(ids[index], not done, Backups(path.parent))
    assert path.read_bytes() == saved([*rows[:index], (title, not done), *rows[index + 1 :]])
    assert [item.id for item in parse_plan("plan", read_text(path)).items] == ids
    PlanFile(path).set_done(ids[index], done, Backups(path.parent))
    assert path.read_bytes() == saved(rows)


@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"indent": "\t"}, {"separators": (",", ":")}])
@pytest.mark.parametrize("story", [{"title": "a"}, {"id": "a", "title": "b"}])
@pytest.mark.parametrize(("key", "tick"), [("userStories", "passes"), ("tasks", "completed")])
def test_a_missing_tick_is_added_in_the_files_style(tmp_path, style, story, key, tick):
    def saved(story):
        return json.dumps({key: [story]}, **style).replace("\n", "\r\n").encode()

    (tmp_path / "prd.json").write_bytes(saved(story))
    PlanFile(tmp_path / "prd.json").set_done("a", True, Backups(tmp_path))
    assert (tmp_path / "prd.json").read_bytes() == saved(story | {tick: True})


def test_a_task_sections_boxes_are_ticked_together(tmp_path):
    path = tmp_path / "plan.md"
    path.write_text("### Task 1: A\n- [X] a\n- [~] b\n  - [ ] c\n### Task 2: B\n- [ ] d\n")
    PlanFile(path).set_done("a", True, Backups(path.parent))
    assert (
        path.read_text() == "### Task 1: A\n- [X] a\n- [x] b\n  - [x] c\n### Task 2: B\n- [ ] d\n"
    )


def test_a_link_stays_a_link_and_the_mode_stays(tmp_path):
    real, link = tmp_path / "real.md", tmp_path / "link.md"
    real.write_text("- [ ] a\n")
    real.chmod(0o640)
    link.symlink_to("real.md")
    PlanFile(link).set_done("a", True, Backups(link.parent))
    assert link.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("- [x] a\n", 0o640)


def test_nothing_is_written_when_the_tick_is_already_so(tmp_path):
    path = tmp_path / "plan.md"
    path.write_text("- [X] a\n")
    before = path.stat()
    PlanFile(path).set_done("a", True, Backups(path.parent))
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.mark.parametrize(
    ("text", "cause"), [("- [ ] b\n", "no longer has"), ('{"tasks": [{"title": "a"}', "not valid")]
)
def test_a_file_that_lost_the_item_or_broke_is_left_alone(tmp_path, text, cause):
    (tmp_path / "plan").write_text(text)
    with pytest.raises(Refusal, match=cause):
        PlanFile(tmp_path / "plan").set_done("a", True, Backups(tmp_path))
    assert (tmp_path / "plan").read_text() == text


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.md", "- [<WIP|x>] a\n  - [< |x>] b\n  - [X] c\n  - [ ]* d\n- [ ] e\n"),
        ("a.md", "## Task 1 - a\n- [<🔄|x>] b\n## Task 2 - c\n- [ ] d\n"),
        ("a.md", "- [< |x>] 1. p\n- [<|x>] 1.1 a\n- [x] 1.2 b\n- [ ] 2. c\n"),
        ("a.md", "- [ ] 1. p\n- [< |x>] 1.1 a\n- [ ] 1.2 b\n"),
        ("a.jsonl", '{"title":"a","status":"<open|closed>"}\n{"title":"b","status":"open"}\n'),
        ("a.json", '[{"title":"a","status":"<in-progress|Fixed>"},{"title":"b","status":"Fixed"}]'),
        ("a.json", '[{"title": "a", "passes": <false|true>, "status": "<TODO|DONE>"}]'),
        ("a.json", '[{"title": "a"<|, "complete": true>}, {"title": "b", "complete": false}]'),
        (
            "a.json",
            '{"phases": [{"status": "<pending|done>", "tasks": [{"title": "a", "status": '
            '"<pending|done>", "subtasks": [{"id": 1, "status": "<review|done>"}, '
            '{"id": 2, "status": "cancelled"}]}]}]}',
        ),
        ("a.yaml", "# 😀\ntasks:\n  - title: é\n    completed: <False|True>  # keep\n"),
        ("a.yaml", "tasks:\n- title: a\n  status: '<pending|done>'\n"),
        ("a.yaml", "tasks:\n- title: a\n  done:<| true>\n- title: b\n"),
        ("a.yaml", "tasks:\n- title: a # c<|\n  completed: true>\n  x: |\n    y\n- title: b\n"),
        ("a.yaml", "tasks: [{title: a<|, completed: true>}]\n"),
    ],
)
def test_an_item_is_ticked_in_the_files_own_way_and_back(tmp_path, name, template, line_end):
    before, after = (
        re.sub(r"<([^<|]*)\|([^>]*)>", side, template).replace("\n", line_end).encode()
        for side in (r"\1", r"\2")
    )
    path = tmp_path / name
    path.write_bytes(before)
    file = PlanFile(path)
    plan = file.read()

    file.set_done(plan.items[0].id, True, Backups(tmp_path))
    assert path.read_bytes() == after
    cached, parsed = (
        [(item.id, item.done, item.line) for item in reader.read().items]
        for reader in (file, PlanFile(path))
    )
    assert cached == parsed
    file.set_done(plan.items[0].id, False, Backups(tmp_path))
    assert (path.read_bytes(), file.read()) == (before, plan)


@pytest.mark.parametrize(
    ("name", "earlier", "now"),
    [
        ("a.md", "- [~] a\n  - [x] b\n  - [ ] c\n", "- [x] a\n  - [x] b\n  - [x] c\n"),
        ("a.yml", "- title: a\n  status: doing\n", "- title: a\n  status: done\n"),
    ],
)
def test_a_tick_is_taken_back_to_the_earlier_marks(tmp_path, name, earlier, now):
    (tmp_path / name).write_text(now)
    PlanFile(tmp_path / name).set_done("a", False, Backups(tmp_path), as_in=earlier)
    assert (tmp_path / name).read_text() == earlier


def test_a_plan_is_parsed_again_only_when_someone_else_changes_it(tmp_path):
    path = tmp_path / "plan.md"
    path.write_text("- [ ] a\n- [ ] b\n")
    file = PlanFile(path)
    plan = file.read()
    assert file.read() is plan

    file.set_done("a", True, Backups(tmp_path))
    assert file.read().next_item() is plan.items[1]
    assert (file.read().items[0].text, file.text) == ("- [x] a", "- [x] a\n- [ ] b\n")

    path.write_text("- [x] a\n- [ ] c\n")
    assert file.read().next_item().id == "c"


@pytest.mark.parametrize(
    ("text", "cause"), [("Prose.", "no longer holds a plan"), ('{"tasks": [\n{]', "plan:2: ")]
)
def test_a_plan_that_breaks_is_refused_until_it_is_mended(tmp_path, text, cause):
    file = PlanFile(tmp_path / "plan")
    file.path.write_text(text)
    with pytest.raises(Refusal, match=cause) as refusal:
        file.read()
    assert (refusal.value.code, file.text) == (Code.BAD_FILE, text)
    file.path.write_text("- [ ] a")
    assert file.read().find("a")
