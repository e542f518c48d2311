"""What a run's events add up to: undo and redo, a plan's items, and the agent's conversation."""

from ralph_server.core.results.changes import Change
from ralph_server.core.run import events as ev
from ralph_server.core.state import items
from tests.core.history import (
    GREEN,
    RED,
    claimed,
    done,
    ended,
    failing,
    fold,
    goal,
    guard,
    item,
    parked,
    plan,
    played,
    resumed,
    snapshot,
    spent,
    table,
    undone,
)

THREE_ROUNDS = [
    *goal(failing("a", "b", "c")),
    played(failing("a", "b")),
    played(failing("a")),
    played(failing("a", "d")),
    ended("stalled"),
]
TO_1 = undone("t3", "t1", to_round=1)
A_DONE = [*plan(RED), item("a", RED), claimed(GREEN), done("a")]
B_DONE = [*A_DONE, item("b", RED), claimed(GREEN), done("b")]
B_PARKED = [*A_DONE, item("b", RED), played(RED), parked("b")]
B_ACCEPTED = [*B_PARKED, ended("needs_review"), done("b", None, starting_tree="accepted")]
B_RENAMED = ev.PlanRead(done=["a"], renamed={"b": "b2"}, required={"a": "A", "b2": "B, too"})
OPENED = ev.ConversationChanged(conversation="first")


def skipped(name, after=None):
    return ev.ItemSkipped(id=name, title=name.upper(), after=after)


def states_of(state):
    return " ".join(standing for _, standing in items.items_of(state).values())


@table(
    "steps, back_at, rounds_out, failed_tests",
    {
        "no undo": ([], None, set(), ["a", "d"]),
        "to a round": ([TO_1], 1, {2, 3}, ["a", "b"]),
        "to the start": ([undone("t3", "t0", 0)], 0, {1, 2, 3}, ["a", "b", "c"]),
        "forward again": ([TO_1, undone("t1", "t2", 2)], 2, {3}, ["a"]),
        "forward to the last round": ([TO_1, undone("t1", "t3", 3)], None, set(), ["a", "d"]),
        "the undo is undone": ([TO_1, undone("t1", "t3")], None, set(), ["a", "d"]),
        "and that is undone": (
            [TO_1, undone("t1", "t3"), undone("t3", "t1")],
            1,
            {2, 3},
            ["a", "b"],
        ),
        "the second of two is undone": (
            [TO_1, undone("t1", "t0", 0), undone("t0", "t1")],
            1,
            {2, 3},
            ["a", "b"],
        ),
        "the run goes on": (
            [TO_1, resumed(), snapshot("t1"), played(failing("e"))],
            None,
            {2, 3},
            ["e"],
        ),
    },
)
def test_undo_and_redo(steps, back_at, rounds_out, failed_tests):
    state = fold(THREE_ROUNDS, steps)
    assert state.files.back_at == back_at
    assert state.files.undone_rounds == rounds_out
    assert items.latest_checks(state)[0].failed_tests == failed_tests


def test_the_best_round_is_the_first_with_the_fewest_failures():
    assert fold(THREE_ROUNDS, resumed(), played(failing("d"))).work.best_round == 2


def test_failures_that_changed_tests_hid_count_against_a_round():
    hidden = guard("failed", results=[failing("a", "b", "c")])
    assert fold(THREE_ROUNDS, resumed(), claimed(GREEN), hidden).work.best_round == 2


@table(
    "history, expected",
    {
        "before the first": ([plan()], "open open open open"),
        "one in hand": ([A_DONE, item("b", RED)], "done active open open"),
        "parked and skipped": ([B_PARKED, skipped("c")], "done parked skipped open"),
        "a bare resume takes up parked items": (
            [B_PARKED, skipped("c"), resumed()],
            "done open skipped open",
        ),
        "a resume of one leaves the others": (
            [B_PARKED, parked("c"), resumed(items=["c"])],
            "done parked open open",
        ),
        "a skipped item brings its dependents": (
            [A_DONE, skipped("b"), skipped("c", "b"), skipped("d"), resumed(items=["b"])],
            "done open open skipped",
        ),
        "the user ticks a parked item": (
            [B_PARKED, ev.PlanRead(done=["a", "b"])],
            "done done open open",
        ),
        "the user unticks an item": ([B_DONE, ev.PlanRead(done=["b"])], "open done open open"),
        "the user removes a parked item": (
            [B_PARKED, ev.PlanRead(done=["a"], required={"a": "A"})],
            "done",
        ),
        "an undo opens a done item": ([B_DONE, undone("t2", "t1", 1)], "done open open open"),
        "and a parked one": ([B_PARKED, undone("t2", "t1", 1)], "done open open open"),
        "and an accepted one": ([B_ACCEPTED, undone("t2", "t1", 1)], "done open open open"),
        "a redo closes it again": (
            [B_DONE, undone("t2", "t1", 1), undone("t1", "t2")],
            "done done open open",
        ),
        "a renamed item stays parked": ([B_PARKED, B_RENAMED], "done parked"),
        "or skipped": ([A_DONE, skipped("b"), B_RENAMED], "done skipped"),
        "or in hand": ([A_DONE, item("b", RED), B_RENAMED], "done active"),
    },
)
def test_where_the_items_stand(history, expected):
    assert states_of(fold(*history)) == expected


def test_a_renamed_item_keeps_its_check_its_answers_and_its_work():
    answered = resumed(items=[], answers={"b": "Port 80"}, item_checks={"b": "tox"})
    state = fold(B_PARKED, answered, B_RENAMED)
    assert state.plan.checks == {"b2": "tox"}
    assert [answer.message for answer in state.plan.answers["b2"]] == ["Port 80"]
    assert state.works["b2"].effort.rounds == [2]
    assert [(span.before, span.after) for span in state.spans_of("b2")] == [("t1", "t2")]


@table(
    "history, tree",
    {
        "a goal: the run's first files": ([goal(RED), played(RED), played(RED)], "t0"),
        "also after a resume": ([THREE_ROUNDS, resumed(), snapshot("edited")], "t0"),
        "an accepted goal: the accepted files": (
            [goal(RED), claimed(GREEN), ended("complete", "accepted", starting_tree="accepted")],
            "accepted",
        ),
        "an item: as the last finished one left them": (
            [A_DONE, item("b", RED), played(RED)],
            "t1",
        ),
        "not as a parked one left them": ([B_PARKED, item("c", RED)], "t1"),
        "with the user's edits since": ([A_DONE, snapshot("edited"), item("b", RED)], "edited"),
        "the final checks: the run's first files": ([B_DONE, item(None, GREEN)], "t0"),
        "or those of an accepted item": ([B_ACCEPTED, resumed(), item(None, GREEN)], "accepted"),
        "unless that was undone": (
            [B_ACCEPTED, undone("t2", "t1", 1), resumed(), item(None, GREEN)],
            "t0",
        ),
    },
)
def test_where_the_starting_tests_come_from(history, tree):
    assert fold(*history).work.start.tree == tree


def test_each_item_has_its_own_baseline_rounds_spend_and_result():
    first = [item("a", RED), played(RED), claimed(GREEN), spent(dollars=1), done("a")]
    second = [item("b", GREEN), claimed(GREEN), spent(dollars=2), done("b", "still_passing")]
    state = fold(plan(RED), first, second)
    a, b = state.works["a"], state.works["b"]
    assert [result.passed for result in b.baseline] == [True]
    assert (a.effort.rounds, b.effort.rounds) == ([1, 2], [3])
    assert (a.effort.spend.dollars, b.effort.spend.dollars, state.spend.dollars) == (1, 2, 3)
    assert state.plan.evidence == {"fixed", "still_passing"}
    assert (a.result.tree, b.result.tree) == ("t2", "t3")
    assert ([span.round for span in a.spans], [span.round for span in b.spans]) == ([1, 2], [3])


def test_an_items_rounds_count_over_all_its_tries():
    state = fold(B_PARKED, item("c", RED), played(RED), resumed(), item("b", RED), played(RED))
    assert state.works["b"].effort.rounds == [2, 4]


@table(
    "steps, conversation",
    {
        "a resume reopens it": ([ended("paused", "user"), resumed()], "first"),
        "unless it is fresh": ([ended("paused", "user"), resumed(fresh=True)], None),
        "a fallback has none": ([ev.AgentChanged(agent="codex", place=1, why="")], None),
    },
)
def test_the_agents_conversation(steps, conversation):
    assert fold(goal(RED), OPENED, played(RED), steps).work.conversation.id == conversation


def test_an_items_new_conversation_leaves_the_last_items_alone():
    second = ev.ConversationChanged(conversation="second")
    state = fold(plan(), item("a"), OPENED, claimed(), done("a"), item("b"), second)
    assert [state.works[name].conversation.id for name in "ab"] == ["first", "second"]


def test_a_resume_goes_back_to_the_first_agent():
    taken_over = [*goal(RED, fallback=["codex"]), ev.AgentChanged(agent="codex", place=1, why="")]
    assert fold(taken_over).worker.backend == "codex"
    assert fold(taken_over, resumed()).worker.backend == "claude"


def test_the_latest_20_messages_stay():
    state = fold(goal(RED), [ev.Steered(message=str(n)) for n in range(25)], played(RED))
    assert [said.message for said in state.agent.steering] == [str(n) for n in range(5, 25)]


@table(
    "sizes, kept",
    {
        "all fit": ([1000, 1000, 2000], ["a", "b", "c"]),
        "the oldest goes": ([1000, 1001, 2000], ["b", "c"]),
        "the latest is kept whole": ([1, 1, 4000], ["c"]),
    },
)
def test_earlier_items_notes_fill_the_room_that_is_left(sizes, kept):
    notes = {name: name * size for name, size in zip("abc", sizes, strict=True)}
    state = fold(plan(), [[item(name), played(notes=text)] for name, text in notes.items()])
    assert state.agent.notes == {name: notes[name] for name in kept}


def test_the_memory_has_the_last_10_to_20_rounds():
    for count in range(10, 45):
        numbers = [past.number for past in fold(goal(), [played()] * count).work.rounds]
        assert 10 <= len(numbers) <= 20
        assert numbers == list(range(count - len(numbers) + 1, count + 1))


def test_a_parked_items_work_is_kept_aside_until_it_comes_back():
    work = [Change(path="cart.py", before=None, after=None)]
    aside = undone("t2", "t1", purpose="aside", item="b", back=work)
    back = undone("t1", "t2", purpose="back", item="b")
    assert fold(B_PARKED).plan.in_place == "b"
    assert fold(B_PARKED, aside).plan.aside == {"b": work}
    assert fold(B_PARKED, aside, back).plan.aside == {}
    assert not fold(B_PARKED, aside).plan.is_ticked_but_aside("b")
    assert fold(B_PARKED, aside, ev.PlanRead(done=["a", "b"])).plan.is_ticked_but_aside("b")


def test_an_undo_past_an_items_start_takes_the_item_out_of_hand():
    working = [*A_DONE, item("b", RED), played(RED), played(RED)]
    assert items.item_in_hand(fold(working)).id == "b"
    assert items.item_in_hand(fold(working, undone("t3", "t2", 2))).id == "b"
    assert items.item_in_hand(fold(working, undone("t3", "t1", 1))) is None


def test_an_undo_holds_for_a_plan_only_once_it_is_resumed():
    undo = [undone("t2", "t1", 1), ev.Notice(message="Undone.")]
    assert states_of(fold(B_PARKED, undo, undone("t1", "t2"))) == "done parked open open"
    assert fold(B_DONE, undo, resumed()).plan.undone == ["b"]


def test_the_runs_first_snapshot_stays_its_start():
    assert fold(THREE_ROUNDS, resumed(), snapshot("edited")).files.start_tree == "t0"
