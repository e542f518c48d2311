"""JUnit XML files as a report."""

import functools
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from ralph_server.ecosystems.output.lines import Location, first_of_users, place
from ralph_server.ecosystems.reports.junit_xml import JunitCase, Unreadable, cases_in
from ralph_server.ecosystems.reports.reporter import BadReport, Record

# What runners call a class that could not be set up. No such test is there once it is mended.
_WHOLE_CLASS = ("", "initializationError", "classMethod", "executionError")
_NOT_RUN = ("notrun", "disabled", "skipped")
_PLACE = r"(?<![^\s(\"'\[])(?:file://)?([^\s:()\"'\[]{1,300}\.\w{1,6})(?::|\", line )(\d{1,9})"
_ID_PART_CHARS = 490
_CLASS = r"[\w.$/-]+"
_FUNCTION = r"(?:[\w$/]+|[^\W\d][^()\[]*\([\w\s,.\[\]]*\))(?:\[.*\])?"
"""Such as `adds`, `adds[1]` or Kotlin's `adds two numbers()`."""


class Sources(Protocol):
    """Where a report's tests are written."""

    def file_of(self, classname: str) -> str | None:
        """Returns the file that holds this class, if that can be told."""

    def place_in(self, trace: str, classname: str) -> Location | None:
        """Returns the place in the user's files that a failure's trace names."""


class PrintedPaths:
    """For a runner of which nothing is known."""

    def __init__(self, workdir: str) -> None:
        self._workdir = workdir

    def file_of(self, classname: str) -> str | None:
        """Returns None, as a class's name tells nothing here."""
        return None

    def place_in(self, trace: str, classname: str) -> Location | None:
        """Returns the first place in the trace that is a file of the user's."""
        places = (place(*found) for found in re.findall(_PLACE, trace))
        return first_of_users(at for at in places if _existing(self._workdir, at.path))


def report(runner: str, workdir: str, files: Iterable[tuple[str, Sources]]) -> Iterator[Record]:
    """Yields all records but "end". A bad file is raised last, so it hides no other's failures."""
    yield {"kind": "start", "runner": runner}
    times: dict[str, int] = {}
    existing = functools.lru_cache(1_000)(functools.partial(_existing, workdir))
    problem = None
    for path, sources in files:
        failed: dict[object, str] = {}  # The id of each function whose latest try failed.
        try:
            for case in cases_in(path):
                record = _record(case, sources, existing)
                test, function = sys.intern(record["id"]), _function(case)
                if function in failed and record["outcome"] != "skipped":
                    record["id"] = failed.pop(function)
                else:
                    times[test] = times.get(test, 0) + 1
                    record["id"] = test if times[test] == 1 else f"{test} #{times[test]}"
                if function and record["outcome"] == "failed" and not record.get("unloaded"):
                    failed[function] = record["id"]
                if case.failed_before and record["outcome"] == "passed":
                    yield record | {"outcome": "failed"}
                yield record
        except Unreadable as error:
            shown = path.removeprefix(os.path.join(workdir, ""))
            problem = problem or f"The test report {shown} {error}."
    if problem:
        raise BadReport(problem)


def _function(case: JunitCase) -> object:
    """What is equal for the tries of one test. None for a title, which two tests may share."""
    owner, name = (case.attributes.get(key, "") for key in ("classname", "name"))
    if owner == name or not (re.fullmatch(_CLASS, owner) and re.fullmatch(_FUNCTION, name)):
        return None
    suites = tuple(tuple(suite.items()) for suite in case.suites)
    return owner, name, case.attributes.get("file"), case.attributes.get("line"), suites


def _record(
    case: JunitCase, sources: Sources, existing: Callable[[str], str | None]
) -> dict[str, Any]:
    given = case.attributes
    suites = (suite["name"] for suite in case.suites if suite.get("name"))
    scope, name = given.get("classname") or " > ".join(suites) or "tests", given.get("name", "")
    file = given.get("file") or (case.suites and case.suites[-1].get("file"))
    record: dict[str, Any] = {
        "kind": "test",
        "id": f"{scope[-_ID_PART_CHARS:]}::{name[:_ID_PART_CHARS]}",
        "outcome": "passed",
        "file": existing(file) if file else sources.file_of(scope),
    }
    if case.results - {"skipped"}:
        trace, message = case.trace.strip(), case.message
        record |= {"outcome": "failed", "message": message or "\n".join(trace.splitlines()[:5])}
        if at := sources.place_in(trace, scope):
            record |= {"path": at.path, "line": at.line}
        if name in (*_WHOLE_CLASS, scope) or message == "collection failure":
            record["unloaded"] = True
    elif case.results or given.get("status") in _NOT_RUN:
        record["outcome"] = "skipped"
    return record


def _existing(workdir: str, path: str) -> str | None:
    return path if os.path.isfile(os.path.join(workdir, path)) else None
