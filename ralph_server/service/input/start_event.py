"""A run's first event: its terms, and what the user is told before any spend."""

from pathlib import Path

from ralph_server.core.base import advice
from ralph_server.core.run import events as ev
from ralph_server.core.view import log_lines
from ralph_server.core.view.commit_message import title_of
from ralph_server.service.input.resolve import Resolved


def event(resolved: Resolved, warnings: list[str]) -> ev.RunStarted:
    spec = resolved.spec
    is_checked = spec.verify.commands or resolved.item_checks or resolved.drafts
    unchecked = [] if is_checked else [_no_checks(spec.project)]
    untitled_plan = resolved.item_checks is not None and not resolved.typed
    title = Path(spec.file or "").stem if untitled_plan else title_of(spec.objective)
    return ev.RunStarted(
        spec=spec,
        title=resolved.title or title,
        message=log_lines.start_message(spec, resolved.item_checks, resolved.reading),
        warnings=[*resolved.warnings, *warnings, *unchecked],
        item_checks=resolved.item_checks,
        typed=resolved.typed,
        drafts=resolved.drafts,
        plan_checks=resolved.plan_checks,
        layers=resolved.layers,
    )


def _no_checks(workspace: Path) -> str:
    from ralph_server.ecosystems.commands.suggestions import suggest_checks

    example = next(iter(suggest_checks(workspace)), "COMMAND")
    return f"There are no checks, so the result cannot be verified. {advice.ADD_CHECK(example)}"
