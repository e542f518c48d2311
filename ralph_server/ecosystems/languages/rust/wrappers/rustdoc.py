"""What cargo starts as rustdoc. A runner sees each doctest's binary, but never its name."""

import functools
import os
import re
from collections import Counter
from collections.abc import Sequence

from ralph_server.ecosystems.languages.rust.wrappers import doc_examples, libtest, toolchain
from ralph_server.ecosystems.wrappers import child
from ralph_server.ecosystems.wrappers.report import BinaryReport, is_wanted

_NAME = r"^(.{1,999}?) - (?:(.{0,999}) )?\(line (\d+)\)"
_RUNNER_OPTIONS = ("--test-runtool", "--test-runtool-arg")


def main(arguments: list[str]) -> None:
    """Runs rustdoc, reports its doctests if that is wanted, and exits as it did."""
    argv, run = ["rustdoc", *arguments], None
    try:
        argv = [toolchain.rustdoc(), *_with_their_runner(arguments)]
        if "--test" in argv and libtest.can_log(argv) and is_wanted():
            run = _Run(argv)
    except Exception:
        run = None
    if run is None:
        child.become(argv)
    child.leave(run.finish())


def _with_their_runner(arguments: Sequence[str]) -> list[str]:
    """cargo hands on our runner, which would only slow each doctest down."""
    places = [n for n, word in enumerate(arguments) if word in _RUNNER_OPTIONS]
    runner = [arguments[n + 1] for n in places]
    if runner[-2:-1] != ["rust.wrappers.cargo"]:
        return list(arguments)
    kept = [word for n, word in enumerate(arguments) if n not in places and n - 1 not in places]
    theirs = toolchain.runner(runner[-1])
    return kept + [f"{_RUNNER_OPTIONS[n > 0]}={word}" for n, word in enumerate(theirs)]


class _Run:
    def __init__(self, argv: Sequence[str]) -> None:
        self._argv = argv
        self._report = BinaryReport()
        self._package = os.environ["CARGO_MANIFEST_DIR"]
        self._scope = f"{os.environ['CARGO_PKG_NAME']}/doc"
        self._ids: dict[str, str] = {}
        self._times: Counter[str] = Counter()

    def finish(self) -> int:
        report = self._report
        if toolchain.has_run(report, self._argv):
            return 0
        features = [word for word in self._argv if word.startswith("feature=")]
        report.start("cargo", " ".join(["doc", *features]))
        if not report.asks_within(self._package):
            report.end()
            return 0
        run = libtest.HarnessRun(report, self._enter)
        code = run.run([*self._argv, "--test-args", run.option])
        for name in (name for name, outcome in run.outcomes.items() if outcome == "failed"):
            self._enter(name, "failed", message=run.failure(name)["message"])
        if code and not report.failed:
            message = libtest.read_failure(list(run.last_lines))["message"]
            report.test(self._scope, "failed", unloaded=True, message=message)
        if code or run.summed_up:
            report.end()
        if code > 0 and run.summed_up and report.tolerates_all():
            return 0
        if code:
            toolchain.run_the_rest(report)
        return code

    def _enter(self, name: str, outcome: str, **details: object) -> None:
        file, item, line = re.findall(_NAME, name)[0]
        file = os.path.abspath(file)
        if name not in self._ids:
            # In a block comment, rustdoc counts one line short.
            examples = _examples_in(file)
            places = (int(line), int(line) + 1)
            found = (one.name for at in places for one in examples if at in one.lines)
            # One that a macro pieced together cannot be found, so its item names it.
            title = next(found, f"example of {item.rpartition('::')[2] or 'the crate'}")
            self._times[title] += 1
            times = self._times[title]
            self._ids[name] = f"{title} #{times}" if times > 1 else title
        # The user's file has neither the name nor the line of a stand-in.
        if details:
            what = f"an example of {item or 'the crate'}"
            if stand_in := re.search(rf"{doc_examples.STAND_IN}\d+AtLine(\d+)", item):
                what, line = "the example that started at this line", stand_in[1]
            message = f"In {what}: {details['message']}"
            details = {"message": message, "path": file, "line": int(line)}
        test = f"{self._scope}::{self._ids[name]}"
        self._report.test(test, outcome, file=file, inline=True, **details)


@functools.cache
def _examples_in(path: str) -> list[doc_examples.Example]:
    if not os.path.isfile(path):
        return []
    read = doc_examples.in_source if path.endswith(".rs") else doc_examples.in_markdown
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return list(read(file.read()))
