"""The JUnit XML that Maven and Gradle leave in each module."""

import functools
import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from ralph_server.ecosystems.output.lines import Location, place
from ralph_server.ecosystems.reports import report_files
from ralph_server.ecosystems.reports.reporter import Attachment, Record

_SETTINGS = ("settings.gradle", "settings.gradle.kts")
_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts", *_SETTINGS)
_NO_MODULES = ("node_modules", "target", "build", "src")
_GAP = 3
"""How many folders down from a build file the next module may be."""
_RAN = ("> Task :", "BUILD SUCCESSFUL", "BUILD FAILED", "[INFO] BUILD ")
_KEPT = r"> Task ((?::[^:]+)*):([^:\s]+) (?:UP-TO-DATE|FROM-CACHE)$"
_NOT_COMPILED = {
    "maven": r"\[ERROR\] Failed to execute goal \S+[cC]ompile .*?on project ([^:\s]+)",
    "gradle": r"> Task (\S*:compile\w+) FAILED$",
}

_LANGUAGES = {"java": ".java", "kotlin": ".kt", "groovy": ".groovy", "scala": ".scala"}
_FRAME = r"(?m)^[ \t]*at (?:[^\s/]*/){0,2}([\w.$]+)\.[^.(\n]+\(([\w$-]+\.\w+):(\d{1,9})\)"


def collect(attachment: Attachment, lines: Sequence[str]) -> Iterator[Iterable[Record]]:
    """Yields a report for Maven and one for Gradle, if they left results for this run."""
    workdir, started = str(attachment.workdir), attachment.started
    ran = any(line.startswith(_RAN) for line in lines)
    modules = list(_modules(workdir, _GAP if ran else 1))
    if not modules:
        return
    kept = set(_kept_by_gradle(workdir, modules, lines))
    found = {
        "maven": [
            (path, module)
            for module in modules
            for plugin in ("surefire", "failsafe")
            for path in _reports(f"{module}/target/{plugin}-reports")
            if report_files.is_fresh(path, started)
        ],
        "gradle": [
            (path, module)
            for module in modules
            for task in report_files.subfolders(f"{module}/build/test-results")
            for path in _reports(f"{module}/build/test-results/{task}")
            if report_files.is_fresh(path, 0 if (module, task) in kept else started)
        ],
    }
    yield from (_report(name, workdir, files, lines) for name, files in found.items() if files)


def _report(
    runner: str, workdir: str, files: list[tuple[str, str]], lines: Sequence[str]
) -> Iterator[Record]:
    from ralph_server.ecosystems.reports import junit

    sources = {module: ModuleSources(module) for module in {module for _, module in files}}
    yield from junit.report(runner, workdir, [(path, sources[module]) for path, module in files])
    # The other modules' reports are then not the whole suite.
    for broken in filter(None, map(re.compile(_NOT_COMPILED[runner]).match, lines)):
        failure = {"outcome": "failed", "unloaded": True, "message": "It does not compile."}
        yield {"kind": "test", "id": broken[1], **failure}
    yield {"kind": "end"}


def modules_in(folder: str) -> Iterator[str]:
    """Yields the folder of each Maven or Gradle module in a folder."""
    return _modules(folder, _GAP)


def _modules(folder: str, reach: int) -> Iterator[str]:
    """The search goes `reach` folders further down, and on from each build file that it finds."""
    has_build_file = report_files.holds(folder, *_BUILD_FILES)
    # A Gradle module may be configured from above, and have no build file of its own.
    if has_build_file or report_files.holds(folder, "build/test-results"):
        yield folder
    reach = _GAP if has_build_file else reach
    for name in report_files.subfolders(folder) if reach else ():
        inner = f"{folder}/{name}"
        if name == "src":
            yield from _modules(inner, min(1, reach - 1))
        elif not name.startswith(".") and (
            name not in _NO_MODULES or report_files.holds(inner, *_BUILD_FILES)
        ):
            yield from _modules(inner, reach - 1)


def _reports(folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in sorted(glob.glob("TEST-*.xml", root_dir=folder))]


def _kept_by_gradle(
    workdir: str, modules: list[str], lines: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """The module and name of each task whose last report Gradle says is still true."""
    built = [module for module in modules if report_files.holds(module, "build/test-results")]
    tasks = {
        task for module in built for task in report_files.subfolders(f"{module}/build/test-results")
    }
    for line in lines:
        if (kept := re.match(_KEPT, line)) and kept[2] in tasks:
            fitting = _folders_of(kept[1], workdir, built)
            yield from ((module, kept[2]) for module in fitting if len(fitting) == 1)


def _folders_of(project: str, workdir: str, modules: list[str]) -> list[str]:
    """The modules that may be the project at this path, such as :libs:core."""
    path = project.replace(":", "/")
    exact = [module for module in modules if module == _root(module, workdir) + path]
    name = project.rpartition(":")[2]
    return exact or [module for module in modules if os.path.basename(module) == name]


def _root(module: str, workdir: str) -> str:
    folder = module
    while not report_files.holds(folder, *_SETTINGS):
        if folder == workdir:
            return module
        folder = folder.rpartition("/")[0]
    return folder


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
