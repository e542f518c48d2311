"""The packages in node_modules, against the moment of their install and the lock files."""

import json
import math
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from ralph_server.ecosystems.installed import (
    Installation,
    LockChange,
    difference,
    entries_of,
    files_under,
)
from ralph_server.ecosystems.languages.node.cloning import FOLDER

_CODE = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".json")
# Each installer writes one of these when it has put the packages in place.
_INSTALL_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_MANIFESTS = ("package.json", "package.yaml", "deno.json", "deno.jsonc")
_PNPM_FOLDER = re.compile(r".*/\.pnpm/([^/]+)/node_modules")
_PNPM_ENTRY = re.compile(r"(?m)^  ['\"/]*(\S+?)['\"]?:(?: \{\})?\n((?:    .*\n)*)")


def edited(installation: Installation) -> list[Path]:
    """Return the files that a call wrote, other than by installing their package.

    No installer keeps a hash of each file here. But an install writes all of a package's files,
    and then its own record.
    """
    found, seen = [], set[Path]()
    roots = (installation.workdir / name for name in installation.ignored)
    for root in (root for root in roots if root.name == FOLDER):
        installed_at, patches = _installed_at(root, installation.workdir), _patches(root.parent)
        for package in _packages(root, seen):
            files = _edited_in(package, installation, installed_at)
            found += [file for file in files if _from_modules(file) not in patches]
    return found


def strays(folder: Path, files: list[Path], committed: Collection[str]) -> list[Path]:
    """Return the files in a node_modules that are in no package, or all if there is no manifest."""
    if folder.name != FOLDER:
        return []
    if not any(name.rpartition("/")[2] in _MANIFESTS for name in committed):
        return files

    def is_installed(parts: tuple[str, ...]) -> bool:
        package = folder.joinpath(*parts[: 2 if parts[0].startswith("@") else 1])
        # Installers and their scripts keep what is not a package under names with a dot.
        return parts[0].startswith(".") or (package / "package.json").is_file()

    inside = (file for file in files if file != folder)
    return [file for file in inside if not is_installed(file.relative_to(folder).parts)]


def behind_lock(installation: Installation, lock: LockChange) -> list[str]:
    """Return how node_modules differs from what has changed in a lock file."""
    if not (lock.path.parent / FOLDER).is_dir():
        return []
    return _behind_pnpm(lock) if lock.path.suffix == ".yaml" else _behind_npm(lock)


def _packages(modules: Path, seen: set[Path]) -> Iterator[Path]:
    """The packages that can be loaded from a folder. pnpm also keeps ones that nothing links to."""
    waiting = [modules]
    while waiting:
        for entry in entries_of(waiting.pop()):
            path = Path(os.path.realpath(entry) if entry.is_symlink() else entry)
            if entry.name.startswith(".") or path in seen:
                continue
            seen.add(path)
            if entry.name.startswith("@"):
                waiting.append(path)
            elif not entry.is_symlink():
                waiting.append(path / FOLDER)
                yield path
            elif version := _PNPM_FOLDER.match(path.as_posix()):
                waiting.append(Path(version[0]))
                # A dependency on a folder shares its files with the project's source.
                if "file+" not in version[1] or ".tgz" in version[1]:
                    yield path


def _edited_in(package: Path, installation: Installation, installed_at: float) -> list[Path]:
    files = files_under(package, lambda name: name != FOLDER and not name.startswith("."))
    code = {file.path: file.stat() for file in files if file.name.endswith(_CODE)}
    oldest = min((info.st_ctime for info in code.values()), default=0)
    return [
        Path(path)
        for path, info in code.items()
        if (began := installation.call_that_wrote(info))
        and (oldest < began or info.st_mtime > installed_at)
    ]


def _installed_at(modules: Path, workdir: Path) -> float:
    """When the last install ended. A workspace's packages share the record at its top."""
    folders = [folder for folder in modules.parents if folder.is_relative_to(workdir)]
    if any(next(folder.glob("bun.lock*"), None) for folder in folders):
        return math.inf  # Bun writes no record.
    records = (folder / FOLDER / name for folder in folders for name in _INSTALL_RECORDS)
    return max((record.stat().st_mtime for record in records if record.exists()), default=0)


def _patches(project: Path) -> str:
    """The project's own patches, which patch-package applies after every install."""
    return "".join(patch.read_text("utf-8", "replace") for patch in project.glob("patches/*.patch"))


def _from_modules(file: Path) -> str:
    return f"{FOLDER}/{file.as_posix().rpartition(f'/{FOLDER}/')[2]}"


def _behind_npm(lock: LockChange) -> list[str]:
    before, after = (json.loads(t or "{}").get("packages", {}) for t in (lock.before, lock.after))
    found = []
    for place in sorted({*before, *after}):
        entry = after.get(place, {})
        locked = entry.get("version")
        if f"{FOLDER}/" not in place or locked == before.get(place, {}).get("version"):
            continue
        installed = _version_in(lock.path.parent / place)
        is_excused = entry.get("link") or (installed is None and entry.get("optional"))
        if installed != locked and not is_excused:
            found.append(difference(place.rpartition(f"{FOLDER}/")[2], locked, installed))
    return found


def _version_in(package: Path) -> str | None:
    try:
        return str(json.loads((package / "package.json").read_bytes())["version"])
    except (OSError, ValueError, KeyError):
        return None


def _behind_pnpm(lock: LockChange) -> list[str]:
    """pnpm keeps a lock file of what it has installed."""
    own = lock.path.parent / FOLDER / ".pnpm/lock.yaml"
    installed = _pnpm_packages(own.read_text("utf-8") if own.exists() else "")
    before, after = _pnpm_packages(lock.before), _pnpm_packages(lock.after)
    new = [key for key in after if key not in before and not _is_for_some_systems(after[key])]
    gone = [key for key in before if key not in after]
    missing = [f"{key} is locked, but is not installed" for key in new if key not in installed]
    return missing + [
        f"{key} is no longer locked, but is installed" for key in gone if key in installed
    ]


def _pnpm_packages(text: str) -> dict[str, str]:
    """What the last document says of each `name@version`. An earlier one locks pnpm itself."""
    document = text.replace("\r\n", "\n").rpartition("\n---\n")[2]
    listed = document.partition("\npackages:\n")[2]
    packages, _, snapshots = listed.partition("\nsnapshots:\n")
    about = dict(_PNPM_ENTRY.findall(packages))
    for key, more in _PNPM_ENTRY.findall(snapshots):
        if (plain := key.partition("(")[0]) in about:
            about[plain] += more
    return about


def _is_for_some_systems(about: str) -> bool:
    return "\n    optional: true" in f"\n{about}"
