"""Which driver each kind of run gets."""

from ralph_server.core.run.kind import RunKind
from ralph_server.runner.context import Driver
from ralph_server.runner.drivers.draft import DraftDriver
from ralph_server.runner.drivers.goal import GoalDriver
from ralph_server.runner.plan.driver import PlanDriver
from ralph_server.runner.run import Run


def driver_for(run: Run) -> Driver:
    """Return the driver of a run that is starting or being resumed."""
    match run.state.kind:
        case RunKind.GOAL if run.state.spec.tries > 1:
            from ralph_server.runner.drivers.race import RaceDriver

            return RaceDriver()
        case RunKind.GOAL:
            return GoalDriver()
        case RunKind.PLAN:
            return PlanDriver(run)
        case RunKind.DRAFT:
            return DraftDriver(run)
        case RunKind.VERIFY:
            from ralph_server.runner.drivers.verify import VerifyDriver

            return VerifyDriver()
        case RunKind.MERGE:
            from ralph_server.runner.merge.driver import MergeDriver

            assert run.state.started.merge is not None
            return MergeDriver(run, run.state.started.merge)
        case RunKind.APPLY:
            raise ValueError("An apply brings its own driver, which holds the work to merge.")
