"""Changing a workspace's settings file, with its comments, spellings and encoding kept."""

from collections.abc import MutableMapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.fs.files import write_atomic
from ralph_server.host.settings import config_files
from ralph_server.host.taskfiles.file_text import decode_file, normalised, read_bytes
from ralph_server.host.taskfiles.source import fold

Table = MutableMapping[str, Any]


def write(
    file: Path, checks: Sequence[str], tolerate: Sequence[str], drop: Sequence[str] = ()
) -> None:
    """Put the checks and the tolerated tests into a file, and take the keys of `drop` out."""
    real = file.resolve()
    if not real.is_relative_to(file.parent.resolve()):
        raise _refusal(file, "it is a link that leads out of the workspace")
    old = decode_file(file.name, read_bytes(real) if real.exists() else b"")
    try:
        text = _edited(normalised(old.text), checks, tolerate, drop)
        data = old.encode(text.replace("\n", "\r\n") if "\r\n" in old.text else text)
    except (TOMLKitError, UnicodeEncodeError) as error:
        raise _refusal(file, str(error)) from None
    config_files.parse(config_files.read_workspace, file.name, text)
    write_atomic(real, data)


def _edited(text: str, checks: Sequence[str], tolerate: Sequence[str], drop: Sequence[str]) -> str:
    document = tomlkit.parse(text)
    for name in drop:
        document.pop(_spelled(document, name), None)
    if tolerate or _spelled(document, "tolerate") in document:
        _set_list(document, "tolerate", tolerate)
    verify = document.setdefault(_spelled(document, "verify"), tomlkit.table())
    if isinstance(verify, MutableMapping):
        _set_list(verify, "commands", checks)
    else:
        _set_list(document, "verify", checks)
    return tomlkit.dumps(document)


def _set_list(table: Table, name: str, values: Sequence[str]) -> None:
    """Entries that stay are left alone, so that each keeps its comment."""
    key = _spelled(table, name)
    if [table.get(key)] == list(values):
        return
    if not isinstance(table.get(key), list):
        table[key] = tomlkit.array().multiline(len(values) > 1)
    entries = table[key]
    for gone in [entry for entry in entries if entry not in values]:
        entries.remove(gone)
    entries.extend(value for value in values if value not in entries)


def _spelled(table: Table, name: str) -> str:
    return next((key for key in table if fold(key) == fold(name)), name)


def _refusal(file: Path, cause: str) -> Refusal:
    return Refusal(f"{file.name} cannot be changed: {cause}. Edit it by hand.", Code.BAD_FILE)
