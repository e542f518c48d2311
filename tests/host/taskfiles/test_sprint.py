"""BMAD's sprint-status.yaml."""

from ralph_server.host.taskfiles.task_file import parse_plan, with_ticks
from ralph_server.runner.plan.lost_ticks import text_digest

NAME = "sprint-status.yaml"
SPRINT = """\
project: Shop
story_location: docs/stories
development_status:
  epic-1: in-progress
  1-1-add-the-cart: done
  1-2-empty-the-cart: review  # by Friday
  epic-1-retrospective: optional

  epic-2a: backlog
  2a-1-pay-by-card: "ready-for-dev"
  spike-on-refunds: backlog
  2a-2-pay-by-cheque: cancelled
  1-3-share-the-cart:
    status: backlog
  epic-3: backlog
"""


def test_the_stories_are_the_items_and_the_epics_go_in_order():
    plan = parse_plan(NAME, SPRINT)
    assert [(item.title, item.done, item.stage, item.line) for item in plan.required] == [
        ("Story 1.1: add the cart", True, 0, 5),
        ("Story 1.2: empty the cart", False, 0, 6),
        ("Story 1.3: share the cart", False, 0, 13),
        ("Story 2a.1: pay by card", False, 1, 10),
        ("spike-on-refunds", False, 1, 11),
    ]
    assert [item.id for item in plan.named("1.2")] == ["1-2-empty-the-cart"]
    assert "1-2-empty-the-cart.md" in plan.next_item().text
    assert plan.context == "project: Shop\nstory_location: docs/stories"
    assert [warning.split(":")[1] for warning in plan.warnings] == ["12", "15"]


def test_a_tick_changes_only_the_state_and_an_epic_is_done_with_its_last_story():
    ticks = dict.fromkeys(["1-2-empty-the-cart", "1-3-share-the-cart", "2a-1-pay-by-card"], True)
    ticked = with_ticks(NAME, SPRINT.encode(), ticks).decode()
    expected = SPRINT.replace("status: backlog", "status: done")
    for state in ("in-progress", "review", "ready-for-dev"):
        expected = expected.replace(state, "done")
    assert ticked == expected
    assert text_digest(ticked) == text_digest(SPRINT)
