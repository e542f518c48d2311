"""The language server's life: pygls, hosted on anyio.

Only what `initialize` needs is imported here. The rest loads right after it has been answered.
"""

import asyncio
import linecache
import logging
import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import anyio
import anyio.lowlevel
from anyio.abc import TaskGroup
from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ralph_server.host import signals
from ralph_server.lsp.dispatch import Protocol, answering
from ralph_server.lsp.transport import Inbox, Outbox, claim_stdio
from ralph_server.version import PROTOCOL_VERSION, __version__

if TYPE_CHECKING:
    from ralph_server.lsp.session import Session

REQUESTS = (
    *("start", "goal", "status", "pause", "resume", "clear", "accept", "steer", "answer"),
    *("runs", "events", "rounds", "diff", "undo", "options", "offer"),
)
# Standard methods, and the methods of Session that serve them.
_STANDARD = {
    types.INITIALIZED: "greet",
    types.WORKSPACE_DID_CHANGE_CONFIGURATION: "configure",
    types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: "change_folders",
    types.WINDOW_WORK_DONE_PROGRESS_CANCEL: "cancel_progress",
    types.TEXT_DOCUMENT_DID_OPEN: "lint",
    types.TEXT_DOCUMENT_DID_CHANGE: "lint",
    types.TEXT_DOCUMENT_DID_CLOSE: "close_document",
    types.TEXT_DOCUMENT_DID_SAVE: "save",
    types.TEXT_DOCUMENT_CODE_LENS: "lenses",
    types.TEXT_DOCUMENT_CODE_ACTION: "actions",
}


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self, tasks: TaskGroup, output: int) -> None:
        super().__init__("ralph-server", __version__, protocol_cls=Protocol)
        self.tasks = tasks
        self.leaving = anyio.Event()
        self.outbox = Outbox(output, self.leaving.set)
        self.protocol.set_writer(self.outbox)
        self.initialization_options: Any = None
        self.client_name = ""
        self._session: Session | None = None
        self._unanswered: set[asyncio.Task[Any] | None] = set()
        self._register()

    def report_server_error(self, error: Exception, source: object) -> None:
        """Errors are answered or logged where they happen; a popup for each would be noise."""

    def session(self) -> "Session":
        if self._session is None:
            # attrs keeps the source of every method that it generated for lsprotocol, about 2 MB.
            # Our modules move into that room, but only if this same thread loads them.
            linecache.clearcache()
            from ralph_server.lsp.session import Session

            self._session = Session(self)
        return self._session

    async def wind_down(self) -> None:
        """Pause every run, and give requests in flight a moment to be answered."""
        if self._session:
            await self._session.close()
        if pending := {task for task in self._unanswered if task}:
            await asyncio.wait(pending, timeout=1)

    def _register(self) -> None:
        def serve(work: Callable[["Session", Any], Awaitable[Any]]) -> Callable[[Any], Any]:
            async def handler(params: Any) -> Any:
                self._unanswered.add(task := asyncio.current_task())
                try:
                    return await work(self.session(), params)
                finally:
                    self._unanswered.discard(task)

            return answering(handler)

        def standard(name: str) -> Callable[[Any], Any]:
            return serve(lambda session, params: getattr(session, name)(params))

        def request(name: str) -> Callable[[Any], Any]:
            return serve(lambda session, params: session.request(name, params))

        async def shutdown(params: None) -> None:
            await self.wind_down()

        for method, name in _STANDARD.items():
            self.feature(method)(standard(name))
        for name in REQUESTS:
            self.feature(f"ralph/{name}")(request(name))
            self.command(f"ralph.{name}")(lambda: None)  # Advertised here, served just below.
        self.feature(types.SHUTDOWN)(shutdown)
        builtin = self.protocol.fm.add_builtin_feature
        # pygls would coerce a command's arguments, and call sys.exit inside the event loop.
        builtin(types.WORKSPACE_EXECUTE_COMMAND, standard("execute"))
        builtin(types.EXIT, lambda params: self.leaving.set())
        builtin(types.INITIALIZE, self._initialize)

    def _initialize(self, params: types.InitializeParams) -> Any:
        self.initialization_options = params.initialization_options
        self.client_name = params.client_info.name if params.client_info else "An editor"
        result: types.InitializeResult = yield from self.protocol.lsp_initialize(params)
        result.capabilities.experimental = {"ralph": {"protocolVersion": PROTOCOL_VERSION}}
        return result


def serve() -> int:
    """Speak LSP on stdio until the client leaves. Returns the exit code."""
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    # pygls logs whole messages, prompts included, and a traceback for every refusal.
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    # A request crosses three threads, and must not wait 5 ms at each for one that is parsing.
    sys.setswitchinterval(0.0005)
    return anyio.run(_serve)


async def _serve() -> int:
    incoming, outgoing = claim_stdio()
    async with anyio.create_task_group() as tasks:
        server = Server(tasks, outgoing)
        signals.on_stop(lambda number: server.leaving.set())
        tasks.start_soon(_listen, Inbox(incoming), server)
        await server.leaving.wait()
        await server.wind_down()
        tasks.cancel_scope.cancel()
    server.outbox.close()
    return 0 if server.protocol.was_shut_down else 1


async def _listen(inbox: Inbox, server: Server) -> None:
    while (frame := await inbox.next()) is not None:
        server.protocol.receive(frame)
        await anyio.lowlevel.checkpoint()
    server.leaving.set()
