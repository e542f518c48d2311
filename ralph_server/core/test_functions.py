"""Finding the tests in a source file, and matching them with what a check reported."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from ralph_server.core import outline
from ralph_server.core.checks import Finding
from ralph_server.core.outline import Outline

Language = Literal["python", "javascript", "go", "rust"]

_LANGUAGES: dict[str, Language] = {".py": "python", ".go": "go", ".rs": "rust"}
_JS_SUFFIX = re.compile(r"\.[cm]?[jt]sx?")
_JS_CALL = re.compile(
    r"(?<![\w.$])(?:[xf]?(?:describe|it|test)|context|suite|specify|Deno\.test)"
    r"(?:\.(?:describe|only|skip|each|for|concurrent|sequential|serial|parallel|failing|fails"
    r'|skipIf|runIf))*+\s*+"*+\('
)
_JS_TITLE = re.compile(r'\s*+(?:("+)\s*+,|([\w.$]+)\s*+,)')
_JS_SECOND_CALL = re.compile(r"\)\s*+\(")
_GO_TEST = re.compile(r"(?<![\w.])func\s+((?:Test|Example|Fuzz)(?![a-z])\w*+)\([^(){]*+\)\s*+\{")
_RUST_PART = re.compile(
    r"#\[\s*+(?:\w++::){0,3}(?:test|rstest|test_case)\b"
    r"|\bmod\s++(?P<module>\w++)\s*+\{|\b(?:pub\s++)?(?:async\s++)?fn\s++(?P<function>\w++)"
)
_PYTHON_BLOCK = re.compile(r"\s*(?:async\s+)?(def|class)\s+(\w+)")
_PLACEHOLDER = re.compile(r"%[sdifjop#$]|\$\{[^}]{0,200}\}|\$[A-Za-z_#][\w.]*")
_MAX_SCOPES = 50


@dataclass(frozen=True)
class TestFunction:
    __test__ = False

    name: str
    """The function's name, or the test's title as written, with any placeholders."""
    line: int
    """From 1."""
    end_line: int
    scope: tuple[str, ...] = ()
    """The classes, describe blocks or inline modules around it, outermost first."""


def language_of(path: str) -> Language | None:
    suffix = _posix(path).suffix.lower()
    return "javascript" if _JS_SUFFIX.fullmatch(suffix) else _LANGUAGES.get(suffix)


def find_tests(path: str, text: str) -> list[TestFunction]:
    """In the file's order. The text may be half typed."""
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    match language_of(path):
        case "python":
            return _python_tests(text)
        case "javascript":
            return list(_js_tests(Outline(text, outline.JAVASCRIPT)))
        case "go":
            return list(_go_tests(Outline(text, outline.GO)))
        case "rust":
            return list(_rust_tests(Outline(text, outline.RUST)))
    return []


def reported_as(test: TestFunction, path: str, finding: Finding) -> bool:
    """Whether the finding is about this test, or one of its cases, in the file at `path`."""
    if not finding.name:
        return False
    match language_of(path):
        case "python":
            return _python_reported(test, path, finding.name)
        case "javascript":
            return _js_reported(test, path, finding.name)
        case "go":
            return _go_reported(test, path, finding.name, finding.path)
        case "rust":
            wanted = rust_test_name(path, test)
            return finding.name == wanted or finding.name.startswith(f"{wanted}::")
    return False


def title_pieces(title: str) -> list[str]:
    """The fixed text of a JavaScript title, around what `each` or a template fills in."""
    return _PLACEHOLDER.split(title)


def rust_test_name(path: str, test: TestFunction) -> str:
    """The name that cargo gives it, by the usual layout of a crate."""
    parts = list(_posix(path).with_suffix("").parts)
    if "src" in parts:
        modules = parts[len(parts) - parts[::-1].index("src") :]
        modules = modules[2:] if modules[:1] == ["bin"] else modules
    else:
        modules = parts[parts.index("tests") + 2 :] if "tests" in parts else []
    if modules[-1:] == ["mod"] or modules in (["lib"], ["main"]):
        modules.pop()
    return "::".join([*modules, *test.scope, test.name])


def _python_tests(text: str) -> list[TestFunction]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_python_block(ast.parse(text).body, ()))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return _python_by_indent(text.split("\n"))


def _python_block(nodes: Iterable[ast.AST], scope: tuple[str, ...]) -> Iterator[TestFunction]:
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            marks = [ast.unparse(mark).partition("(")[0] for mark in node.decorator_list]
            if node.name.startswith("test") and not any(m.endswith("fixture") for m in marks):
                yield TestFunction(node.name, node.lineno, node.end_lineno or node.lineno, scope)
        elif isinstance(node, ast.ClassDef):
            if node.name.startswith("Test") or node.bases:
                yield from _python_block(node.body, (*scope, node.name))
        elif isinstance(node, ast.stmt | ast.ExceptHandler):
            yield from _python_block(ast.iter_child_nodes(node), scope)


def _python_by_indent(lines: list[str]) -> list[TestFunction]:
    """For a file that does not parse."""
    tests = []
    blocks: list[tuple[int, str, str, int]] = []
    last = 0
    for number, line in enumerate([*lines, "end"], 1):
        if line.lstrip()[:1] in ("", "#"):
            continue
        indent = len(line) - len(line.lstrip())
        while blocks and indent <= blocks[-1][0] and not line.lstrip().startswith(")"):
            _, kind, name, start = blocks.pop()
            if kind == "def" and name.startswith("test") and all(b[1] == "class" for b in blocks):
                tests.append(TestFunction(name, start, last, tuple(b[2] for b in blocks)))
        if block := _PYTHON_BLOCK.match(line):
            blocks.append((indent, block[1], block[2], number))
        last = number
    return tests


class _Scopes:
    """The named blocks around a place, for places given in the file's order."""

    def __init__(self) -> None:
        self._open: list[tuple[str, int]] = []

    def at(self, offset: int) -> tuple[str, ...]:
        self._open = [(name, end) for name, end in self._open[:_MAX_SCOPES] if end > offset]
        return tuple(name for name, _ in self._open)

    def enter(self, name: str, start: int, end: int) -> None:
        self.at(start)
        self._open.append((name, end))


def _js_tests(source: Outline) -> Iterator[TestFunction]:
    scopes = _Scopes()
    for call in _JS_CALL.finditer(source.code):
        opener = call.end() - 1
        if second := _JS_SECOND_CALL.match(source.code, source.closer(opener)):
            opener = second.end() - 1
        title = _JS_TITLE.match(source.code, opener + 1)
        if not title:
            continue
        end = source.closer(opener)
        name = _js_string(source.text[slice(*title.span(1))]) if title[1] else f"${{{title[2]}}}"
        if re.search("describe|context|suite", call[0]):
            scopes.enter(name, opener, end)
        elif title[1]:
            line, end_line = source.line_at(call.start()), source.line_at(end)
            yield TestFunction(name, line, end_line, scopes.at(opener))


def _js_string(literal: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        if digits := escape[1] or escape[2]:
            return chr(int(digits, 16))
        return {"n": "\n", "t": "\t", "\n": ""}.get(escape[3], escape[3])

    text = re.sub(r"(?is)\\(?:u([0-9a-f]{4})|x([0-9a-f]{2})|(.))", meaning, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _go_tests(source: Outline) -> Iterator[TestFunction]:
    for test in _GO_TEST.finditer(source.code):
        if test[1] != "TestMain":
            end = source.closer(test.end() - 1)
            yield TestFunction(test[1], source.line_at(test.start()), source.line_at(end))


def _rust_tests(source: Outline) -> Iterator[TestFunction]:
    scopes = _Scopes()
    marked = False
    for part in _RUST_PART.finditer(source.code):
        if part["module"]:
            scopes.enter(part["module"], part.start(), source.closer(part.end() - 1))
        elif part["function"] and marked:
            end = source.closer(source.code.find("{", part.end()))
            line, end_line = source.line_at(part.start()), source.line_at(end)
            yield TestFunction(part["function"], line, end_line, scopes.at(part.start()))
        marked = part[0].startswith("#")


def _python_reported(test: TestFunction, path: str, name: str) -> bool:
    wanted = [*test.scope, test.name]
    if "::" in name:
        file, *names = name.partition("[")[0].split("::")
        return names == wanted and _same_file(file, path)
    names = name.partition(" ")[0].split(".")
    module = names[: -len(wanted)]
    if names[-len(wanted) :] != wanted:
        return False
    return module == ["__main__"] or _same_file("/".join(module) + ".py", path)


def _js_reported(test: TestFunction, path: str, name: str) -> bool:
    file, separator, rest = name.partition(" > ")
    if separator and language_of(file) == "javascript":
        if not _same_file(file, path):
            return False
        name = rest
    # Node's spec reporter names a test without its describe blocks.
    titles = (" > ".join([*test.scope, test.name]), test.name)
    return any(_fits(title_pieces(title), name) for title in titles)


def _fits(pieces: Sequence[str], name: str) -> bool:
    if len(pieces) == 1 or not name.startswith(pieces[0]):
        return name == pieces[0]
    offset = len(pieces[0])
    for piece in pieces[1:-1]:
        if (offset := name.find(piece, offset)) < 0:
            return False
        offset += len(piece)
    return name[offset:].endswith(pieces[-1])


def _go_reported(test: TestFunction, path: str, name: str, place: str | None) -> bool:
    if name.partition("/")[0] != test.name:
        return False
    return not (place and place.endswith("_test.go")) or _same_file(place, path)


def _same_file(printed: str, path: str) -> bool:
    """A tool prints a path from the root, or from whichever folder it ran in."""
    one, other = ([part for part in _posix(p).parts if part != ".."] for p in (printed, path))
    shared = min(len(one), len(other))
    return shared > 0 and one[-shared:] == other[-shared:]


def _posix(path: str) -> PurePosixPath:
    return PurePosixPath(path.replace("\\", "/"))
