"""The environment variables from which each agent takes its key."""

from ralph_server.core.settings.agent_ref import AgentRef

_ANTHROPIC = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_GOOGLE = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY")
_VARIABLES = {
    "claude": (*_ANTHROPIC, "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"),
    "codex": ("OPENAI_API_KEY", "CODEX_API_KEY"),
    "kimi": ("KIMI_API_KEY", "KIMI_MODEL_API_KEY", "MOONSHOT_API_KEY"),
    "gemini": _GOOGLE,
    "google": _GOOGLE,
    "openai": ("OPENAI_API_KEY",),
    "anthropic": _ANTHROPIC,
    "ollama": ("OLLAMA_API_KEY",),
}
_OF_OPENCODE = ("opencode", "anthropic", "openai", "google", "openrouter")


def variables(ref: AgentRef) -> list[str]:
    """Return the variables that may hold an agent's key. Those of a user's program are unknown.

    opencode uses the key of its model's provider, and with no model any of the usual ones.
    """
    if ref.backend != "opencode":
        return list(_VARIABLES.get(ref.backend, ()))
    providers = [ref.model.partition("/")[0]] if ref.model else _OF_OPENCODE
    return [name for one in providers for name in _VARIABLES.get(one, [f"{one.upper()}_API_KEY"])]
