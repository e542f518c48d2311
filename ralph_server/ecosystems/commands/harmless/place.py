"""The folder that a command runs in, and what its words name from there."""

import glob
import itertools
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from ralph_server.core.base.shell import Word

_MOST_MATCHES = 2_000


@dataclass(frozen=True)
class Place:
    """The folder that a command runs in, inside a workspace."""

    workspace: Path
    folder: Path
    exact: bool = True
    """False if all that is known is that the command runs in `folder` or somewhere below it."""

    def holds(self, name: str) -> bool:
        """Whether the name stays in the workspace and out of `.git`, and is no pipe or device."""
        if not name or name[0] in "-+@" or (not self.exact and ".." in PurePosixPath(name).parts):
            return False
        path = self.resolved(name)
        if not path.is_relative_to(self.workspace):
            return False
        if any(part.lower() == ".git" for part in path.relative_to(self.workspace).parts):
            return False
        return os.path.isfile(path) or os.path.isdir(path) or not os.path.lexists(path)

    def has(self, name: str) -> bool:
        """As `holds`, but false for a name that leads to nothing."""
        return self.holds(name) and os.path.exists(self.resolved(name))

    def surely_holds(self, name: str) -> bool:
        """As `holds`, but false for a relative name in an unknown folder, as it may be a link."""
        return (self.exact or os.path.isabs(name)) and self.holds(name)

    def resolved(self, name: str) -> Path:
        """Returns the real path that the name leads to."""
        return Path(os.path.realpath(self.folder / name))

    def upwards(self) -> list[Path]:
        """The folder, and those above it in the workspace."""
        return [
            at for at in (self.folder, *self.folder.parents) if at.is_relative_to(self.workspace)
        ]

    def entering(self, word: Word) -> "Place | None":
        """Returns the place after `cd`, which reads `..` without links and searches CDPATH."""
        name = word.text
        if word.is_glob or word.is_expanded or ".." in PurePosixPath(name).parts:
            return None
        if os.environ.get("CDPATH") and name.partition("/")[0] not in ("", "."):
            return None
        if not (self.surely_holds(name) and os.path.isdir(self.resolved(name))):
            return None
        return replace(self, folder=self.resolved(name), exact=True)

    def arguments(self, words: list[Word]) -> list[str] | None:
        """What the program gets, or None if shells or their settings could differ on that."""
        arguments = []
        for word in words:
            found = self._matches(word) if word.is_glob else []
            if found is None or word.is_expanded:
                return None
            arguments += found or [word.text]
        return arguments

    def _matches(self, word: Word) -> list[str] | None:
        # In dash `.*` finds `..`, and in zsh `**` goes through every folder.
        if word.is_expanded or "**" in word.unquoted or not self.surely_holds(f"./{word.text}"):
            return None
        signs = zip(word.text, word.unquoted, strict=True)
        pattern = "".join(sign if sign in "*?[" else f"\\{letter}" for letter, sign in signs)
        if re.search(r"(?:^|\\/)\\\.[^/]*(?<!\\)[*?[]", pattern) or not self.holds(
            _folder_of(word)
        ):
            return None
        # Only `*` means the same everywhere. The other signs pass where nothing could match them.
        wide = re.sub(r"\\(.)|[?[](?:\\[^/]|[^\\])*", _widened, pattern, flags=re.S)
        found = list(itertools.islice(glob.iglob(wide, root_dir=self.folder), _MOST_MATCHES))
        if len(found) == _MOST_MATCHES or (found and re.search(r"[?[]", word.unquoted)):
            return None
        return sorted(found) if all(map(self.holds, found)) else None


def _widened(match: re.Match[str]) -> str:
    return "*" if match[1] is None else glob.escape(match[1])


def _folder_of(word: Word) -> str:
    """Where the search for a glob starts."""
    plain = re.split(r"[*?[]", word.unquoted)[0]
    return os.path.dirname(word.text[: len(plain)]) or "."
