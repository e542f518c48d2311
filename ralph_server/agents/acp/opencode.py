"""opencode, whose usage and failures come from the HTTP server that its ACP mode also runs.

Over ACP it gives the tokens of a turn's last model call only, is silent while it retries, and
reports a bad key and a rate limit alike.
"""

import contextlib
import json
import re
import secrets
import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import anyio
import httpx
import httpx_sse

from ralph_server.agents import prices, program, statuses
from ralph_server.agents.acp.preset import Preset
from ralph_server.agents.channel import Message
from ralph_server.core.agent.ports import (
    Action,
    Features,
    Listener,
    SessionContext,
    Trouble,
    TroubleKind,
)
from ralph_server.core.run.spend import Usage
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.host.settings import agent_files

_HOST = "127.0.0.1"
_USER = "ralph-server"
_KINDS: dict[str, TroubleKind] = {
    "ProviderAuthError": "auth",
    "ContextOverflowError": "context_full",
}
_INLINE = "OPENCODE_CONFIG_CONTENT"
_NO_PROJECT = "OPENCODE_DISABLE_PROJECT_CONFIG"
# Not the whole of `.opencode`, where it installs packages and keeps plans.
_FOLDERS = ("agent", "command", "mode", "plugin", "skill", "tool")
_REPOSITORY_SETTINGS = (
    *(f"{place}opencode.{kind}" for place in ("", ".opencode/") for kind in ("json", "jsonc")),
    *(f".opencode/{name}{plural}" for name in _FOLDERS for plural in ("", "s")),
)
_PLUGIN_LIST = re.compile(r'"plugins?"(?!\s*:\s*\[\s*\])')
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")
# It matches `bash`, but is a key of its own, so it does not replace the user's rules for `bash`.
_COMMANDS = "bash*"


class Opencode(Preset):
    """The `Preset` for opencode."""

    title = "opencode"
    login = "Run `opencode auth login`, or check the provider's apiKey in your opencode.json."
    meters_itself = True
    read_only_modes = ()  # Its plan mode runs commands, and yields to the user's rules.

    def __init__(self, ref: AgentRef, context: SessionContext) -> None:
        super().__init__(ref, context)
        with socket.create_server((_HOST, 0)) as free:
            self._port = free.getsockname()[1]
        self._password = secrets.token_urlsafe()
        self._resources = contextlib.AsyncExitStack()
        self._conversation = ""
        self._models: dict[str, tuple[str, str]] = {}
        self._counted: set[str] = set()

    @staticmethod
    def features(model: str | None) -> Features:
        provider, _, name = (model or "").partition("/")
        priced = prices.is_priced(name, provider) or None  # It has prices of its own.
        return Features(
            conversation=True,
            goal=False,
            tokens=True,
            dollars=priced,
            repository_settings=_REPOSITORY_SETTINGS,
        )

    @property
    def argv(self) -> Sequence[str]:
        return ("opencode", "acp", f"--hostname={_HOST}", f"--port={self._port}")

    @property
    def env(self) -> Mapping[str, str]:
        return {
            "OPENCODE_SERVER_USERNAME": _USER,
            "OPENCODE_SERVER_PASSWORD": self._password,
            **_settings(self.context),
        }

    async def attach(self, conversation: str) -> None:
        self._conversation = conversation
        http = self._http = httpx.AsyncClient(
            base_url=f"http://{_HOST}:{self._port}",
            auth=(_USER, self._password),
            params={"directory": str(self.context.workdir)},
            timeout=None,
            trust_env=False,
        )
        self._resources.push_async_callback(http.aclose)
        try:
            if self.context.read_only:
                rules = [
                    {"permission": tool, "pattern": "*", "action": "deny"}
                    for tool in ("edit", "bash", "task")
                ]
                answer = await http.patch(f"/session/{conversation}", json={"permission": rules})
                answer.raise_for_status()
            source = await self._resources.enter_async_context(
                httpx_sse.aconnect_sse(http, "GET", "/event")
            )
            source.response.raise_for_status()
            self._events = source.aiter_sse()
            await anext(self._events)  # Its greeting: no event after this is missed.
        except (httpx.HTTPError, StopAsyncIteration) as error:
            raise self.unfamiliar(f"does not serve its events ({error})") from error

    async def follow(self, listener: Listener) -> Trouble | None:
        trouble = None
        with contextlib.suppress(httpx.HTTPError, json.JSONDecodeError):  # It has died.
            async for sent in self._events:
                event = sent.json()
                kind, details = event.get("type"), event.get("properties") or {}
                self._report(kind, details, listener)
                if details.get("sessionID") != self._conversation:
                    if kind == "permission.asked":
                        await self._answer_subagent(details, listener)
                elif kind == "session.error":
                    trouble = self._trouble(details.get("error") or {})
                elif kind == "session.compacted":
                    trouble = None
                elif kind == "session.idle":
                    break
        return trouble

    async def detach(self) -> None:
        with anyio.CancelScope(shield=True):
            await self._resources.aclose()

    async def _answer_subagent(self, request: Message, listener: Listener) -> None:
        """Its ACP mode drops a subagent's request, which would then wait for ever."""
        reply = "once" if await listener.permit(_action(request)) else "reject"
        await self._http.post(f"/permission/{request.get('id')}/reply", json={"reply": reply})

    def _report(self, kind: str, details: Message, listener: Listener) -> None:
        """Every session of this process counts: the others are subagents."""
        match kind, details:
            case "message.updated", {"info": {"id": id, "modelID": model, "providerID": provider}}:
                self._models[id] = (model, provider)
            case "message.part.updated", {"part": {"type": "step-finish", "id": id} as step}:
                if id not in self._counted:
                    self._counted.add(id)
                    listener.usage(self._usage(step))
            case "session.status", {"status": {"type": "retry", "next": int(at) | float(at)}}:
                why = f"{self.title} will retry: {details['status'].get('message')}"
                listener.waiting(max(0, at / 1000 - time.time()), why)

    def _usage(self, step: Message) -> Usage:
        tokens = step.get("tokens") or {}
        read, write = (tokens.get("cache", {}).get(name, 0) for name in ("read", "write"))
        input = tokens.get("input", 0) + read + write
        output = tokens.get("output", 0) + tokens.get("reasoning", 0)
        model, provider = self._models.get(step.get("messageID", ""), ("", ""))
        used = prices.Tokens(input, output, read, write)
        # It gives 0 for a model that it has no price for.
        return used.usage(step.get("cost") or prices.price(model, provider, used) or None)

    def _trouble(self, error: Message) -> Trouble:
        name, data = error.get("name", ""), error.get("data") or {}
        kind = _KINDS.get(name, "error")
        message = str(data.get("message") or name)
        if name == "APIError":
            kind = statuses.kind_of(data.get("statusCode"), message)
        header = str((data.get("responseHeaders") or {}).get("retry-after"))
        wait = int(header) if header.isdecimal() else None
        return statuses.relayed(self.title, kind, message, self.login, wait)


def _action(request: Message) -> Action:
    match request.get("permission"), request.get("metadata"):
        case "bash", {"command": str(command)}:
            return Action("command", command)
        case "edit", {"files": [_, *_] as files}:
            paths = tuple(
                file[end] for file in files for end in ("filePath", "movePath") if file.get(end)
            )
            return Action("edit", f"Edit {', '.join(paths)}", paths)
        case "edit", {"filepath": str(path)}:
            return Action("edit", f"Edit {path}", (path,))
    return Action("other", f"{request.get('permission')} {', '.join(request.get('patterns', ()))}")


def _settings(context: SessionContext) -> dict[str, str]:
    """Return the variables that make opencode ask, and ignore unconfirmed settings.

    It has no trust dialog, so a cloned repository could allow itself any command, start MCP servers
    and send the model calls elsewhere. No switch keeps it from running the repository's plugins, so
    those raise `Trouble`.
    """
    trusted = context.repository_settings == "confirmed"
    if not trusted and (plugin := next(_plugin_files(context.workdir.resolve()), None)):
        raise statuses.hopeless(
            f"opencode would run this repository's plugins though they are not confirmed "
            f"({plugin}). Remove them, use another agent, or resume and confirm them."
        )
    settings = _users_inline(context)
    instructions = program.first_instruction_files(context.workdir, *_INSTRUCTIONS)
    settings.setdefault("instructions", []).extend(map(str, instructions))
    settings.setdefault("experimental", {}).setdefault("continue_loop_on_deny", True)
    if not context.unattended:
        # The last rule that matches wins. One that is also named in `tools` is put first, so it
        # decides only where none of the user's does.
        settings.setdefault("tools", {})[_COMMANDS] = False
        if isinstance(action := settings.get("permission"), str):
            settings["permission"] = {"*": action}
        settings.setdefault("permission", {})[_COMMANDS] = "ask"
    return {_INLINE: json.dumps(settings), _NO_PROJECT: "0" if trusted else "1"}


def _plugin_files(workdir: Path) -> Iterator[Path]:
    """Yield the plugins that opencode would load from a project, and the files that name any."""
    for folder in agent_files.project_folders(workdir):
        for name in ("plugin", "plugins"):
            yield from (folder / ".opencode" / name).glob("*.[jt]s")
        for place in (folder, folder / ".opencode"):
            yield from filter(_names_plugins, (place / "opencode.json", place / "opencode.jsonc"))


def _names_plugins(settings: Path) -> bool:
    """Search the text, as it may have comments that `json` cannot read."""
    text = settings.read_text("utf-8", "replace") if settings.is_file() else ""
    unescaped = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    return _PLUGIN_LIST.search(unescaped) is not None


def _users_inline(context: SessionContext) -> Message:
    try:
        return dict(json.loads(context.environment.variables.get(_INLINE) or "{}"))
    except (TypeError, ValueError) as error:
        advice = f"{_INLINE} must be a JSON object, with no comments or trailing commas."
        raise statuses.hopeless(advice) from error
