"""Reading a Go test binary's -test.v=test2json output, and showing what it would have shown.

In that form Go marks its own lines with a control character, so printed text is never a result.
"""

import re
from collections import deque
from collections.abc import Callable

_MARK = "\x16"
_EVENT = re.compile(r"(?:=== ([A-Z]+)|--- ([A-Z]+):) +(\S*)")
_LOG = re.compile(r"    [^\s:][^:]{0,500}\.\w+:\d+: |(?<=\S)    [^\s:]+\.go:\d+: ")
_KEPT_LINES = 200


class GoTest:
    """A test or subtest that has started."""

    # Not a dataclass, whose import would take a third of the wrapper's time.
    def __init__(self, name: str, parent: "GoTest | None") -> None:
        self.name, self.parent = name, parent
        self.paused = False
        self.logs: list[str] = []
        self.failed_children: list[GoTest] = []
        self.deferred: list[str] = []
        """What Go would keep to print below the test's result."""
        self.after: list[str] = []
        """What followed its failure: a panic, or an example's output."""


class GoOutput:
    """The output of one run of a test binary, read as it comes."""

    def __init__(
        self,
        verbose: str,
        on_result: Callable[[GoTest, str], None],
        on_turn: Callable[[GoTest], None],
    ) -> None:
        """`verbose` is the value of the -test.v that the binary was meant to get. `on_turn`
        hears of each test that begins, pauses or goes on."""
        self.running: dict[str, GoTest] = {}
        self.failed: list[GoTest] = []
        self.began = False
        self.ended = False
        self.printed: deque[str] = deque(maxlen=_KEPT_LINES)
        """The last lines of the latest test that were not its log."""
        self.crash: list[str] = []
        self.echoed: list[str] = []
        self._raw, self._verbose = verbose == "test2json", verbose == "true"
        self._on_result, self._on_turn = on_result, on_turn
        self._rest = b""
        self._current: GoTest | None = None
        self._just_failed: GoTest | None = None
        self._named = self._benchmark = ""
        self._in_log = False

    def feed(self, chunk: bytes) -> bytes:
        """Reads a chunk, and returns what to show for it. An empty one ends the output."""
        whole, ending, self._rest = (self._rest + chunk).rpartition(b"\n")
        whole += ending
        if not chunk:
            whole, self._rest = whole + self._rest, b""
        text = whole.decode(errors="surrogateescape")
        shown = "".join(map(self._line, re.findall(r"[^\n]*\n|[^\n]+", text)))
        return chunk if self._raw else shown.encode(errors="surrogateescape")

    def _line(self, line: str) -> str:
        before, mark, own = line.rpartition(_MARK)
        if mark and own in ("PASS\n", "FAIL\n"):
            self.ended, self._current, self._just_failed = True, None, None
            return before + own
        if not mark or not (event := _EVENT.match(own)):
            return self._text(line)
        self._in_log = False
        if event[3].startswith("Benchmark"):
            self._benchmark, self._current = event[3] + "\n", None
            return before + own if event[2] else before
        if event[1]:
            return before + self._turn(event[1], event[3], own)
        return before + self._result(event[2], event[3], own)

    def _turn(self, verb: str, name: str, line: str) -> str:
        if verb == "RUN":
            self.began, self._just_failed = True, None
            self.printed.clear()
            self.running[name] = GoTest(name, self._parent(name))
        self._current = self.running.get(name)
        if self._current and verb in ("PAUSE", "CONT"):
            self._current.paused = verb == "PAUSE"
        if verb == "NAME":
            return ""
        if self._current:
            self._on_turn(self._current)
        self._named = name
        return line if self._verbose else ""

    def _parent(self, name: str) -> GoTest | None:
        """A subtest's own name may hold slashes."""
        while name := name.rpartition("/")[0]:
            if name in self.running:
                return self.running[name]
        return None

    def _result(self, verb: str, name: str, line: str) -> str:
        test = self.running.pop(name, None)
        if test is None:
            return line
        self._just_failed = test if verb == "FAIL" else None
        if verb == "FAIL":
            self.failed.append(test)
            if test.parent:
                test.parent.failed_children.append(test)
        self._on_result(test, verb)
        block = [line, *test.deferred] if self._verbose or verb == "FAIL" else []
        if test.parent:
            test.parent.deferred += (f"    {deferred}" for deferred in block)
            return ""
        self._named = name
        return "".join(block)

    def _text(self, line: str) -> str:
        if line == self._benchmark and not self._verbose:
            return ""
        if line.startswith("FAIL\t"):
            self.echoed.append(line)
        test, start = self._current, _LOG.search(line)
        self._in_log = bool(start) or (self._in_log and line.startswith(" " * 8))
        if test and self._in_log and test.name in self.running:
            at = start.start() if start and not line.startswith(" " * 8) else 0
            test.logs.append(line[at:])
            if not self._verbose:
                test.deferred.append(line[at:])
                return line[:at]
            heading = f"=== NAME  {test.name}\n" if self._named != test.name else ""
            self._named = test.name
            return line[:at] + heading + line[at:]
        if line.startswith(("panic: ", "fatal error: ", "WARNING: DATA RACE")):
            self.crash = [line]
        elif 0 < len(self.crash) < _KEPT_LINES:
            self.crash.append(line)
        self.printed.append(line)
        if self._just_failed and len(self._just_failed.after) < _KEPT_LINES:
            self._just_failed.after.append(line)
        return line
