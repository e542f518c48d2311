"""The tests in a JavaScript or TypeScript file."""

import re
from collections.abc import Iterator, Sequence

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems.syntax.outline import COMMENTS, STRING, Outline
from ralph_server.ecosystems.syntax.source import Scopes, TestFunction, posix, same_file

# A slash starts a regular expression where a value is due, and divides anywhere else.
_REGEX = (
    r"(?:(?<=[(,=:!&|?\[])|(?<=[(,=:!&|?>] )|(?<=return )|(?<=  )|(?<=\t))"
    r"/(?![\s>])(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){0,80}+\]){1,200}+/"
)
LITERALS = rf"{COMMENTS}|{STRING}|(?<!\w)'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`?|{_REGEX}|\\."
_SUFFIX = re.compile(r"\.[cm]?[jt]sx?")
_CALL = re.compile(
    r"(?<![\w.$])(?:[xf]?(?:describe|it|test)|context|suite|specify|Deno\.test)"
    r"(?:\.(?:describe|only|skip|each|for|concurrent|sequential|serial|parallel|failing|fails"
    r'|skipIf|runIf))*+\s*+"*+\('
)
_TITLE = re.compile(r'\s*+(?:("+)\s*+,|([\w.$]+)\s*+,)')
_SECOND_CALL = re.compile(r"\)\s*+\(")
_PLACEHOLDER = re.compile(r"%[sdifjop#$]|\$\{[^}]{0,200}\}|\$[A-Za-z_#][\w.]*")


def find_tests(text: str) -> Iterator[TestFunction]:
    source = Outline(text, LITERALS)
    scopes = Scopes()
    for call in _CALL.finditer(source.code):
        opener = call.end() - 1
        if second := _SECOND_CALL.match(source.code, source.closer(opener)):
            opener = second.end() - 1
        title = _TITLE.match(source.code, opener + 1)
        if not title:
            continue
        end = source.closer(opener)
        name = _string(source.text[slice(*title.span(1))]) if title[1] else f"${{{title[2]}}}"
        if re.search("describe|context|suite", call[0]):
            scopes.enter(name, opener, end)
        elif title[1]:
            line, end_line = source.line_at(call.start()), source.line_at(end)
            yield TestFunction(name, line, end_line, scopes.at(opener))


def reported_as(test: TestFunction, path: str, finding: Finding) -> bool:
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
