"""What cargo and nextest start as the target's runner, for a test binary or any other."""

import os
import re
from collections.abc import Sequence

from ralph_server.ecosystems.languages.rust.wrappers import libtest, toolchain
from ralph_server.ecosystems.wrappers import child
from ralph_server.ecosystems.wrappers.report import BinaryReport, is_wanted


def main(arguments: list[str]) -> None:
    """Runs the binary, reports its tests if that is wanted, and exits as it did."""
    triple, *argv = arguments
    theirs: list[str] = []
    try:
        theirs = toolchain.runner(triple)
        # Only tests and benchmarks are run under the name that holds their hash.
        is_test = re.search(r"-[0-9a-f]{16}$", argv[0]) and libtest.can_log(argv[1:])
        run = _Run(argv) if is_test and is_wanted() and not theirs else None
    except Exception:
        run = None
    if run is None:
        child.become([*theirs, *argv])
    child.leave(run.finish())


class _Target:
    """What the compiler wrote down beside a binary, which runs in its package's folder."""

    def __init__(self, binary: str) -> None:
        with open(f"{binary}.d", encoding="utf-8") as file:
            words = re.findall(r"(?:\\ |\S)+", file.readline().partition(".d: ")[2])
        names = [word.replace("\\ ", " ") for word in words]
        package = os.getcwd()
        self.top = next(
            folder
            for folder in toolchain.ancestors(package)
            if os.path.isfile(os.path.join(folder, names[0]))
        )
        self.root, *_ = self.files = [os.path.normpath(os.path.join(self.top, n)) for n in names]
        self._known = set(self.files)
        within = os.path.relpath(self.root, package).removesuffix(".rs")
        self.is_source = not within.startswith("tests/")
        self.scope = os.environ["CARGO_PKG_NAME"]
        if within not in ("src/lib", "lib"):
            self.scope += "/" + within

    def file(self, name: str) -> str:
        """That of the innermost module around the test that has one."""
        modules = name.replace("r#", "").split("::")[:-1]
        while modules:
            stem = os.path.join(os.path.dirname(self.root), *modules)
            if found := self._known.intersection((f"{stem}.rs", f"{stem}/mod.rs")):
                return found.pop()
            modules.pop()
        return self.root


class _Run:
    def __init__(self, argv: Sequence[str]) -> None:
        self._argv = argv
        self._target = _Target(argv[0])
        self._report = BinaryReport()
        self._has_harness = child.holds(argv[0], libtest.MARK)
        self._waiting: dict[str, None] = {}

    def finish(self) -> int:
        report = self._report
        if toolchain.has_run(report, self._argv):
            return 0
        report.start("cargo", os.path.basename(self._argv[0]))
        if not report.asks_for(self._target.files):
            report.end()
            return 0
        code = self._run_tests() if self._has_harness else self._run_as_one()
        if code:
            toolchain.run_the_rest(report)
        return code

    def _run_tests(self) -> int:
        binary, *arguments = self._argv
        report, target = self._report, self._target
        listing = child.output_of([binary, "--list", *arguments], report.env)
        listed = re.findall(r"(?m)^(\S+): (?:test|benchmark)$", listing)
        for name in listed:
            self._enter(name, "listed")
        self._waiting = dict.fromkeys(listed)
        self._note_running()
        run = libtest.HarnessRun(report, self._on_result)
        code = run.run([binary, run.option, *arguments])
        for name in (name for name, outcome in run.outcomes.items() if outcome == "failed"):
            self._enter(name, "failed", **self._placed(run.failure(name)))
        whole = all(name in run.outcomes for name in listed) and (listed or run.summed_up)
        if code and not (whole and report.failed):
            cause = libtest.read_failure(list(run.last_lines)[-4:])["message"]
            message = f"The test binary ended with status {code}.\n{cause}"
            report.test(target.scope, "failed", unloaded=True, message=message)
        if whole or code:
            report.end()
        return 0 if whole and code > 0 and report.tolerates_all() else code

    def _on_result(self, name: str, outcome: str) -> None:
        self._enter(name, outcome)
        self._waiting.pop(name, None)
        self._note_running()

    def _note_running(self) -> None:
        """The harness tells of no start, but it starts the tests in the order of its list."""
        if first := next(iter(self._waiting), None):
            self._report.running(f"{self._target.scope}::{first}")

    def _run_as_one(self) -> int:
        """With `harness = false`, the exit code is all that is known."""
        self._enter("main", "listed")
        self._report.running(f"{self._target.scope}::main")
        run = libtest.HarnessRun(self._report, lambda *_: None)
        code = run.run(self._argv)
        failure = self._placed(libtest.read_failure(list(run.last_lines))) if code else {}
        self._enter("main", "failed" if code else "passed", **failure)
        self._report.end()
        return 0 if self._report.tolerates_all() else code

    def _placed(self, failure: dict[str, object]) -> dict[str, object]:
        path = os.path.join(self._target.top, str(failure.get("path")))
        is_users = path.startswith(self._report.workdir + os.sep) and os.path.isfile(path)
        return failure | {"path": path if is_users else None}

    def _enter(self, name: str, outcome: str, **details: object) -> None:
        target = self._target
        where = {"file": target.file(name), "inline": target.is_source}
        self._report.test(f"{target.scope}::{name}", outcome, **where, **details)
