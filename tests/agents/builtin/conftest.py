import pytest

from ralph_server.core.agent.ports import SessionContext
from ralph_server.host.secrets.redactor import Redactor
from ralph_server.runner.files.workdir import environment
from tests.agents.builtin.rig import KEY, Rig


@pytest.fixture
def rig(workspace, tmp_path):
    return Rig(SessionContext(environment(workspace), tmp_path / "record", redact=Redactor([KEY])))


@pytest.fixture(params=["openai", "anthropic"])
def either(request, rig):
    """The rig, once for Chat Completions and once for Messages."""
    rig.agent = f"{request.param}/scripted"
    return rig


@pytest.fixture(params=["chat", "responses", "anthropic", "ollama"])
def every(request, rig):
    """The rig, once for each API."""
    if request.param in ("anthropic", "ollama"):
        rig.agent = f"{request.param}/scripted"
    rig.route = "/responses" if request.param == "responses" else ""
    return rig
