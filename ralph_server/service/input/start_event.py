"""A run's first event: its terms, and what the user is told before any spend."""

from collections.abc import Sequence
from pathlib import Path

from ralph_server.core.base.errors import Mend, Refusal
from ralph_server.core.base.hints import Advice, Fact, as_facts
from ralph_server.core.run import events as ev
from ralph_server.core.run.kind import RunKind
from ralph_server.core.view import log_lines
from ralph_server.core.view.commit_message import title_of
from ralph_server.service.input.resolve import Resolved


def event(resolved: Resolved, cautions: Sequence[Fact]) -> ev.RunStarted:
    """Return the first event of a run with an agent. `cautions` are about that agent."""
    spec = resolved.spec
    kind = _kind_of(resolved)
    is_checked = spec.verify.commands or resolved.item_checks or kind is RunKind.DRAFT
    if spec.tests_first and not is_checked:
        message = "testsFirst: there is no check to run the tests."
        raise Refusal(message, hint=Advice.GIVE_CHECK(), mend=Mend("verify.commands"))
    is_untitled = kind is RunKind.PLAN and not resolved.typed
    title = Path(spec.file or "").stem if is_untitled else title_of(spec.objective)
    return ev.RunStarted(
        kind=kind,
        spec=spec,
        title=resolved.title or title,
        message=log_lines.start_message(spec, resolved.item_checks, resolved.reading),
        cautions=as_facts(
            *resolved.warnings, *cautions, None if is_checked else _no_checks(spec.project)
        ),
        item_checks=resolved.item_checks,
        typed=resolved.typed,
        drafts=resolved.drafts,
        plan_checks=resolved.plan_checks,
        layers=resolved.layers,
    )


def _kind_of(resolved: Resolved) -> RunKind:
    if resolved.drafts:
        return RunKind.DRAFT
    return RunKind.GOAL if resolved.item_checks is None else RunKind.PLAN


def _no_checks(workspace: Path) -> Fact:
    from ralph_server.ecosystems.commands.suggestions import suggest_checks

    example = next(iter(suggest_checks(workspace)), "COMMAND")
    return Fact("There are no checks, so the result cannot be verified.", Advice.ADD_CHECK(example))
