"""Handing a run to another process at a moment when no agent call is under way."""

from ralph_server.runner.run import HANDING_OVER, Run


async def hand_over_if_due(run: Run) -> None:
    """Before a round: if a successor stands by, stop once every job has got this far."""
    shared = run.shared
    if not shared.has_successor:
        return
    shared.between_rounds += 1
    try:
        while True:
            if shared.between_rounds >= len(run.whole_state.jobs.open):
                run.stop(HANDING_OVER)
            await shared.recorded.next().wait()
    finally:
        shared.between_rounds -= 1
