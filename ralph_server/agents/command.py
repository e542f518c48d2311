"""The command agent: any program, with the prompt on stdin and the answer on stdout."""

import asyncio
import codecs
from dataclasses import dataclass
from functools import partial

from ralph_server.agents.channel import users_program
from ralph_server.agents.registry import Access, PlainBackend
from ralph_server.core.agent.ports import Call, Features, Listener, Reply, SessionContext, Trouble
from ralph_server.core.base.text import clip, one_line
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.host.processes.capture import Capture

_STREAMED_BYTES = 256 * 1024
_TITLE_CHARS = 1_000


def create(ref: AgentRef, access: Access) -> PlainBackend:
    """Return the backend for the user's own command."""
    features = Features(conversation=False, goal=False, tokens=False, dollars=False)
    return PlainBackend(features, partial(CommandSession, ref.argv))


@dataclass
class CommandSession:
    """A `Session` that runs the command once for each call, and remembers nothing."""

    argv: tuple[str, ...]
    context: SessionContext

    async def send(self, call: Call, listener: Listener) -> Reply:
        answer, errors = Capture(), Capture(8_000)
        loop = asyncio.get_running_loop()
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

        def on_output(chunk: bytes) -> None:
            if chunk and answer.total < _STREAMED_BYTES:
                loop.call_soon_threadsafe(listener.text, decoder.decode(chunk))
            answer.feed(chunk)

        title = call.item and one_line(call.item, _TITLE_CHARS)
        variables = {"RALPH_ROUND": str(call.round), "RALPH_ITEM": title}
        environment, argv = self.context.environment, self.argv
        try:
            code = await environment.with_variables(variables).run(
                users_program(argv, environment),
                input=call.prompt.encode(errors="replace"),
                stdout=on_output,
                stderr=errors.feed,
                timeout=None,  # The runner holds the round's deadline.
            )
        except OSError as error:
            raise Trouble("error", f"{argv[0]} could not start: {error.strerror}") from error
        if code:
            output = errors.text().strip() or clip(answer.text().strip(), 2_000)
            trouble = Trouble("error", f"{argv[0]} exited with code {code}: {output}")
            trouble.answer = answer.text()
            raise trouble
        return Reply(answer.text())

    async def close(self) -> None:
        """Do nothing, as each call ends its own processes."""
