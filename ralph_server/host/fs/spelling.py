"""Names as folders list them.

Windows and macOS open `Button.js` when asked for `button.js`, and macOS takes `é` for `e` with an
accent after it. To the server a file has one name, the one that its folder lists. So a change of
case alone is a rename like any other, and can be undone.
"""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path


class Listings:
    """The names that folders list. It reads each once, so it is for one look at the disk."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._entries: dict[Path, set[str]] = {}

    def spell(self, name: str) -> str:
        """Return the listed name of what this one opens. A part that opens nothing stays as it
        is."""
        folder, parts = self._top, []
        for part in name.split("/"):
            parts.append(self._entry(folder, part))
            folder /= part
        return "/".join(parts)

    def _entry(self, folder: Path, name: str) -> str:
        if folder not in self._entries:
            if not _has_alias(folder, name):
                return name
            try:
                self._entries[folder] = set(os.listdir(folder))
            except OSError:
                return name
        if name in self._entries[folder] or not os.path.lexists(folder / name):
            return name
        wanted = folded(name)
        return next((entry for entry in self._entries[folder] if folded(entry) == wanted), name)


def is_exact(top: Path, name: str) -> bool:
    """Return False if the name opens something that is listed under another."""
    return Listings(top).spell(name) == name


def listed(path: Path) -> Path:
    """Return an absolute path as its folders list it."""
    top = Path(path.anchor)
    return top / Listings(top).spell("/".join(path.parts[1:]))


def folded(name: str) -> str:
    """Return a form that is equal for any two names that a file system may take for one."""
    return unicodedata.normalize("NFD", name).upper().casefold()


def have_aliases(top: Path, names: Sequence[str]) -> bool:
    """Whether any of these files also opens under another name. A sample would not do: a file
    that is gone tells nothing, and one folder may ignore case where the next does not."""
    return any(_has_alias(top, name) for name in names)


def _has_alias(folder: Path, name: str) -> bool:
    return any(os.path.lexists(f"{folder}/{other}") for other in _others(name) if other != name)


def _others(name: str) -> Iterator[str]:
    yield unicodedata.normalize("NFC", name)
    yield unicodedata.normalize("NFD", name)
    # One letter only, as file systems differ on the likes of ß.
    for at in reversed(range(len(name))):
        if (swapped := name[at].swapcase()) != name[at] and len(swapped) == 1:
            yield name[:at] + swapped + name[at + 1 :]
            return
