"""Prints which of a project's modules this Python would load from its original and not its copy.

It is run by the project's own Python, with -c. It imports nothing of the project's.
"""

from __future__ import annotations

import sys

# The current folder would hide the answer, and a script such as pytest does not search it.
if sys.path[:1] == [""]:
    del sys.path[0]

import contextlib
import json
import os
from importlib.machinery import PathFinder
from importlib.util import find_spec


def place_of(name: str) -> str:
    """Returns the real path that a module would be loaded from, or nothing."""
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return ""
    if not spec:
        return ""
    folders = [path for path in spec.submodule_search_locations or () if os.path.isdir(path)]
    place = folders[0] if folders else spec.origin or ""
    return os.path.realpath(place) if os.path.isabs(place) else ""


def worth_asking(names: list[str]) -> list[str]:
    """Returns the names that an import could find. A project has thousands to search for."""
    listed: set[str] = set()
    for folder in sys.path:
        with contextlib.suppress(OSError):
            listed.update(entry.partition(".")[0] for entry in os.listdir(folder))
    added = [finder for finder in sys.meta_path if finder is not PathFinder]

    def has_a_finder(name: str) -> bool:
        try:
            return any(finder.find_spec(name, None) for finder in added)
        except (ImportError, AttributeError):
            return True

    return [name for name in names if name in listed or has_a_finder(name)]


def main() -> None:
    """Reads the two folders and the names as JSON, and prints each stray module's place."""
    original, root, names = json.load(sys.stdin)
    names = worth_asking(names)
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("__editable__"):  # setuptools may give a folder another name.
            names += [name.partition(".")[0] for name in getattr(module, "MAPPING", ())]
    found = {}
    for name in names:
        place = place_of(name)
        is_theirs = place.startswith(original + os.sep) and not place.startswith(root + os.sep)
        if is_theirs and os.path.exists(root + place[len(original) :]):
            found[name] = place
    print("\n" + json.dumps(found))


if __name__ == "__main__":
    main()
