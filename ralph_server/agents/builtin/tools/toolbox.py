"""From a model's tool call to its result. Whatever goes wrong is a result too."""

import re

from pydantic import ValidationError

from ralph_server.agents.builtin.messages import Offer, Result, ToolCall
from ralph_server.agents.builtin.tools.editing import EditFile, RunCommand, WriteFile
from ralph_server.agents.builtin.tools.reading import ListFiles, ReadFile, Search
from ralph_server.agents.builtin.tools.tool import Tool
from ralph_server.agents.builtin.tools.workspace import OUTPUT_LIMIT, ToolError, Workspace
from ralph_server.core.agent.ports import Listener
from ralph_server.core.base.text import clip, one_line

_WRITTEN_CALLS = (
    r"""["'](?:name|tool|function)["']\s*:\s*["'](NAME)["']\s*,\s*["'](?:arg|param|input)""",
    r"""<(?:function|invoke|tool)(?:=| name=)["']?(NAME)\b""",
    r"(?:<tool_call>|\[TOOL_CALLS\]|to=functions\.)\s*(NAME)\b",
    r"^[ \[]{0,8}(NAME) ?\(?\{\s*[\"'](?:ARGUMENT)[\"']",
    r"^[ \[]{0,8}(NAME)\((?:ARGUMENT) ?=",
    r"<(NAME)>\s*<(?:ARGUMENT)>",
)


class GoalMet(Tool):
    """Declare that all of the goal is met. This ends your work."""

    name = "goal_met"
    summary: str = ""
    """What you did, and how you know that it works."""

    async def use(self, workspace: Workspace) -> str:
        return "Noted."


class Toolbox:
    """The tools of one call."""

    def __init__(
        self, workspace: Workspace, listener: Listener, read_only: bool, as_goal: bool
    ) -> None:
        tools: list[type[Tool]] = [ReadFile, ListFiles, Search]
        tools += [] if read_only else [WriteFile, EditFile, RunCommand]
        tools += [GoalMet] if as_goal else []
        self._tools = {tool.name: tool for tool in tools}
        self._workspace = workspace
        self._listener = listener
        self.goal_summary: str | None = None
        """Set once the model has called goal_met."""

    def offers(self) -> list[Offer]:
        """Return the tools as the model is told of them."""
        return [tool.offer() for tool in self._tools.values()]

    def written_in(self, text: str) -> str | None:
        """Return the tool whose call the model wrote into its answer, as small models often do.

        Such a call is never run: the text could as well be a quotation from a file.
        """
        arguments = "|".join(name for tool in self._tools.values() for name in tool.model_fields)
        for form in _WRITTEN_CALLS:
            pattern = form.replace("NAME", "|".join(self._tools)).replace("ARGUMENT", arguments)
            if match := re.search(pattern, text, re.MULTILINE):
                return match[1]
        return None

    async def use(self, call: ToolCall) -> Result:
        """Run a call if it is valid and permitted, and return the result or the error."""
        seen_before = set(self._workspace.seen.items())
        try:
            text, failed = await self._use(self._read(call)), False
        except ToolError as error:
            text, failed = f"Error: {error}", True
        except OSError as error:
            text, failed = f"Error: {error.strerror or error}.", True
        # Masked first, since clipping could cut a key in two.
        text = clip(self._workspace.redact(text), OUTPUT_LIMIT)
        return Result(call.id, text, failed, seen=dict(self._workspace.seen.items() - seen_before))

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
        title = " ".join([tool.name, *(getattr(tool, field) for field in tool.shown)])
        self._listener.tool(one_line(self._workspace.redact(title)))
        if isinstance(tool, GoalMet):
            self.goal_summary = tool.summary
        return await tool.use(self._workspace)
