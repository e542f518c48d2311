"""Results in an editor's words: its own commands and settings, and no terminal flags."""

from typing import TypeVar

from ralph_server.core.base.advice import for_editor
from ralph_server.core.base.errors import FileProblem, Refusal
from ralph_server.core.base.wire import FieldRefusal, Wire
from ralph_server.core.run import events as ev
from ralph_server.core.settings.spec import setting_at
from ralph_server.core.view import log_lines
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status

Result = TypeVar("Result", bound=Wire)
_ADVISING = (ev.RunStarted, ev.RunEnded, ev.ItemFinished, ev.Notice)


def worded(result: Result) -> Result:
    update: dict[str, object] = {}
    match result:
        case Status():
            update = {
                "detail": for_editor(result.detail),
                "warnings": [*map(for_editor, result.warnings)],
                "needs_you": [
                    need.model_copy(update={"why": for_editor(need.why)})
                    if need.kind == "failing"
                    else need
                    for need in result.needs_you
                ],
            }
        case rq.Runs():
            update = {"runs": [*map(worded, result.runs)]}
        case rq.Apply() | rq.Discard():
            update = {"status": worded(result.status)}
        case rq.Events():
            update = {"log": "".join(map(logged, result.events))}
    return result.model_copy(update=update) if update else result


def logged(event: ev.Event) -> str:
    """Other events hold commands and messages, which the user must see as they are."""
    text = log_lines.describe(event)
    return for_editor(text) if isinstance(event, _ADVISING) else text


def where_to_mend(refusal: Refusal) -> rq.ErrorData:
    mend = refusal.mend
    setting = setting_at(refusal.path) if isinstance(refusal, FieldRefusal) else None
    return rq.ErrorData(
        setting=mend.setting or setting,
        in_settings=mend.in_settings,
        key=mend.key,
        file=refusal.name if isinstance(refusal, FileProblem) else None,
        line=refusal.line if isinstance(refusal, FileProblem) else None,
        retry=rq.Retry(title=mend.retry[0], params=mend.retry[1]) if mend.retry else None,
    )
