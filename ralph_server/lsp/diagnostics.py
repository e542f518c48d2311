"""Failures of checks, the guard's objections, and mistakes in task files, as diagnostics."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from lsprotocol import types

from ralph_server.core.base.errors import FileProblem, Refusal
from ralph_server.core.base.text import inert
from ralph_server.core.results.checks import Finding
from ralph_server.core.run import events as ev
from ralph_server.core.state.run import RunState
from ralph_server.lsp.editor import Editor
from ralph_server.service.failures import Failures
from ralph_server.service.frontend import View
from ralph_server.service.requests import rounds

_LISTED_PROBLEMS = 200
_LINE_END = 10_000  # Editors take a column past the end of a line as its end.
_WARNING = types.DiagnosticSeverity.Warning
log = logging.getLogger(__name__)


class Diagnostics:
    """Keeps the editor's diagnostics in step with the runs and the open files."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self.failures: defaultdict[Path, Failures] = defaultdict(Failures)
        """By workdir."""
        self._shown: dict[Path, dict[str, list[types.Diagnostic]]] = {}
        self._problems: dict[Path, list[types.Diagnostic]] = {}
        self.uris: dict[Path, str] = {}
        """The editor's names for files, which may lead through links that ours have resolved."""
        self._checked_by: dict[Path, str] = {}
        """The run whose checks spoke last, by workdir."""

    def observe(self, view: View, event: ev.Event) -> None:
        """Update the failures that an event changes."""
        state = view.state
        known = self.failures[state.workdir]
        match event:
            case _ if event.job:
                pass  # Its files are in no folder that an editor has open.
            case ev.Cleared() if self._checked_by.get(state.workdir) != state.run_id:
                pass
            case ev.ChecksFinished():
                self._checked_by[state.workdir] = state.run_id
                self._show(state.workdir, known.checked(state, event.results))
            case ev.GuardFinished():
                self._show(state.workdir, known.objected(state, rounds.objections_of(event)))
            case ev.AgentFinished() if known.older:
                self._show(state.workdir, known.edited(state, event.files))
            case ev.RunEnded(reason="accepted") | ev.ItemFinished() if known.objections:
                self._show(state.workdir, known.objected(state, []))
            case ev.Undone(purpose="undo"):
                self._show(state.workdir, Failures())
                self._editor.server.tasks.start_soon(self.restore, state)
            case ev.Cleared() | ev.WorktreeRemoved() | ev.Undone(purpose="aside"):
                self._show(state.workdir, Failures())

    async def restore(self, state: RunState) -> None:
        """Show what the checks said of the files as the run has left them."""
        known = self.failures[state.workdir]
        try:
            info = await rounds.current_round(state)
        except (Refusal, OSError) as error:
            log.warning("The failures of run %s cannot be shown: %s", state.run_id, error)
            return
        if self.failures[state.workdir] is known:
            self._checked_by[state.workdir] = state.run_id
            accepted = state.ending and state.ending.reason == "accepted"
            checked = Failures().checked(state, info.checks)
            self._show(state.workdir, checked.objected(state, [] if accepted else info.objections))

    def set_problems(
        self, path: Path, mistakes: Sequence[FileProblem], warnings: Sequence[FileProblem] = ()
    ) -> None:
        """Replace what is shown as wrong in a task or config file."""
        marks = [_diagnostic(p.line, p.cause) for p in mistakes[:_LISTED_PROBLEMS]]
        if rest := mistakes[_LISTED_PROBLEMS:]:
            cut = f"This file has {len(mistakes)} mistakes. The first {_LISTED_PROBLEMS} are shown."
            marks.append(_diagnostic(rest[0].line, cut))
        marks += [_diagnostic(p.line, p.cause, severity=_WARNING) for p in warnings]
        if marks or self._problems.get(path):
            self._problems[path] = marks
            self._publish(path)

    def _show(self, workdir: Path, failures: Failures) -> None:
        before, now = self._shown.get(workdir, {}), _by_file(failures)
        self.failures[workdir], self._shown[workdir] = failures, now
        for file in before.keys() | now.keys():
            if before.get(file) != now.get(file):
                self._publish(Path(file))
        if before != now:
            self._editor.refresh_lenses()

    def _publish(self, path: Path) -> None:
        marks = [one for shown in self._shown.values() for one in shown.get(str(path), [])]
        uri = self.uris.get(path, path.as_uri())
        params = types.PublishDiagnosticsParams(uri, [*marks, *self._problems.get(path, [])])
        self._editor.notify(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)


def _by_file(failures: Failures) -> dict[str, list[types.Diagnostic]]:
    by_file = defaultdict(list)
    for finding in failures.findings:
        by_file[finding.file].append(_diagnostic(finding.line, finding.message, finding))
    for finding in failures.objections:
        lead = "As it was at the start, this test does not pass. " if finding.name else ""
        message = lead + finding.message
        by_file[finding.file].append(_diagnostic(finding.line, message, finding, _WARNING))
    return {file: marks for file, marks in by_file.items() if file}


def _diagnostic(
    line: int | None,
    message: str,
    finding: Finding | None = None,
    severity: types.DiagnosticSeverity = types.DiagnosticSeverity.Error,
) -> types.Diagnostic:
    row, column = min(max((line or 1) - 1, 0), 2**30), (finding and finding.column) or 1
    start = types.Position(row, min(max(column - 1, 0), _LINE_END))
    return types.Diagnostic(
        range=types.Range(start, types.Position(row, _LINE_END)),
        message=inert(message),
        severity=severity,
        source="ralph",
        code=finding.name if finding else None,
    )
