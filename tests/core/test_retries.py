"""Trouble with the provider, as docs/goals.md and plans.md state it. Nothing here waits."""

from ralph_server.core.agent.ports import Trouble
from ralph_server.core.agent.retries import Attempts
from tests.core.history import table


def waits_until_it_gives_up(next_wait):
    waits = []
    while (wait := next_wait()) is not None and len(waits) < 1000:
        waits.append(wait)
    return waits


def waits_for(kind, retry_after=None):
    attempts = Attempts()
    return waits_until_it_gives_up(lambda: attempts.wait_after(Trouble(kind, "", retry_after), 0))


@table(
    "kind, retries",
    {
        "a rate limit": ("rate_limit", 10),
        "a broken stream": ("dropped", 3),
        "no connection": ("unreachable", 3),
        "a full context window": ("context_full", 1),
        "a bad key": ("auth", 0),
        "a spend limit": ("spend_limit", 0),
    },
)
def test_how_often_a_call_is_tried_again(kind, retries):
    assert len(waits_for(kind)) == retries


@table(
    "retry_after, waits",
    {
        "as long as the provider says": (7, [7] * 10),
        "longer each time if it does not say": (None, [2, 4, 8, 16, 32, 64, 120, 120, 120, 120]),
        "up to six hours a call": (3 * 3600, [3 * 3600] * 2),
        "not at all if that is too short": (6 * 3600 + 1, []),
    },
)
def test_how_long_a_rate_limit_is_waited_out(retry_after, waits):
    assert waits_for("rate_limit", retry_after) == waits


@table(
    "kind, goes_on",
    {"a broken stream": ("dropped", True), "a full window": ("context_full", False)},
)
def test_work_between_troubles_earns_new_tries_only_if_the_trouble_passes(kind, goes_on):
    attempts = Attempts()
    waits = [attempts.wait_after(Trouble(kind, ""), progress) for progress in range(20)]
    assert (None not in waits) is goes_on


@table(
    "kind, starts_over",
    {
        "a full context window": ("context_full", [True]),
        "a lost conversation": ("conversation_lost", [True]),
        "a request rejected twice": ("rejected", [False, True]),
        "a rate limit": ("rate_limit", [False, False]),
    },
)
def test_when_a_new_conversation_starts(kind, starts_over):
    attempts, trouble = Attempts(), Trouble(kind, "")
    for expected in starts_over:
        assert attempts.wait_after(trouble, 0) is not None
        assert bool(attempts.why_start_over(trouble)) is expected


def test_a_lost_network_is_tried_for_ten_minutes():
    attempts = Attempts()
    waits = waits_until_it_gives_up(lambda: attempts.wait_for_network(0))
    assert sum(waits[:-1]) < 600 <= sum(waits)
    assert max(waits) == 30
