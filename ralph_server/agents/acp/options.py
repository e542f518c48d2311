"""Choosing an ACP session's model, effort and mode among those that the agent offers."""

from collections.abc import Sequence

from acp import schema
from acp.core import ClientSideConnection

from ralph_server.agents import statuses
from ralph_server.agents.acp.preset import Preset
from ralph_server.core.base.text import listing

Opened = schema.NewSessionResponse | schema.LoadSessionResponse | schema.ResumeSessionResponse
_Options = Sequence[schema.SessionConfigOptionSelect | schema.SessionConfigOptionBoolean]


async def choose(
    agent: ClientSideConnection, conversation: str, opened: Opened, preset: Preset
) -> None:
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
