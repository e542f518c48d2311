"""A commit's message is in the repository's style, and needs no editing."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_server.core.view.commit_message import Words, drafts
from ralph_server.core.view.commit_style import Logged, Style, learn, subject
from ralph_server.host.taskfiles.title import title_in

CONVENTIONAL = ["fix(parser): skip a mark", "feat(cli): add -q", "chore: release 2.0"]
LONG = "Retry a download that times out, so that a slow mirror no longer fails the whole install"


def style_of(subjects):
    paths = (["src/parser/read.py"], ["src/cli/main.py"], [])
    return learn([Logged(text, touched) for text, touched in zip(subjects, paths, strict=False)])


@pytest.mark.parametrize(
    ("log", "title", "path", "expected"),
    [
        ([], "add a tip", "a.py", "add a tip"),
        (["Read more", "Drop x", "Add y"], "add a tip.", "a.py", "Add a tip"),
        (["read more", "drop x", "Add y"], "Add a tip", "a.py", "add a tip"),
        (["read more", "drop x", "add y"], "README is stale", "a.py", "README is stale"),
        (["Read more.", "Drop x.", "Add y."], "Add a tip", "a.py", "Add a tip."),
        (CONVENTIONAL, "Fix the empty file", "src/parser/read.py", "fix(parser): the empty file"),
        (CONVENTIONAL, "T012 [P] Add --json", "src/cli/new.py", "feat(cli): add --json"),
        (CONVENTIONAL, "Explain flags", "docs/flags.md", "docs: explain flags"),
        (CONVENTIONAL, "Cover the cache", "tests/test_a.py", "test: cover the cache"),
        (CONVENTIONAL, "perf!: Cache it", "a.py", "perf!: cache it"),
        (CONVENTIONAL, "API keys expire", "a.py", "feat: `API` keys expire"),
        (["parser: skip", "cli: add", "ci: pin"], "Add -j", "src/cli/main.py", "cli: add -j"),
        (["[io] Skip", "[cli] Add", "[ci] Pin"], "Add -j", "src/net/get.py", "[net] Add -j"),
        (["AB-1: Skip", "AB-2: Add", "Pin"], "Add -j", "a.py", "AB-77: Add -j"),
        ([], LONG, "a.py", "Retry a download that times out"),
    ],
)
def test_a_subject_is_written_as_the_log_is(log, title, path, expected):
    assert subject(style_of(log), title, [path], about="fix/AB-77-jobs") == expected


def test_a_rule_in_the_repository_goes_before_its_log():
    style = learn([Logged("Start", [])] * 5, requires_conventional=True)
    assert subject(style, "Add a tip", ["a.py"]) == "feat: add a tip"


def test_the_name_of_a_standard_is_no_ticket():
    style = style_of(["AB-1: Skip", "AB-2: Add", "Pin"])
    assert subject(style, "Read UTF-8", [], about="Read UTF-8 AB-7") == "AB-7: Read UTF-8"


def test_the_body_has_the_work_and_none_of_the_chatter():
    answer = (
        "Perfect! All tests pass now.\n\n## Summary\n\nI've added **rounding** to `tip()`.\n\n"
        "- Halves round up\n- Cents are kept\n\n```\n5 passed\n```\nRalph-Key: 1\n"
        "<promise>COMPLETE</promise>\nLet me know if you need more. Shall I push?"
    )
    assert drafts(Style(), Words("Round tips", summary=answer), ["a.py"], "Proof: x.")[0] == (
        "Round tips\n\nAdded rounding to `tip()`.\n\n- Halves round up\n- Cents are kept\n\n"
        "Proof: x."
    )


def test_with_nothing_said_the_body_has_the_whole_title_and_the_files():
    text = drafts(Style(), Words(LONG, summary="Done."), ["b.py", "a.py"], "")[0]
    assert " ".join(text.split("\n\n", 1)[1].split()) == f"{LONG} Changes a.py, b.py."


def test_the_agents_own_message_goes_before_the_title_and_its_answers():
    words = Words("Fix it", "Keep the sign\n\nIt was lost.\n\nRefs: 12", "I looked around.")
    text = drafts(style_of(CONVENTIONAL), words, ["a.py"], "")[0]
    assert text == "feat: keep the sign\n\nIt was lost.\n\nRefs: 12"


@given(*[st.text() | st.text("ab -:\n", min_size=150)] * 4)
def test_no_line_is_too_long_for_commitlint(title, description, summary, proof):
    for text in drafts(style_of(CONVENTIONAL), Words(title, description, summary), ["a"], proof):
        first, *rest = text.split("\n")
        assert (0 < len(first) <= 100, rest[:1] in ([], [""])) == (True, True)
        assert max(map(len, rest), default=0) <= 100


@pytest.mark.parametrize(
    ("name", "text", "title"),
    [
        ("PLAN.md", "# Faster login\n\n- [ ] A\n", "Faster login"),
        ("tasks.md", "---\n# note\n---\n# Tasks: Photo albums\n", "Photo albums"),
        ("PLAN.md", "Faster login\n===\n", "Faster login"),
        ("PLAN.md", "# Plan\n## Phase 1\n```\n# install\n```\n", ""),
        ("prd.json", '{\n  "project": "Shop",\n  "userStories": [{"title": "A"}]}', "Shop"),
        ("prd.json", '{"tasks": [{"title": "A"}]}', ""),
        ("plan.yaml", "name: Shop\ntasks:\n  - title: A\n", "Shop"),
    ],
)
def test_a_plans_title_is_its_heading(name, text, title):
    assert title_in(name, text) == title


def test_a_scope_is_left_out_before_the_title_is_cut():
    log = [Logged("fix(custom-element): keep a prop", ("a.ts",))] * 5
    style, title = Style("conventional", "lower", log=log), "Warn when a custom prop"
    assert subject(style, title, ["a.ts"]).startswith("feat(custom-element): warn")
    title += " overrides one of the native properties"
    assert subject(style, title, ["a.ts"]) == f"feat: {title.lower()}"
