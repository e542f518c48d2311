"""The table of backends. A new agent is one package and one row here."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ralph_server.core.agent.ports import Backend, Features, Session, SessionContext
from ralph_server.core.base.errors import Code, Mend, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.core.base.wire import nearest
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.host.processes import programs
from ralph_server.host.sandbox.user_places import CONFIG, DATA, STATE


@dataclass(frozen=True)
class Access:
    """Where the built-in agent finds its model, if not from the environment, and what it costs."""

    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    prices: Sequence[str] = ()


@dataclass
class PlainBackend:
    """A `Backend` that has nothing to check before a run."""

    features: Features
    session: Callable[[SessionContext], Session]

    async def preflight(self) -> list[str]:
        return []


@dataclass(frozen=True)
class Row:
    """One backend that can be named."""

    package: str
    """Its `backend` module, imported at first use, has `create(ref, access) -> Backend`."""
    title: str
    program: str | None = None
    """The CLI that must be on PATH."""
    install: str = ""
    tested: str = ""
    """The version that the tests run."""
    state: Sequence[str] = ()
    """The folders that the program writes, as in `host/sandbox/user_places.py`. In the sandbox they
    are open to it, and hidden from every other program."""
    settings: Sequence[str] = ()
    """What stays closed to writes inside them, as it would act outside the sandbox later."""
    reserved: Sequence[str] = ()
    """More of that, which is made empty if it is missing, since only what exists can be closed."""


def _inside(folder: str, names: str) -> list[str]:
    return [f"{folder}/{name}" for name in names.split()]


_CLAUDE = "${CLAUDE_CONFIG_DIR:-~/.claude}"
_CODEX = "${CODEX_HOME:-~/.codex}"
_KIMI = "${KIMI_CODE_HOME:-~/.kimi-code}"
_GEMINI = "${GEMINI_CLI_HOME:-~}/.gemini"


BACKENDS = {
    "claude": Row(
        "claude",
        "Claude Code",
        "claude",
        "npm install -g @anthropic-ai/claude-code",
        "2.1.358",
        state=[_CLAUDE],
        settings=[
            "~/.claude.json",
            *_inside(_CLAUDE, ".claude.json CLAUDE.md hooks local plugins rules"),
        ],
        reserved=_inside(_CLAUDE, "settings.json agents/ commands/ skills/"),
    ),
    "codex": Row(
        "codex",
        "Codex",
        "codex",
        "npm install -g @openai/codex",
        "0.177.3",
        state=[_CODEX],
        settings=_inside(_CODEX, ".env AGENTS.md agents hooks.json packages prompts skills"),
        reserved=_inside(_CODEX, "config.toml rules/"),
    ),
    "kimi": Row(
        "acp",
        "Kimi Code",
        "kimi",
        "npm install -g @moonshot-ai/kimi-code",
        "2.1.0",
        state=[_KIMI],
        settings=_inside(_KIMI, "AGENTS.md agents bin plugins skills tui.toml"),
        reserved=_inside(_KIMI, "config.toml mcp.json workspace-trust/"),
    ),
    "opencode": Row(
        "acp",
        "opencode",
        "opencode",
        "npm install -g opencode-ai",
        "1.19.5",
        state=[f"{DATA}/opencode", f"{STATE}/opencode"],
        # It exits if one of its settings folders has no such file, and it cannot write one.
        reserved=[
            f"{CONFIG}/opencode/",
            f"{CONFIG}/opencode/.gitignore",
            "~/.opencode/.gitignore",
            "$OPENCODE_CONFIG_DIR/.gitignore",
        ],
    ),
    "gemini": Row(
        "acp",
        "Gemini CLI",
        "gemini",
        "npm install -g @google/gemini-cli",
        "0.72.0",
        state=[_GEMINI],
        settings=_inside(_GEMINI, ".env GEMINI.md agents commands skills"),
        reserved=_inside(_GEMINI, "settings.json trustedFolders.json extensions/ policies/"),
    ),
    "openai": Row("builtin", "Built-in agent, OpenAI-compatible API"),
    "anthropic": Row("builtin", "Built-in agent, Anthropic API"),
    "ollama": Row("builtin", "Built-in agent, Ollama"),
}


def installed() -> list[str]:
    """Return the agent programs on PATH, in order of preference."""
    return [name for name, row in BACKENDS.items() if row.program and programs.find(row.program)]


def default_agent() -> str:
    """Return the first installed agent program, or refuse."""
    if names := installed():
        return names[0]
    programs = ", ".join(row.program for row in BACKENDS.values() if row.program)
    raise Refusal(
        f"agent: none was given, and none of {programs} is on PATH. Install one, or",
        Code.AGENT_UNAVAILABLE,
        hint=Advice.NAME_AGENT(),
    )


def create(ref: AgentRef, access: Access) -> Backend:
    """Return the backend that `ref` names, or refuse one that is unknown or not installed."""
    package = ref.backend if ref.argv else _row(ref.backend).package
    module = "command" if package == "command" else f"{package}.backend"
    backend: Backend = importlib.import_module(f"{__package__}.{module}").create(ref, access)
    return backend


def _row(name: str) -> Row:
    row = BACKENDS.get(name)
    if row is None:
        hint = nearest(name, BACKENDS)
        raise Refusal(f"agent: there is no backend {name[:40]!r}. {hint}", mend=Mend("agent"))
    if row.program and not programs.find(row.program):
        raise Refusal(
            f"agent: {row.title} is not installed ({row.program} is not on PATH). "
            f"Install it with: {row.install}",
            Code.AGENT_UNAVAILABLE,
        )
    return row
