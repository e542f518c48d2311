"""The tool that runs a command."""

from pydantic import Field

from ralph_server.agents.builtin.tools.tool import Tool
from ralph_server.agents.builtin.tools.workspace import ToolError, Workspace
from ralph_server.core.agent.ports import Action
from ralph_server.core.base.text import inert
from ralph_server.host.processes.capture import Capture

_LONGEST_SECONDS = 3_600


class Run(Tool):
    """Run a shell command in the workspace, with no input. Whatever it leaves running is ended."""

    name = "run"
    command: str = Field(min_length=1)
    timeout_seconds: float = Field(default=600, gt=0)
    """600 by default, and at most 3600."""

    def subject(self) -> str:
        return self.command

    def action(self, workspace: Workspace) -> Action:
        return Action("command", self.command)

    async def use(self, workspace: Workspace) -> str:
        output = Capture()
        seconds = min(self.timeout_seconds, _LONGEST_SECONDS)
        try:
            code = await workspace.environment.run(
                self.command, stdout=output.feed, timeout=seconds
            )
        except ValueError as error:
            raise ToolError(f"The command could not start: {error}.") from None
        ending = f"Stopped after {seconds:g} s" if code is None else f"Exit code {code}"
        return f"{inert(output.text()).rstrip()}\n[{ending}.]".lstrip("\n")
