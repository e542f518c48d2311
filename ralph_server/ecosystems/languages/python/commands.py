"""Calls of pytest and unittest: those to suggest, their names for tests, and harmless options."""

import functools
import os
import re
from pathlib import PurePosixPath

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems.commands.harmless.options import COUNT, PATH, PYTHON, TEXT, Runner
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.ecosystems.folder import Folder, as_argument, inside, quoted
from ralph_server.ecosystems.languages.python.environment import SCRIPTS
from ralph_server.ecosystems.syntax.source import TestFunction, same_file

_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "Pipfile")
_TEST_FOLDERS = ("tests", "test", ".")
_TEST_FILE = re.compile(r"test.*\.py|.*_test\.py|conftest\.py")
_MANAGERS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv"}


def tests(folder: Folder) -> list[str]:
    """Returns the command for the project's tests: Django's, unittest's or pytest's."""
    files = [
        PurePosixPath(name, file)
        for name in _TEST_FOLDERS
        for file in (folder / name).names()
        if _TEST_FILE.fullmatch(file)
    ]
    if folder.has("manage.py") and not _uses_pytest(folder):
        return [f"{_python(folder)} manage.py test"]
    if files and _only_unittest(folder, files[:5]):
        start = files[0].parent
        is_package = not start.parts or (folder / start).has("__init__.py")
        discover = "" if is_package else f" discover -s {start}"
        return [f"{_python(folder)} -m unittest{discover}"]
    if files or _uses_pytest(folder) or (folder.has(*_MANIFESTS) and folder.has("tests", "test")):
        return [f"{_python(folder)} -m pytest -q"]
    return []


def linters(folder: Folder) -> list[str]:
    """Returns the calls of ruff and mypy, where the project has settings for them."""
    tools = folder.table("pyproject.toml", "tool")
    found = []
    if "ruff" in tools or folder.has("ruff.toml", ".ruff.toml"):
        found.append(f"{_prefix(folder)}ruff check .")
    if "mypy" in tools or folder.has("mypy.ini", ".mypy.ini"):
        settings = folder.table("pyproject.toml", "tool", "mypy")
        has_targets = bool(settings.keys() & {"files", "packages", "modules"})
        found.append(_prefix(folder) + ("mypy" if has_targets else "mypy ."))
    return found


def single_test(root: Folder, file: PurePosixPath, test: TestFunction) -> str:
    """Returns the command that runs only this test."""
    # A package of a monorepo shares the root's environment unless it has one of its own.
    home = root.nearest(file, ".venv", "venv", "manage.py", *_MANAGERS)
    folder, file = root / home, file.relative_to(home)
    python = _python(folder)
    if home.parts and folder.has(".venv"):
        python = os.path.join(".venv", SCRIPTS, "python")
    dotted = quoted(".".join([*file.with_suffix("").parts, *test.scope, test.name]))
    if folder.has("manage.py") and not _uses_pytest(folder):
        return inside(home, f"{python} manage.py test {dotted}")
    if test.scope and _only_unittest(folder, [file]):
        if file.parent.parts and not (folder / file.parent).has("__init__.py"):
            # By name, a folder that is no package loses to any installed package called `tests`.
            start, name = quoted(as_argument(file.parent)), ".".join([*test.scope, test.name])
            dotted = f"discover -s {start} -p {quoted(file.name)} -k {quoted(f'*.{name}')}"
        return inside(home, f"{python} -m unittest {dotted}")
    node = "::".join([as_argument(file), *test.scope, test.name])
    return inside(home, f"{python} -m pytest -q {quoted(node)}")


def reported_as(test: TestFunction, path: str, finding: Finding) -> bool:
    """Whether the finding is about this test, by pytest's id or unittest's dotted name."""
    name = finding.name or ""
    wanted = [*test.scope, test.name]
    if "::" in name:
        file, *names = name.partition("[")[0].split("::")
        return names == wanted and same_file(file, path)
    names = name.partition(" ")[0].split(".")
    module = names[: -len(wanted)]
    if names[-len(wanted) :] != wanted:
        return False
    return module == ["__main__"] or same_file("/".join(module) + ".py", path)


def id_of_printed(name: str) -> str:
    """Returns the id for a doctest as pytest prints it, or a test as unittest does."""
    file, _, title = name.partition("::")
    # pytest starts a doctest's name with its module's, which is some end of the file's path.
    path, words = file.removesuffix(".py").removesuffix("/__init__").split("/"), title.split(".")
    for count in range(len(path), 0, -1):
        if file.endswith(".py") and words[:count] == path[-count:]:
            return f"{file}::{'.'.join(words[count:]) or '__doc__'}"
    if case := re.fullmatch(r"([\w.]+)\.(\w+)\.(test\w*)", name):
        return f"{case[1].replace('.', '/')}.py::{case[2]}::{case[3]}"
    return name


def _prefix(folder: Folder) -> str:
    """What goes before the name of a program in the project's environment."""
    if folder.has(f".venv/{SCRIPTS}"):
        return ""  # Checks run with it first on PATH.
    if manager := next((tool for file, tool in _MANAGERS.items() if folder.has(file)), None):
        return f"{manager} run "
    other = next((name for name in ("venv", "env") if folder.has(f"{name}/pyvenv.cfg")), None)
    return os.path.join(other, SCRIPTS, "") if other else ""


def _python(folder: Folder) -> str:
    prefix = _prefix(folder)
    has_python = prefix or os.name == "nt" or folder.has(f".venv/{SCRIPTS}")
    return f"{prefix}python" if has_python else "python3"


def _uses_pytest(folder: Folder) -> bool:
    marks = ("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py", "test/conftest.py")
    if folder.has(*marks, f".venv/{SCRIPTS}/pytest", f".venv/{SCRIPTS}/pytest.exe"):
        return True
    lists = [name for name in folder.names() if re.fullmatch(r".*requirements.*\.txt", name)]
    return any("pytest" in folder.text(name) for name in (*_MANIFESTS, *lists[:5]))


@functools.lru_cache(1)  # A file's lenses each ask about it.
def _needs_pytest(text: str) -> bool:
    return bool(re.search(r"(?m)^(?:async )?def test|\bpytest\b", text))


def _only_unittest(folder: Folder, files: list[PurePosixPath]) -> bool:
    texts = [folder.head(file) for file in files]
    if any(map(_needs_pytest, texts)) or not any("TestCase" in text for text in texts):
        return False
    return not _uses_pytest(folder)


def _are_unittests(operands: list[str], place: Place) -> bool:
    """unittest imports any dotted name that it is given, and calls what it finds there."""

    def is_ours(name: str) -> bool:
        if not re.fullmatch(r"\w+(\.\w+)*", name):
            return place.has(name)
        top = name.partition(".")[0]
        here = place.has(top) or place.has(f"{top}.py")
        return here and "test" in name.removesuffix(".py").rpartition(".")[2].lower()

    return all(map(is_ours, operands[operands[:1] == ["discover"] :]))


RUNNERS = (
    Runner(
        name="pytest",
        calls=("pytest", f"{PYTHON} -m pytest"),
        letters="lqsvx",
        switches=r"""--quiet --verbose --exitfirst --lf --last-failed --ff --failed-first --co
        --collect-only --no-header --no-summary --showlocals --full-trace --disable-warnings
        --no-cov""",
        valued={
            "-k -m --deselect": TEXT,
            "--ignore": PATH,
            "-r --tb --color --capture --show-capture": r"[a-zA-Z-]+",
            "--maxfail --durations": COUNT,
            "-p": "no:cacheprovider",
        },
    ),
    Runner(
        name="unittest",
        calls=("python -m unittest", f"{PYTHON} -m unittest"),
        letters="bfqv",
        switches="--verbose --quiet --failfast --buffer --locals",
        valued={
            "-k": TEXT,
            "-p --pattern": r"[\w*]*test[\w*]*\.py",
            "-s --start-directory -t": PATH,
        },
        takes=_are_unittests,
        named_by="unittest",
    ),
)
