"""From a model's tool call to its result. Whatever goes wrong is a result too."""

import functools

from pydantic import ValidationError

from ralph_server.agents.builtin.messages import Offer, Result, ToolCall
from ralph_server.agents.builtin.tools.editing import EditFile, WriteFile
from ralph_server.agents.builtin.tools.reading import ListFiles, ReadFile, Search
from ralph_server.agents.builtin.tools.shell import Run
from ralph_server.agents.builtin.tools.tool import Tool
from ralph_server.agents.builtin.tools.workspace import OUTPUT_LIMIT, ToolError, Workspace
from ralph_server.core.agent.ports import Listener
from ralph_server.core.base.text import clip, one_line


class GoalMet(Tool):
    """Declare that all of the goal is met. This ends your work."""

    name = "goal_met"
    summary: str = ""
    """What you did, and how you know that it works."""

    def subject(self) -> str:
        return ""

    async def use(self, workspace: Workspace) -> str:
        return "Noted."


class Toolbox:
    """The tools of one call."""

    def __init__(
        self, workspace: Workspace, listener: Listener, read_only: bool, as_goal: bool
    ) -> None:
        tools: list[type[Tool]] = [ReadFile, ListFiles, Search]
        tools += [] if read_only else [WriteFile, EditFile, Run]
        tools += [GoalMet] if as_goal else []
        self._tools = {tool.name: tool for tool in tools}
        self._workspace = workspace
        self._listener = listener
        self.goal_summary: str | None = None
        """Set once the model has called goal_met."""

    def offers(self) -> list[Offer]:
        return [_offer(tool) for tool in self._tools.values()]

    async def use(self, call: ToolCall) -> Result:
        try:
            text, failed = await self._use(self._read(call)), False
        except ToolError as error:
            text, failed = f"Error: {error}", True
        except OSError as error:
            text, failed = f"Error: {error.strerror or error}.", True
        # Masked first, since clipping could cut a key in two.
        return Result(call.id, clip(self._workspace.redact(text), OUTPUT_LIMIT), failed)

    def _read(self, call: ToolCall) -> Tool:
        if call.cut_off:
            raise ToolError(
                "This call was cut off at the length limit, so it was not run. Send less at a "
                "time: write a short file, then extend it with edit_file."
            )
        if call.name not in self._tools:
            raise ToolError(f"There is no tool {call.name!r} here. Use {', '.join(self._tools)}.")
        if (arguments := call.parsed()) is None:
            raise ToolError("The arguments are not a JSON object, so the call was not run.")
        present = {name: value for name, value in arguments.items() if value is not None}
        try:
            return self._tools[call.name].model_validate(present)
        except ValidationError as error:
            faults = (f"{''.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise ToolError(f"Bad arguments for {call.name}. {'; '.join(faults)}.") from None

    async def _use(self, tool: Tool) -> str:
        action = tool.action(self._workspace)
        if action and not await self._listener.permit(action):
            raise ToolError("Permission was denied, so nothing was done. Go on without it.")
        self._listener.tool(one_line(self._workspace.redact(f"{tool.name} {tool.subject()}")))
        if isinstance(tool, GoalMet):
            self.goal_summary = tool.summary
        return await tool.use(self._workspace)


@functools.cache
def _offer(tool: type[Tool]) -> Offer:
    return tool.offer()
