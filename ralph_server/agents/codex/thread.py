"""One Codex thread on an app-server: its turns, its goal, and the events that they send."""

import contextlib
import itertools
from typing import Any

from ralph_server.agents import actions, statuses
from ralph_server.agents.channel import Channel, Message
from ralph_server.agents.codex import approvals, errors
from ralph_server.agents.codex.errors import TITLE, RequestFailed
from ralph_server.agents.prices import Tokens, listed_usage
from ralph_server.core.agent.ports import Action, Listener, Reply, SessionContext, Trouble
from ralph_server.core.run.spend import Usage
from ralph_server.version import __version__

_INPUT_CHARACTERS = 1 << 20
_METHOD_NOT_FOUND = -32601
_COUNTS = ("inputTokens", "outputTokens", "cachedInputTokens", "cacheWriteInputTokens")


class Thread:
    """Codex's side of one call."""

    def __init__(self, channel: Channel, listener: Listener, context: SessionContext) -> None:
        self._channel = channel
        self._listener = listener
        self._context = context
        self._request_ids = itertools.count(1)
        self._totals: dict[str, list[int]] = {}
        self._id = ""
        self._model = ""
        self._login = "Run `codex login`."
        self._limits: Message = {}
        self._running: dict[str, Action] = {}
        self._turns: set[str] = set()
        self._turn: str | None = None
        self._ended: Message | None = None
        self._goal: str | None = None
        self._answer = ""
        self._streamed = False
        self._interrupting = False

    async def open(self, conversation: str | None, options: Message) -> str:
        """Start a thread, or resume the given one, and return its id."""
        client = {"name": "ralph-server", "version": __version__}
        await self._request("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        self._channel.send({"method": "initialized"})
        workdir = str(self._context.workdir)
        read = await self._request("config/read", cwd=workdir)
        config = read.get("config") or {}
        await self._check_credentials(config)
        options = self._permissions(config) | options
        if self._context.repository_settings == "confirmed":
            options["config"] |= {"hooks.state": await self._trusted_hooks(workdir)}
        if conversation is None:
            # Given a `cwd`, it would save the project as trusted. It uses that of its process.
            opened = await self._request("thread/start", **options)
        else:
            opened = await self._resume(conversation, {"cwd": workdir, **options})
        self._id, self._model = str(opened["thread"]["id"]), opened.get("model", "")
        return self._id

    async def ask(self, text: str) -> Reply:
        """Run one turn, and return its answer."""
        if len(text) > _INPUT_CHARACTERS:
            await self._inject(text)
            text = "Do what my previous message asks."
        await self._request("turn/start", threadId=self._id, input=[{"type": "text", "text": text}])
        while not self._ended:
            await self._handle(await self._channel.receive())
        self._raise_if_failed()
        return Reply(self._answer)

    async def pursue(self, text: str, objective: str) -> Reply:
        """Set a goal, and return once Codex stops working on it."""
        # Codex escapes the objective, so the model gets even a short task as a message too.
        await self._inject(text)
        self._goal = "active"
        await self._request("thread/goal/set", threadId=self._id, objective=objective)
        # The status changes in mid-turn, and Codex is idle between the turns of an active goal.
        while self._goal == "active" or self._turn:
            self._raise_if_failed()
            await self._handle(await self._channel.receive())
        if self._goal != "complete":
            self._raise_if_failed()
        return Reply(self._answer, goal_met=self._goal == "complete")

    async def interrupt(self) -> None:
        """Pause the goal and end the turn, if either is under way."""
        self._interrupting = True
        with contextlib.suppress(RequestFailed):  # The goal or the turn may have just ended.
            if self._goal == "active":
                await self._request("thread/goal/set", threadId=self._id, status="paused")
            if self._turn:
                await self._request("turn/interrupt", threadId=self._id, turnId=self._turn)
            while self._turn:
                await self._handle(await self._channel.receive())

    def _permissions(self, config: Message) -> Message:
        """Return the options for what the settings leave open. Codex would choose them by its trust
        in the project, and then run any command in a trusted one without asking."""
        options: Message = {}
        if not (config.get("sandbox_mode") or config.get("default_permissions")):
            options["sandbox"] = self._sandbox_mode()
        if not config.get("approval_policy"):
            options["approvalPolicy"] = "on-request"
        return options

    def _sandbox_mode(self) -> str:
        """Return the mode of Codex's own sandbox. Read-only is what makes it ask. Unattended and
        inside ours it stands down, as it would close git, the tools' caches and the network."""
        if not self._context.unattended:
            return "read-only"
        return "danger-full-access" if self._context.environment.policy else "workspace-write"

    async def _trusted_hooks(self, workdir: str) -> Message:
        """Return the state in which the repository's hooks run. Each needs trust of its own."""
        listed = await self._request("hooks/list", cwds=[workdir])
        hooks = (hook for folder in listed.get("data", ()) for hook in folder.get("hooks", ()))
        own = (hook for hook in hooks if hook.get("source") == "project")
        return {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in own}

    async def _check_credentials(self, config: Message) -> None:
        """Without them a turn fails with no error code, or only after several retries."""
        provider = (config.get("model_providers") or {}).get(config.get("model_provider")) or {}
        if key := provider.get("env_key"):
            self._login = f"Check {key}."
            if not self._context.environment.variables.get(key):
                raise statuses.relayed(TITLE, "auth", "the variable is not set", self._login)
            return
        login = await self._request("account/read")
        if login.get("requiresOpenaiAuth") and not login.get("account"):
            raise statuses.relayed(TITLE, "auth", "not logged in", self._login)

    async def _resume(self, conversation: str, options: Message) -> Message:
        # Resuming would restart an active goal, unasked.
        with contextlib.suppress(RequestFailed):
            await self._request("thread/goal/clear", threadId=conversation)
        try:
            return await self._request(
                "thread/resume", threadId=conversation, excludeTurns=True, **options
            )
        except RequestFailed as refusal:
            raise Trouble("conversation_lost", str(refusal)) from refusal

    async def _inject(self, text: str) -> None:
        """Add a user message of any length, without starting a turn."""
        content = [{"type": "input_text", "text": text}]
        item = {"type": "message", "role": "user", "content": content}
        await self._request("thread/inject_items", threadId=self._id, items=[item])

    def _raise_if_failed(self) -> None:
        if self._ended and self._ended.get("status") != "completed":
            raise errors.trouble(self._ended.get("error") or {}, self._limits, self._login)

    async def _request(self, method: str, **params: Any) -> Message:
        id = next(self._request_ids)
        self._channel.send({"id": id, "method": method, "params": params})
        while True:
            message = await self._channel.receive()
            # Codex numbers its own requests too, so an id alone does not mark a response.
            if "method" in message or message.get("id") != id:
                await self._handle(message)
            elif "error" in message:
                raise RequestFailed(method, message["error"])
            else:
                return message.get("result") or {}

    async def _handle(self, message: Message) -> None:
        match message:
            case {"id": id, "method": str(method)}:
                params = message.get("params") or {}
                result = await approvals.answer(method, params, self._running, self._permit)
                error = {"code": _METHOD_NOT_FOUND, "message": f"{method} is not supported"}
                self._channel.send(
                    {"id": id} | ({"result": result} if result else {"error": error})
                )
            case {"method": str(method), "params": dict(params)}:
                self._note_any_thread(method, params)
                if params.get("threadId") == self._id:
                    self._note_own_thread(method, params)

    async def _permit(self, action: Action) -> bool:
        refused = self._interrupting or self._context.read_only
        return not refused and await self._listener.permit(action)

    def _note_any_thread(self, method: str, params: Message) -> None:
        """Subagents have threads of their own, whose tools and tokens count as well."""
        match method, params:
            case "turn/started", {"turn": {"id": str(turn)}}:
                self._turns.add(turn)
            case "thread/tokenUsage/updated", {"threadId": thread, "tokenUsage": dict(tokens)}:
                usage = self._new_usage(thread, tokens)
                # Resuming replays the totals of an earlier turn, which were reported then.
                if usage and params.get("turnId") in self._turns:
                    self._listener.usage(usage)
            case "account/rateLimits/updated", {"rateLimits": dict(limits)}:
                self._limits = limits
            case "item/started", {"item": {"id": id}}:
                if action := approvals.action_of(params["item"]):
                    self._running[id] = action
                    self._listener.tool(actions.title(action, self._context.workdir))
            case "item/completed", {"item": {"id": id}}:
                self._running.pop(id, None)

    def _note_own_thread(self, method: str, params: Message) -> None:
        match method, params:
            case "turn/started", {"turn": {"id": str(turn)}}:
                self._turn = turn
            case "turn/completed", {"turn": dict(ended)}:
                self._turn, self._ended = None, ended
            case "thread/goal/updated", {"goal": {"status": str(status)}}:
                self._goal = status
            case "thread/goal/cleared", _ if self._turns:  # Before any turn it is a replay.
                self._goal = None
            case "item/agentMessage/delta", {"delta": str(text)}:
                self._streamed = True
                self._listener.text(text)
            case "item/completed", {"item": {"type": "agentMessage", "text": str(text)}}:
                self._listener.text("\n" if self._streamed else f"{text}\n")
                self._answer, self._streamed = text, False
            case "error", {"willRetry": True, "error": dict(error)} if not self._interrupting:
                self._retrying(error)

    def _retrying(self, error: Message) -> None:
        kind = errors.kind_of(error)
        if kind == "auth":
            raise errors.trouble(error, self._limits, self._login)
        # Codex honours Retry-After, but does not say how long that is.
        self._listener.waiting(0, statuses.why_waiting(TITLE, kind))

    def _new_usage(self, thread: str, tokens: Message) -> Usage | None:
        """Return the usage since a thread's last totals, or None: Codex repeats notifications."""
        total, before = _counts(tokens.get("total")), self._totals.get(thread)
        self._totals[thread] = total
        new = [now - then for now, then in zip(total, before or total, strict=True)]
        # A subagent's first total may include its parent's, and an overflow resets the totals.
        if before is None or min(new) < 0:
            new = list(map(min, _counts(tokens.get("last")), total))
        return listed_usage(self._model, "openai", Tokens(*new)) if any(new) else None


def _counts(tokens: Message | None) -> list[int]:
    return [(tokens or {}).get(name) or 0 for name in _COUNTS]
