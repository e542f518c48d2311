"""Keeping keys out of journals, logs, prompts and statuses."""

import os
import re
from collections.abc import Iterable

from ralph_server.core.base.text import inert

MASK = "[redacted]"
_KEY_NAME = re.compile(r"^(OPENAI|ANTHROPIC|CODEX|GEMINI|KIMI|MOONSHOT)\w*API_KEY$")
# Other variables often hold short dummies such as test_key, which also occur in the code.
_TOKEN_NAME = re.compile(r"API_?KEY$|_TOKEN$|SECRET(_ACCESS)?(_KEY)?$")
# Local servers are given such words as keys, and the words also occur in ordinary text.
_PLACEHOLDERS = {"lm-studio", "not-needed", "anything", "placeholder", "llama.cpp", "llamacpp"}


class Redactor:
    """Masks the keys in this process's environment, and any given ones."""

    def __init__(self, keys: Iterable[str | None] = ()) -> None:
        self._keys = [key for key in keys if key]
        self.learn()

    def learn(self) -> None:
        """Also mask the keys that the environment has now."""
        keys = set(self._keys)
        for name, value in os.environ.items():
            if _KEY_NAME.search(name) or (_TOKEN_NAME.search(name) and len(value) >= 16):
                keys.add(value.strip())
        secret = (key for key in keys - _PLACEHOLDERS if len(key) >= 8)
        self._keys = sorted(secret, key=len, reverse=True)
        self.has_keys = bool(self._keys)

    def __call__(self, text: str) -> str:
        """Mask the keys. A text in which colours or controls break up a key loses those too."""
        for key in self._keys:
            text = text.replace(key, MASK)
        plain = inert(text) if self._keys else text
        return self(plain) if plain != text and any(key in plain for key in self._keys) else text

    def holders(self) -> list[str]:
        """Return the environment variables that hold a key."""
        return [name for name, value in os.environ.items() if self(value) != value]

    def undecided(self, text: str) -> int:
        """Return how many characters at the end of a streamed piece could start a key."""
        starts = (n for key in self._keys for n in range(1, len(key)) if text.endswith(key[:n]))
        return max(starts, default=0)
