"""A virtual environment's packages, against their installers' records and the lock files."""

import base64
import csv
import hashlib
import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ralph_server.ecosystems.installed import Installation, LockChange, difference, files_under
from ralph_server.ecosystems.languages.python.cloning import MARK, SITE
from ralph_server.ecosystems.languages.python.environment import SCRIPTS

# These come with the environment itself, and so are in no package's record.
_UNRECORDED = ("_virtualenv.py", "_virtualenv.pth", "easy-install.pth")
_OWN_FILES = re.compile(
    rf"pyvenv\.cfg|CACHEDIR\.TAG|\.lock|lib64|{SCRIPTS}/(?:python|pypy|pydoc|(?:de)?activate).*",
    re.IGNORECASE,
)
_MANIFEST = re.compile(r"(?:pyproject\.toml|setup\.py|setup\.cfg|Pipfile|requirements.*)$")
_PIN = re.compile(r"(?m)^([A-Za-z0-9][\w.-]*)(?:\[[^\]\n]*\])? *==+ *([\w.!+-]+)")
_LOCAL_SOURCES = {"editable", "virtual", "directory"}


class _Record(NamedTuple):
    hash: str
    unpacked_at: float
    """When the file came straight out of its wheel. 0 if it came from a cache of loose files."""


def edited(installation: Installation) -> list[Path]:
    """Return the files that a call wrote, and that are not as an installer recorded them."""
    found = []
    for site in (site for venv in _environments(installation) for site in venv.glob(SITE)):
        files = files_under(site, lambda name: name != "__pycache__")
        written = [Path(file) for file in files if installation.call_that_wrote(file.stat())]
        recorded = _records(site) if written else {}
        found += [file for file in written if not _is_as_installed(file, recorded)]
    return found


def strays(folder: Path, files: list[Path], committed: Collection[str]) -> list[Path]:
    """Return the files in an environment that are neither its own nor in a package's record.

    If there is no manifest, or the folder only has an environment's mark, no record counts.
    """
    if not (folder / MARK).is_file():
        return []
    sites = list(folder.glob(SITE))
    if not sites:
        return files
    has_manifest = any(map(_MANIFEST.search, committed))
    recorded = {file for site in sites for file in _records(site)} if has_manifest else set()
    recorded.update(site / name for site in sites for name in _UNRECORDED)
    unrecorded = (file for file in files if file not in recorded)
    return [f for f in unrecorded if not _OWN_FILES.fullmatch(f.relative_to(folder).as_posix())]


def behind_lock(installation: Installation, lock: LockChange) -> list[str]:
    """Return how the environment differs from what has changed in a lock file."""
    if (venv := _environment_of(lock.path, installation)) is None:
        return []
    installed = _installed(venv)
    if lock.path.suffix == ".txt":
        return _behind_pins(lock, installed)
    before, after = _locked(lock.before), _locked(lock.after)
    needed = _always_needed(lock.after)
    return [
        difference(name, " or ".join(sorted(after[name])), installed.get(name))
        for name in sorted({*before, *after})
        if before[name] != after[name]
        and installed.get(name) not in after[name]
        and (name in installed or name in needed)
    ]


def _environments(installation: Installation) -> list[Path]:
    """The one that the checks use, and then the others in the workdir."""
    active = installation.variables.get("VIRTUAL_ENV")
    folders = [installation.workdir / name for name in installation.ignored]
    folders = [Path(active), *folders] if active else folders
    return [folder for folder in dict.fromkeys(folders) if os.path.isfile(folder / MARK)]


def _environment_of(lock: Path, installation: Installation) -> Path | None:
    """A lock file in a subfolder, as of an example, says nothing of the environment above it."""
    environments = _environments(installation)
    beside = [venv for venv in environments if venv.parent == lock.parent]
    return next(iter(environments if lock.parent == installation.workdir else beside), None)


def _records(site: Path) -> dict[Path, list[_Record]]:
    """Packages that share a namespace may each record the same file."""
    records = defaultdict(list)
    for record in site.glob("*.dist-info/RECORD"):
        installer = record.with_name("INSTALLER")
        is_cached = installer.is_file() and installer.read_bytes().strip() == b"uv"
        unpacked_at = 0 if is_cached else record.stat().st_mtime
        for row in csv.reader(record.read_text("utf-8", "replace").splitlines()):
            if len(row) == 3:
                records[Path(os.path.normpath(site / row[0]))].append(_Record(row[1], unpacked_at))
    return records


def _is_as_installed(file: Path, recorded: dict[Path, list[_Record]]) -> bool:
    if file not in recorded:
        return file.suffix not in (".py", ".pth") or file.name in _UNRECORDED
    # Some wheels record a wrong hash. But uv links files to its cache, so an edit reaches that too,
    # and comes back with a new install.
    if any(file.stat().st_mtime < record.unpacked_at for record in recorded[file]):
        return True
    digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest())
    comparable = {record.hash for record in recorded[file] if record.hash.startswith("sha256=")}
    return not comparable or f"sha256={digest.decode().rstrip('=')}" in comparable


def _installed(venv: Path) -> dict[str, str]:
    folders = (folder.stem.rpartition("-") for folder in venv.glob(f"{SITE}/*.dist-info"))
    return {_name(name): _version(version) for name, _, version in folders}


def _locked(text: str) -> defaultdict[str, set[str]]:
    """The versions of each package. The project's own are not installed from the lock."""
    lock, versions = tomllib.loads(text), defaultdict(set)
    for package in lock.get("package", []):
        if "version" in package and _LOCAL_SOURCES.isdisjoint(package.get("source", {})):
            versions[_name(package["name"])].add(_version(package["version"]))
    return versions


def _always_needed(text: str) -> set[str]:
    """What uv installs on every system. Other packages may be for an extra, or for Windows."""
    needed = set()
    for package in tomllib.loads(text).get("package", []):
        if "." in package.get("source", {}).values():
            tools = package.get("dev-dependencies", {}).get("dev", [])
            wanted = [*package.get("dependencies", []), *tools]
            needed |= {_name(entry["name"]) for entry in wanted if "marker" not in entry}
    return needed


def _behind_pins(lock: LockChange, installed: dict[str, str]) -> list[str]:
    """A project may have several such files, so only one that the environment followed counts."""
    before, after = _pins(lock.before), _pins(lock.after)
    return [
        difference(name, " or ".join(sorted(after[name])), installed[name])
        for name in sorted(after)
        if installed.get(name) in before[name] - after[name]
    ]


def _pins(text: str) -> defaultdict[str, set[str]]:
    versions = defaultdict(set)
    for name, version in _PIN.findall(text):
        versions[_name(name)].add(_version(version))
    return versions


def _name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _version(version: str) -> str:
    """Without a local part such as +cpu, and with 1.2 spelled as 1.2.0 is."""
    public = version.partition("+")[0]
    if not re.fullmatch(r"[\d.]+", public):
        return public
    return public + ".0" * (2 - public.count("."))
