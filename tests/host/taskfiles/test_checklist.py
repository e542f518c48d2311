import pytest

from ralph_server.core.base.errors import FileProblem
from ralph_server.host.taskfiles.task_file import parse_plan, parse_task_file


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
        *(
            (box, False)
            for box in ("[ ]", "[]", "[~]", "[!]", "[-]", "[\xa0]", "[WIP]", "[o]", "[🔄]")
        ),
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
        ("- [ ] a\n" * 10_001, 10_001, "10,000 items"),
        ("- [ ] a\n" * 100_001, 100_001, "100,000 lines"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_checklist_that_would_be_misread_is_refused(text, line, cause):
    with pytest.raises(FileProblem, match=rf"plan\.md:{line}: .*{cause}"):
        parse_plan("plan.md", text)


def read(text):
    """The ids that are worked, or None for a prompt, and the lines that get a warning."""
    plan, warnings = parse_task_file("plan.md", text)
    return plan and [i.id for i in plan.required], [int(w.split(":")[1]) for w in warnings]


@pytest.mark.parametrize(
    ("heading", "ids"),
    [
        ("### US-00{}: {}", ["US-001", "US-002"]),
        ("\x1b[1m## Task {}: {}\x1b[0m", ["cart", "till"]),
        ("## Task {}: {}", ["cart", "till"]),
        ("### Task {} - {}", ["cart", "till"]),
        ("###\xa0TASK\xa0{} — {}", ["cart", "till"]),
        ("#### ✅ Story 1.{}. {}", ["cart", "till"]),
        ("## Phase {}: {}\nBuild it.\n\n**Done when:**", ["phase-1-cart", "phase-2-till"]),
    ],
)
def test_a_heading_that_names_a_task_is_one_item(heading, ids):
    parts = (heading.format(*pair) for pair in enumerate(["Cart", "Till"], 1))
    found, warned = read("# Shop\n" + "".join(f"{p}\n- [ ] a\n- [ ] b\n" for p in parts))
    assert ([name[: len(ids[0])] for name in found], warned) == (ids, [])


@pytest.mark.parametrize(
    ("text", "ids", "warned"),
    [
        ("## Phase 1\n- [ ] a\n- [ ] b\n## Phase 2\nProse.\n", ["a", "b"], [4]),
        ("## Story 1: Pay\n- [ ] T001 a\n- [ ] T002 b\n", ["t001-a", "t002-b"], []),
        ("## [ ] Cart\n- [ ] step\n## [x] Till\n", ["cart", "till"], []),
        ("## Task 1: a\n- [ ] b\n## Task 2: c\nProse.\n## Notes\n- [ ] d\n", ["a"], [3, 6]),
        ("- [ ] a\n- [ ]* b\n- [ ] c (optional)\n- [ ] ~~d~~\n- [skip] e\n", ["a"], [2]),
        ("- [ ] a\n  - [ ]* tests\n## Deferred\n- [ ] b\n", ["a"], [2, 4]),
        ("- [x] a\n  - [ ] forgotten\n", ["a"], [2]),
        ("- [ ] a\n- [z] b\n## Key\n- [A] means urgent\n", ["a", "b"], [4]),
        ("- **[P]**: at once\n## Work\n- [ ] a\n## Key\n- [P] means parallel\n", ["a"], []),
        ("## Open questions\n- [ ] Tax?\n- [x] Tips?\n## Work\n- [ ] a\n", ["a"], [2]),
        ("## List open questions\n- [ ] a\n", ["a"], []),
        (
            "- [ ] T1 a\n- [ ] T2 b\n- [ ] T3 c\n## Checklist\n- [ ] d\n",
            ["t1-a", "t2-b", "t3-c"],
            [5],
        ),
        ("# Release checklist\nDo these.\n- [ ] a\n", ["a"], []),
        ("## Acceptance criteria\n- [ ] a\n", ["a"], []),
        ("Add filters.\n## Search criteria\n- [ ] a\n", ["a"], []),
        ("Add coupons.\n## Acceptance Criteria\n- [ ] a\n- [ ] b\n", None, [3]),
        ("# Task\nAdd coupons.\n# Definition of done\n- [ ] a\n", None, [4]),
        ("Add coupons.\n\nAcceptance criteria:\n- [ ] a\n", None, [4]),
        ("## Phase 1\nOne.\n## Phase 2\nTwo.\n## Checklist\n- [ ] a\n", None, [1, 6]),
        ("## Task 1: a\nOne.\n## Task 2: b\nTwo.\n", None, [1]),
        ("[ ] a\n[ ] b\n\n| [ ] | c |\n\n> - [ ] d\n\n```\n- [ ] e\n```\n", None, [1, 4, 6]),
    ],
)
def test_what_looks_like_a_task_is_worked_or_gets_a_warning(text, ids, warned):
    assert read(text) == (ids, warned)


@pytest.mark.parametrize(
    ("title", "is_worked"),
    [
        ("move this plan to `docs/plans/completed/`", False),
        ("T9 Move the finished plan file into the archive folder", False),
        ("Move plan: `git mv plan.md done/`", False),
        ("Move `docs/plan.md` to docs/done", False),
        ("Archive this plan.", False),
        ("Move `docs/old.md` to docs/done", True),
        ("Move the plan to the billing module", True),
        ("Move plan parsing to completed/", True),
        ("Archive the plan when a customer leaves", True),
    ],
)
def test_a_box_that_only_puts_the_plan_away_is_left_to_the_user(title, is_worked):
    ids, warned = read(f"- [ ] a\n- [ ] {title}\n")
    assert (len(ids), warned) == ((2, []) if is_worked else (1, [2]))
    (item,) = items(f"### Task 1: Docs\n- [x] a\n- [ ] {title}\n")
    assert item.done is not is_worked


def test_a_numbered_parent_is_no_work_of_its_own_unless_its_children_are_optional():
    plan = parse_plan(
        "tasks.md",
        "- [ ] 1. Cart\n- [ ] 1.1 Add\n- [ ] 1.2 Remove\n- [ ] 2. Till\n- [ ]* 2.1 Tests\n",
    )
    assert [item.title for item in plan.required] == ["1.1 Add", "1.2 Remove", "2. Till"]
    assert "1. Cart" in plan.items[0].text


def test_warnings_are_bounded_and_give_the_true_count():
    _, warnings = parse_task_file("a.md", "- [ ] a\n" + "## Optional\n- [ ] b\n" * 50)
    assert len(warnings) == 9
    assert warnings[-1] == "a.md:19: and 42 more warnings, from this line on."


def test_an_item_gets_its_own_section_and_all_get_the_rest():
    plan = parse_plan(
        "plan.md",
        "# Shop\nUse cents.\n## Cart\nKeep it in memory.\n- [ ] Add\n## Till\n- [ ] Step 2: Pay\n"
        "## Step 2\nBy card.\n## Rules\nNo floats.\n",
    )
    assert plan.context == "# Shop\nUse cents.\n## Rules\nNo floats."
    assert plan.items[0].text == "## Cart\nKeep it in memory.\n\n- [ ] Add"
    assert plan.items[1].text.endswith("Pay\n\n## Step 2\nBy card.")
    assert len(parse_plan("plan.md", "Words. " * 9000 + "\n- [ ] a").context) == 6000


@pytest.mark.parametrize(
    ("typed", "lines"),
    [("1.1", [1]), ("1.10", [2]), ("t003", [3]), ("reject", [4, 5]), ("reject-e", [4]), ("1", [])],
)
def test_an_item_can_be_named_by_its_number_or_the_start_of_its_id(typed, lines):
    titles = ["1.1 Add", "1.10 Drop", "T003 Pay", "Reject expired codes", "Reject used codes"]
    plan = parse_plan("plan.md", "".join(f"- [ ] {title}\n" for title in titles))
    assert [item.line for item in plan.named(typed)] == lines
