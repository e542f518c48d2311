"""From a frame to a pygls handler, such that every request gets an answer and none a traceback."""

import json
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, LanguageServerProtocol

from ralph_server.core.base.errors import Code
from ralph_server.lsp.transport import BadFrame

Errors = types.ErrorCodes


class Encoded:
    """A result that is JSON already. `json.dumps` would stop every thread until it is done."""

    def __init__(self, result: Any) -> None:
        self.data = bytearray()
        for piece in json.JSONEncoder().iterencode(result):
            self.data += piece.encode()


class Dispatcher(LanguageServerProtocol):
    """pygls's protocol, made to refuse a bad message in plain words and carry on."""

    initialized = False

    @property
    def was_shut_down(self) -> bool:
        """Whether the client has sent `shutdown`."""
        return self._shutdown

    def encoded(self, result: Any) -> Encoded:
        """Return a standard method's result as JSON. Any thread may call it."""
        return Encoded(self._converter.unstructure(result))

    def get_message_type(self, method: str) -> type[Any] | None:
        """Return a method's type, or None for plain JSON. Our questions have keys beyond LSP's."""
        is_question = method == types.WINDOW_SHOW_MESSAGE_REQUEST
        return None if is_question else super().get_message_type(method)

    def receive(self, frame: bytes | BadFrame) -> None:
        """Handle one frame, or answer it with an error."""
        if isinstance(frame, BadFrame):
            return self._refuse(None, Errors.ParseError, frame.cause)
        try:
            data = json.loads(frame)
        except (ValueError, RecursionError):
            return self._refuse(None, Errors.ParseError, "A message is not valid JSON.")
        if not isinstance(data, dict) or not isinstance(data.get("id"), str | int | None):
            return self._refuse(None, Errors.InvalidRequest, "Send one JSON-RPC object a frame.")
        if "method" not in data and data.keys() & {"result", "error"}:
            return self._take_response(data)
        request_id, method = data.get("id"), data.get("method")
        if problem := self._problem(data):
            return None if request_id is None and method else self._refuse(request_id, *problem)
        try:
            message = self._structure(request_id, data["method"], data.get("params"))
        except JsonRpcException:
            cause = f"The params of {method} do not have the shape that LSP gives them."
            if request_id is not None:
                self._refuse(request_id, Code.INVALID_PARAMS, cause)
        else:
            self.initialized |= method == types.INITIALIZE
            self.handle_message(message)
        return None

    def _problem(self, data: dict[str, Any]) -> tuple[int, str] | None:
        method = data.get("method")
        if not isinstance(method, str) or data.get("jsonrpc") != "2.0":
            return Errors.InvalidRequest, 'A request needs a method and "jsonrpc": "2.0".'
        if method == types.EXIT:
            return None
        if self._shutdown:
            return Errors.InvalidRequest, "The server has been shut down."
        if not self.initialized and method != types.INITIALIZE:
            return Errors.ServerNotInitialized, "Send initialize first."
        if method not in (*self.fm.features, *self.fm.builtin_features, types.CANCEL_REQUEST):
            return Errors.MethodNotFound, f"There is no method {method[:80]}."
        return None

    def _structure(self, request_id: int | str | None, method: str, params: Any) -> Any:
        # pygls would turn our own methods' params into namedtuples, and lose keys on the way.
        if self.get_message_type(method) is None:
            if request_id is None:
                return JsonRPCNotification(method, "2.0", params)
            return JsonRPCRequestMessage(request_id, method, "2.0", params)
        data: dict[str, Any] = {"jsonrpc": "2.0", "method": method}
        if method not in (types.SHUTDOWN, types.EXIT):
            data["params"] = params or {}
        return self.structure_message(data if request_id is None else {"id": request_id, **data})

    def _handle_request(self, msg_id: int | str, method_name: str, params: Any) -> None:
        super()._handle_request(msg_id, method_name, params)
        # pygls cancels the tasks that it knows of, and anyio's shields do not hold against that.
        if not method_name.startswith("textDocument/"):
            self._request_futures.pop(msg_id, None)

    def _take_response(self, data: dict[str, Any]) -> None:
        """Results stay plain JSON: a client's odd answer must not leave a request pending."""
        failed = data.get("error") is not None
        error = types.ResponseError(Errors.InternalError, "The client refused.") if failed else None
        self._handle_response(data.get("id", ""), data.get("result"), error)

    def _send_response(
        self, msg_id: int | str, result: Any = None, error: types.ResponseError | None = None
    ) -> None:
        if not (isinstance(result, Encoded) and self.writer):
            return super()._send_response(msg_id, result, error)  # type: ignore[no-any-return]
        self._result_types.pop(msg_id, None)
        head = b'{"jsonrpc": "2.0", "id": %s, "result": ' % json.dumps(msg_id).encode()
        header = b"Content-Length: %d\r\n\r\n" % (len(head) + len(result.data) + 1)
        self.writer.write(b"".join((header, head, result.data, b"}")))
        return None

    def _refuse(self, request_id: int | str | None, code: int, message: str) -> None:
        error = {"code": int(code), "message": message}
        self._send_data({"jsonrpc": "2.0", "id": request_id, "error": error})
