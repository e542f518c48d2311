"""A listener that keeps what it is told."""

import anyio

from ralph_server.core.run.spend import Spend, Usage


class Recorder:
    def __init__(self, allow=True):
        self.allow = allow
        self.said = ""
        self.tools = []
        self.asked = []
        self.waits = []
        self.id = None
        self.reported = Spend()
        self.guess = Usage()
        self._changed = anyio.Event()

    @property
    def spend(self):
        """What the run would be charged if the call ended now."""
        return self.reported.plus(self.guess)

    async def until(self, condition):
        while not condition():
            self._changed = anyio.Event()
            await self._changed.wait()

    def text(self, text):
        self.said += text

    def tool(self, title):
        self.tools.append(title)

    def usage(self, usage):
        self.reported, self.guess = self.reported.plus(usage), Usage()
        self._changed.set()

    def estimate(self, usage):
        self.guess = usage
        self._changed.set()

    def conversation(self, conversation):
        self.id = conversation

    def waiting(self, seconds, why):
        self.waits.append(seconds)
        self._changed.set()

    async def permit(self, action):
        self.asked.append(action)
        self._changed.set()
        if self.allow is None:
            await anyio.sleep_forever()
        return self.allow
