"""Whether work shows its goal, whether the agent is asked for that, and what is said of it."""

from ralph_server.core.base.text import listing, one_line, quoted
from ralph_server.core.results.goal import GoalEvidence
from ralph_server.core.results.proof import LISTED
from ralph_server.core.rules import limits
from ralph_server.core.run.ending import shows_goal
from ralph_server.core.run.kind import RunKind
from ralph_server.core.state.run import RunState
from ralph_server.core.state.work import ItemResult, Work

_NAMED = 5


def of_work(work: Work) -> GoalEvidence | None:
    """Return what the guard found to show the goal, if it has passed the latest files."""
    return work.proof.goal if work.proof else None


def of_plan(state: RunState) -> GoalEvidence:
    """Return the sum of the items that the run has finished."""
    finished = finished_results(state)
    shown = [result for result in finished if shows_goal(result.evidence, result.goal)]
    goals = [result.goal for result in shown if result.goal]
    new = [test for one in goals for test in one.new]
    repeats = len(new) - len(set(new))  # A later item may add to an earlier one's test.
    return GoalEvidence(
        new=list(dict.fromkeys(new))[:LISTED],
        new_count=sum(one.new_count for one in goals) - repeats,
        fixed=[test for one in goals for test in one.fixed][:LISTED],
        fixed_count=sum(one.fixed_count for one in goals),
        checks=list(dict.fromkeys(check for one in goals for check in one.checks))[:LISTED],
        items=len(finished),
        items_shown=len(shown),
    )


def is_wanted(state: RunState) -> bool:
    """Return whether the work in hand has a goal that a test could show."""
    return state.kind is not RunKind.DRAFT and not state.work.is_final_checks


def is_asked_for(state: RunState, number: int) -> bool:
    """Return whether what this round left has the agent asked for a test, which happens once."""
    work, goal = state.work, of_work(state.work)
    if not (goal and work.first_unshown == number and is_wanted(state) and state.spec.prove):
        return False
    if state.kind is RunKind.MERGE:  # The run whose work it is has been asked.
        return False
    is_reported = any(check.report for check in work.checks)
    return is_reported and not (goal.is_shown or goal.untried or work.why)


def gets_round(state: RunState, number: int) -> bool:
    """Return whether the agent is to be asked for a test before the work completes."""
    return is_asked_for(state, number) and limits.round_left(state)


def shortfalls(goal: GoalEvidence | None) -> list[str]:
    """Return why the tests and checks that might seem to show the goal do not."""
    if goal is None or goal.is_shown:
        return []
    lists = {
        "Asserts nothing about what the code does": goal.hollow,
        "Passes on the old code too": goal.passing,
        "Passes beside new suppression comments, which fix nothing": goal.suppressed,
    }
    named = (f"{lead}: {_names(names)}." for lead, names in lists.items() if names)
    return [*named, *filter(None, [goal.untried])]


def remarks(state: RunState) -> list[str]:
    """Return what the user should know of the goal: what falls short, and the agent's reason."""
    work = state.work
    if state.is_plan and not work.item_id:
        unshown = [r.title for r in finished_results(state) if not shows_goal(r.evidence, r.goal)]
        is_mixed = 0 < len(unshown) < len(finished_results(state))
        lines = [f"Not shown by a test: {_names(unshown)}."] if is_mixed else []
    else:
        lines = shortfalls(of_work(work))
    if found := work.proof.suppressions if work.proof else []:
        places = [f"{flag.path}:{flag.line} ({flag.why})" for flag in found]
        lines.append(f"New suppression comments: {_names(places)}.")
    if work.why and is_wanted(state) and (work.item_id or not state.is_plan):
        lines.append(f"The agent's reason:\n{quoted(work.why)}")
    return lines


def objection(state: RunState) -> str:
    """Return why work that passes needs review all the same, where proof is required."""
    lead = "Nothing broke, but no test or check shows that the goal was met."
    return "\n".join([lead, *remarks(state)])


def finished_results(state: RunState) -> list[ItemResult]:
    """Return how each done item of a plan was finished."""
    return [w.result for item, w in state.works.items() if w.result and item in state.plan.done]


def _names(names: list[str]) -> str:
    return listing([one_line(name, 200) for name in names], _NAMED)
