"""pygls, hosted on anyio: which methods are served, and who is handed each."""

import asyncio
from collections.abc import Awaitable, Callable
from operator import attrgetter
from typing import Any, Protocol

import anyio
from anyio.abc import TaskGroup
from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.lsp.dispatch import Dispatcher
from ralph_server.lsp.transport import Outbox
from ralph_server.service.methods import METHODS
from ralph_server.version import PROTOCOL_VERSION, __version__

# Standard methods, and the methods of EditorSession that serve them.
_STANDARD = {
    types.INITIALIZED: "greet",
    types.WORKSPACE_DID_CHANGE_CONFIGURATION: "configure",
    types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: "change_folders",
    types.WINDOW_WORK_DONE_PROGRESS_CANCEL: "cancel_progress",
    types.TEXT_DOCUMENT_DID_OPEN: "documents.lint",
    types.TEXT_DOCUMENT_DID_CHANGE: "documents.lint",
    types.TEXT_DOCUMENT_DID_CLOSE: "documents.close",
    types.TEXT_DOCUMENT_WILL_SAVE_WAIT_UNTIL: "will_save",
    types.TEXT_DOCUMENT_DID_SAVE: "save",
    types.TEXT_DOCUMENT_CODE_LENS: "documents.lenses",
    types.TEXT_DOCUMENT_CODE_ACTION: "documents.actions",
}


class Handlers(Protocol):
    """An editor's session. It also has the methods that `_STANDARD` names, and `execute`."""

    async def request(self, name: str, params: Any) -> Any:
        """Serve a `ralph/*` request."""

    async def close(self) -> None:
        """Pause every run, and wait until each has stopped."""


class Server(LanguageServer):
    """The language server. It opens the session at the first message that needs one."""

    protocol: Dispatcher

    def __init__(
        self, tasks: TaskGroup, output: int, open_session: Callable[["Server"], Handlers]
    ) -> None:
        super().__init__("ralph-server", __version__, protocol_cls=Dispatcher)
        self.tasks = tasks
        self.leaving = anyio.Event()
        self.outbox = Outbox(output, self.leaving.set)
        self.protocol.set_writer(self.outbox)
        self.initialization_options: Any = None
        self.client_name = ""
        self.own_ui = False
        """The client shows status, endings, prompts and remedies itself."""
        self._open_session = open_session
        self._session: Handlers | None = None
        self._unanswered: dict[asyncio.Task[Any], anyio.CancelScope] = {}
        self._register()

    def report_server_error(self, error: Exception, source: object) -> None:
        """Show nothing. Errors are answered or logged where they happen."""

    async def wind_down(self) -> None:
        """Pause every run, and give requests in flight a moment to be answered."""
        if self._session:
            await self._session.close()
        if self._unanswered:
            await asyncio.wait(self._unanswered, timeout=1)

    async def cancel_requests(self) -> None:
        """Cancel the requests in flight, and wait for what they shield, such as an undo."""
        for scope in self._unanswered.values():
            scope.cancel()
        if self._unanswered:
            await asyncio.wait(self._unanswered)

    def _register(self) -> None:
        def standard(name: str) -> Callable[[Any], Any]:
            return self._handler(lambda session, params: attrgetter(name)(session)(params))

        def request(name: str) -> Callable[[Any], Any]:
            return self._handler(lambda session, params: session.request(name, params))

        async def shutdown(params: None) -> None:
            await self.wind_down()

        for method, name in _STANDARD.items():
            self.feature(method)(standard(name))
        for name in METHODS:
            self.feature(f"ralph/{name}")(request(name))
            self.command(f"ralph.{name}")(lambda: None)  # Advertised here, served just below.
        self.feature(types.SHUTDOWN)(shutdown)
        builtin = self.protocol.fm.add_builtin_feature
        # pygls would coerce a command's arguments, and call sys.exit inside the event loop.
        builtin(types.WORKSPACE_EXECUTE_COMMAND, standard("execute"))
        builtin(types.EXIT, lambda params: self.leaving.set())
        builtin(types.INITIALIZE, self._initialize)

    def _handler(self, work: Callable[[Handlers, Any], Awaitable[Any]]) -> Callable[[Any], Any]:
        async def handle(params: Any) -> Any:
            task = asyncio.current_task()
            assert task
            try:
                with anyio.CancelScope() as self._unanswered[task]:
                    self._session = self._session or self._open_session(self)
                    return await work(self._session, params)
                raise Refusal("The server is shutting down.", Code.WRONG_STATE)
            except Exception as error:
                from ralph_server.lsp.refusals import as_rpc_error

                raise as_rpc_error(error, self.own_ui) from None
            finally:
                del self._unanswered[task]

        return handle

    def _initialize(self, params: types.InitializeParams) -> Any:
        self.initialization_options = params.initialization_options
        self.client_name = params.client_info.name if params.client_info else "An editor"
        experimental = params.capabilities.experimental
        ralph = experimental.get("ralph") if isinstance(experimental, dict) else None
        self.own_ui = isinstance(ralph, dict) and ralph.get("ownUi") is True
        result: types.InitializeResult = yield from self.protocol.lsp_initialize(params)
        result.capabilities.experimental = {"ralph": {"protocolVersion": PROTOCOL_VERSION}}
        return result
