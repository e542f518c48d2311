"""One editor's session: its requests and folders, wired to the service."""

import contextlib
import logging
from pathlib import Path
from typing import Any

from lsprotocol import types

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import one_line
from ralph_server.core.base.wire import nearest
from ralph_server.core.run.ending import Ending
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.host.storage import places
from ralph_server.host.threads import computed, queued
from ralph_server.lsp.diagnostics import Diagnostics
from ralph_server.lsp.dispatch import Encoded
from ralph_server.lsp.documents import Documents
from ralph_server.lsp.editor import SECTION, Editor
from ralph_server.lsp.prompts import RemotePrompts
from ralph_server.lsp.publisher import Publisher
from ralph_server.lsp.server import Server
from ralph_server.lsp.stopped_runs import StoppedRuns
from ralph_server.service.frontend import View
from ralph_server.service.methods import METHODS
from ralph_server.service.requests import resumption
from ralph_server.service.service import Service

_CLOSED = Ending.of("paused", "editor_closed", "Resume to go on.")
# A command whose one argument is a string takes it as this field.
_TEXT_FIELDS = {"goal": "line", "start": "objective", "steer": "message", "resume": "message"}
log = logging.getLogger(__name__)


class EditorSession:
    """Serves one editor's requests and notifications."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.editor = Editor(server)
        self.publisher = Publisher(self.editor)
        self.diagnostics = Diagnostics(self.editor)
        self.documents = Documents(self.editor, self.publisher, self.diagnostics)
        self.service = Service(self.editor, server.tasks)
        self.prompts = RemotePrompts(self.editor, self.service)
        self.stopped = StoppedRuns(self.service, server.tasks, self._show)
        observers = (self.diagnostics, self.publisher, self.documents, self.prompts, self.stopped)
        self.editor.observers += [observer.observe for observer in observers]

    async def request(self, name: str, params: Any) -> Any:
        """Serve a `ralph/*` request."""
        # Lua, and JSON-RPC by position, wrap the object in a list or send an empty one.
        if isinstance(params, list) and len(params) <= 1:
            params = params[0] if params else None
        params = {} if params is None or params == [] else params
        if not isinstance(params, dict):
            raise Refusal(f"The params of ralph/{name} should be an object.")
        method = METHODS[name]
        with queued(self.documents.views) if method.is_view else contextlib.nullcontext():
            result = await method.serve(self.service, params)
            if name == "attach":
                self.publisher.send(result)
                view = await self.service.view(rq.RunParams(run_id=result.run_id))
                self.prompts.attach(view)
                self.stopped.observe(view)
            if isinstance(result, Status):  # It is small, and must not wait for a thread.
                return result.to_json()
            return await computed(lambda: Encoded(result.to_json()))

    async def execute(self, params: types.ExecuteCommandParams) -> Any:
        """Serve a `ralph.*` command as the request of the same name."""
        name, arguments = params.command.removeprefix("ralph."), list(params.arguments or [])
        if name not in METHODS:
            hint = nearest(params.command, [f"ralph.{known}" for known in METHODS])
            raise Refusal(f"There is no command {one_line(params.command)}. {hint}")
        if name in _TEXT_FIELDS and arguments and isinstance(arguments[0], str):
            text, *rest = arguments
            more: Any = rest.pop() if len(rest) == 1 and isinstance(rest[0], dict) else {}
            arguments = [{**more, _TEXT_FIELDS[name]: text}, *rest]
        result = await self.request(name, arguments)
        if name == "status":  # An editor shows nothing of a command's result.
            self.editor.show(f"{result['summary']}\n{result['detail']}")
        return result

    async def close(self) -> None:
        """Pause every run, or hand it over if it is detached, and wait for that."""
        self.service.stop_all(_CLOSED)
        await self.service.finished()

    async def greet(self, params: types.InitializedParams) -> None:
        """Look for unfinished runs in the editor's folders."""
        for folder in self.editor.folders():
            self.server.tasks.start_soon(self._reopen, folder)

    async def change_folders(self, params: types.DidChangeWorkspaceFoldersParams) -> None:
        """Pause the runs of closed folders, and look for unfinished ones in new folders."""
        for removed in params.event.removed:
            await self.service.leave(places.workspace_path(removed.uri), _CLOSED)
        for added in params.event.added:
            self.server.tasks.start_soon(self._reopen, places.workspace_path(added.uri))

    async def configure(self, params: types.DidChangeConfigurationParams) -> None:
        """Keep the settings that the editor has pushed."""
        if isinstance(params.settings, dict) and SECTION in params.settings:
            self.editor.pushed_settings = params.settings[SECTION]

    async def cancel_progress(self, params: types.WorkDoneProgressCancelParams) -> None:
        """Pause the run whose progress bar the user has cancelled."""
        if run_id := self.publisher.progress.run_of(params.token):
            await self.service.pause(rq.RunParams(run_id=run_id))

    async def will_save(self, params: types.WillSaveTextDocumentParams) -> None:
        """Let the runs see a file before it is saved. No edit is ever asked for."""
        if params.text_document.uri.startswith("file:"):
            await self.service.will_save(places.from_uri(params.text_document.uri))

    async def save(self, params: types.DidSaveTextDocumentParams) -> None:
        """Tell the runs that a file's change is the user's."""
        if params.text_document.uri.startswith("file:"):
            await self.service.saved(places.from_uri(params.text_document.uri))

    def _show(self, view: View) -> None:
        """Tell the editor how a run stands whose latest events it has missed."""
        self.publisher.send_status_of(view)
        self.documents.observe(view)
        self.prompts.observe(view)

    async def _reopen(self, folder: Path) -> None:
        """Tell the editor of a run that has work left, and offer to resume an interrupted one."""
        try:
            status = await self.service.status(rq.RunParams(workspace=str(folder)))
            if status.state in ("idle", "complete") or status.workspace in self.publisher.latest:
                return
            self.publisher.send(status)
            view = await self.service.view(rq.RunParams(run_id=status.run_id))
            self.documents.observe(view)
            self.prompts.observe(view)
            self.stopped.observe(view)
            await self.diagnostics.restore(view.state)
            if status.reason in ("editor_closed", "crashed") and not self.server.own_ui:
                question = f"Ralph: {status.summary}. Resume “{one_line(status.objective, 80)}”?"
                if await self.editor.choose(question, ["Resume", "Not now"]) == "Resume":
                    await self.service.resume(resumption.as_before(view.state))
        except (Refusal, OSError) as error:
            self.editor.show(str(error), types.MessageType.Warning)
        except Exception:
            log.exception("Reopening %s failed", folder)
