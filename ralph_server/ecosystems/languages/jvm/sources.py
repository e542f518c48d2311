"""From a class or a stack trace to a module's source files."""

import functools
import os
import re

from ralph_server.ecosystems.output.lines import Location, place
from ralph_server.ecosystems.reports import report_files

_LANGUAGES = {"java": ".java", "kotlin": ".kt", "groovy": ".groovy", "scala": ".scala"}
_FRAME = r"(?m)^[ \t]*at (?:[^\s/]*/){0,2}([\w.$]+)\.[^.(\n]+\(([\w$-]+\.\w+):(\d{1,9})\)"


class ModuleSources:
    """The source folders of one Maven or Gradle module."""

    def __init__(self, module: str) -> None:
        self._roots = [
            (f"{module}/src/{name}/{language}", name == "main")
            for name in report_files.subfolders(f"{module}/src")
            for language in _LANGUAGES
            if report_files.holds(f"{module}/src/{name}", language)
        ]
        self._find = functools.lru_cache(1_000)(self._search)

    def file_of(self, classname: str) -> str | None:
        """Returns the file that holds this test class."""
        stem = classname.partition("$")[0].replace(".", "/")
        found = (self._find(stem + suffix, False) for suffix in _LANGUAGES.values())
        return next(filter(None, found), None)

    def place_in(self, trace: str, classname: str) -> Location | None:
        """The innermost call in this module's own code."""
        for owner, file, line in re.findall(_FRAME, trace):
            if path := self._find("/".join([*owner.split(".")[:-1], file]), True):
                return place(path, line)
        return None

    def _search(self, path: str, also_main: bool) -> str | None:
        paths = (f"{root}/{path}" for root, is_main in self._roots if also_main or not is_main)
        return next(filter(os.path.isfile, paths), None)
