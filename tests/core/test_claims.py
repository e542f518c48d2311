"""What an agent's answer says, and when work counts as claimed, as docs/goals.md states it."""

from ralph_server.core.rules import claims
from ralph_server.core.run import answers
from ralph_server.core.run import events as ev
from tests.core.history import (
    GREEN,
    RED,
    claimed,
    done,
    ended,
    fold,
    goal,
    item,
    plan,
    played,
    resumed,
    table,
)

TAG = "<promise>COMPLETE</promise>"
PROMPT = (
    f"When you are done, end with:\n{TAG}\nOr ask:\n<blocked>question</blocked>\n<notes>...</notes>"
)
STATUS = "---RALPH_STATUS---\nEXIT_SIGNAL: {}\n---END_RALPH_STATUS---"


def is_claim(answer, objective="Add coupons", promise=None):
    return answers.is_claim(answer, objective=objective, prompt=PROMPT, promise=promise)


@table(
    "answer, expected",
    {
        "alone": (TAG, True),
        "on the last line": (f"Fixed it.\n\n{TAG}\n", True),
        "in bold": (f"Fixed it.\n**{TAG}**", True),
        "as code": (f"Fixed it.\n`{TAG}`", True),
        "in a code block": (f"Fixed it.\n```xml\n{TAG}\n```", True),
        "inside a sentence": (f"I cannot yet say {TAG}", False),
        "before the last line": (f"{TAG}\nOr rather, not yet.", False),
        "an echo of the prompt": (f"When you are done, end with:\n{TAG}", False),
        "no answer": ("", False),
    },
)
def test_where_the_tag_is_a_claim(answer, expected):
    assert is_claim(answer) is expected


@table(
    "marker",
    {
        "a word": "LOOP_COMPLETE",
        "a bracketed word": "<<<RALPHEX:ALL_TASKS_DONE>>>",
        "another promise": "<promise>SHIPPED</promise>",
        "a status block": STATUS.format("true"),
    },
)
def test_another_marker_counts_only_if_the_objective_asks_for_it(marker):
    answer, objective = f"Fixed it.\n{marker}", f"Add coupons, then print {marker}"
    assert is_claim(answer, objective)
    assert is_claim(TAG, objective)
    assert not is_claim(answer)
    assert not is_claim(answer, objective, promise="DONE")


@table("answer", {"giving up": "<promise>BLOCKED</promise>", "going on": STATUS.format("false")})
def test_a_marker_that_does_not_say_done_is_no_claim(answer):
    objective = "End with EXIT_SIGNAL: true, or else with <promise>BLOCKED</promise>"
    assert not is_claim(answer, objective)


def test_the_end_of_a_status_block_alone_is_no_claim():
    assert not is_claim("Fixed it.\n---END_RALPH_STATUS---", "End with EXIT_SIGNAL: true")


def test_a_completion_promise_replaces_the_usual_text():
    assert is_claim("<promise>DONE</promise>", promise="DONE")
    assert not is_claim(TAG, promise="DONE")


@table(
    "answer, question",
    {
        "at the end": ("I looked.\n<blocked>Which port?</blocked>\n", "Which port?"),
        "on two lines": ("<blocked>Which port?\nOr none?</blocked>", "Which port?\nOr none?"),
        "inside a sentence": ("I could say <blocked>Which port?</blocked>", None),
        "followed by more": ("<blocked>Which port?</blocked>\nNever mind.", None),
        "never opened": ("Which port?</blocked>", None),
        "empty": ("<blocked> </blocked>", None),
        "an echo of the prompt": ("Or ask:\n<blocked>question</blocked>", None),
    },
)
def test_the_agents_question(answer, question):
    assert answers.question_in(answer, prompt=PROMPT) == question


@table(
    "answer, rest, notes",
    {
        "none": ("Fixed it.", "Fixed it.", None),
        "before a claim": (
            f"Fixed it.\n<notes> Use uv. </notes>\n{TAG}",
            f"Fixed it.\n{TAG}",
            "Use uv.",
        ),
        "after a claim": (f"{TAG}\n<notes>Use uv.</notes>", TAG, "Use uv."),
        "the last of two": ("<notes>a</notes><notes>b</notes>", "<notes>a</notes>", "b"),
        "never closed": ("<notes>Use uv.", "<notes>Use uv.", None),
        "an echo of the prompt": ("<notes>...</notes>", "<notes>...</notes>", None),
    },
)
def test_the_agents_notes(answer, rest, notes):
    assert answers.take_tag(answer, "notes", prompt=PROMPT) == (rest, notes)


@table(
    "answer, shown",
    {
        "a claim": (f"Fixed it.\n**{TAG}**", "Fixed it."),
        "a question": ("I looked.\n<blocked>Which?</blocked>", "I looked."),
        "a mention": (f"I will say {TAG}", f"I will say {TAG}"),
    },
)
def test_people_read_an_answer_without_its_closing_tag(answer, shown):
    assert answers.without_tags(answer) == shown


@table(
    "answer, expected",
    {
        "an approval": ('Good.\n{"done": true, "notes": ""}', (True, "")),
        "in a code block": (
            '```json\n{"notes": "Add a test", "done": false}\n```',
            (False, "Add a test"),
        ),
        "a list of notes": ('{"done": false, "notes": ["a", "b"]}', (False, "a\nb")),
        "the last verdict counts": ('{"done": true}\nNo:\n{"done": false}', (False, "")),
    },
)
def test_a_reviewers_verdict(answer, expected):
    assert answers.read_review(answer) == expected


@table(
    "answer", {"prose": "Looks done.", "a string": '{"done": "true"}', "cut off": '{"done": true'}
)
def test_an_unreadable_review_is_no_approval(answer):
    approved, notes = answers.read_review(answer)
    assert not approved
    assert answer in notes


@table(
    "history, expected",
    {
        "before any round": ([goal(RED)], False),
        "the agent's claim": ([goal(RED), claimed(RED)], True),
        "only in an earlier round": ([goal(RED), claimed(RED), played(GREEN)], False),
        "the worker's claim under review": ([goal(RED, flow="rlar"), claimed(GREEN)], False),
        "the reviewer's approval": (
            [goal(RED, flow="rlar"), played(GREEN), ev.Reviewed(done=True, notes="")],
            True,
        ),
        "a branch": ([goal(RED, kind="verify"), ev.ChangesSubmitted(tree="t1")], True),
        "a complete plan": (
            [
                plan(RED),
                item("a", RED),
                claimed(GREEN),
                done("a"),
                item(None, GREEN),
                ended("complete", evidence="fixed"),
            ],
            True,
        ),
        "a plan between its items": (
            [plan(RED), item("a", RED), claimed(GREEN), done("a"), item("b", RED)],
            False,
        ),
        "a plan that has stalled": (
            [plan(RED), item("a", RED), played(RED), ended("stalled")],
            False,
        ),
        "checks that stood in": (
            [goal(RED), played(GREEN), ended("complete", evidence="fixed")],
            False,
        ),
        "a plan that the user ticked": (
            [plan(GREEN), item(None, GREEN), ended("complete", evidence="no_change")],
            False,
        ),
    },
)
def test_whether_a_run_is_claimed(history, expected):
    assert claims.is_made(fold(*history)) is expected


def test_a_follow_up_needs_a_claim_since_its_checks_are_green_already():
    assert claims.is_optional(fold(goal(RED), claimed(GREEN)))
    assert not claims.is_optional(fold(goal(RED), claimed(GREEN), ended("complete"), resumed()))
