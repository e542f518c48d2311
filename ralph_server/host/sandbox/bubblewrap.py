"""Enforcing a policy with bubblewrap.

Only the file system is fenced. Programs share the network and the process ids of the machine, so
they reach local servers, and are found, named and ended like any others.
"""

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ralph_server.core.agent.ports import Variables
from ralph_server.core.base.policy import Access, Policy
from ralph_server.host.processes import programs

PROGRAM = "bwrap"
# Root keeps what tests need, such as starting a database as its own user, and cannot mount.
_ROOT_KEEPS = "CHOWN DAC_OVERRIDE FOWNER FSETID KILL NET_BIND_SERVICE SETFCAP SETGID SETUID"
_GIT_SETTINGS = {"commit.gpgSign": "false", "tag.gpgSign": "false", "core.logAllRefUpdates": "true"}
"""The user's keys are hidden, so git must not sign. A ref is closed through its log, so git must
keep logs."""


def command(policy: Policy, inner: Sequence[str] | str, cwd: Path) -> list[str]:
    """Return the argv that runs an argv, or a string through the shell, under a policy."""
    argv = [programs.find(PROGRAM) or PROGRAM, "--ro-bind", "/", "/"]
    argv += ["--dev-bind", "/dev", "/dev", "--proc", "/proc", "--cap-drop", "ALL"]
    if sys.platform == "linux" and os.geteuid() == 0:
        argv += [word for name in _ROOT_KEEPS.split() for word in ("--cap-add", f"CAP_{name}")]
    argv += [*_mounts(policy), "--chdir", str(cwd), "--"]
    return [*argv, "/bin/sh", "-c", inner] if isinstance(inner, str) else [*argv, *inner]


def variables(policy: Policy, inherited: Mapping[str, str]) -> Variables:
    """Return the variables to change inside."""
    given = inherited.get("GIT_CONFIG_COUNT", "")
    count = int(given) if given.isdecimal() else 0
    for_git = {"GIT_CONFIG_COUNT": str(count + len(_GIT_SETTINGS))}
    for number, (key, value) in enumerate(_GIT_SETTINGS.items(), count):
        for_git |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return {**policy.variables, **for_git, "SSH_AUTH_SOCK": None}


def make_needed(policy: Policy) -> None:
    """Make the needed folders that are missing, but none whose parent is gone too."""
    for folder in policy.needed:
        with contextlib.suppress(OSError):
            folder.mkdir()


def delete_forbidden(policy: Policy) -> None:
    """Delete the files that a program made in spite of the policy."""
    for file in policy.forbidden:
        with contextlib.suppress(OSError):
            file.unlink()


def _mounts(policy: Policy) -> Iterator[str]:
    """Yield the mounts for the places that exist, outermost first. Each costs time, so a place
    that is like its surroundings has none, unless a rename could take closed places along."""
    places = sorted((str(path), access) for path, access in policy.places.items())
    # A name that leads to /dev/null turns something off. Closed, that device could not be opened.
    places = [
        (path, how) for path, how in places if path != os.devnull and os.access(path, os.F_OK)
    ]
    mounted: dict[str, Access] = {"/dev": "write"}
    emptied: list[str] = []
    for path, access in places:
        around = (mounted[outer] for outer in reversed(mounted) if path.startswith(f"{outer}/"))
        is_pinned = access == "write" and any(inner.startswith(f"{path}/") for inner, _ in places)
        if access == next(around, "read") and not is_pinned:
            continue
        mounted[path.rstrip("/")] = access
        if access != "none":
            yield from ("--dev-bind-try" if access == "write" else "--ro-bind-try", path, path)
        elif os.path.isdir(path):
            yield from ("--tmpfs", path)
            emptied.append(path)
        else:
            yield from ("--ro-bind", os.devnull, path)  # It cannot be opened on such a mount.
    for path in emptied:  # Last, as bubblewrap makes the mount points inside them.
        yield from ("--remount-ro", path)
