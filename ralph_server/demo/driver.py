"""A minimal editor: it starts the real server and talks JSON-RPC to it."""

import asyncio
import itertools
import json
import re
import sys
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ralph_server.core.base.errors import Refusal
from ralph_server.host.processes.capture import Capture
from ralph_server.host.processes.process import Child

Chooser = Callable[[str, Sequence[str]], Awaitable[str | None]]


class DemoEditor:
    """The server's process, and the connection to it. Whoever creates one must `stop` it."""

    def __init__(self, workspace: Path, env: Mapping[str, str | None], choose: Chooser) -> None:
        self._workspace = workspace
        self._choose = choose
        self._ids = itertools.count(1)
        self._notifications: deque[tuple[str, Any]] = deque()
        self._reader = reader = asyncio.StreamReader()
        self._errors = Capture(4_000)
        loop = asyncio.get_running_loop()

        def on_output(chunk: bytes) -> None:
            loop.call_soon_threadsafe(
                lambda: reader.feed_data(chunk) if chunk else reader.feed_eof()
            )

        command = [sys.executable, "-m", "ralph_server", "serve"]
        self._server = Child(
            command, cwd=workspace, env=env, stdout=on_output, stderr=self._errors.feed
        )

    async def initialize(self) -> None:
        """Do the protocol's handshake."""
        params: Any = {"processId": None, "rootUri": self._workspace.as_uri(), "capabilities": {}}
        await self.request("initialize", params)
        self._send(method="initialized", params={})

    async def request(self, method: str, params: Any) -> Any:
        """Return a request's result, or raise its error as a `Refusal`."""
        self._send(id=next(self._ids), method=method, params=params)
        while (response := await self._receive()) is None:
            pass
        if "error" in response:
            raise Refusal(response["error"]["message"])
        return response.get("result")

    async def notification(self) -> tuple[str, Any]:
        """Return the next notification's method and parameters."""
        while not self._notifications:
            await self._receive()
        return self._notifications.popleft()

    async def stop(self) -> None:
        """End the server."""
        await self._server.stop()

    def _send(self, **message: Any) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._server.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    async def _receive(self) -> dict[str, Any] | None:
        """Take one message, and return it if it is a response."""
        try:
            header = await self._reader.readuntil(b"\r\n\r\n")
            length = int(re.findall(rb"Length: (\d+)", header)[0])
            message: dict[str, Any] = json.loads(await self._reader.readexactly(length))
        except asyncio.IncompleteReadError:
            raise Refusal(f"The server ended early. {self._errors.text()}") from None
        if "method" not in message:
            return message
        params = message.get("params")
        if "id" not in message:
            self._notifications.append((message["method"], params))
        elif params and message["method"] == "window/showMessageRequest":
            titles = [action["title"] for action in params["actions"]]
            # With nobody to choose, the last choice is the one that says no.
            title = await self._choose(params["message"], titles) or titles[-1]
            self._send(id=message["id"], result={"title": title})
        return None
