"""Taking the test cases out of a JUnit XML file one at a time, in bounded time and memory.

A loader that builds a tree would hold the whole file, with all that the tests printed.
"""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

MAX_FILE_BYTES = 256 * 1024**2
_MAX_TAG_BYTES = 8 * 1024**2
_MAX_ELEMENTS = 3_000_000
_MAX_DEPTH = 100
_MAX_NAMES = 10_000
_CHUNK_CHARS = 256 * 1024
_KEPT_CHARS = 8_000
_ROOTS = ("testsuites", "testsuite")
_FAILURES = ("failure", "error")
_RESULTS = (*_FAILURES, "skipped", "rerunFailure", "rerunError")
_BEFORE_A_PASS = ("flakyFailure", "flakyError")
_DECLARED = re.compile(rb"<\?xml[^>]*?encoding\s*=\s*[\"']([\w.-]+)")
# XML forbids them, yet runners copy them from a test's coloured output.
_CONTROLS = re.compile(r"\x1b\[[0-9;]{0,20}m|[\x01-\x08\x0b\x0c\x0e-\x1f]")


class Unreadable(Exception):
    """A file is no usable report. The message goes on from the file's name."""


@dataclass
class JunitCase:
    """A testcase with its results. A suite's own failure is a case with no name."""

    attributes: dict[str, str]
    suites: tuple[dict[str, str], ...]
    """The attributes of the suites around it, outermost first."""
    results: set[str] = field(default_factory=set)
    """The tags of its results, such as "failure" and "skipped"."""
    message: str = ""
    trace: str = ""
    """Both are those of its first failure or error."""
    failed_before: bool = False
    """It holds the failures of earlier tries, as Surefire writes them."""


def cases_in(path: str) -> Iterator[JunitCase]:
    """Yields the file's test cases. Raises `Unreadable` after those that it could read."""
    collector, fed = _Collector(), 0
    names: dict[str, str] = {}
    parser = expat.ParserCreate("utf-8", intern=names)
    parser.buffer_text = True
    parser.StartElementHandler = collector.start
    parser.EndElementHandler = collector.end
    parser.CharacterDataHandler = collector.text
    parser.StartDoctypeDeclHandler = _refuse_definitions
    try:
        for chunk in _as_utf8(path):
            parser.Parse(chunk)
            fed += len(chunk)
            if fed - parser.CurrentByteIndex > _MAX_TAG_BYTES:
                raise Unreadable("has a tag over the limit of 8 MB")
            if len(names) > _MAX_NAMES:
                raise Unreadable("has too many kinds of tags to be JUnit XML")
            yield from collector.take()
    except expat.ExpatError as error:
        yield from collector.take()
        raise Unreadable(f"is not well-formed XML ({error})") from None
    except OSError as error:
        raise Unreadable(f"cannot be read ({error.strerror})") from None
    try:
        parser.Parse(b"", True)
    except expat.ExpatError:
        raise Unreadable("is cut off" if fed else "is empty") from None
    yield from collector.take()


def _as_utf8(path: str) -> Iterator[bytes]:
    """Expat itself knows no multi-byte encoding but UTF-8 and UTF-16."""
    with open(path, "rb") as file:
        head = file.read(200)
        if file.seek(0, io.SEEK_END) > MAX_FILE_BYTES:
            raise Unreadable("is over the limit of 256 MB")
        file.seek(0)
        # Like JSON, XML starts with a byte order mark or an ASCII character.
        encoding: str = json.detect_encoding(head)
        # Bytes that read as ASCII are not UTF-16, whatever they declare, as .NET's often do.
        if (declared := _DECLARED.match(head)) and not declared[1].lower().startswith(b"utf"):
            encoding = declared[1].decode()
        try:
            text = io.TextIOWrapper(file, encoding, errors="replace")
            chunk = text.read(_CHUNK_CHARS).lstrip()
        except (LookupError, UnicodeError):
            raise Unreadable(f"is in an unknown encoding, {encoding}") from None
        while chunk:
            yield _CONTROLS.sub("", chunk).encode(errors="replace")
            chunk = text.read(_CHUNK_CHARS)


def _refuse_definitions(name: str, system: str | None, public: str | None, inside: int) -> None:
    if inside:
        raise Unreadable("has a DOCTYPE that defines entities or the like, which is not allowed")


class _Collector:
    def __init__(self) -> None:
        self._done: list[JunitCase] = []
        self._open: list[str] = []
        self._suites: tuple[dict[str, str], ...] = ()
        self._case: JunitCase | None = None
        self._case_depth = 0
        self._in_trace = False
        self._count = 0

    def take(self) -> list[JunitCase]:
        done, self._done = self._done, []
        return done

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self._open[-1] if self._open else None
        self._open.append(tag)
        self._count += 1
        depth = len(self._open)
        if parent is None and tag not in _ROOTS:
            raise Unreadable(f"is not JUnit XML: it starts with <{tag[:40]}>")
        if depth > _MAX_DEPTH or self._count > _MAX_ELEMENTS:
            raise Unreadable("has more tags, or deeper ones, than the limit allows")
        if self._case is not None:
            if tag == "testcase":
                raise Unreadable("has a testcase inside a testcase")
            if tag in _RESULTS and parent == "testcase":
                self._start_result(self._case, tag, attributes)
            self._case.failed_before |= tag in _BEFORE_A_PASS and parent == "testcase"
        elif tag == "testsuite":
            self._suites += (_shortened(attributes),)
        elif tag == "testcase":
            self._case, self._case_depth = JunitCase(_shortened(attributes), self._suites), depth
        elif tag in _FAILURES and parent in _ROOTS:
            self._case, self._case_depth = JunitCase({}, self._suites), depth
            self._start_result(self._case, tag, attributes)

    def _start_result(self, case: JunitCase, tag: str, attributes: dict[str, str]) -> None:
        if tag in _FAILURES and case.results.isdisjoint(_FAILURES):
            case.message, self._in_trace = _shortened(attributes).get("message", ""), True
        case.results.add(tag)

    def text(self, text: str) -> None:
        if self._case and self._in_trace and len(self._case.trace) < _KEPT_CHARS:
            self._case.trace = (self._case.trace + text)[:_KEPT_CHARS]

    def end(self, tag: str) -> None:
        if tag in _RESULTS:
            self._in_trace = False
        if self._case is None:
            self._suites = self._suites[:-1] if tag == "testsuite" else self._suites
        elif len(self._open) == self._case_depth:
            self._done.append(self._case)
            self._case = None
        self._open.pop()


def _shortened(attributes: dict[str, str]) -> dict[str, str]:
    return {name: value[:_KEPT_CHARS] for name, value in attributes.items()}
