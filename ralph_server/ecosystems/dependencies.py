"""Giving a copy of a project its own dependencies, and showing that it loads its own code.

`original` is the top of the user's checkout and `root` the top of the copy, both as real paths.
The order is `clone`, the user's own set-up with `moved_variables`, then `variables`.
"""

import contextlib
import functools
import glob
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import anyio.to_thread

from ralph_server.core.agent.ports import Environment
from ralph_server.core.base.errors import Refusal
from ralph_server.ecosystems import builds
from ralph_server.ecosystems.languages.node import cloning as node
from ralph_server.ecosystems.languages.python import cloning as python
from ralph_server.ecosystems.moves import Moves
from ralph_server.host.concurrency import together
from ralph_server.host.fs.files import is_real
from ralph_server.host.storage import places
from ralph_server.host.worktrees import file_copies
from ralph_server.host.worktrees.repository import refusing

_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s;&|()<>="'])+""")
_MOST_WORDS = 2_000
_SCRIPT_BYTES = 100_000
_RECIPES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    **dict.fromkeys(("npm", "pnpm", "yarn"), ("package.json",)),
}
# These say where programs keep their own settings and logins.
_STAYS = re.compile(r"^RALPH_|^XDG_|HOME$|CONFIG_DIR$")


class _Stray(NamedTuple):
    """A module of the project's that a Python finds in the original."""

    program: str
    name: str
    place: Path


async def clone(original: Path, root: Path) -> list[str]:
    """Clone the environments and every node_modules, and return their paths from the root."""
    with refusing("copy the dependencies"):
        sources = await anyio.to_thread.run_sync(_find, original, root)
    await clone_from(sources, original, root)
    return sorted(str(copy.relative_to(root)) for copy in sources)


async def clone_from(sources: Mapping[Path, Path], original: Path, root: Path) -> None:
    """Fill each of these folders of dependencies from its source, and make it the copy's own."""
    with refusing("copy the dependencies"):
        await file_copies.clone_folders(sources)
        await anyio.to_thread.run_sync(_repoint, original, root, sources)


def redirect_links(original: Path, root: Path, names: Iterable[str]) -> None:
    """Make each link among these paths that leads into the original lead into the copy."""
    moves = Moves({original: root})
    for link in (root / name for name in names):
        if os.path.islink(link) and is_real(link.parent):
            target = Path(os.path.normpath(link.parent / os.readlink(link)))
            if (wanted := moves.path(target)) != target:
                os.unlink(link)
                os.symlink(wanted, link)


def is_folder(path: str) -> bool:
    """Whether this is an environment or a node_modules, or a link to one."""
    is_modules = os.path.basename(path) == node.FOLDER and os.path.isdir(path)
    return is_modules or os.path.isfile(f"{path}/{python.MARK}")


def installed(folder: Path) -> dict[str, int]:
    """The dates of the files that an installer writes anew when it changes a package there."""
    patterns = (node if folder.name == node.FOLDER else python).INSTALL_RECORDS
    dates = {}
    for name in (name for pattern in patterns for name in glob.glob(pattern, root_dir=folder)):
        with contextlib.suppress(OSError):
            dates[name] = os.lstat(f"{folder}/{name}").st_mtime_ns
    return dates


def moved_variables(inherited: Mapping[str, str], original: Path, root: Path) -> dict[str, str]:
    """The variables that name the original, such as PATH with its environment activated, as they
    would name the copy. A path that the copy lacks stays as it is."""
    moves = Moves({original: root})
    theirs = {name: value for name, value in inherited.items() if not _STAYS.search(name)}
    moved = {name: moves.text(value, os.path.lexists) for name, value in theirs.items()}
    moved |= python.own_variables(moved, root) | builds.variables(moved, root)
    return {name: value for name, value in moved.items() if value != inherited.get(name)}


async def variables(
    environment: Environment, original: Path, root: Path, checks: Sequence[str]
) -> dict[str, str]:
    """Return what to lay over the environment so that its programs load the copy.

    Refuses checks that would test the original all the same. It runs none, so it needs no reporter.
    """
    with refusing("read the dependencies"):
        scripts = _scripts(environment.workdir, checks)
        _refuse_named_original(original, root, checks, scripts)
        if link := await anyio.to_thread.run_sync(_link_back, original, root):
            raise Refusal(
                f"{link.relative_to(root)} is a link to {link.resolve()}, so a copy would "
                "use your files and not its own. Make the link relative."
            )
        moved = moved_variables(environment.variables, original, root)
        environment = environment.with_variables(moved)
        return moved | await _python_variables(environment, original, root, checks, scripts)


def _refuse_named_original(
    original: Path, root: Path, checks: Sequence[str], scripts: Mapping[str, str]
) -> None:
    # A file of recipes has other uses too, and a script may use $RALPH_PROJECT on purpose.
    recipes = {name for names in _RECIPES.values() for name in names}
    own = {n: text.replace("RALPH_PROJECT", "") for n, text in scripts.items() if n not in recipes}
    for what, text in ({f"The check `{check}`": check for check in checks} | own).items():
        if names_folder(text, original, root):
            raise Refusal(
                f"{what} names {original}, so it would test your files and not a "
                "copy's. Write its paths from the project's folder."
            )


def refuse_shared_installs(
    calls: Iterable[Sequence[str]], environment: Environment, root: Path
) -> None:
    """Refuse calls that would make the user's own environment load the copy from then on."""
    if call := python.shared_installer(calls, environment, root):
        raise Refusal(
            f"`{call}` would install the copy into your own Python. Keep the environment in the "
            "project's .venv, or leave the install out of the check."
        )


def words_of(workdir: Path, checks: Sequence[str]) -> dict[str, list[str]]:
    """The words of each check, and of the scripts and recipes that it runs."""
    return {check: _split([check, *_scripts(workdir, [check]).values()]) for check in checks}


def names_folder(check: str, folder: Path, root: Path | None = None) -> bool:
    """Whether a command names the folder or what is in it: by its path, through a link, from the
    home folder or as $RALPH_PROJECT. What is in the copy at `root` does not count."""
    text = re.sub(r"\$RALPH_PROJECT\b|\$\{RALPH_PROJECT\}", lambda _: str(folder), _at_home(check))
    text = re.sub(r"""["'\\]""", "", text) if not re.search(r"""["'\\]""", str(folder)) else text
    return Moves({folder: root or places.state_dir() / "copy"}).text(text) != text


def _at_home(text: str) -> str:
    return re.sub(r"(?<![\w/.])~(?=/)|\$HOME\b|\$[{(]HOME[})]", lambda _: str(Path.home()), text)


def _words(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(_split(texts)))[:_MOST_WORDS]


def _split(texts: Iterable[str]) -> list[str]:
    words = (re.sub("[\"']", "", word) for text in texts for word in _WORD.findall(_at_home(text)))
    return [word for word in words if "\0" not in word]


def _scripts(workdir: Path, checks: Sequence[str]) -> dict[str, str]:
    """The commands in each shell script or file of recipes that a check runs, by its name."""
    found = {}
    for word in _words(checks):
        for name in _RECIPES.get(word, (word,)):
            with contextlib.suppress(OSError, ValueError, AttributeError):
                if (workdir / name).is_file() and (workdir / name).stat().st_size < _SCRIPT_BYTES:
                    text = (workdir / name).read_text(errors="replace")
                    if name == "package.json":
                        text = "\n".join(map(str, json.loads(text).get("scripts", {}).values()))
                    if word in _RECIPES or name.endswith(".sh") or re.match(r"#!.*sh\b", text):
                        found[name] = re.sub(r"(?m)^[ \t]*#.*", "", text)
    return found


def _own_folders(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """The project's folders with the files in each, and nothing inside its dependencies."""
    for folder, folders, files in os.walk(root):
        yield Path(folder), files
        if python.MARK in files and folder != str(root):
            folders.clear()
        folders[:] = [name for name in folders if name not in (".git", node.FOLDER)]


def _find(original: Path, root: Path) -> dict[Path, Path]:
    """Each copy's source. An environment of another name counts while it is activated."""
    on_path = (Path(entry).parent for entry in os.get_exec_path() if os.path.isabs(entry))
    active = [places.real_entry(venv) for venv in on_path if (venv / python.MARK).is_file()]
    sources = {}
    for folder, _ in _own_folders(root):
        theirs = original / folder.relative_to(root)
        for name in (python.FOLDER, node.FOLDER, *(v.name for v in active if v.parent == theirs)):
            if os.path.isdir(theirs / name):
                sources[folder / name] = (theirs / name).resolve()
    return sources


def _repoint(original: Path, root: Path, sources: Mapping[Path, Path]) -> None:
    # An environment may also have come with the project's files.
    copied = [folder for folder, files in _own_folders(root) if python.MARK in files]
    folders = {copy: original / copy.relative_to(root) for copy in copied} | dict(sources)
    bases = [base for base in map(python.base_of, folders) if base]
    moves = Moves(
        {base: base for base in bases if base.is_relative_to(original)}
        | {source: copy for copy, source in folders.items()}
        | {original: root}
    )
    for copy, source in folders.items():
        for entry in file_copies.entries(copy):
            if entry.is_symlink():
                link = Path(entry.path)
                _relink(link, source / link.relative_to(copy), root, moves)
            elif python.is_stale(entry.name):
                os.unlink(entry.path)
        (node.repoint if copy.name == node.FOLDER else python.repoint)(copy, moves)


def _relink(link: Path, theirs: Path, root: Path, moves: Moves) -> None:
    written = os.readlink(link)
    now = Path(os.path.normpath(link.parent / written))
    if now.is_relative_to(root) and os.path.lexists(now):
        return
    wanted = moves.path(Path(os.path.normpath(theirs.parent / written)))
    if wanted != now:
        link.unlink()
        link.symlink_to(wanted)


def _link_back(original: Path, root: Path) -> Path | None:
    """A link to something of the user's that the copy has too."""
    for entry in file_copies.entries(root):
        if entry.is_symlink():
            real = Path(os.path.realpath(entry.path))
            if real.is_relative_to(original) and not real.is_relative_to(root):
                twin = root / real.relative_to(original)
                if twin.exists() and twin.resolve() != real:
                    return Path(entry.path)
    return None


async def _python_variables(
    environment: Environment,
    original: Path,
    root: Path,
    checks: Sequence[str],
    scripts: Mapping[str, str],
) -> dict[str, str]:
    """Return the PYTHONPATH that leads the checks' Pythons to the copy, if they need one."""
    names = await anyio.to_thread.run_sync(_module_names, root)
    named = python.interpreters(environment, _words([*checks, *scripts.values()]))
    programs = python.interpreters(environment, [*named, "python", "python3"]) if names else []
    needed = set(map(python.identity, python.interpreters(environment, _words(checks))))

    async def ask(program: str, variables: Mapping[str, str]) -> list[_Stray]:
        try:
            seen = environment.with_variables(variables)
            found = await python.loaded_from(seen, program, original, root, names)
        except Refusal:
            # A broken Python that no check names, such as a version manager's stub, loads nothing.
            if python.identity(program) in needed:
                raise
            return []
        return [_Stray(program, name, place) for name, place in found.items()]

    async def find_strays(among: Iterable[str], variables: Mapping[str, str]) -> list[_Stray]:
        answers = await together(*(functools.partial(ask, one, variables) for one in among))
        return [stray for answer in answers for stray in answer]

    led = {}
    if strays := await find_strays(programs, {}):
        homes = [str(root / stray.place.parent.relative_to(original)) for stray in strays]
        paths = filter(None, [*homes, environment.variables.get("PYTHONPATH")])
        led["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(paths))
        left = await find_strays(dict.fromkeys(stray.program for stray in strays), led)
        _refuse_strays(left, "Keep the environment in the project's .venv.")
    for path in python.own_search_paths([*checks, *scripts.values()]):
        left = await find_strays(programs, {"PYTHONPATH": path})
        _refuse_strays(left, f"Where a check sets PYTHONPATH, make it {path}:$PYTHONPATH.")
    return led


def _refuse_strays(strays: Sequence[_Stray], advice: str) -> None:
    if strays:
        program, name, place = strays[0]
        raise Refusal(
            f"{program} loads `{name}` from {place}, so the checks would test your files "
            f"and not a copy's. {advice}"
        )


def _module_names(root: Path) -> list[str]:
    """Every name that could be that of a top-level module of the project's."""
    names: set[str] = set()
    for folder, files in _own_folders(root):
        if modules := [file[:-3] for file in files if file.endswith(".py")]:
            names.update(folder.relative_to(root).parts)
            names.update(() if "__init__" in modules else modules)
    return sorted(filter(str.isidentifier, names))
