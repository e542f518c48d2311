"""The built-in agent, a workspace and a recording listener."""

from dataclasses import dataclass, field, replace

import anyio

from ralph_server.agents import registry
from ralph_server.agents.registry import Access
from ralph_server.core.agent.ports import Call, SessionContext
from ralph_server.core.settings.agent_ref import parse_agent

KEY = "sk-made-up-0123456789abcdef"


@dataclass
class Heard:
    allow: bool = True
    texts: list = field(default_factory=list)
    tools: list = field(default_factory=list)
    usages: list = field(default_factory=list)
    estimates: list = field(default_factory=list)
    actions: list = field(default_factory=list)
    id: str | None = None

    def text(self, text):
        self.texts.append(text)

    def tool(self, title):
        self.tools.append(title)

    def usage(self, usage):
        self.usages.append(usage)

    def estimate(self, usage):
        self.estimates.append(usage)

    def conversation(self, conversation):
        self.id = conversation

    def waiting(self, seconds, why):
        raise AssertionError("waiting is the runner's job")

    async def permit(self, action):
        self.actions.append(action)
        return self.allow


@dataclass
class Rig:
    """Each `send` is a new backend and session on the conversation of the one before."""

    context: SessionContext
    agent: str = "openai/scripted"
    heard: Heard = field(default_factory=Heard)
    route: str = ""

    def backend(self, server):
        return registry.create(parse_agent(self.agent), Access(server.url + self.route, KEY))

    async def send(self, server, prompt="Do the task.", **call):
        session = self.backend(server).session(replace(self.context, conversation=self.heard.id))
        try:
            return await session.send(Call(prompt, **call), self.heard)
        finally:
            with anyio.CancelScope(shield=True):
                await session.close()

    @property
    def stored(self):
        return self.context.folder / "conversations" / f"{self.heard.id}.jsonl"
