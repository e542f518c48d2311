"""What `go test` and `go run` start, through -exec."""

import glob
import os
import re
import signal
import zlib
from collections.abc import Mapping, Sequence

from ralph_server.ecosystems.languages.go.test2json import GoOutput, GoTest
from ralph_server.ecosystems.wrappers import child
from ralph_server.ecosystems.wrappers.report import BinaryReport, is_wanted

_LOGGED = r"    ([^:]+):(\d+): (.*)"
_FRAME = r"\s+(/.+\.go):(\d+)(?: \+0x\w+)?$"


def main(argv: list[str]) -> None:
    """Runs the binary, reports its tests if that is wanted, and exits as it did."""
    launcher = _cross_launcher()
    try:
        run = _Run(argv) if is_wanted() and not launcher else None
    except Exception:
        run = None
    if run is None or not run.can_report():
        child.become([*launcher, *argv])
    child.leave(run.finish())


def _cross_launcher() -> list[str]:
    """The program that go would have chosen for another system's binary, but for -exec."""
    host = os.uname()
    machine = {"x86_64": "amd64", "aarch64": "arm64"}.get(host.machine, host.machine)
    own = (host.sysname.lower(), machine)
    target = (os.environ.get("GOOS") or own[0], os.environ.get("GOARCH") or own[1])
    if target == own:
        return []
    import shutil

    found = shutil.which("go_{}_{}_exec".format(*target))
    return [found] if found else []


class _Run:
    def __init__(self, argv: Sequence[str]) -> None:
        self._binary, *self._arguments = argv
        self._package = _Package(self._binary)
        self._report = BinaryReport()
        given = (re.fullmatch(r"(?s)--?test\.(\w+)(?:=(.*))?", word) for word in self._arguments)
        self._flags = {flag[1]: "true" if flag[2] is None else flag[2] for flag in given if flag}
        self._finished: set[str] = set()
        # Tells a build with -race or other tags, or the tests' own flags, from a retry of this one.
        own = [word for word in self._arguments if not re.match(r"--?test\.", word)]
        self._variant = f"{os.path.getsize(self._binary)} {zlib.crc32(ascii(own).encode())}"
        self._marks_lines = child.holds(self._binary, b"test2json")

    def can_report(self) -> bool:
        """Go marks its lines since 1.20. Fuzzing prints differently when it is verbose."""
        return self._marks_lines and not (self._flags.get("list") or self._flags.get("fuzz"))

    def finish(self) -> int:
        report, package = self._report, self._package
        report.start("go", self._variant)
        selected = package.selected(self._flags)
        # A new -test.run would lose what the user's says about subtests.
        can_choose = "/" not in self._flags.get("run", "")
        left = [name for name in selected if report.asks_for([package.file(name)])]
        if selected and not left:
            report.end()
            return 0
        for name in left:
            self._enter(name, "listed")
        worst, chosen = 0, left if can_choose and left != selected else None
        while True:
            known = set(report.failed)
            code, output = self._run(chosen)
            self._explain(code, output)
            worst = worst or code
            before, left = left, [name for name in left if name not in self._finished]
            # A panic ends the binary, so the tests after it need another.
            goes_on = report.go_on or all(map(report.tolerates, report.failed - known))
            crashed = code > 0 and not output.ended and not self._timed_out(output)
            if not (crashed and goes_on and can_choose and 0 < len(left) < len(before)):
                break
            chosen = left
        if not (code or output.began or output.ended) and package.may_decline:
            for name in left:
                self._enter(name, "skipped")
            report.end()
        elif code or output.ended:
            report.end()
        return 0 if worst > 0 and report.tolerates_all() and not left else worst

    def _run(self, chosen: Sequence[str] | None) -> tuple[int, GoOutput]:
        own = {"v": "test2json"}
        if chosen is not None:
            own["run"] = f"^({'|'.join(chosen)})$"
        if self._report.go_on or self._report.tolerate:
            own["failfast"] = "false"
        replaced = tuple(f"{dashes}test.{name}=" for name in own for dashes in ("-", "--"))
        kept = [word for word in self._arguments if not f"{word}=".startswith(replaced)]
        argv = [self._binary, *(f"-test.{name}={value}" for name, value in own.items()), *kept]
        output = GoOutput(self._flags.get("v", "false"), self._on_result, self._on_turn)
        code = child.run(argv, self._report.env, output.feed)
        for line in output.echoed:
            self._report.echoed(line)
        return code, output

    def _on_turn(self, test: GoTest) -> None:
        if test.paused:
            self._enter(test.name, "listed")
        else:
            self._report.running(self._id(test.name))

    def _on_result(self, test: GoTest, verb: str) -> None:
        self._finished.add(test.name)
        if verb == "FAIL":
            self._fail(test, [])
        # With -count, one failure stands.
        elif self._id(test.name) not in self._report.failed:
            self._enter(test.name, "passed" if verb == "PASS" else "skipped")

    def _explain(self, code: int, output: GoOutput) -> None:
        """Adds what is known only once the binary has ended."""
        for test in output.failed:
            culprit = test
            if any(line.startswith("panic: ") for line in test.after):
                while culprit.failed_children:
                    culprit = culprit.failed_children[-1]
                self._fail(culprit, output.crash)
            elif test.name.startswith("Example"):
                self._fail(test, test.after)
        last_words = output.crash or list(output.printed)[-3:] or [f"exit status {code}"]
        if code and not output.ended and not (output.failed and output.failed[-1].after):
            for test in reversed(output.running.values()):
                if not test.paused:
                    self._finished.add(test.name)
                    if test.parent:
                        test.parent.failed_children.append(test)
                    self._fail(test, [] if test.failed_children else last_words)
                    output.failed.append(test)
        for test in output.running.values():
            if test.name not in self._finished:
                self._enter(test.name, "listed")
            if code == -signal.SIGTERM and not test.paused:  # As when the check's time runs out.
                self._report.running(self._id(test.name))
        if code and not output.failed:
            self._report.test(
                self._package.path, "failed", unloaded=True, **self._describe(last_words)
            )

    @staticmethod
    def _timed_out(output: GoOutput) -> bool:
        return "".join(output.crash[:1]).startswith("panic: test timed out")

    def _fail(self, test: GoTest, printed: Sequence[str]) -> None:
        children = [self._id(sub.name) for sub in test.failed_children]
        failing = [sub for sub in children if sub in self._report.failed]
        excused = children and all(map(self._report.tolerates, failing))
        if excused and not (test.logs or printed or self._id(test.name) in self._report.failed):
            self._enter(test.name, "passed")
            return
        details: dict[str, object] = {}
        if place := self._package.places.get(test.name.partition("/")[0]):
            details = {"path": place[0], "line": place[1]}
        if printed:
            details |= self._describe(printed)
        elif test.logs:
            details |= _logged(test.logs)
        elif failing:
            details["message"] = f"Its subtest {failing[0].partition('::')[2]} failed."
        self._enter(test.name, "failed", **details)

    def _describe(self, lines: Sequence[str]) -> dict[str, object]:
        if not lines[0].startswith(("panic: ", "fatal error: ")):
            return {"message": "".join(lines[:20])}
        details: dict[str, object] = {"message": lines[0].partition(" [recovered")[0]}
        for frame in filter(None, (re.match(_FRAME, line) for line in lines)):
            if os.path.realpath(frame[1]).startswith(self._report.workdir + os.sep):
                return details | {"path": frame[1], "line": int(frame[2])}
        return details

    def _enter(self, name: str, outcome: str, **details: object) -> None:
        self._report.test(self._id(name), outcome, file=self._package.file(name), **details)

    def _id(self, name: str) -> str:
        return f"{self._package.path}::{name}"


def _logged(logs: Sequence[str]) -> dict[str, object]:
    """t.Log and t.Error print alike, and a fatal one is the last."""
    starts = [n for n, line in enumerate(logs) if not line.startswith(" " * 8)] or [0]
    first = re.match(_LOGGED, logs[starts[-1]])
    if first is None:
        return {"message": "".join(logs[-5:])}
    below = (" ".join(line.split()) for line in logs[starts[-1] + 1 :][:12])
    lines = [first[3], *(line for line in below if not line.startswith(("Error Trace:", "Test:")))]
    details: dict[str, object] = {"message": "\n".join(filter(None, lines))}
    if os.path.exists(first[1]):
        details |= {"path": os.path.abspath(first[1]), "line": int(first[2])}
    return details


class _Package:
    """What a test binary holds, learnt without running it: -test.list would run TestMain again."""

    def __init__(self, binary: str) -> None:
        """Raises OSError unless `go test` built the binary. It runs in the package's folder."""
        main = _text(os.path.join(os.path.dirname(binary), "_testmain.go"))
        self.path: str = re.findall(r'testdeps\.ImportPath = "(.*)"', main)[0]
        self.tests: list[str] = re.findall(r'(?m)^\t\{"((?:Test|Example|Fuzz)\w*)", ', main)
        self.places: dict[str, tuple[str, int]] = {}
        self.may_decline = False
        """Its TestMain has a way out of its own, as for tests that need a database."""
        for file in sorted(glob.glob("*_test.go")):
            text, line, at = _text(file), 1, 0
            for found in re.finditer(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\(", text):
                line, at = line + text.count("\n", at, found.start()), found.start()
                self.places.setdefault(found[1], (os.path.abspath(file), line))
            if own := re.search(r"(?ms)^func TestMain\(.*?(?:\.Run\(\)|^\})", text):
                self.may_decline |= bool(re.search(r"os\.Exit\(0\)|\breturn\n", own[0]))

    def file(self, name: str) -> str | None:
        """Returns the file that holds this test or subtest."""
        return self.places.get(name.partition("/")[0], (None,))[0]

    def selected(self, flags: Mapping[str, str]) -> list[str]:
        """The top-level tests that -run and -skip leave; none if that cannot be told."""
        run, skip = flags.get("run", ""), flags.get("skip", "")
        try:
            wanted = [re.compile(parts[0]) for parts in _alternatives(run)]
            unwanted = [re.compile(p[0]) for p in _alternatives(skip) if skip and len(p) == 1]
        except re.error:
            return []
        return [
            name
            for name in self.tests
            if any(p.search(name) for p in wanted) and not any(p.search(name) for p in unwanted)
        ]


def _alternatives(pattern: str) -> list[list[str]]:
    """Go splits a pattern at each | and / outside brackets."""
    found, depth = [[""]], 0
    for token in re.findall(r"\\.|\[[^]]{0,999}]|.", pattern):
        depth += (token == "(") - (token == ")")
        if token == "|" and not depth:
            found.append([""])
        elif token == "/" and not depth:
            found[-1].append("")
        else:
            found[-1][-1] += token
    return found


def _text(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
