"""The programs that git passes files through on their way into a commit: git-crypt, Git LFS."""

import shutil
from pathlib import Path

from ralph_server.core.base.errors import IN_PLACE, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.core.base.text import one_line
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.worktrees.repository import Repository

_KEYS = "git-crypt"


async def require_working(repo: Repository) -> None:
    """Refuse if a filter that git insists on fails, as it would then fail at the commit."""
    asked = ("config", "--type=bool", "--get-regexp", r"^filter\..*\.required$")
    settings = dict(line.rsplit(" ", 1) for line in (await repo.git.query(*asked)).splitlines())
    for key in (key for key, value in settings.items() if value == "true"):
        name = key.removeprefix("filter.").removesuffix(".required")
        for path in (await repo.git.names("ls-files", "-z", f":(attr:filter={name})"))[:1]:
            try:
                await repo.git("hash-object", f"--path={path}", "--stdin", input=b"")
            except SnapshotError as error:
                cause = one_line(str(error).partition(": ")[2], 300).rstrip(".")
                raise Refusal(
                    f"Git cannot commit {path}, because its filter `{name}` fails ({cause}). "
                    "Install or unlock that program, or",
                    mend=IN_PLACE,
                    hint=Advice.IN_PLACE(),
                ) from error


def copy_keys(source: Path, target: Path) -> None:
    """Copy git-crypt's keys between two checkouts' own git folders, where it looks for them.

    Through a link, `git-crypt lock` in a worktree would delete the user's keys."""
    if (source / _KEYS).is_dir():
        shutil.copytree(source / _KEYS, target / _KEYS, dirs_exist_ok=True)
