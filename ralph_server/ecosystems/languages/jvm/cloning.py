"""Keeping a copy's Maven and Gradle builds apart from the user's."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import anyio.to_thread

from ralph_server.ecosystems.build_copy import Copy
from ralph_server.ecosystems.languages.jvm import results
from ralph_server.ecosystems.moves import decoded
from ralph_server.host.fs.files import is_real, remove_folder, write_atomic

_GRADLE = (".gradle", ".gradle.kts")
_NO_BUILD_CACHE = "-Dorg.gradle.caching=false"
# Through variables, as MAVEN_ARGS can hold no path with a space.
_CHAINED = (
    "-Dmaven.repo.local=${env.RALPH_MAVEN_OWN} -Dmaven.repo.local.tail=${env.RALPH_MAVEN_USERS}"
)


def variables(inherited: Mapping[str, str], root: Path, files: Sequence[Path]) -> dict[str, str]:
    """Return the variable that turns off Gradle's build cache, which all folders share.

    It would give a copy the user's test results, whatever the files say that a test reads without
    Gradle's knowledge.
    """
    options = inherited.get("GRADLE_OPTS", "")
    if _NO_BUILD_CACHE in options or not any(file.name.endswith(_GRADLE) for file in files):
        return {}
    return {"GRADLE_OPTS": f"{options} {_NO_BUILD_CACHE}".strip()}


async def set_up(copy: Copy) -> dict[str, str]:
    """Drop Gradle's test results, and return the variables that keep `mvn install` in the copy."""
    tops = {file.parent for file in copy.files if file.name.endswith(_GRADLE)}
    await anyio.to_thread.run_sync(_forget_results, tops)
    has_pom = any(file.name == "pom.xml" for file in copy.files)
    installs = any("install" in words for words in copy.checks.values())
    return _own_repository(copy) if has_pom and installs else {}


def _own_repository(copy: Copy) -> dict[str, str]:
    """Maven writes to a repository of the copy's, and reads the user's behind it.

    Before 3.9 it can do no such thing, and does not read MAVEN_ARGS either.
    """
    own, inherited = copy.private / ".repository", copy.environment.variables
    write_atomic(own / ".gitignore", b"*\n")
    write_atomic(own / "CACHEDIR.TAG", b"Signature: 8a477f597d28d172789f06886806bc55\n")
    return {
        "MAVEN_ARGS": f"{inherited.get('MAVEN_ARGS', '')} {_CHAINED}".strip(),
        "RALPH_MAVEN_OWN": str(own),
        "RALPH_MAVEN_USERS": _users_repository(inherited),
    }


def _users_repository(inherited: Mapping[str, str]) -> str:
    options = " ".join(inherited.get(name, "") for name in ("MAVEN_OPTS", "MAVEN_ARGS"))
    chosen = re.findall(r"-Dmaven\.repo\.local=(\S+)", options)
    home = Path(inherited.get("HOME") or Path.home())
    with contextlib.suppress(OSError):
        settings = decoded((home / ".m2/settings.xml").read_bytes())
        settings = re.sub(r"(?s)<!--.*?-->", "", settings).replace("${user.home}", str(home))
        chosen[:0] = re.findall(r"<localRepository>\s*(.+?)\s*</localRepository>", settings)
    return str(chosen[-1] if chosen else home / ".m2/repository")


def _forget_results(tops: set[Path]) -> None:
    """Or Gradle would keep them for a tree that differs only in files that it does not know of."""
    outermost = (top for top in tops if tops.isdisjoint(top.parents))
    for module in [module for top in outermost for module in results.modules_in(str(top))]:
        folder = Path(module, "build/test-results")
        if is_real(folder):
            remove_folder(folder)
