"""An exception as a JSON-RPC error, with what an editor needs to lead the user to the cause."""

import logging
import traceback

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from ralph_server.core.base.errors import FileProblem, Refusal
from ralph_server.core.base.wire import FieldRefusal
from ralph_server.core.settings.spec import setting_at
from ralph_server.core.view import requests as rq
from ralph_server.host.secrets.redactor import mask_message
from ralph_server.host.storage import places


def as_rpc_error(error: Exception, own_ui: bool) -> JsonRpcException:
    """Return the error to answer with. It holds no secret and no traceback."""
    error = places.storage_refusal(error) if isinstance(error, OSError) else error
    if not isinstance(error, Refusal):
        logging.getLogger(__name__).error(
            "A request failed: %s", mask_message(traceback.format_exc())
        )
        message = f"Internal error ({type(error).__name__}). The server's log has the details."
        return JsonRpcException(message, int(types.ErrorCodes.InternalError))
    if not own_ui:
        return JsonRpcException(mask_message(str(error)), int(error.code))
    mend, in_file = error.mend, error if isinstance(error, FileProblem) else None
    setting = setting_at(error.path) if isinstance(error, FieldRefusal) else None
    data = rq.ErrorData(
        setting=mend.setting or setting,
        in_settings=mend.in_settings,
        key=mend.key,
        file=in_file.name if in_file else None,
        line=in_file.line if in_file else None,
        retry=rq.Retry(title=mend.retry[0], params=mend.retry[1]) if mend.retry else None,
    )
    return JsonRpcException(
        mask_message(error.fact.worded("editor")), int(error.code), data.to_json()
    )
