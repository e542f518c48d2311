"""A Rust file as a tree of items: enough to tell where each starts and ends, and what it is."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?sx) //[^\n]* | /\*
      | [bc]?r(\#{0,255})".*?(?:"\1|\Z) | "(?:[^"\\]|\\.)*+"? | '(?:[^'\\\n]|\\.[^'\n]{0,10})'
      | (?:r\#)?\w+ | \S"""
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_QUALIFIERS = {"pub", "async", "unsafe", "default", "extern", "auto"}
_ENDED_BY_SEMICOLON = {"use", "const", "static", "type", "let"}
_TEST_MARK = r"#\[(?:\w+::)*(?:\w*test|test_case|test_matrix|quickcheck)[(\]]"


class Token(NamedTuple):
    text: str
    start: int
    closer: int = 0
    """For an opening bracket, the index of its partner."""


@dataclass
class Item:
    kind: str
    """Its keyword, or "!" for a call of a macro."""
    name: str
    start: int
    """With its attributes and documentation."""
    end: int
    attributes: list[str] = field(default_factory=list)
    """As written, its inner ones too."""
    words: list[str] = field(default_factory=list)
    """Its tokens without comments."""
    children: "list[Item] | None" = None
    """The items inside its braces."""

    @property
    def conditions(self) -> list[str]:
        return [each for each in self.attributes if re.match(r"#!?\[\s*cfg\s*\(", each)]

    @property
    def is_test(self) -> bool:
        marks = ("".join(each.split()) for each in self.attributes)
        return self.kind == "fn" and any(re.match(_TEST_MARK, mark) for mark in marks)

    @property
    def is_for_tests(self) -> bool:
        """Only a test build has it."""
        if self.kind == "!" and self.children and all(child.is_test for child in self.children):
            return True
        return self.is_test or any(map(_needs_test, self.conditions))

    def walk(self) -> Iterator["Item"]:
        yield self
        for child in self.children or ():
            yield from child.walk()


def parse(text: str) -> Item:
    """The file, as a module. Raises ValueError if its brackets do not match."""
    tokens = _tokens(text)
    file = Item("mod", "", 0, len(text))
    _fill(file, text, tokens, 0, len(tokens))
    return file


def documentation_starts(text: str) -> set[int]:
    return {token.start for token in _tokens(text) if _is_doc(token) or token.text == "#"}


def _tokens(text: str) -> list[Token]:
    tokens: list[Token] = []
    opened: list[int] = []
    at = 0
    while found := _TOKEN.search(text, at):
        at = _comment_end(text, found.start()) if found[0] == "/*" else found.end()
        token = Token(text[found.start() : at], found.start())
        if token.text in _CLOSERS:
            opened.append(len(tokens))
        elif token.text in (")", "]", "}"):
            if not opened or _CLOSERS[tokens[opened[-1]].text] != token.text:
                raise ValueError("unbalanced brackets")
            opener = opened.pop()
            tokens[opener] = tokens[opener]._replace(closer=len(tokens))
        if _is_doc(token) or not token.text.startswith(("//", "/*")):
            tokens.append(token)
    if opened:
        raise ValueError("unbalanced brackets")
    return tokens


def _comment_end(text: str, start: int) -> int:
    depth = 0
    for mark in re.compile(r"/\*|\*/").finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise ValueError("unclosed comment")


def _is_doc(token: Token) -> bool:
    return token.text[0] == "/" and bool(re.match(r"//(?:/(?!/)|!)|/\*(?:\*[^*/]|!)", token.text))


def _fill(parent: Item, text: str, tokens: Sequence[Token], at: int, stop: int) -> None:
    parent.children = []
    first = at
    attributes: list[str] = []
    while at < stop:
        token = tokens[at]
        following = [each.text for each in tokens[at + 1 : min(at + 3, stop)]]
        if _is_doc(token):
            at += 1
            first = at if token.text[2] == "!" else first
        elif token.text == "#" and (following[:1] == ["["] or following == ["!", "["]):
            inner = following[0] == "!"
            at = tokens[at + 1 + inner].closer + 1
            attribute = text[token.start : tokens[at - 1].start + 1]
            (parent.attributes if inner else attributes).append(attribute)
            first = at if inner else first
        else:
            kind, name = _heading(tokens, at, stop)
            last, body = _extent(tokens, at, stop, kind)
            words = [each.text for each in tokens[first : last + 1] if not _is_doc(each)]
            end = tokens[last].start + len(tokens[last].text)
            item = Item(kind, name, tokens[first].start, end, attributes, words)
            if body and kind in ("mod", "impl", "trait", "!"):
                _fill(item, text, tokens, body + 1, last)
            parent.children.append(item)
            at = first = last + 1
            attributes = []


def _heading(tokens: Sequence[Token], at: int, stop: int) -> tuple[str, str]:
    words: list[str] = []
    while at < stop and tokens[at].text not in ("{", ";") and len(words) < 60:
        word = tokens[at].text
        if words or not (word in _QUALIFIERS or word[0] in '("'):
            words.append(word)
        at = (tokens[at].closer or at) + 1
    if words[:1] == ["const"] and "fn" in words[1:5] and ":" not in words[1:3]:
        words = words[words.index("fn") :]
    words += ["", "", ""]
    if words[0] == "macro_rules":
        return words[0], words[2]
    if call := re.match(r"([\w:]+)!", "".join(words)) if words[0] != "impl" else None:
        return "!", call[1]
    return words[0], " ".join(words[1:]) if words[0] == "impl" else words[1 + (words[1] == "mut")]


def _extent(tokens: Sequence[Token], at: int, stop: int, kind: str) -> tuple[int, int]:
    """The index of an item's last token, and that of the brace that opens its body, or 0."""
    while at < stop:
        token = tokens[at]
        if token.text == ";":
            return at, 0
        if token.text == "{" and kind not in _ENDED_BY_SEMICOLON:
            # Braces may also hold a constant among a type's parameters.
            after = tokens[token.closer + 1].text if token.closer + 1 < stop else ""
            if after not in (">", ","):
                return token.closer, at
        at = (token.closer or at) + 1
    return stop - 1, 0


def _needs_test(condition: str) -> bool:
    calls: list[tuple[str, list[bool]]] = [("", [])]
    for name, bracket in re.findall(r'(\w*)\s*(?:=\s*"[^"]*")?([()]?)', condition):
        if bracket == "(":
            calls.append((name, []))
            continue
        if name:
            calls[-1][1].append(name == "test")
        if bracket and len(calls) > 1:
            call, needs = calls.pop()
            needed = bool(needs) and all(needs) if call == "any" else any(needs)
            calls[-1][1].append(needed and call != "not")
    return any(calls[0][1])
