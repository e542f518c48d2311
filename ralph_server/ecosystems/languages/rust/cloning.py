"""Keeping a copy of a project from building into the user's own target folder.

In a shared folder, cargo takes either project's build for the other's.
"""

import contextlib
import itertools
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ralph_server.ecosystems.build_copy import Copy

# Each setting of cargo's `build` table that names a folder, with the variables that override it.
_FOLDERS = {
    "target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
    "build-dir": ("CARGO_BUILD_BUILD_DIR",),
}
_OPTIONS = {"--target-dir", *itertools.chain(*_FOLDERS.values())}


def variables(inherited: Mapping[str, str], root: Path, files: Sequence[Path]) -> dict[str, str]:
    """Return the variables that replace each shared folder with one in the copy."""
    packages = [file.parent for file in files if file.name == "Cargo.toml"]
    configs = list(_configs(inherited, packages)) if packages else []
    own: dict[str, str] = {}
    for setting, names in _FOLDERS.items():
        given = [name for name in names if inherited.get(name)]
        chosen = [root / inherited[name] for name in given] or [
            base / str(build[setting]) for base, build in configs if setting in build
        ]
        if any(_is_shared(folder, root) for folder in chosen):
            own |= dict.fromkeys(given or names[:1], str(root / "target"))
    return own


async def set_up(copy: Copy) -> dict[str, str]:
    """Refuse a shared folder that no variable can replace: a check's own choice, or a link."""
    for check, words in copy.checks.items():
        for option, word in itertools.pairwise(words):
            # A file of recipes may name a folder for a task that is never run.
            if option in _OPTIONS and (Path(word).name in check or copy.path(word).is_dir()):
                copy.require_own(copy.path(word), "Set CARGO_TARGET_DIR outside the check.")
    if not any(map(copy.environment.variables.get, _FOLDERS["target-dir"])):
        for file in copy.files:
            if file.name == "Cargo.toml" and file.with_name("target").is_symlink():
                copy.require_own(file.with_name("target"), "Have git ignore the link `target`.")
    return {}


def _is_shared(folder: Path, root: Path) -> bool:
    if "{cargo-cache-home}" in str(folder):
        return True
    return not Path(os.path.realpath(folder)).is_relative_to(root)


def _configs(
    inherited: Mapping[str, str], packages: Sequence[Path]
) -> Iterator[tuple[Path, Mapping[str, object]]]:
    """Each `build` table that cargo may read there, with the folder that its paths start from."""
    above = {folder for package in packages for folder in (package, *package.parents)}
    home = inherited.get("CARGO_HOME") or Path(inherited.get("HOME") or Path.home(), ".cargo")
    for folder in {Path(home), *(folder / ".cargo" for folder in above)}:
        for name in ("config", "config.toml"):
            yield from _read(folder / name)


def _read(file: Path) -> Iterator[tuple[Path, Mapping[str, object]]]:
    # cargo itself reports a file that is damaged.
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
        config = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        yield file.parent.parent, dict(config.get("build", {}))
        for entry in config.get("include", []):
            yield from _read(file.parent / (entry if isinstance(entry, str) else entry["path"]))
