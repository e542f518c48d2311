"""The secrets that a commit adds: known values, and whatever the scanner's rules find."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field

import anyio.to_thread

from ralph_server.core.results.secrets import AddedSecret
from ralph_server.host.processes import isolation
from ralph_server.host.secrets import committed, scanner
from ralph_server.host.secrets.redactor import Redactor
from ralph_server.host.snapshots.git import Git
from ralph_server.host.storage import places

_DIFF = ("diff-tree", "-r", "-p", "-U0", "--text", "--no-prefix")
_MARKS = ("--output-indicator-new=>", "--output-indicator-old=<")
_TOKEN = re.compile(rb"[\w+/=-]{20,}")

Found = dict[AddedSecret, bytes]
"""Each finding, with its value."""


@dataclass
class _File:
    """The lines that a diff adds to a file."""

    path: str
    numbers: list[int] = field(default_factory=list)
    lines: list[bytes] = field(default_factory=list)


async def between(git: Git, before: str, after: str, redact: Redactor) -> Found:
    """Return the secrets that the commit or tree `after` adds to the commit `before`."""
    diff = await git.configured("core.quotePath=false")(*_DIFF, *_MARKS, before, after)

    def find() -> Found:
        files, removed = _read(diff)
        found = _known(files, redact)
        suspects = _by_rules(files, found.values())
        held = committed.held(git.cwd, before, set(suspects.values()))
        found |= {secret: value for secret, value in suspects.items() if value not in held}
        return {one: value for one, value in found.items() if not (value and value in removed)}

    return await anyio.to_thread.run_sync(find)


async def in_message(git: Git, commit: str, redact: Redactor) -> Found:
    """Return the known secrets in a commit's message."""
    lines = (await git("cat-file", "commit", commit)).partition(b"\n\n")[2].split(b"\n")
    message = _File("(message)", list(range(1, len(lines) + 1)), lines)
    return await anyio.to_thread.run_sync(_known, [message], redact)


def _read(diff: bytes) -> tuple[list[_File], bytes]:
    """The added lines of each file, and all the removed lines."""
    files, removed, number = list[_File](), [], 0
    for line in diff.split(b"\n"):
        if line.startswith(b"+++ "):
            files.append(_File(os.fsdecode(line[4:]).removesuffix("\t")))
        elif hunk := re.match(rb"@@ \S+ \+(\d+)", line):
            number = int(hunk[1])
        elif line.startswith(b">"):
            files[-1].numbers.append(number)
            files[-1].lines.append(line[1:])
            number += 1
        elif line.startswith(b"<"):
            removed.append(line)
    return files, b"\n".join(removed)


def _known(files: list[_File], redact: Redactor) -> Found:
    found = {}
    for file in files:
        data, index, at = b"\n".join(file.lines), 0, 0
        for start, end, secret in sorted(redact.find(data)):
            index, at = index + data.count(b"\n", at, start), start
            line = file.numbers[index]
            one = AddedSecret(path=file.path, line=line, kind=secret.name, is_known=True)
            found[one] = data[start:end]
    return found


def _by_rules(files: list[_File], known: Collection[bytes]) -> Found:
    """The rules take seconds to compile and a while to load, and most commits hold no token."""
    files = [_without(file, set(known)) for file in files]
    files = [file for file in files if any(map(_has_token, file.lines))]
    if not files:
        return {}
    texts = [(ascii(file.path)[1:-1], b"\n".join(file.lines) + b"\n") for file in files]
    cache = places.make_private(places.state_dir() / "scanner")
    try:
        findings = isolation.isolated(scanner.scan, texts, str(cache))
    except (isolation.Crashed, RuntimeError) as error:
        kind = f"the scanner failed: {error}"
        return {AddedSecret(path=file.path, line=file.numbers[0], kind=kind): b"" for file in files}
    return {
        AddedSecret(path=files[index].path, line=files[index].numbers[line - 1], kind=rule): value
        for index, line, rule, value in findings
    }


def _without(file: _File, known: set[bytes]) -> _File:
    """The lines with a known value are reported already."""
    lines = [b"" if any(value in line for value in known) else line for line in file.lines]
    return _File(file.path, file.numbers, lines)


def _has_token(line: bytes) -> bool:
    """Twenty characters that are neither a name nor a number."""
    return any(re.search(rb"\d[A-Za-z]|[A-Z]{3}[a-z]", token) for token in _TOKEN.findall(line))
