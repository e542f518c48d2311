"""What a repository shows of how its commit messages are written."""

import contextlib
from pathlib import Path

from ralph_server.core.view import commit_style
from ralph_server.core.view.commit_style import Logged, Style
from ralph_server.host.concurrency import both
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.worktrees import records, repository
from ralph_server.host.worktrees.commits import TRAILER
from ralph_server.host.worktrees.repository import Repository

_COMMITS = 100
_RULE = "config-conventional|conventional-pre-commit|cz_conventional_commits"
_RULE_FILES = ("commitlint.config.*", ".commitlintrc*", "package.json", ".pre-commit-config.yaml")


async def style_of(workdir: Path, branch: str) -> Style:
    """Return the style of the commits before a run's branch. Paths are from the workdir."""
    async with repository.opened(workdir, "read the repository's log") as repo:
        first = records.start_of(repo.common, branch).commit or "HEAD"
        with contextlib.suppress(SnapshotError):  # A partial clone may lack the trees.
            rule = ("grep", "-lE", _RULE, first, "--", *_RULE_FILES)
            log, ruled = await both(lambda: _log(repo, first), lambda: repo.git.query(*rule))
            return commit_style.learn(log, requires_conventional=bool(ruled))
        return Style()


async def _log(repo: Repository, commit: str) -> list[Logged]:
    """Merges, reverts, and the commits of bots and of runs say nothing of the project's habits."""
    git = repo.git.configured("log.showRoot=false", "log.showSignature=false", "core.quotePath=off")
    asked = (
        "log",
        f"-{_COMMITS}",
        "--no-merges",
        "--no-renames",
        "--name-only",
        "--encoding=UTF-8",
    )
    others = ("--invert-grep", f"--grep=^{TRAILER}: ", "--format=%x00%an%n%s")
    log = []
    for entry in (await git.text(*asked, *others, commit, "--")).split("\0")[1:]:
        author, subject, *paths = f"{entry}\n".split("\n")
        if not (author.endswith("[bot]") or subject.startswith('Revert "')):
            log.append(Logged(subject, repo.from_folder(filter(None, paths[:200]))))
    return log
