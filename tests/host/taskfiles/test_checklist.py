import pytest

from ralph_server.core.errors import FileProblem
from ralph_server.host.taskfiles.plans import parse_plan


def items(text):
    return parse_plan("plan.md", text).items


def states(text):
    return [(item.title, item.done) for item in items(text)]


def test_a_fenced_box_and_a_dated_note_are_not_items():
    text = "- [x] Ship it\n\n```\n- [ ] example\n```\n\n- [2026-01-29] note\n"
    assert states(text) == [("Ship it", True)]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Fix the bug.\n- one\n- two\n",
        "- [x](https://example.com) is a link\n",
        "<!--\n- [ ] hidden\n-->\n",
        "> - [ ] quoted\n",
        "Example:\n\n    - [ ] code\n",
        "- [ ]\n",
        "---\ntodo:\n- [ ] front matter\n---\nFix it.\n",
        '{braces} and "tasks": in a prompt',
    ],
)
def test_text_without_a_real_box_is_a_prompt(text):
    assert parse_plan("PROMPT.md", text) is None


@pytest.mark.parametrize("bullet", ["- ", "* ", "+ ", "1. ", "12) ", "-", "• ", "-\xa0", " -\t"])
@pytest.mark.parametrize(
    ("box", "done"),
    [
        *((box, False) for box in ("[ ]", "[]", "[~]", "[!]", "[-]", "[\xa0]")),
        *((box, True) for box in ("[x]", "[X]", "[ x]", "[✓]", "[✔️]")),
    ],
)
def test_bullets_and_boxes_as_people_type_them(bullet, box, done):
    assert states(f"Title\n=====\n{bullet}{box} Ship it\n") == [("Ship it", done)]


def test_nested_boxes_are_steps_of_their_item_but_a_plain_bullet_only_groups():
    text = "- [ ] Cart\n  - [x] Add\n  - [ ] Remove\n- Later\n  - [ ] Till\n"
    cart, till = items(text)
    assert (cart.text, cart.line) == ("- [ ] Cart\n  - [x] Add\n  - [ ] Remove", 1)
    assert (till.text, till.line) == ("- [ ] Till", 5)


@pytest.mark.parametrize(
    ("heading", "optional"),
    [
        ("Optional", True),
        ("Future Enhancements", True),
        ("3. Nice-to-have 🎁", True),
        ("Polish (optional)", True),
        ("Optional (if time allows)", True),
        ("Optional arguments", False),
        ("Future-proofing", False),
    ],
)
def test_optional_sections_reach_to_the_next_heading_of_their_level(heading, optional):
    text = f"## {heading}\n- [ ] a\n### Colours\n- [ ] b\n## Core\n- [ ] c\n"
    assert [item.optional for item in items(text)] == [optional, optional, False]


def test_task_headings_are_the_items_and_other_boxes_do_not_count():
    first, second = items(
        "## Goals\n- [ ] Happy users\n"
        "### Task 1: Table\n- [x] Create\n- [x] Index\n"
        "### Task 2.5: Form\n- [x] Draw\n#### Then\n- [ ] Send\n\nverify: `make form`\n"
        "## Afterwards\n- [ ] Announce\n"
    )
    assert (first.id, first.title, first.done) == ("table", "Task 1: Table", True)
    assert (second.done, second.line, second.check) == (False, 6, "make form")
    assert "Send" in second.text
    assert "Announce" not in second.text


@pytest.mark.parametrize(
    ("rest", "check"),
    [
        (" verify: `make a`", "make a"),
        (" (verify: `make a`)", "make a"),
        (" — **Verify:** `make a`.", "make a"),
        ("\n  verify: `make a`", "make a"),
        ("\n  - verify: ``echo `date` ``", "echo `date`"),
        ("\n  - verify: `a || b`\n  - verify: `c`", "(a || b) && (c)"),
        ("\n  - verify: `total()` returns 3", None),
        ("\n  ```\n  verify: `make a`\n  ```", None),
    ],
)
def test_an_items_own_check(rest, check):
    first, second = items(f"- [ ] Cart{rest}\n- [ ] Till\n")
    assert (first.title, first.check, second.check) == ("Cart", check, None)


def test_ids_stay_when_items_are_added_moved_ticked_or_annotated():
    before = items("## A\n- [ ] Support C++\n- [ ] Test\n- [ ] Docs\n## B\n- [ ] Test\n")
    after = items(
        "## A\n- [ ] Support C\n- [ ] Support C++\n- [x] Test ✅\n## B\n- [ ] New\n- [ ] Test\n"
        "## Completed\n- [x] ~~Docs~~ (done 2026-01-29)\n"
    )
    lines = {item.id: item.line for item in after}
    assert len(lines) == len(after)
    assert [lines[item.id] for item in before] == [3, 4, 9, 7]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("- [x] a\n\n```\ncode\n- [ ] b\n", 3, "never closed"),
        ("- [ ] a\n<<<<<<< HEAD\n- [x] b\n=======\n- [ ] b\n>>>>>>> x\n", 2, "merge conflict"),
        ("### Task 1: a\n- [ ] a\n### Task 2: b\nProse.\n", 3, "no box"),
        ("".join(f"{'  ' * n}- [ ] a\n" for n in range(60)), 21, "20 levels"),
        ("- [ ] a\n" * 2001, 2001, "2000 items"),
        ("- [ ] a\n" * 100_000, 10_001, "10,000 lines"),
        ("- [ ] " + "a" * 2_000_000, 1, "1 MB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_checklist_that_would_be_misread_is_refused(text, line, cause):
    with pytest.raises(FileProblem, match=rf"plan\.md:{line}: .*{cause}"):
        parse_plan("plan.md", text)
