"""Having `go test` run each test binary through `wrapper.py`."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence

from ralph_server.ecosystems.reports.reporter import Attachment, Record, Reporter
from ralph_server.ecosystems.wrappers import command

_UNBUILT = r"FAIL\t(\S+) \[(?:build|setup) failed\]"
_ERROR = r"([^\s:][^:\n]*\.go):(\d{1,9}):\d{1,9}: "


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


REPORTER = Reporter(
    attach=_attach,
    collect=_collect,
    lines=rf"FAIL\t\S+ \[|# \S+(?: \[\S+\])?\n|{_ERROR}",
    stopped_it=(r"parsing \$GOFLAGS", "flag provided but not defined: -exec", command.NOT_STARTED),
)
