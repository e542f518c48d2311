"""The tool loop: ask the model, run the tools that it calls, and ask again."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import anyio.to_thread

from ralph_server.agents.builtin import instructions
from ralph_server.agents.builtin.api.endpoint import Endpoint
from ralph_server.agents.builtin.conversation import Transcript
from ralph_server.agents.builtin.messages import ModelAnswer, Prompt, Query, Result
from ralph_server.agents.builtin.tools.toolbox import Toolbox
from ralph_server.agents.builtin.tools.workspace import Workspace
from ralph_server.core.agent.ports import Call, Listener, Reply, SessionContext, Trouble
from ralph_server.core.run.answers import question_in

if TYPE_CHECKING:
    from ralph_server.agents.builtin.api.client import ModelClient

MODEL_CALLS = 200
GOAL_MODEL_CALLS = 2_000
CONVERSATION_BYTES = 32_000_000
"""Some servers drop old messages and report no overflow, so nothing else would end the growth."""
_IDLE_TURNS = 3
_CUT_OFF_ANSWERS = 3
_WRITTEN_CALLS = 2


class BuiltinSession:
    """A `Session` with the built-in agent."""

    _client: "ModelClient"
    _conversation: Transcript
    _workspace: Workspace
    _system: str

    def __init__(
        self, endpoint: Endpoint, connect: Callable[[], "ModelClient"], context: SessionContext
    ) -> None:
        self._endpoint = endpoint
        self._connect = connect
        self._context = context
        self._opened = False
        self._resources = contextlib.AsyncExitStack()

    async def send(self, call: Call, listener: Listener) -> Reply:
        try:
            if not self._opened:
                await anyio.to_thread.run_sync(self._open)
                listener.conversation(self._conversation.id)
            messages = self._conversation.messages
            if not (call.retry and messages and not isinstance(messages[-1], ModelAnswer)):
                self._conversation.add(Prompt(call.prompt))
            return await self._work(call, listener)
        except OSError as error:
            cause = error.strerror or error
            raise Trouble("error", f"The conversation could not be stored: {cause}.") from error

    async def close(self) -> None:
        await self._resources.aclose()

    def _open(self) -> None:
        redact = self._context.redact
        self._conversation = Transcript(self._context, redact)
        self._resources.callback(self._conversation.close)
        self._client = self._connect()
        self._resources.push_async_callback(self._client.close)
        keyless = dict.fromkeys(self._endpoint.private_variables())
        environment = self._context.environment.with_variables(keyless)
        root, restore = self._context.workdir.resolve(), self._context.restore
        self._workspace = Workspace(root, environment, redact, restore=restore)
        self._system = instructions.system_prompt(self._workspace, self._context.read_only)
        self._opened = True

    async def _work(self, call: Call, listener: Listener) -> Reply:
        workspace = replace(self._workspace, seen=self._files_seen(), called_at=time.time())
        tools = Toolbox(workspace, listener, self._context.read_only, call.as_goal)
        system = self._system + instructions.GOAL if call.as_goal else self._system
        query = Query(system, self._conversation.messages, tools.offers(), self._conversation.id)
        limit = GOAL_MODEL_CALLS if call.as_goal else MODEL_CALLS
        idle_turns = cut_off = written = 0
        used_tool = False
        for _ in range(limit):
            answer = await self._ask(query, listener)
            for tool_call in answer.calls:
                self._conversation.add(await tools.use(tool_call))
            if tools.goal_summary is not None:
                return Reply(tools.goal_summary or answer.text, goal_met=True)
            cut_off = cut_off + 1 if answer.cut_off else 0
            if cut_off == _CUT_OFF_ANSWERS:
                raise Trouble(
                    "error",
                    f"{cut_off} answers in a row were cut off at the model's length limit. "
                    "Give the model server a larger context or output limit.",
                )
            if answer.calls:
                used_tool, written = True, 0
            elif answer.cut_off:
                self._conversation.add(Prompt(instructions.CUT_OFF))
            elif written < _WRITTEN_CALLS and (name := tools.written_in(answer.text)):
                written += 1
                self._conversation.add(Prompt(instructions.WRITTEN_CALL.format(name=name)))
            else:
                idle_turns, used_tool = 0 if used_tool else idle_turns + 1, False
                blocked = question_in(answer.text, prompt=call.prompt)
                if not call.as_goal or blocked or idle_turns == _IDLE_TURNS:
                    return Reply(answer.text)
                self._conversation.add(Prompt(instructions.GO_ON))
        return Reply(f"Stopped after {limit} model calls that brought no final answer.")

    def _files_seen(self) -> dict[str, str]:
        results = (m for m in self._conversation.messages if isinstance(m, Result))
        return {name: digest for result in results for name, digest in result.seen.items()}

    async def _ask(self, query: Query, listener: Listener) -> ModelAnswer:
        if self._conversation.size > CONVERSATION_BYTES:
            raise Trouble("context_full", "The conversation has outgrown any context window.")
        answer = await self._client.ask(query, listener)
        self._conversation.add(answer)
        return answer
