"""A refusal as an editor needs it, to lead the user to the cause."""

from ralph_server.core.base.errors import FileProblem, Refusal
from ralph_server.core.base.wire import FieldRefusal
from ralph_server.core.settings.spec import setting_at
from ralph_server.core.view import requests as rq


def where_to_mend(refusal: Refusal) -> rq.ErrorData:
    """Return the setting, key, file or retry that would mend a refusal."""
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
