"""The language server's life, from its start to the client's leaving.

Only what `initialize` needs is imported here. The rest loads right after it has been answered.
"""

import gc
import linecache
import logging
import sys

import anyio
import anyio.lowlevel

from ralph_server.host.processes import signals
from ralph_server.lsp.server import Handlers, Server
from ralph_server.lsp.transport import FrameReader, claim_stdio


def serve() -> int:
    """Speak LSP on stdio until the client leaves, and return the exit code."""
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    # pygls logs whole messages, prompts included, and a traceback for every refusal.
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    # A request crosses three threads, and must not wait 5 ms at each for one that is parsing.
    sys.setswitchinterval(0.0005)
    return anyio.run(_serve)


async def _serve() -> int:
    incoming, outgoing = claim_stdio()
    async with anyio.create_task_group() as tasks:
        server = Server(tasks, outgoing, _open_session)
        signals.on_stop(lambda number: server.leaving.set())
        tasks.start_soon(_listen, FrameReader(incoming), server)
        await server.leaving.wait()
        await server.wind_down()
        tasks.cancel_scope.cancel()
    await server.cancel_requests()
    server.outbox.close()
    return 0 if server.protocol.was_shut_down else 1


def _open_session(server: Server) -> Handlers:
    # attrs keeps the source of every method that it generated for lsprotocol, about 2 MB.
    # Our modules move into that room, but only if this same thread loads them.
    linecache.clearcache()
    gc.disable()  # Loading makes many objects, and next to no garbage.
    from ralph_server.lsp.session import EditorSession

    # A full collection stops every thread, and would spend most of that time on these modules.
    gc.freeze()
    gc.enable()
    return EditorSession(server)


async def _listen(frames: FrameReader, server: Server) -> None:
    while (frame := await frames.next()) is not None:
        server.protocol.receive(frame)
        await anyio.lowlevel.checkpoint()
    server.leaving.set()
