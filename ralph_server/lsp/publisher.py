"""Telling the editor how runs are going: events, statuses, progress and messages."""

import asyncio
import contextlib
import itertools
from dataclasses import dataclass

from lsprotocol import types

from ralph_server.core.run import events as ev
from ralph_server.core.view import log_lines
from ralph_server.core.view.status import Status
from ralph_server.lsp.editor import Editor, EditorError
from ralph_server.service.frontend import View

_MERGE_SECONDS = 0.05
_ANNOUNCED = (ev.RunStarted, ev.RunResumed, ev.RunEnded)
_AT_ONCE = (ev.RunStarted, ev.RunResumed, ev.RoundStarted, ev.PermissionAsked, ev.Detached)


class Publisher:
    """Sends the editor each event, and each status that differs from the last."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._outbox = editor.server.outbox
        self.progress = Progress(editor)
        self.latest: dict[str, Status] = {}
        """By workspace."""
        self.active: dict[str | None, Status] = {}
        """By run."""
        self._due: dict[str | None, asyncio.TimerHandle] = {}
        """By run."""

    def observe(self, view: View, event: ev.Event) -> None:
        """Send an event. Its status follows at once, or merged with those of a burst."""
        state = view.state
        workspace = str(state.project)
        # A client that has fallen behind sees a gap in seq, and fills it from ralph/events.
        if not self._outbox.congested:
            log = log_lines.describe(event, self._editor.front)
            # An `EventNotice`, but that model would first be built for every type of event.
            notice = {"runId": state.run_id, "workspace": workspace, "event": event.to_json()}
            self._editor.notify("ralph/event", {**notice, "log": log})
        if state.ending or (isinstance(event, _AT_ONCE) and not self._outbox.congested):
            self.send_status_of(view)
        elif state.run_id not in self._due:
            self._send_soon(view)
        if isinstance(event, _ANNOUNCED) and not self._editor.server.own_ui:
            self._announce(view.status())

    def send_status_of(self, view: View) -> None:
        """Send a run's status now, or an idle one if the run has been cleared."""
        state = view.state
        self.send(Status(workspace=str(state.project)) if state.cleared else view.status())

    def send(self, status: Status) -> None:
        """Send a status now, unless the editor has it already."""
        if due := self._due.pop(status.run_id, None):
            due.cancel()
        self.active.pop(status.run_id, None)
        if status.state == "active":
            self.active[status.run_id] = status
        last = self.latest.get(status.workspace)
        if last and _timeless(status) == _timeless(last):
            return
        self.latest[status.workspace] = status
        self.progress.show(status)
        self._editor.notify("ralph/didChangeStatus", status.to_json())
        self._editor.refresh_lenses()

    def _send_soon(self, view: View) -> None:
        def send() -> None:
            if self._outbox.congested:
                self._send_soon(view)
            else:
                self.send(view.status())

        self._due[view.state.run_id] = asyncio.get_running_loop().call_later(_MERGE_SECONDS, send)

    def _announce(self, status: Status) -> None:
        if status.state == "active":
            text, fine = "\n".join([status.message, *status.warnings]), not status.warnings
        else:
            text = f"{status.summary}\n{status.detail}"
            fine = status.verified or status.reason in ("user", "editor_closed", "accepted")
        kind = types.MessageType.Info if fine else types.MessageType.Warning
        self._editor.show(text, kind)


@dataclass
class _Bar:
    token: str
    status: Status
    shown: str | None = None


class Progress:
    """A standard, cancellable `$/progress` for each active run."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._wanted = editor.can("window.work_done_progress") and not editor.server.own_ui
        self._bars: dict[str | None, _Bar] = {}
        """By run."""
        self._serials = itertools.count(1)

    def run_of(self, token: object) -> str | None:
        """Return the id of the run whose bar has this token."""
        return next((bar.status.run_id for bar in self._bars.values() if bar.token == token), None)

    def show(self, status: Status) -> None:
        """Begin, update or end a run's bar."""
        bar = self._bars.get(status.run_id)
        if bar:
            bar.status = status
            if status.state != "active":
                del self._bars[status.run_id]
            if bar.shown is not None:
                self._update(bar)
        elif self._wanted and status.state == "active":
            bar = self._bars[status.run_id] = _Bar(f"ralph-{next(self._serials)}", status)
            self._editor.server.tasks.start_soon(self._begin, bar)

    async def _begin(self, bar: _Bar) -> None:
        with contextlib.suppress(EditorError):
            params = types.WorkDoneProgressCreateParams(bar.token)
            await self._editor.request(types.WINDOW_WORK_DONE_PROGRESS_CREATE, params)
            bar.shown = bar.status.summary
            begin = types.WorkDoneProgressBegin("Ralph", cancellable=True, message=bar.shown)
            self._send(bar, begin)
            self._update(bar)

    def _update(self, bar: _Bar) -> None:
        summary = bar.status.summary
        if bar.status.state != "active":
            self._send(bar, types.WorkDoneProgressEnd(message=summary))
        elif summary != bar.shown:
            self._send(bar, types.WorkDoneProgressReport(cancellable=True, message=summary))
        bar.shown = summary

    def _send(self, bar: _Bar, value: object) -> None:
        self._editor.notify(types.PROGRESS, types.ProgressParams(bar.token, value))


def _timeless(status: Status) -> Status:
    """The clock alone is worth a notification only now and then."""
    spend = status.spend.model_copy(update={"seconds": status.spend.seconds // 15})
    return status.model_copy(update={"spend": spend})
