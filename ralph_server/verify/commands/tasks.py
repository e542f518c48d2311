"""The commands behind a task that a check starts, as they stood at the start."""

import posixpath
from collections.abc import Iterable, Mapping

from ralph_server.ecosystems import table
from ralph_server.ecosystems.row import TaskRecipe

_FILES = table.every(lambda row: row.programs.task_files)
_READERS = dict(table.every(lambda row: row.programs.task_readers.items()))
_MOST_FILES = 200
MOST_BYTES = 256 * 1024
"""Of a task file or a script, no more is read."""


def files_among(paths: Iterable[str]) -> list[str]:
    """Returns the paths that may define tasks, nearest the top first."""
    found = [path for path in paths if table.is_named(path, _FILES)]
    return sorted((p for p in found if "\n" not in p), key=lambda p: p.count("/"))[:_MOST_FILES]


def behind(words: list[str], base: str, texts: Mapping[str, bytes]) -> TaskRecipe | None:
    """Returns the task that the words start, or None if there is none that can be read."""
    read = _READERS.get(posixpath.basename(words[0]))
    return read(words, base, texts) if read else None
