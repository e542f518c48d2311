"""Telling the editor how runs are going: events, statuses, progress and messages."""

import asyncio
from collections.abc import Callable

from lsprotocol import types

from ralph_server.core.run import events as ev
from ralph_server.core.view import log_lines
from ralph_server.core.view.status import Status
from ralph_server.lsp.client import Client
from ralph_server.lsp.progress import Progress
from ralph_server.service.frontend import View

_MERGE_SECONDS = 0.05
_AT_ONCE = (ev.RunStarted, ev.RunResumed, ev.RoundStarted, ev.PermissionAsked)


class Publisher:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.progress = Progress(client)
        self.latest: dict[str, Status] = {}
        """By workspace."""
        self.active: dict[str | None, Status] = {}
        """By run."""
        self.on_status: list[Callable[[Status], None]] = []
        self._due: dict[str | None, asyncio.TimerHandle] = {}
        """By run."""

    def observe(self, view: View, event: ev.Event) -> None:
        state = view.state
        workspace = str(state.project)
        # A client that has fallen behind sees a gap in seq, and fills it from ralph/events.
        if not self.client.congested:
            log = log_lines.describe(event, self.client.front)
            # An `EventNotice`, but that model would first be built for every type of event.
            notice = {"runId": state.run_id, "workspace": workspace, "event": event.to_json()}
            self.client.notify("ralph/event", {**notice, "log": log})
        if state.ending or (isinstance(event, _AT_ONCE) and not self.client.congested):
            self.send(Status(workspace=workspace) if state.cleared else view.status())
        elif state.run_id not in self._due:
            self._send_soon(view)
        if (
            isinstance(event, ev.RunStarted | ev.RunResumed | ev.RunEnded)
            and not self.client.own_ui
        ):
            self._say(view.status())

    def send(self, status: Status) -> None:
        if due := self._due.pop(status.run_id, None):
            due.cancel()
        self.active.pop(status.run_id, None)
        if status.state == "active":
            self.active[status.run_id] = status
        if _timeless(status) == _timeless(self.latest.get(status.workspace)):
            return
        self.latest[status.workspace] = status
        self.progress.show(status)
        self.client.notify("ralph/didChangeStatus", status.to_json())
        for listener in self.on_status:
            listener(status)

    def _send_soon(self, view: View) -> None:
        def send() -> None:
            if self.client.congested:
                self._send_soon(view)
            else:
                self.send(view.status())

        self._due[view.state.run_id] = asyncio.get_running_loop().call_later(_MERGE_SECONDS, send)

    def _say(self, status: Status) -> None:
        if status.state == "active":
            text, fine = "\n".join([status.message, *status.warnings]), not status.warnings
        else:
            text = f"{status.summary}\n{status.detail}"
            fine = status.verified or status.reason in ("user", "editor_closed", "accepted")
        kind = types.MessageType.Info if fine else types.MessageType.Warning
        self.client.show(f"Ralph: {text}".strip(), kind)


def _timeless(status: Status | None) -> Status | None:
    """The clock alone is worth a notification only now and then."""
    if status is None:
        return None
    spend = status.spend.model_copy(update={"seconds": status.spend.seconds // 15})
    return status.model_copy(update={"spend": spend})
