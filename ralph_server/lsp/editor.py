"""The editor as the front of the outer loop."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import anyio
from lsprotocol import types

from ralph_server.core.base.errors import Refusal
from ralph_server.core.run import events as ev
from ralph_server.host.storage import places
from ralph_server.lsp.client import Client, Refused
from ralph_server.service.frontend import View

SECTION = "ralph"
_ANSWERS: dict[str | None, ev.Answer] = {
    "Allow once": "once",
    "Allow for this run": "run",
    "Deny": "deny",
}


class Editor:
    can_ask = True

    def __init__(self, client: Client) -> None:
        self.client = client
        self.front = client.front
        self.who = client.server.client_name
        self.observers: list[Callable[[View, ev.Event], None]] = []
        self._folder_at = functools.cache(places.workspace_path)
        options = client.server.initialization_options
        self.pushed_settings: Any = (
            options.get(SECTION, options) if isinstance(options, dict) else {}
        )

    def folders(self) -> list[Path]:
        workspace = self.client.server.workspace
        uris = [folder.uri for folder in workspace.folders.values()] or [workspace.root_uri or ""]
        return [self._folder_at(uri) for uri in uris if uri.startswith("file:")]

    def folder_of(self, path: Path) -> Path | None:
        around = [folder for folder in self.folders() if path.is_relative_to(folder)]
        return max(around, key=lambda folder: len(folder.parts), default=None)

    def default_workspace(self) -> Path:
        return next(iter(self.folders()), None) or Path.cwd()

    async def settings(self, workspace: Path) -> dict[str, Any] | None:
        pulled = None
        if self.client.can("workspace.configuration"):
            item = types.ConfigurationItem(workspace.as_uri(), SECTION)
            try:
                params = types.ConfigurationParams([item])
                answer = await self.client.request(types.WORKSPACE_CONFIGURATION, params)
                pulled = answer[0] if isinstance(answer, list) and answer else None
            except Refused:
                if not self.pushed_settings:
                    return None
        settings = pulled or self.pushed_settings or {}
        if not isinstance(settings, dict):
            raise Refusal(f"The editor's {SECTION} settings should be an object.")
        return settings

    async def choose(self, question: str, choices: Sequence[str]) -> str | None:
        with contextlib.suppress(Refused):
            return await self.client.choose(question, choices)
        return None

    async def ask(self, asked: ev.PermissionAsked) -> ev.Answer | None:
        if self.client.own_ui:
            await anyio.sleep_forever()  # Until `ralph/answer` comes.
        choices = [choice for choice in _ANSWERS if choice]
        try:
            return _ANSWERS.get(
                await self.client.choose(f"Ralph's agent asks to {asked.title}", choices)
            )
        except Refused:
            return "deny"

    def observe(self, view: View, event: ev.Event) -> None:
        for observer in self.observers:
            observer(view, event)
