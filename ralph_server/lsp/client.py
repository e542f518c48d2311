"""What the server can ask of the editor, whatever the editor turns out to support."""

import re
from collections.abc import Sequence
from typing import Any

import anyio
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from ralph_server.core.base.hints import Front
from ralph_server.core.base.text import inert
from ralph_server.lsp.server import Server

_PROMPT_ANSWER_SECONDS = 5


class Refused(Exception):
    """The editor answered with an error, or not in time."""


class Client:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.own_ui = server.own_ui
        self.front: Front = "editor" if self.own_ui else "terminal"
        """A client with no UI of its own is driven by `/goal` lines, and those take the flags."""

    @property
    def congested(self) -> bool:
        return self.server.outbox.congested

    def can(self, capability: str) -> bool:
        found: object = self.server.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return bool(found)

    def notify(self, method: str, params: Any) -> None:
        self.server.protocol.notify(method, params)

    async def request(
        self, method: str, params: Any, seconds: float | None = _PROMPT_ANSWER_SECONDS
    ) -> Any:
        try:
            with anyio.fail_after(seconds):
                return await self.server.protocol.send_request_async(method, params)
        except (JsonRpcException, TimeoutError) as error:
            raise Refused from error

    def show(self, text: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self.notify(types.WINDOW_SHOW_MESSAGE, types.ShowMessageParams(kind, plain(text)))

    async def choose(self, text: str, choices: Sequence[str]) -> str | None:
        """None if the user dismisses it. Raises Refused if the editor cannot ask."""
        actions = [types.MessageActionItem(choice) for choice in choices]
        # VS Code hides an information message after a while; a warning stays longer.
        params = types.ShowMessageRequestParams(types.MessageType.Warning, plain(text), actions)
        title = _key(await self.request(types.WINDOW_SHOW_MESSAGE_REQUEST, params, None), "title")
        return title if title in choices else None


def plain(text: str) -> str:
    """VS Code turns `[text](command:...)` in a message into a link that runs the command."""
    return re.sub(r"\](?=\()", "] ", inert(text))


def _key(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None
