"""One ACP agent process, and the conversation that is open in it."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Any, cast

import acp
import anyio
from acp import schema
from acp.core import ClientSideConnection
from pydantic import ValidationError

from ralph_server.agents import statuses
from ralph_server.agents.acp.client import UPDATES, AcpClient
from ralph_server.agents.acp.preset import Preset
from ralph_server.agents.channel import Channel, Message
from ralph_server.core.agent.ports import Listener, Reply, Trouble, TroubleKind
from ralph_server.core.base.text import listing
from ralph_server.version import __version__

_AUTH_REQUIRED = -32000
_CATCH_UP_SECONDS = 5
"""How long a preset's account of a turn may lag behind the protocol's."""
_Opened = schema.NewSessionResponse | schema.LoadSessionResponse | schema.ResumeSessionResponse
_Options = Sequence[schema.SessionConfigOptionSelect | schema.SessionConfigOptionBoolean]


class _Transport:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    async def send(self, message: Message) -> None:
        self._channel.send(message)

    async def receive(self) -> Message | None:
        with contextlib.suppress(Trouble):
            while True:
                if _is_wanted(message := await self._channel.receive()):
                    return message
        return None

    async def close(self) -> None:
        await self._channel.stop()


def _is_wanted(message: Message) -> bool:
    """The library would log a traceback for each notification that it does not know."""
    match message:
        case {"method": "session/update", "params": {"update": {"sessionUpdate": kind}}}:
            return kind in UPDATES
    return "id" in message or message.get("method") == "$/cancel_request"


class Connection:
    """A running ACP agent. Whoever creates one must `finish` or `close` it."""

    def __init__(self, preset: Preset) -> None:
        self._preset = preset
        self.conversation = preset.context.conversation
        self.can_reopen = False
        self._is_open = False
        self._tasks: list[asyncio.Task[Any]] = []
        self._client = AcpClient(preset)
        self._channel = Channel(preset.title, preset.argv, preset.context, preset.env)
        self._agent = acp.connect_to_agent(
            cast(acp.Client, self._client), _Transport(self._channel), use_unstable_protocol=True
        )

    async def ask(self, text: str, listener: Listener) -> Reply:
        """Send a prompt, opening the conversation first if need be, and return the reply."""
        try:
            async with self._channel.interrupted_by(self._interrupt):
                return await self._ask(text, listener)
        except BaseException:
            await self.close()
            raise
        finally:
            self._client.report_to(None)

    async def finish(self) -> None:
        """Let the idle agent save its conversation and exit."""
        await self._preset.detach()  # opencode does not exit while its events are being read.
        await self._channel.finish()
        await self.close()

    async def close(self) -> None:
        """End the agent's process at once."""
        with anyio.CancelScope(shield=True):
            await self._agent.close()
            await self._end_tasks()
            await self._preset.detach()

    async def _ask(self, text: str, listener: Listener) -> Reply:
        try:
            if not self._is_open:
                async with self._channel.starting():
                    await self._open()
            assert self.conversation
            if self.can_reopen and not self._preset.rolls_back:
                listener.conversation(self.conversation)
            return await self._prompt(self.conversation, text, listener)
        except acp.RequestError as error:
            raise self._trouble(error) from error
        except ValidationError as error:
            raise Trouble("error", f"{self._preset.title} broke the protocol: {error}") from error
        except ConnectionError as error:
            raise await self._channel.crash() from error

    async def _open(self) -> None:
        client = schema.Implementation(name="ralph-server", version=__version__)
        greeting = await self._agent.initialize(acp.PROTOCOL_VERSION, client_info=client)
        can = greeting.agent_capabilities or schema.AgentCapabilities()
        resumes = can.session_capabilities and can.session_capabilities.resume is not None
        self.can_reopen = bool(resumes or can.load_session)
        cwd = str(self._preset.context.workdir)
        opened: _Opened
        if self.conversation is None:
            opened = await self._agent.new_session(cwd=cwd, mcp_servers=[])
            self.conversation = opened.session_id
        else:
            reopen = self._agent.resume_session if resumes else self._agent.load_session
            try:
                opened = await reopen(session_id=self.conversation, cwd=cwd, mcp_servers=[])
            except acp.RequestError as error:
                if error.code == _AUTH_REQUIRED:
                    raise
                raise Trouble("conversation_lost", str(self._trouble(error))) from error
        await _choose_options(self._agent, self.conversation, opened, self._preset)
        await self._preset.attach(self.conversation)
        self._is_open = True

    async def _prompt(self, conversation: str, text: str, listener: Listener) -> Reply:
        self._client.report_to(listener)
        block = schema.TextContentBlock(type="text", text=text)
        self._preset.turn_is_over = False
        following = asyncio.create_task(self._preset.follow(listener))
        prompting = asyncio.create_task(self._take_turn(conversation, block))
        self._tasks = [following, prompting]
        pending: set[asyncio.Future[Any]] = {following, prompting, self._client.failure}
        while not prompting.done():
            _, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
            if self._client.failure.done():
                raise self._client.failure.result()
            if following.done():
                following.result()
        died = isinstance(prompting.exception(), ConnectionError)
        await asyncio.wait([following], timeout=0.3 if died else _CATCH_UP_SECONDS)
        if following.done() and (trouble := following.result()):
            raise trouble
        await self._end_tasks()
        reason = prompting.result()
        if kind := self._preset.stops.get(reason):
            raise Trouble(kind, f"{self._preset.title} ended its turn early: {reason}")
        return Reply(self._client.answer)

    async def _take_turn(self, conversation: str, block: schema.TextContentBlock) -> str:
        try:
            return (await self._agent.prompt(conversation, [block])).stop_reason
        finally:
            self._preset.turn_is_over = True

    async def _interrupt(self) -> None:
        self._client.interrupting = True
        if self.conversation and self._tasks and not self._tasks[-1].done():
            if self._preset.rolls_back:
                self._tasks[-1].cancel()  # Ending its process keeps what it has done.
            else:
                with contextlib.suppress(ConnectionError):
                    await self._agent.cancel(self.conversation)
            await asyncio.wait(self._tasks)
        await self._end_tasks()
        await self._preset.detach()

    async def _end_tasks(self) -> None:
        tasks, self._tasks = self._tasks, []
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _trouble(self, error: acp.RequestError) -> Trouble:
        kind: TroubleKind = "auth" if error.code == _AUTH_REQUIRED else "error"
        if 400 <= error.code < 600:  # The provider's HTTP status, as Gemini CLI passes it on.
            kind = statuses.kind_of(error.code, str(error))
        message = f"{error} {error.data}" if error.data and kind != "auth" else str(error)
        wait = statuses.wait_in(str(error)) if kind == "rate_limit" else None
        return statuses.relayed(self._preset.title, kind, message, self._preset.login, wait)


async def _choose_options(
    agent: ClientSideConnection, conversation: str, opened: _Opened, preset: Preset
) -> None:
    """Choose the session's model, effort and mode among those that the agent offers."""
    options: _Options = opened.config_options or []
    # The model comes first, because the efforts on offer depend on it.
    for noun, category, wanted in (
        ("model", "model", None if preset.model_in_argv else preset.ref.model),
        ("effort", "thought_level", preset.ref.effort),
    ):
        if wanted:
            id, values = _offered(options, category)
            value = "off" if wanted == "none" and "off" in values else wanted
            if value not in values:
                offer = f"It offers {listing(values, 20)}." if values else "Leave it out."
                raise statuses.hopeless(f"{preset.title} has no {noun} {wanted!r}. {offer}")
            options = (await agent.set_config_option(id, conversation, value)).config_options
    if preset.context.read_only:
        id, values = _offered(options, "mode")
        modes = [mode.id for mode in opened.modes.available_modes] if opened.modes else []
        mode = next((mode for mode in preset.read_only_modes if mode in values + modes), None)
        if mode and mode in values:
            await agent.set_config_option(id, conversation, mode)
        elif mode:
            await agent.set_session_mode(conversation, mode)


def _offered(options: _Options, category: str) -> tuple[str, list[str]]:
    for option in options:
        if isinstance(option, schema.SessionConfigOptionSelect) and option.category == category:
            values: list[str] = []
            for entry in option.options:
                if isinstance(entry, schema.SessionConfigSelectGroup):
                    values += [choice.value for choice in entry.options]
                else:
                    values.append(entry.value)
            return option.id, values
    return "", []
