"""Folders that have been copied, and making a path or a text name the copy."""

import functools
import os
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from ralph_server.host.fs.files import is_real, write_atomic

# What goes before a whole path: not a name's letter, unless it is an option's, as in -I/usr.
_BEFORE = r"(?:(?<![\w.~@+-])|(?<=\s-\w)|(?<=^-\w))"
_AFTER = r"(?![\w~@+-]|\.\w)"
_PLAIN_PATH = r"(?:/[\w.~@+-]+)+"
_LARGEST_TEXT = 2_000_000
_CODEC = (sys.getfilesystemencoding(), "surrogateescape")


class Moves:
    """Translates paths in original folders to those in their copies."""

    def __init__(self, copies: Mapping[Path, Path]) -> None:
        """Each copy, by the real path of its original. The longest match counts, so a folder that
        is given as its own copy stays where it is."""
        self.copies = {**{new: new for new in copies.values()}, **copies}
        self._real = functools.cache(os.path.realpath)

    def path(self, path: Path) -> Path:
        """Returns the copy's path, also for one that gets to an original through a link."""
        for folder in (path, *path.parents):
            if new := self.copies.get(folder):
                return new / path.relative_to(folder)
        for folder in (path, *path.parents):
            real = Path(self._real(folder))
            if any(map(real.is_relative_to, self.copies)):
                return self.path(real / path.relative_to(folder))
        return path

    def text(self, text: str, wanted: Callable[[Path], bool] = lambda new: True) -> str:
        """Returns the text with each original's path replaced, where the new one is `wanted`."""
        # Only a known folder can be told from the words around it when its name has a space.
        known = sorted((re.escape(str(old)) for old in self.copies), key=len, reverse=True)
        pattern = rf"{_BEFORE}(?:(?:{'|'.join(known)}){_AFTER}(?:{_PLAIN_PATH})?|{_PLAIN_PATH})"

        def moved(found: re.Match[str]) -> str:
            new = self.path(Path(found[0]))
            return str(new) if new != Path(found[0]) and wanted(new) else found[0]

        return re.sub(pattern, moved, text)


def decoded(data: bytes) -> str:
    """As `os.fsdecode`, which on Windows refuses what is not UTF-8."""
    return data.decode(*_CODEC)


def rewrite(file: Path, change: Callable[[str], str]) -> bool:
    """Changes a text file that is no link, and returns whether it is now different."""
    if not file.is_file() or not is_real(file) or file.stat().st_size > _LARGEST_TEXT:
        return False
    old = file.read_bytes()
    new = old if b"\0" in old else change(decoded(old)).encode(*_CODEC)
    if new != old:
        write_atomic(file, new)
    return new != old
