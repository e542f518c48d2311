"""Kimi Code's own goal feature, through the HTTP server that `kimi web` runs on loopback.

ACP cannot set a goal, and `kimi -p "/goal ..."` allows every command unasked. The server takes
the goal and the user's answers; all that happens is read from the session's event logs.
"""

import asyncio
import re
from typing import Any
from urllib.parse import quote

import anyio
import httpx

from ralph_server.agents import actions, statuses
from ralph_server.agents.acp.kimi import Kimi, action_of
from ralph_server.agents.acp.preset import POLL_SECONDS
from ralph_server.agents.channel import Channel, Message
from ralph_server.core.agent.ports import Action, Listener, Reply, SessionContext, Trouble
from ralph_server.core.settings.agent_ref import AgentRef

_ARGV = ("kimi", "web", "--no-open", "--port=0", "--log-level=error")
_READY = re.compile(r"(http://127\.0\.0\.1:\d+)/\S*token=([\w-]+)")
_NO_SUCH_SESSION = 40401
# Nobody would answer a question, and a goal of the model's own could stand in for the task.
_DISABLED_TOOLS = ("AskUserQuestion", "CreateGoal")


class KimiGoal(Kimi):
    """Kimi Code started as a server, for one call to its goal feature."""

    def __init__(self, ref: AgentRef, context: SessionContext) -> None:
        super().__init__(ref, context)
        self.conversation = context.conversation
        self._tasks: set[asyncio.Task[Any]] = set()
        self._status = "active"
        self._in_turn = True
        self._error: Message | None = None
        self._answer = ""

    async def pursue(self, text: str, objective: str, listener: Listener) -> Reply:
        """Send the text, set the goal, and return once Kimi stops working on it."""
        self._channel = Channel(self.title, _ARGV, self.context, self.env)
        try:
            async with self._channel.starting():
                origin, token = (await self._channel.expect(_READY)).groups()
            self._tasks.add(asyncio.create_task(self._channel.drain()))
            async with httpx.AsyncClient(
                base_url=f"{origin}/api/v1",
                headers={"authorization": f"Bearer {token}"},
                timeout=None,
                trust_env=False,
            ) as self._http:
                await self._open(listener)
                await self._begin(text, objective)
                await self._follow_goal(listener)
        finally:
            with anyio.CancelScope(shield=True):
                await self._end(listener)
        if self._error and self._status != "complete":
            raise self._trouble(self._error)
        return Reply(self._answer, goal_met=self._status == "complete")

    def unfamiliar(self, what: str) -> Trouble:
        return Trouble(
            "error",
            f"This version of {self.title} {what}, so its goal cannot be followed. Use another "
            "flow, such as ralph_loop.",
        )

    async def _open(self, listener: Listener) -> None:
        if self.conversation is None:
            place = {"metadata": {"cwd": str(self.context.workdir)}}
            self.conversation = str((await self._request("/sessions", place))["id"])
        elif await self._ask_session("goal"):
            await self._ask_session("profile", {"agent_config": {"goal_control": "cancel"}})
        await self.attach(self.conversation)
        listener.conversation(self.conversation)

    async def _begin(self, text: str, objective: str) -> None:
        model = self.ref.model or (await self._request("/config")).get("default_model")
        if not model:
            raise statuses.relayed(self.title, "auth", "no model is configured", self.login)
        await self._ask_session("profile", {"agent_config": {"goal_objective": objective}})
        prompt: Message = {"content": [{"type": "text", "text": text}], "model": model}
        if effort := self.ref.effort:
            prompt["thinking"] = "off" if effort == "none" else effort
        taken = await self._ask_session("prompts", {**prompt, "disabled_tools": _DISABLED_TOOLS})
        if taken.get("status") == "blocked":
            raise Trouble(
                "error", f"{self.title} did not accept the goal: a hook blocked the prompt."
            )

    async def _follow_goal(self, listener: Listener) -> None:
        # The status changes in mid-turn, and Kimi is idle between the turns of an active goal.
        while self._status == "active" or self._in_turn:
            await anyio.sleep(POLL_SECONDS)
            for event in await self._new_events():
                self._report(event, listener)
                self._note(event, listener)
            for task in [task for task in self._tasks if task.done()]:
                self._tasks.remove(task)
                task.result()

    async def _end(self, listener: Listener) -> None:
        """A goal that is still active is paused when its server stops."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._channel.stop()
        for event in await self._new_events():
            self._report(event, listener)

    def _note(self, event: Message, listener: Listener) -> None:
        match event, event.get("agentId") == "main":
            case {"type": "interaction.request", "kind": "approval", "request": dict(asked)}, _:
                # As a task, so that subagents are counted while the user thinks.
                self._tasks.add(asyncio.create_task(self._decide(asked, listener)))
            case {"event": {"type": "tool.call", "name": str(name)} as call}, _:
                action = action_of(call.get("display")) or Action("other", name)
                listener.tool(actions.title(action, self.context.workdir))
            case {"event": {"type": "step.begin"}}, True:
                self._answer = ""
            case {"event": {"part": {"type": "text", "text": str(text)}}}, True:
                self._answer += text
                listener.text(f"{text}\n")
            case {"type": "goal.create"}, True:
                self._status = "active"
            case {"type": "goal.update", "status": str(status)}, True:
                self._status = status
            case {"type": "goal.clear"}, True if self._status == "active":
                self._status = "cleared"
            case {"type": "turn.prompt"}, True:
                self._in_turn = True
            case {"type": "turn.ended"}, True:
                self._in_turn, self._error = False, event.get("error")

    async def _decide(self, asked: Message, listener: Listener) -> None:
        other = Action("other", f"{asked.get('toolName')} {asked.get('action')}")
        allowed = await listener.permit(action_of(asked.get("display")) or other)
        decision = {"decision": "approved" if allowed else "rejected"}
        await self._ask_session(f"approvals/{quote(str(asked.get('id')))}", decision)

    async def _ask_session(self, what: str, body: Message | None = None) -> Any:
        return await self._request(f"/sessions/{quote(self.conversation or '')}/{what}", body)

    async def _request(self, path: str, body: Message | None = None) -> Any:
        try:
            answer = (await self._http.request("POST" if body else "GET", path, json=body)).json()
        except (httpx.HTTPError, ValueError) as error:
            raise await self._channel.crash() from error
        if code := answer.get("code"):
            message = f"{self.title}: {answer.get('msg')}"
            raise Trouble("conversation_lost" if code == _NO_SUCH_SESSION else "error", message)
        return answer.get("data")
