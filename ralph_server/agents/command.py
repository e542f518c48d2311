"""The command agent: any program, with the prompt on stdin and the answer on stdout."""

import asyncio
import codecs

from ralph_server.agents.channel import users_program
from ralph_server.agents.program import ProgramBackend, ProgramSession
from ralph_server.agents.registry import Access
from ralph_server.core.agent.ports import Call, Features, Listener, Reply, Trouble
from ralph_server.core.base.text import clip, one_line
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.host.processes.capture import Capture

_STREAMED_BYTES = 256 * 1024
_TITLE_CHARS = 1_000


def create(ref: AgentRef, access: Access) -> ProgramBackend:
    """Return the backend for the user's own command."""
    return ProgramBackend(ref, CommandSession)


class CommandSession(ProgramSession):
    """A `Session` that runs the command once for each call, and remembers nothing."""

    @staticmethod
    def features(ref: AgentRef) -> Features:
        return Features(conversation=False, goal=False, tokens=False, dollars=False)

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
        environment, argv = self._context.environment, self._ref.argv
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
