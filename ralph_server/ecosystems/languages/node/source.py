"""The tests in a JavaScript or TypeScript file."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems.syntax.blocks import Block, keywords, node_after, tests_among
from ralph_server.ecosystems.syntax.source import TestFunction, posix, same_file
from ralph_server.ecosystems.syntax.tree import Grammar, SourceText

_STRINGS = "string template_string regex jsx_text"
_TSX = Grammar("tree_sitter_typescript:language_tsx", "comment", _STRINGS)
# It differs where angle brackets hold a type, and not an element.
_TYPESCRIPT = Grammar("tree_sitter_typescript:language_typescript", "comment", _STRINGS)
GRAMMARS = {
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs", ".tsx"), _TSX),
    **dict.fromkeys((".ts", ".mts", ".cts"), _TYPESCRIPT),
}
_SUFFIX = re.compile(r"\.[cm]?[jt]sx?")
_CALLEE = re.compile(
    r"(?:[xf]?(?:describe|it|test)|context|suite|specify|Deno\.test)"
    r"(?:\.(?:describe|only|skip|each|for|concurrent|sequential|serial|parallel|failing|fails"
    r"|skipIf|runIf))*+"
)
_PLACEHOLDER = re.compile(r"%[sdifjop#$]|\$\{[^}]{0,200}\}|\$[A-Za-z_#][\w.]*")


def find_tests(path: str, text: str) -> Iterator[TestFunction]:
    """Yields the file's tests in order."""
    source = SourceText(text, GRAMMARS.get(posix(path).suffix.lower(), _TSX))
    return tests_among(source, _blocks(source))


def _blocks(source: SourceText) -> Iterator[Block]:
    for keyword in keywords(source, "[xf]?(?:describe|it|test)|context|suite|specify|Deno"):
        callee = _outermost(keyword.node, "member_expression")
        call = _outermost(callee, "call_expression")
        # In a call that is not closed, the bracket and the title follow the callee.
        arguments = call.child_by_field_name("arguments")
        opener = arguments.child(0) if arguments and arguments.type == "arguments" else None
        title = node_after(
            node_after(call) if source.text.startswith("(", call.end_byte) else opener
        )
        if not (title and _CALLEE.fullmatch(source.text_of(callee))):
            continue
        is_group = bool(re.search("describe|context|suite", source.text_of(callee)))
        written = source.text_of(title) if source.text_of(node_after(title)) == "," else ""
        if written and title.type in ("string", "template_string"):
            yield Block(_string(written), keyword, title.parent or call, not is_group, True)
        elif is_group and re.fullmatch(r"[\w.$]+", written):
            yield Block(f"${{{written}}}", keyword, title.parent or call, False, True)


def _outermost(node: Node, kind: str) -> Node:
    """Returns the longest chain of nodes of this kind that starts with the node."""
    while node.parent and node.parent.type == kind and node.parent.child(0) == node:
        node = node.parent
    return node


def reported_as(test: TestFunction, path: str, finding: Finding) -> bool:
    """Whether the finding is about this test, by a report's id or a printed name."""
    name = finding.name or ""
    file, *names = re.sub(r" #\d+$", "", name).split("::")
    if names and _SUFFIX.fullmatch(posix(file).suffix.lower()):
        # A report's id. What follows the test's own title is a subtest.
        pieces = title_pieces("::".join([*test.scope, test.name]))
        starts = ("::".join(names[: n + 1]) for n in range(len(names)))
        return same_file(file, path) and any(_fits(pieces, start) for start in starts)
    file, separator, rest = name.partition(" > ")
    if separator and _SUFFIX.fullmatch(posix(file).suffix.lower()):
        if not same_file(file, path):
            return False
        name = rest
    # Node's spec reporter names a test without its describe blocks.
    titles = (" > ".join([*test.scope, test.name]), test.name)
    return any(_fits(title_pieces(title), name) for title in titles)


def id_of_printed(name: str) -> str:
    """Returns the id for a printed name such as `a.test.js > cart > adds`."""
    return re.sub(" [>\u203a] ", "::", name)


def title_pieces(title: str) -> list[str]:
    """The fixed text of a JavaScript title, around what `each` or a template fills in."""
    return _PLACEHOLDER.split(title)


def _string(literal: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        if digits := escape[1] or escape[2]:
            return chr(int(digits, 16))
        return {"n": "\n", "t": "\t", "\n": ""}.get(escape[3], escape[3])

    text = re.sub(r"(?is)\\(?:u([0-9a-f]{4})|x([0-9a-f]{2})|(.))", meaning, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _fits(pieces: Sequence[str], name: str) -> bool:
    if len(pieces) == 1 or not name.startswith(pieces[0]):
        return name == pieces[0]
    offset = len(pieces[0])
    for piece in pieces[1:-1]:
        if (offset := name.find(piece, offset)) < 0:
            return False
        offset += len(piece)
    return name[offset:].endswith(pieces[-1])
