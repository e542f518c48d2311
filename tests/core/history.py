"""A run's history as a list of steps, folded into its state with no process and no file.

A step is an event, a list of steps, or a function from the state so far to steps. A snapshot is
only a name: the run starts at "t0", and a round that edits leaves "t" and its number.
"""

import pytest

from ralph_server.core.results.checks import CheckResult, Reported
from ralph_server.core.rules import verdict
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Parked
from ralph_server.core.run.spend import Usage
from ralph_server.core.settings.spec import RunSpec
from ralph_server.core.state.run import RunState


def table(columns, rows):
    """Run a test once for each row. A row's key says what it shows."""
    return pytest.mark.parametrize(columns, rows.values(), ids=rows.keys())


def check(passed, command="pytest", **fields):
    """A check's result, with no test report."""
    return CheckResult(command=command, passed=passed, exit_code=int(not passed), **fields)


def failing(*tests, old=0):
    """A result whose report names failing tests, of which `old` failed at the start too."""
    report = Reported(runners=["pytest"], ledger="stored", failed=len(tests), old=old)
    return check(False, failing=len(tests), failed_tests=list(tests), report=report)


GREEN, RED = check(True), check(False)


def started(kind="goal", checks=("pytest",), item_checks=None, **settings):
    """The first event. Its limits are wide unless the settings say otherwise."""
    given = {"objective": "Add coupons", "max_iterations": 50, "verify": {"commands": checks}}
    spec = RunSpec(agent="claude", workspace="/project", **given | settings)
    return ev.RunStarted(kind=kind, spec=spec, message="", item_checks=item_checks)


def goal(*baseline, **settings):
    """A goal up to its first round. Its checks are those that `baseline` has results of."""
    return [started(checks=[result.command for result in baseline], **settings), begin(*baseline)]


def plan(*baseline, item_checks=None, **settings):
    """A plan with the items a, b, c and d, up to its first item."""
    commands = [result.command for result in baseline]
    first = started("plan", commands, item_checks or {}, **settings)
    return [first, begin(*baseline), ev.PlanRead(done=[], required={i: i.upper() for i in "abcd"})]


def begin(*baseline, proof=None):
    """The snapshot and the baseline that come before a first round."""
    return lambda state: [
        snapshot(state.files.tree or "t0"),
        [ev.ChecksFinished(results=list(baseline), proof=proof)] if baseline else [],
    ]


def snapshot(tree):
    return ev.SnapshotTaken(tree=tree, store="store")


def item(item_id, *baseline, **fields):
    """The start of an item or, with the id None, of a plan's final checks."""
    title = (item_id or "final").upper()
    commands = [result.command for result in baseline]
    event = ev.ItemStarted(
        id=item_id, title=title, index=1, total=4, objective=title, commands=commands, **fields
    )
    return [event, begin(*baseline)]


def done(item_id, evidence="fixed", **fields):
    title = item_id.upper()
    return ev.ItemFinished(id=item_id, title=title, done=True, evidence=evidence, **fields)


def parked(item_id, kind="failing", state="budget_limited", reason="max_turns", **fields):
    why = Parked(title=item_id.upper(), kind=kind, state=state, reason=reason, facts=[], **fields)
    return ev.ItemFinished(id=item_id, title=why.title, done=False, parked=why)


def played(*results, edits=True, tree=None, proof=None, answer="I worked on it.", **call):
    """A round: a call that may edit a file, then the checks. It starts a turn if it must."""

    def steps(state):
        number, work = state.round + 1, state.work
        if work.turn == 0 or work.iteration == state.spec.max_iterations:
            yield ev.TurnStarted(turn=work.turn + 1)
        yield ev.RoundStarted(round=number)
        files = ["cart.py"] if edits else []
        after = tree or (f"t{number}" if edits else state.files.tree)
        yield ev.AgentFinished(
            tree=after, files=files, file_count=len(files), answer=answer, **call
        )
        if results:
            yield ev.ChecksFinished(results=list(results), proof=proof)

    return steps


def claimed(*results, **fields):
    """A round that ends in a claim."""
    return played(*results, claim=True, **fields)


def guard(outcome="passed", **fields):
    return ev.GuardFinished(outcome=outcome, **fields)


def spent(**usage):
    return ev.Spent(usage=Usage(**usage))


def ended(state, reason=None, **fields):
    return ev.RunEnded(state=state, reason=reason, **fields)


def resumed(fresh=False, **fields):
    """A resume, which keeps the limits that it does not give."""

    def step(state):
        kept = {key: getattr(state.spec, key) for key in ("max_turns", "max_iterations", "budget")}
        return ev.RunResumed(fresh=fresh, message="", **kept | fields)

    return step


def undone(before, after, to_round=None, **fields):
    """Files moved from one snapshot to another. With no round, it takes back the latest undo."""
    return ev.Undone(before=before, after=after, to_round=to_round, files=["cart.py"], **fields)


def fold(start, *steps):
    """Return the state after the steps. `start` is a `goal`, a `plan` or a `started` event."""
    first, *rest = start if isinstance(start, list) else [start]
    state = RunState("run", first)
    _apply(state, [*rest, *steps])
    return state


def judged(*steps):
    """Return the verdict on the latest round of a history."""
    state = fold(*steps)
    return verdict.decide(state, state.work.latest)


def _apply(state, step):
    if isinstance(step, ev.Stamped):
        state.apply(step)
    elif callable(step):
        _apply(state, step(state))
    else:
        for part in step:
            _apply(state, part)
