"""Go. `go test` runs each test binary through `wrapper.py`.

The compiler's errors are read with the other compilers'.
"""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ralph_server.core.results.checks import Finding, Tally
from ralph_server.ecosystems import row
from ralph_server.ecosystems.output.lines import (
    Printout,
    ToolFindings,
    finding,
    first_of_users,
    place,
)
from ralph_server.ecosystems.reports.reporter import Attachment, Record, Reporter
from ralph_server.ecosystems.row import TEST_TASK, lazily, loader, parser
from ralph_server.ecosystems.wrappers import command

_UNBUILT = r"FAIL\t(\S+) \[(?:build|setup) failed\]"
_ERROR = r"([^\s:][^:\n]*\.go):(\d{1,9}):\d{1,9}: "

_HEADER = r"\s*(?:--- (FAIL|PASS|SKIP):|=== (?:RUN|CONT|NAME|PAUSE)) +(\S+)|(?:FAIL|ok  )\t"
_LOGGED = r"\s+([^\s:]+\.go):(\d{1,9}):(?: (.*))?$"
_FRAME = r"\t((?:[A-Za-z]:)?[^:]+\.go):(\d{1,9})(?: \+0x\w+)?$"


def _attach(attachment: Attachment) -> Mapping[str, str]:
    """Through go's settings file where it can be: a Makefile with a GOFLAGS of its own would take
    the variable's value for that, or hand it to `go build`."""
    words = command.words(attachment.folder, "go.wrapper")
    exported = attachment.variables.get("GOFLAGS")
    settings = "" if exported else _settings(attachment.variables)
    flags = exported or ["", *re.findall(r"(?m)^GOFLAGS=(.*)", settings)][-1]
    if words is None or re.search(r"""(?:^|[\s'"])--?exec=""", flags):
        return {}
    flags = f"{flags} '-exec={' '.join(words)}'".lstrip()
    if exported:
        return {"GOFLAGS": flags}
    path = os.path.join(attachment.folder, "go.env")
    with open(path, "wb") as file:
        file.write(os.fsencode(f"{settings}\nGOFLAGS={flags}\n"))
    return {"GOENV": path}


def _settings(variables: Mapping[str, str]) -> str:
    """What `go env -w` wrote."""
    home = variables.get("HOME", "")
    folder = variables.get("XDG_CONFIG_HOME") or f"{home}/.config"
    if sys.platform == "darwin":
        folder = f"{home}/Library/Application Support"
    try:
        with open(variables.get("GOENV") or f"{folder}/go/env", "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _collect(attachment: Attachment, lines: Sequence[str]) -> Iterator[list[Record]]:
    """The packages that did not build, for which no wrapper ran."""
    errors: dict[str, Record] = {}
    records: list[Record] = []
    building = ""
    for line in command.without_echoes(lines, attachment.folder):
        if line.startswith("# "):
            building = line.split()[-1].strip("[]").removesuffix(".test")
        elif error := re.match(_ERROR, line):
            placed = {"message": line[error.end() :], "path": error[1], "line": int(error[2])}
            # go names files from where it ran, which may be another folder.
            exists = (attachment.workdir / error[1]).exists()
            errors.setdefault(building, placed if exists else {"message": line})
        elif unbuilt := re.match(_UNBUILT, line):
            # With no error of its own, it imports a package that has one.
            why = errors.get(unbuilt[1]) or next(iter(errors.values()), {"message": line})
            records.append(
                {"kind": "test", "id": unbuilt[1], "outcome": "failed", "unloaded": True, **why}
            )
    if records:
        yield [{"kind": "start", "runner": "go"}, *records, {"kind": "end"}]


_REPORTER = Reporter(
    attach=_attach,
    collect=_collect,
    lines=rf"FAIL\t\S+ \[|# \S+(?: \[\S+\])?\n|{_ERROR}",
    stopped_it=(r"parsing \$GOFLAGS", "flag provided but not defined: -exec", command.NOT_STARTED),
)


def _read(output: Printout) -> ToolFindings:
    if not output.matches(r"\s*--- FAIL: \S+ \(|ok  \t"):
        return ToolFindings([])
    findings = []
    logs: dict[str, list[str]] = defaultdict(list)
    failed: dict[str, None] = {}
    for match, body in output.take(_HEADER, r"FAIL$|PASS$|# \S|[^\s:]+:\d+:\d+: "):
        if match[2] is None:
            # The end of a package; the next may use the same names.
            findings += _failures(failed, logs)
            logs, failed = defaultdict(list), {}
            output.lines += body
            continue
        logs[match[2]] += body
        if match[1] == "FAIL":
            failed[match[2]] = None
    return ToolFindings(findings + _failures(failed, logs), 0)


def _failures(failed: dict[str, None], logs: dict[str, list[str]]) -> list[Finding]:
    """A test that fails only through its subtests is not a failure of its own."""
    parents = {name.rpartition("/")[0] for name in failed}
    return [_failure(name, logs[name]) for name in failed if name not in parents]


def _failure(name: str, lines: list[str]) -> Finding:
    if panic := next((line for line in lines if line.startswith("panic: ")), None):
        frames = [place(*match.groups()) for match in map(re.compile(_FRAME).match, lines) if match]
        roots = (at.path.rpartition("testing/testing.go")[0] for at in frames)
        library = next(filter(None, roots), "\n")
        at = first_of_users(at for at in frames if not at.path.startswith(library))
        return finding(panic.partition(" [recovered")[0], at, name)
    logged = [(n, match) for n, line in enumerate(lines) if (match := re.match(_LOGGED, line))]
    if not logged:
        return finding("", None, name)
    # t.Log and t.Error print alike, and a fatal one is the last.
    index, last = logged[-1]
    below = [line for line in lines[index + 1 : index + 5] if "Error Trace:" not in line]
    return finding(last[3] or " ".join(below), place(last[1], last[2]), name)


def _tally(output: Printout) -> list[Tally]:
    """go reports on packages, so one that ran any test counts as one."""
    packages = output.matches(r"(?:ok  |FAIL|\?   )\t\S+\t(.+)")
    return [Tally(ran=int("[no test" not in match[1]), skipped=0) for match in packages]


ECOSYSTEM = row.Ecosystem(
    name="go",
    homes=row.Homes(caches={"go": ("$GOCACHE", "$GOMODCACHE", "${GOPATH:-~/go}/pkg")}),
    files=row.FileRules(suffixes=(".go",), test_names=("*_test.go",), settings=("go.work",)),
    programs=row.Programs(
        compiled_caches=("GOCACHE={}/go",),
        harmless=loader(__name__, "commands.RUNNERS"),
        linters=("gofmt",),
        task_runners=("go",),
        lint_tasks=("vet",),
    ),
    builds=row.Builds(files=("go.mod", "go.work")),
    source=row.SourceReaders(
        signs=loader(__name__, "source.LANGUAGE"),
        assertions=loader(__name__, "source.ASSERTIONS"),
        suppressions=(
            r"//[ \t]*+nolint\b(?::[\w,-]+)?",
            r"//[ \t]*+(?:lint:(?:file-)?ignore [\w,]+|revive:disable[\w:-]*|coverage[:-]ignore)",
            r"(?://|/\*)[ \t]*+#nosec\b(?: G\d+)*",
        ),
        find_tests=parser(__name__, "source.LANGUAGE.find_tests"),
        reported_as=lazily(__name__, "commands.reported_as"),
    ),
    results=row.ResultReaders(
        reporters=(_REPORTER,),
        test_readers=(_read,),
        tally=_tally,
        printed_without_folder=("*_test.go",),
    ),
    suggestions=row.Suggestions(
        suggest_tests=lazily(__name__, "commands.tests"),
        single_test=lazily(__name__, "commands.single_test"),
        test_commands=(f"go{TEST_TASK}",),
    ),
)
