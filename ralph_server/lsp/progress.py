"""Standard, cancellable `$/progress` for each active run."""

import contextlib
import itertools
from dataclasses import dataclass

from lsprotocol import types

from ralph_server.core.view.status import Status
from ralph_server.lsp.client import Client, Refused


@dataclass
class _Bar:
    token: str
    status: Status
    shown: str | None = None


class Progress:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._wanted = client.can("window.work_done_progress") and not client.own_ui
        self._bars: dict[str | None, _Bar] = {}
        """By run."""
        self._serials = itertools.count(1)

    def run_of(self, token: object) -> str | None:
        return next((bar.status.run_id for bar in self._bars.values() if bar.token == token), None)

    def show(self, status: Status) -> None:
        bar = self._bars.get(status.run_id)
        if bar:
            bar.status = status
            if status.state != "active":
                del self._bars[status.run_id]
            if bar.shown is not None:
                self._update(bar)
        elif self._wanted and status.state == "active":
            bar = self._bars[status.run_id] = _Bar(f"ralph-{next(self._serials)}", status)
            self._client.server.tasks.start_soon(self._begin, bar)

    async def _begin(self, bar: _Bar) -> None:
        with contextlib.suppress(Refused):
            params = types.WorkDoneProgressCreateParams(bar.token)
            await self._client.request(types.WINDOW_WORK_DONE_PROGRESS_CREATE, params)
            bar.shown = bar.status.summary
            self._send(
                bar, types.WorkDoneProgressBegin("Ralph", cancellable=True, message=bar.shown)
            )
            self._update(bar)

    def _update(self, bar: _Bar) -> None:
        summary = bar.status.summary
        if bar.status.state != "active":
            self._send(bar, types.WorkDoneProgressEnd(message=summary))
        elif summary != bar.shown:
            self._send(bar, types.WorkDoneProgressReport(cancellable=True, message=summary))
        bar.shown = summary

    def _send(self, bar: _Bar, value: object) -> None:
        self._client.notify(types.PROGRESS, types.ProgressParams(bar.token, value))
