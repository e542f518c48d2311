"""Whether an agent's next call may use the repository's own settings."""

from collections.abc import Sequence

from ralph_server.core.agent.ports import RepositorySettings
from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.run import events as ev
from ralph_server.host.settings import agent_files
from ralph_server.runner.run import Run


class SettingsWatch:
    """Looks at the settings before each call, since the agent may have changed them."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._told = ""

    def look(self, agent: str, names: Sequence[str]) -> RepositorySettings:
        """Return how the settings of these names stand, and tell the user of unconfirmed ones."""
        run, project = self._run, self._run.state.project
        if not names or not (found := agent_files.find(names, project, run.workdir)):
            return "absent"
        if not (new := agent_files.unconfirmed(project, found)):
            return "confirmed"
        text = (
            f"Warning: {agent} may not use the repository's settings. "
            f"Not confirmed: {agent_files.describe(new)}."
        )
        if text != self._told:
            self._told = text
            run.emit(ev.Notice(message=Fact(text, Advice.CONFIRM_SETTINGS()).worded(run.front)))
        return "unconfirmed"
