"""The examples in Rust's documentation, named by what they say.

rustdoc names them by line, and an item's examples have no other order that an edit leaves alone.
"""

import hashlib
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

STAND_IN = "StartingExample"
"""How the name starts of an item that is added only to hold a starting example. It ends in
the line that the example had."""
_PIECE = re.compile(
    r"""(?msx) ^[ \t]*+ (?:
        (?P<line> //(?:/(?!/)|!) [^\n]* )
      | (?P<block> /\*(?:\*(?![*/])|!) .*? \*/ )
      | (?P<attribute> \#!?\[doc\s*=\s* (?: r(?P<hashes>\#*)".*?"(?P=hashes) | "[^"\\]*" ) \] )
    )"""
)
_BETWEEN = re.compile(r"(?:\s|//[^\n]*|#!?\[(?!doc\b)[^\n]*\])*+")
_RUST = r"rust|ignore(?:-.*)?|should_panic|no_run|compile_fail|test_harness|standalone_crate"
_RUST += r"|edition\d+|E\d{4}"


class Example(NamedTuple):
    """A block of Rust in documentation."""

    offset: int
    """Where its comment starts."""
    lines: range
    """From 1."""
    info: str
    code: str

    @property
    def body(self) -> str:
        """Its options and code, without indentation or blank lines."""
        return "\n".join([self.info, *filter(None, map(str.strip, self.code.split("\n")))])

    @property
    def name(self) -> str:
        """A name that changes only with its body."""
        return f"example {hashlib.sha256(self.body.encode(errors='replace')).hexdigest()[:8]}"


def in_source(text: str) -> Iterator[Example]:
    """Yields the examples in a Rust file's documentation."""
    for offset, lines in _comments(text.replace("\r\n", " \n")):
        markdown = textwrap.dedent("\n".join(line for _, line in lines))
        for example in in_markdown(markdown):
            first, last = (lines[example.lines[n] - 1][0] for n in (0, -1))
            yield example._replace(offset=offset, lines=range(first, last + 1))


def in_markdown(text: str) -> Iterator[Example]:
    """Yields the examples in Markdown."""
    if not re.search(r"```|~~~|(?:\A|\n[^\S\n]*+\n)(?:    |\t)", text):
        return
    from markdown_it import MarkdownIt

    for token in MarkdownIt().disable("inline").parse(text.replace("\r", "")):
        if token.type in ("fence", "code_block") and token.map:
            words = re.findall(r"[^\s,]+", token.info)
            known = [word for word in words if re.fullmatch(_RUST, word)]
            if "rust" in known or known[:1] == words[:1]:
                lines = range(token.map[0] + 1, token.map[1] + 1)
                yield Example(0, lines, ",".join(words), token.content)


def _comments(text: str) -> Iterator[tuple[int, list[tuple[int, str]]]]:
    """Each item's documentation: where it starts, and its lines with their numbers."""
    lines: list[tuple[int, str]] = []
    start = end = counted = 0
    number, style = 1, False
    for piece in _PIECE.finditer(text):
        written = piece[0].lstrip()
        inner = "!" in written[:3]
        if lines and (inner != style or not _BETWEEN.fullmatch(text, end, piece.start())):
            yield start, lines
            lines = []
        start = start if lines else piece.end() - len(written)
        number += text.count("\n", counted, piece.start())
        counted, end, style = piece.start(), piece.end(), inner
        lines += enumerate(_content(written), number)
    if lines:
        yield start, lines


def _content(written: str) -> list[str]:
    if written.startswith("//"):
        return [written[3:]]
    if written.startswith("#"):
        return written[written.index('"') + 1 : written.rindex('"')].split("\n")
    first, *rest = written[3:-2].split("\n")
    if all(line.lstrip()[:1] in ("*", "") for line in rest):
        rest = [line.lstrip()[1:] for line in rest]
    return [first, *rest]
