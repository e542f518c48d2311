"""What the model APIs have in common: a request goes out, and an answer arrives in pieces."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ralph_server.agents.builtin.messages import Json, ModelAnswer, Query
from ralph_server.agents.prices import CHARACTERS_PER_TOKEN, Tokens, count

# Several APIs turn down a conversation that holds an empty message.
BLANK = "(nothing)"
FILTERED = "The provider's content filter stopped the answer (content_filter)"


class Draft(ABC):
    """An answer that is still arriving."""

    def __init__(self) -> None:
        self.finished = False
        """The server has said that the answer is whole, though its usage may still follow."""
        self.closed = False
        """Nothing more will follow."""
        self.overflowed = False
        self.refusal: str | None = None
        """Who stopped the answer and why, as a sentence without its full stop."""
        self.characters = 0
        self.reported = Tokens()
        self._unseen_tokens = 0
        """A guess at the thinking that the server does not show."""
        self._pieces = 0
        self._cut_off = False

    @abstractmethod
    def take(self, event: Json) -> str:
        """Absorb an event, and return what it adds to the text that the user sees."""

    @abstractmethod
    def answer(self) -> ModelAnswer:
        """Return the whole answer."""

    def guess(self, request_size: int) -> Tokens:
        """Return the server's figures, filled in from the sizes of the request and the answer."""
        reported = self.reported
        # A piece holds at least one token, which is the better guess outside English.
        seen = max(self.characters // CHARACTERS_PER_TOKEN, self._pieces)
        output = max(seen + self._unseen_tokens, reported.output)
        if self.finished and reported.output:
            output = reported.output
        input = reported.input or request_size // CHARACTERS_PER_TOKEN
        return reported._replace(input=input, output=output)

    def _refuse(self, words: str) -> None:
        reason = f": {words}" if words else ", and gave no reason"
        self.refusal = f"The model refused{reason}"

    def _extend(self, buffer: io.StringIO, piece: str | None) -> str:
        if piece:
            self._count(buffer.write(piece))
        return piece or ""

    def _count(self, characters: int) -> None:
        self.characters += characters
        self._pieces += 1


@dataclass(frozen=True)
class Dialect:
    """One model API: how to write its request and read its answer."""

    body: Callable[[str, str | None, Query], Json]
    """From the model, the effort and the question."""
    draft: Callable[[], Draft]
    headers: Mapping[str, str] = field(default_factory=dict)


def openai_tokens(usage: Json, read: str, written: str) -> Tokens:
    """Read the usage in either of OpenAI's APIs, given its names for input and output."""
    prompt = count(usage, read)
    # Some servers count thinking in the total only.
    beyond_prompt = count(usage, "total_tokens") - prompt if prompt else 0
    details = usage.get(f"{read}_details") or {}
    cached = min(count(details, "cached_tokens"), prompt)
    stored = min(count(details, "cache_write_tokens"), prompt - cached)
    return Tokens(prompt, max(count(usage, written), beyond_prompt), cached, stored)
