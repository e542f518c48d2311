"""Putting the permission prompts of other processes' runs to an editor that has no UI of its own.

One that has shows them from the status.
"""

import anyio

from ralph_server.core.base.errors import Refusal
from ralph_server.core.run import events as ev
from ralph_server.core.view.requests import AnswerParams
from ralph_server.lsp.editor import Editor
from ralph_server.service.active_run import PROMPT_IS_CLOSED
from ralph_server.service.frontend import View
from ralph_server.service.service import Service


class RemotePrompts:
    """Asks for detached runs, and for those that the editor has attached to."""

    def __init__(self, editor: Editor, service: Service) -> None:
        self._editor = editor
        self._service = service
        self._attached: set[str] = set()
        self._dialogs: dict[str, tuple[str, anyio.CancelScope]] = {}
        """By run: the id of the prompt that was shown, and what withdraws its dialog."""

    def attach(self, view: View) -> None:
        """Ask for this run too, and show its open prompt again if that was dismissed."""
        self._attached.add(view.state.run_id)
        self._withdraw(view.state.run_id)
        self.observe(view)

    def observe(self, view: View, event: ev.Event | None = None) -> None:
        """Show a run's open prompt, and withdraw one that has closed."""
        state = view.state
        run_id, asked = state.run_id, state.permissions.asked
        if asked and run_id in self._dialogs and self._dialogs[run_id][0] == asked.id:
            return
        self._withdraw(run_id)
        is_wanted = (state.detached or run_id in self._attached) and not self._editor.server.own_ui
        if asked and is_wanted and view.status().holder:
            self._dialogs[run_id] = asked.id, (scope := anyio.CancelScope())
            self._editor.server.tasks.start_soon(self._ask, view, asked, scope)

    def _withdraw(self, run_id: str) -> None:
        if dialog := self._dialogs.pop(run_id, None):
            dialog[1].cancel()

    async def _ask(self, view: View, asked: ev.PermissionAsked, scope: anyio.CancelScope) -> None:
        answer = None
        with scope:
            answer = await self._editor.ask_in_dialog(asked)
        try:
            if answer:
                params = AnswerParams(run_id=view.state.run_id, id=asked.id, answer=answer)
                await self._service.answer(params)
            elif scope.cancelled_caught and view.state.permissions.asked != asked:
                self._editor.show(PROMPT_IS_CLOSED)  # LSP cannot take a dialog away.
        except (Refusal, OSError) as error:
            self._editor.show(str(error))
