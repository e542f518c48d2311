"""The documents that an editor has open: their mistakes, lenses and actions."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import anyio
from lsprotocol import types

from ralph_server.core.base.errors import FileProblem
from ralph_server.core.run import events as ev
from ralph_server.core.state.items import items_of
from ralph_server.host.lint import doubts, problems
from ralph_server.host.storage import places
from ralph_server.host.threads import computed, queued
from ralph_server.lsp.client import Refused
from ralph_server.lsp.diagnostics import Diagnostics
from ralph_server.lsp.editor import Editor
from ralph_server.lsp.lenses import Page, actions_for, lenses_for
from ralph_server.lsp.publisher import Publisher
from ralph_server.service.frontend import View
from ralph_server.service.requests import proposals

Result = TypeVar("Result")
_LENS_SECONDS = 0.2


class Documents:
    def __init__(
        self,
        editor: Editor,
        publisher: Publisher,
        diagnostics: Diagnostics,
        views: anyio.CapacityLimiter,
    ) -> None:
        self.editor = editor
        self.client = editor.client
        self.server = editor.client.server
        self.publisher = publisher
        self.diagnostics = diagnostics
        self._views = views
        self._lenses_shown = self._refreshing = False
        self._typed: dict[str, str] = {}
        """The latest text of each, by URI."""
        self._by_file: dict[Path, View] = {}
        """The latest run of each task file."""
        publisher.on_status.append(lambda status: self._refresh_lenses())
        diagnostics.on_change.append(self._refresh_lenses)

    async def lint(self, params: types.DidChangeTextDocumentParams) -> None:
        uri = params.text_document.uri
        if not (document := self._document(uri)):
            return
        path, text = document
        self.diagnostics.opened(path, uri)
        folder = self.editor.folder_of(path)
        is_task = bool(folder and proposals.is_task_file(path.relative_to(folder).as_posix()))
        self._typed[uri] = text

        def mistakes() -> tuple[list[FileProblem], list[FileProblem]]:
            # Each key that is typed asks anew, and every view would wait behind those parses.
            if self._typed.get(uri) is not text:
                return [], []
            found = problems(path.name, text)
            return found, doubts(path.name, text) if is_task and not found else []

        found = await self._computed(mistakes)
        if self._typed.get(uri) is text:
            self.diagnostics.set_problems(path, *found)

    async def close(self, params: types.DidCloseTextDocumentParams) -> None:
        self._typed.pop(params.text_document.uri, None)
        self.diagnostics.set_problems(places.workspace_path(params.text_document.uri), [])

    async def lenses(self, params: types.CodeLensParams) -> Any:
        self._lenses_shown = True
        page = self._page(params.text_document.uri)
        encoded = self.server.protocol.encoded
        return await self._computed(lambda: encoded(lenses_for(page))) if page else []

    async def actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        page = self._page(params.text_document.uri)
        if page is None:
            return []
        return await self._computed(actions_for, page, params, self.server.workspace.position_codec)

    async def _computed(self, function: Callable[..., Result], *arguments: Any) -> Result:
        with queued(self._views):
            return await computed(function, *arguments)

    def _document(self, uri: str) -> tuple[Path, str] | None:
        with contextlib.suppress(OSError, ValueError):
            if uri.startswith("file:"):
                return places.workspace_path(uri), self.server.workspace.get_text_document(
                    uri
                ).source
        return None

    def _page(self, uri: str) -> Page | None:
        document = self._document(uri)
        workspace = self.editor.folder_of(document[0]) if document else None
        if not (document and workspace):
            return None
        going = [s for s in self.publisher.active.values() if s.workspace == str(workspace)]
        in_place = [s for s in going if s.workdir == s.workspace]
        status = next(iter(in_place), self.publisher.latest.get(str(workspace)))
        findings, own = (
            self.diagnostics.failures[workspace].findings,
            self._by_file.get(document[0]),
        )
        if own is None or own.state.cleared:
            return Page(workspace, *document, status, findings, None, {})
        items = {item: standing for item, (_, standing) in items_of(own.state).items()}
        return Page(workspace, *document, status, findings, own.status(), items)

    def observe(self, view: View, event: ev.Event | None = None) -> None:
        if view.state.spec.file and (event is None or not event.skippable):
            self._by_file[Path(view.state.spec.file).resolve()] = view

    def _refresh_lenses(self) -> None:
        wanted = self._lenses_shown and self.client.can("workspace.code_lens.refresh_support")
        if wanted and not self._refreshing:
            self._refreshing = True
            self.server.tasks.start_soon(self._ask_for_refresh)

    async def _ask_for_refresh(self) -> None:
        await anyio.sleep(_LENS_SECONDS)
        self._refreshing = False
        with contextlib.suppress(Refused):
            await self.client.request(types.WORKSPACE_CODE_LENS_REFRESH, None)
