"""The documents that an editor has open: their mistakes, lenses and actions."""

import contextlib
from pathlib import Path
from typing import Any

import anyio
from lsprotocol import types

from ralph_server.core.base.errors import FileProblem
from ralph_server.core.run import events as ev
from ralph_server.core.state.items import items_of
from ralph_server.host.lint import doubts, problems
from ralph_server.host.storage import places
from ralph_server.host.threads import computed, queued
from ralph_server.lsp.diagnostics import Diagnostics
from ralph_server.lsp.editor import Editor
from ralph_server.lsp.lenses import Page, actions_for, is_task_file, lenses_for
from ralph_server.lsp.publisher import Publisher
from ralph_server.service.frontend import View


class Documents:
    """Serves the `textDocument/*` methods."""

    def __init__(self, editor: Editor, publisher: Publisher, diagnostics: Diagnostics) -> None:
        self.editor = editor
        self.server = editor.server
        self.publisher = publisher
        self.diagnostics = diagnostics
        self.views = anyio.CapacityLimiter(1)
        """The queue for all that is computed only to be looked at."""
        self._typed: dict[str, str] = {}
        """The latest text of each, by URI."""
        self._by_file: dict[Path, View] = {}
        """The latest run of each task file."""

    async def lint(self, params: types.DidChangeTextDocumentParams) -> None:
        """Show the mistakes in a task or config file, unless it has changed again."""
        uri = params.text_document.uri
        if not (document := self._document(uri)):
            return
        path, text = document
        self.diagnostics.uris[path] = uri
        folder = self.editor.folder_of(path)
        is_task = bool(folder and is_task_file(path.relative_to(folder).as_posix()))
        self._typed[uri] = text

        def parse() -> tuple[list[FileProblem], list[FileProblem]]:
            # Each key that is typed asks anew, and every view would wait behind those parses.
            if self._typed.get(uri) is not text:
                return [], []
            mistakes = problems(path.name, text)
            return mistakes, doubts(path.name, text) if is_task and not mistakes else []

        with queued(self.views):
            mistakes, warnings = await computed(parse)
        if self._typed.get(uri) is text:
            self.diagnostics.set_problems(path, mistakes, warnings)

    async def close(self, params: types.DidCloseTextDocumentParams) -> None:
        """Clear a closed file's mistakes."""
        self._typed.pop(params.text_document.uri, None)
        self.diagnostics.set_problems(places.workspace_path(params.text_document.uri), [])

    async def lenses(self, params: types.CodeLensParams) -> Any:
        """Return a document's code lenses."""
        self.editor.shows_lenses = True
        page = self._page(params.text_document.uri)
        encoded = self.server.protocol.encoded
        with queued(self.views):
            return await computed(lambda: encoded(lenses_for(page))) if page else []

    async def actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        """Return the code actions for a range."""
        page = self._page(params.text_document.uri)
        codec = self.server.workspace.position_codec
        with queued(self.views):
            return await computed(actions_for, page, params, codec) if page else []

    def _document(self, uri: str) -> tuple[Path, str] | None:
        with contextlib.suppress(OSError, ValueError):
            if uri.startswith("file:"):
                document = self.server.workspace.get_text_document(uri)
                return places.workspace_path(uri), document.source
        return None

    def _page(self, uri: str) -> Page | None:
        document = self._document(uri)
        workspace = self.editor.folder_of(document[0]) if document else None
        if not (document and workspace):
            return None
        active = self.publisher.active.values()
        in_place = (run for run in active if run.workdir == run.workspace == str(workspace))
        status = next(in_place, self.publisher.latest.get(str(workspace)))
        findings = self.diagnostics.failures[workspace].findings
        own = self._by_file.get(document[0])
        if own is None or own.state.cleared:
            return Page(workspace, *document, status, findings, None, {})
        items = {item: standing for item, (_, standing) in items_of(own.state).items()}
        return Page(workspace, *document, status, findings, own.status(), items)

    def observe(self, view: View, event: ev.Event | None = None) -> None:
        """Remember which run works on a task file."""
        if view.state.spec.file and (event is None or not event.skippable):
            self._by_file[Path(view.state.spec.file).resolve()] = view
