"""The editor as the service's front end, and all that the server can ask of it."""

import contextlib
import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import anyio
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.hints import Front
from ralph_server.core.base.text import inert, spelled_out
from ralph_server.core.run import events as ev
from ralph_server.host.storage import places
from ralph_server.lsp.server import Server
from ralph_server.service.frontend import View

SECTION = "ralph"
_ANSWERS: dict[str, ev.Answer] = {"Allow once": "once", "Allow for this run": "run", "Deny": "deny"}
_ALL, _NONE, _EACH, _CANCEL = "All of them", "None", "Pick one by one", "Cancel"
_YES, _NO, _REST = "This one", "Not this one", "This one and the rest"
_ANSWER_SECONDS = 5
_LENS_SECONDS = 0.2


class EditorError(Exception):
    """The editor answered with an error, or not in time."""


class Editor:
    """The connected editor, whatever it turns out to support."""

    can_ask = can_detach = True

    def __init__(self, server: Server) -> None:
        self.server = server
        self.who = server.client_name
        self.front: Front = "editor" if server.own_ui else "terminal"
        """A client with no UI of its own is driven by `/goal` lines, and those take the flags."""
        self.can_offer = self.can("window.show_message")
        self.notify = server.protocol.notify
        self.observers: list[Callable[[View, ev.Event], None]] = []
        self.shows_lenses = self._refresh_is_due = False
        self._folder_at = functools.cache(places.workspace_path)
        options = server.initialization_options
        self.pushed_settings = options.get(SECTION, options) if isinstance(options, dict) else {}

    def folders(self) -> list[Path]:
        """Return the editor's open folders."""
        workspace = self.server.workspace
        uris = [folder.uri for folder in workspace.folders.values()] or [workspace.root_uri or ""]
        return [self._folder_at(uri) for uri in uris if uri.startswith("file:")]

    def folder_of(self, path: Path) -> Path | None:
        """Return the innermost open folder that holds a file."""
        around = [folder for folder in self.folders() if path.is_relative_to(folder)]
        return max(around, key=lambda folder: len(folder.parts), default=None)

    def default_workspace(self) -> Path:
        """Return the first open folder, or else the current one."""
        return next(iter(self.folders()), None) or Path.cwd()

    async def settings(self, workspace: Path) -> dict[str, Any] | None:
        """Return the editor's settings: asked for, or else as pushed. None if both fail."""
        pulled = None
        if self.can("workspace.configuration"):
            item = types.ConfigurationItem(workspace.as_uri(), SECTION)
            params = types.ConfigurationParams([item])
            try:
                answer = await self.request(types.WORKSPACE_CONFIGURATION, params)
                pulled = answer[0] if isinstance(answer, list) and answer else None
            except EditorError:
                if not self.pushed_settings:
                    return None
        settings = pulled or self.pushed_settings or {}
        if not isinstance(settings, dict):
            raise Refusal(f"The editor's {SECTION} settings should be an object.")
        return settings

    async def choose(
        self, question: str, choices: Sequence[str], title: str = "", *, default: str | None = None
    ) -> str | None:
        """Ask the user to choose. Return None if nobody chose, or the editor cannot ask."""
        with contextlib.suppress(EditorError):
            return await self._offer(question, choices, title)
        return None

    async def pick(self, question: str, names: Sequence[str]) -> list[str] | None:
        """Ask for all of the names, none, or each in turn, since LSP has no list to tick."""
        text = "\n".join([question, *map(spelled_out, names)])
        choices = [_ALL, _NONE, _EACH, _CANCEL] if names[1:] else [_YES, _NO, _CANCEL]
        choice = await self.choose(text, choices, question)
        if choice != _EACH:
            return {_ALL: [*names], _YES: [*names], _NONE: [], _NO: []}.get(choice or "")
        picked: list[str] = []
        for at, name in enumerate(names):
            text = f"{question}\n{at + 1} of {len(names)}: {spelled_out(name)}"
            choice = await self.choose(text, [_YES, _NO, _REST, _CANCEL], question)
            if choice == _REST:
                return [*picked, *names[at:]]
            if choice not in (_YES, _NO):
                return None
            picked += [name] if choice == _YES else []
        return picked

    async def ask(self, asked: ev.PermissionAsked) -> ev.Answer | None:
        """Ask for a permission. An editor that cannot ask denies it."""
        if self.server.own_ui:
            await anyio.sleep_forever()  # Until `ralph/answer` comes.
        return await self.ask_in_dialog(asked, if_unable="deny")

    async def ask_in_dialog(
        self, asked: ev.PermissionAsked, if_unable: ev.Answer | None = None
    ) -> ev.Answer | None:
        """Ask for a permission with plain LSP. Return None if the dialog was dismissed."""
        who = f"The agent of {asked.job}" if asked.job else "Ralph's agent"
        try:
            choice = await self._offer(f"{who} asks to {asked.title}", list(_ANSWERS))
        except EditorError:
            return if_unable
        return _ANSWERS.get(choice or "")

    def observe(self, view: View, event: ev.Event) -> None:
        """Pass an event on to the observers."""
        for observer in self.observers:
            observer(view, event)

    def can(self, capability: str) -> bool:
        """Return whether the editor has a capability, such as "workspace.configuration"."""
        value: object = self.server.client_capabilities
        for name in capability.split("."):
            value = getattr(value, name, None)
        return bool(value)

    async def request(self, method: str, params: Any, limit: float | None = _ANSWER_SECONDS) -> Any:
        """Return the editor's answer, or raise `EditorError`. `limit` is in seconds."""
        try:
            with anyio.fail_after(limit):
                return await self.server.protocol.send_request_async(method, params)
        except (JsonRpcException, TimeoutError) as error:
            raise EditorError from error

    def show(self, text: str, kind: types.MessageType = types.MessageType.Info) -> None:
        """Show a message, under the product's name unless the client's own UI adds that."""
        message = _without_links((text if self.server.own_ui else f"Ralph: {text}").strip())
        self.notify(types.WINDOW_SHOW_MESSAGE, types.ShowMessageParams(kind, message))

    def refresh_lenses(self) -> None:
        """Have the editor ask for its lenses again soon, once for a burst of calls."""
        wanted = self.shows_lenses and self.can("workspace.code_lens.refresh_support")
        if wanted and not self._refresh_is_due:
            self._refresh_is_due = True
            self.server.tasks.start_soon(self._request_refresh)

    async def _request_refresh(self) -> None:
        await anyio.sleep(_LENS_SECONDS)
        self._refresh_is_due = False
        with contextlib.suppress(EditorError):
            await self.request(types.WORKSPACE_CODE_LENS_REFRESH, None)

    async def _offer(self, text: str, choices: Sequence[str], title: str = "") -> str | None:
        actions: list[dict[str, Any]] = [{"title": choice} for choice in choices]
        # VS Code hides an information message after a while; a warning stays longer.
        kind = types.MessageType.Warning
        params = {"type": kind, "message": _without_links(text), "actions": actions}
        if self.server.own_ui:
            params["title"], actions[-1]["declines"] = title, True
        answer = await self.request(types.WINDOW_SHOW_MESSAGE_REQUEST, params, None)
        chosen = answer.get("title") if isinstance(answer, dict) else None
        return chosen if chosen in choices else None


def _without_links(text: str) -> str:
    """VS Code turns `[text](command:...)` in a message into a link that runs the command."""
    return re.sub(r"\](?=\()", "] ", inert(text))
