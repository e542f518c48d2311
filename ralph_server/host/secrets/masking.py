"""Finding known values in a text, whole or in part, in one pass however many there are."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote

from ralph_server.host.secrets.values import Secret

MASK = "[redacted]"
_MASK = MASK.encode()
_RANDOM_PIECE = 10
_ANY_PIECE = 16
_SHORTEST_START = 6
_SHORTEST_END = 4
_GAPS = ("...", "…", "***")
"""What pytest, jest and providers put in place of the middle of a long value."""
_LABEL = re.compile(r"eyJ[\w-]+\.|(?:[a-z]{1,10}\d{0,2}[-_]){1,3}(?=.{16})")
"""What all keys of a kind start with, such as `sk_live_`."""
_CHUNK = 64 * 1024


class Match(NamedTuple):
    """Where a secret, or a piece of it, stands in a text's bytes."""

    start: int
    end: int
    secret: Secret


class Finder:
    """Finds any of many strings. Each is given with what must stand before and after it."""

    def __init__(self, forms: Iterable[tuple[str, str, str, Secret]]) -> None:
        from ahocorasick_rs import BytesAhoCorasick

        patterns = {
            encoded(before + text + after): (len(encoded(before)), len(encoded(after)), secret)
            for before, text, after, secret in forms
        }
        self._details = list(patterns.values())
        self._longest = max(map(len, patterns), default=0)
        self._automaton = BytesAhoCorasick(patterns)

    def find(self, data: bytes) -> Iterator[Match]:
        """Yield the matches. A secret's pieces overlap by the dozen, and are joined."""
        first, last, current = 0, 0, None
        for at in range(0, len(data), _CHUNK):  # Chunks keep the list of matches short.
            chunk = data[at : at + _CHUNK + self._longest]
            for index, start, end in self._automaton.find_matches_as_indexes(chunk, True):
                before, after, secret = self._details[index]
                start, end = at + start + before, at + end - after
                if secret is current and first <= start < last <= end:
                    last = end
                    continue
                if current:
                    yield Match(first, last, current)
                first, last, current = start, end, secret
        if current:
            yield Match(first, last, current)


def whole_values(secrets: Iterable[Secret]) -> Finder:
    """Return a finder of the secrets as they are, and as a URL or a quoted string spells them."""
    return Finder(
        (secret.before, spelling, secret.after, secret)
        for secret in secrets
        for spelling in _spellings(secret.value)
    )


def pieces(secrets: Iterable[Secret]) -> Finder:
    """Return a finder of what is left of the secrets once a program has cut or shortened them."""
    return Finder(
        (before, piece, after, secret)
        for secret in secrets
        if not secret.before
        for before, piece, after in _pieces(secret.value)
    )


def masked(
    data: bytes, matches: Iterable[Match], spare: Callable[[Collection[bytes]], Collection[bytes]]
) -> bytes:
    """Return the data with a mask for each run of matches, but for those that `spare` picks."""
    spans: list[tuple[int, int]] = []
    for start, end in sorted(match[:2] for match in matches):
        if spans and start < spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    if not spans:
        return data
    spared = spare({data[start:end] for start, end in spans})
    result, at = bytearray(), 0
    for start, end in spans:
        if data[start:end] not in spared:
            result += data[at:start] + _MASK
            at = end
    return bytes(result + data[at:])


def encoded(text: str) -> bytes:
    """Return a text's bytes. A file's name may hold half of a surrogate pair."""
    return text.encode(errors="surrogatepass")


def _spellings(value: str) -> set[str]:
    return {value, quote(encoded(value), safe=""), json.dumps(value)[1:-1], repr(value)[1:-1]}


def _pieces(value: str) -> Iterator[tuple[str, str, str]]:
    labelled = _LABEL.match(value)
    label = labelled.end() if labelled else 0
    for at in range(label, len(value) - _RANDOM_PIECE + 1):
        size = _RANDOM_PIECE if _is_mixed(value[at : at + _RANDOM_PIECE]) else _ANY_PIECE
        piece = value[at : at + size]
        if len(piece) == size and len({*piece}) > 4:
            yield "", piece, ""
    for size in range(_SHORTEST_START, min(len(value), label + _ANY_PIECE)):
        if size != label:
            yield from (("", value[:size], gap) for gap in _GAPS)
    for size in range(_SHORTEST_END, min(len(value), _ANY_PIECE)):
        yield from ((gap, value[-size:], "") for gap in (*_GAPS, " chars]"))


def _is_mixed(piece: str) -> bool:
    """Neither words nor a number, which occur elsewhere too."""
    has_both = re.search(r"\d", piece) and re.search("[A-Za-z]", piece)
    return bool(has_both or len(re.findall("[a-z][A-Z]", piece)) > 1)
