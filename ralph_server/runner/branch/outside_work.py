"""Setting aside an item's work that no snapshot holds, as in a sibling package, and restoring it.

From a worktree, whatever has changed there goes into the next commit. So an unfinished item's must
first go. It is kept as plain copies in the run's folder, as the files were before and after.
"""

import json
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ralph_server.core.base.text import listing
from ralph_server.core.run import events as ev
from ralph_server.host.fs.files import remove, temp_beside, write_atomic
from ralph_server.host.storage import damage, places
from ralph_server.host.worktrees import (
    branches,
    clones,
    commits,
    history,
    records,
    repository,
    working_trees,
)
from ralph_server.host.worktrees.repository import Repository
from ralph_server.host.writing import folders, merge
from ralph_server.runner.branch import commit_work, start_files
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.run import Run

_NAMES = "names.json"


@dataclass(frozen=True)
class Return:
    """What would bring an item's work back. Paths are from the top of the worktree."""

    kept_in: Path
    whole: list[str]
    """The files that nobody has changed since."""
    merged: dict[str, bytes]
    conflicts: tuple[str, ...]
    """From the workdir."""


async def set_aside(tracker: Tracker, item: str) -> None:
    """Take the item's work out of the files. After a kill, another call finishes that."""
    run = tracker.run
    if not (folder := _folder_of(run, item)):
        return
    await commit_work.restore_branch(run)
    async with repository.opened(run.workdir, "set the item's work aside") as repo:
        branch, known = run.state.started.branch or "", run.state.branch
        base = await history.before_agents_commits(repo, branch, known.latest, known.calls)
        edited, users = await _edited_since(tracker, repo, base)
        if not edited:
            return
        before, after = places.make_private(folder / "before"), folder / "after"
        await repository.check_out(repo.git, base, edited - users, before)
        _put(start_files.copies_of(run), before, edited & users)
        _put(repo.top, places.make_private(after), edited)
        write_atomic(folder / _NAMES, json.dumps(sorted({*_names_in(folder), *edited})).encode())
        _put(before, repo.top, edited)
    message = f"Also set aside, and kept in {after}: {listing(repo.from_folder(edited))}"
    run.emit(ev.Notice(message=message))


async def plan_return(run: Run, item: str) -> Return | None:
    """Return how the item's work would come back now, if any is set aside."""
    folder = _folder_of(run, item)
    if not (folder and item in run.state.plan.aside):
        return None
    async with repository.opened(run.workdir, "read the item's work") as repo:
        names, tops = _names_in(folder), (folder / "before", repo.top, folder / "after")
        before, now, after = [await working_trees.digests(top, names) for top in tops]
        whole = [name for name in names if before[name] == now[name] != after[name]]
        contested = {name for name in names if now[name] not in (before[name], after[name])}
        merged = {}
        for name in contested:
            paths = [top / name for top in tops]
            if all(path.is_file() and not path.is_symlink() for path in paths):
                text = await merge.by_git(*(path.read_bytes() for path in paths))
                merged.update({} if text is None else {name: text})
        going = {repo.top / name for name in whole}
        contested.update(name for name in whole if folders.in_the_way(repo.top, name) - going)
        return Return(tops[2], whole, merged, repo.from_folder(contested - merged.keys()))


async def restore(run: Run, item: str) -> bool:
    """Bring back work that has no conflicts, and return whether there was any."""
    if not (back := await plan_return(run, item)):
        return False
    async with repository.opened(run.workdir, "bring the item's work back") as repo:
        _put(back.kept_in, repo.top, back.whole)
        for name, text in back.merged.items():
            write_atomic(repo.top / name, text)
    return bool(back.whole or back.merged)


def _folder_of(run: Run, item: str) -> Path | None:
    number = run.state.branch.last_rounds.get(item)
    return run.folder / f"aside/round-{number}" if number and run.state.spec.worktree else None


def _names_in(folder: Path) -> list[str]:
    try:
        return list(map(str, json.loads((folder / _NAMES).read_bytes())))
    except FileNotFoundError:
        return []
    except (ValueError, TypeError):
        damage.warn(folder / _NAMES, "Copy what you need from the folder beside it yourself.")
        return []


async def _edited_since(tracker: Tracker, repo: Repository, base: str) -> tuple[set[str], set[str]]:
    """The files to set aside, and those that began with uncommitted edits of the user's."""
    run, files = tracker.run, tracker.run.state.files
    now = (await clones.uncommitted(repo, base, tracker.store.coverage)).files
    if not (start := start_files.read(run)):
        return set(), set()
    first = records.start_of(repo.common, run.state.started.branch or "").commit or base
    users = start.files.keys() - set(await branches.changed(repo.git, first, base))
    edited = (now.keys() - users) | {name for name in users if now.get(name) != start.files[name]}
    skipped = files.skipped - set(await tracker.store.paths(files.start_tree or ""))
    large = set(map(repo.from_top, skipped))
    unseen = (name for name in edited if name in large or not repo.has_in_folder(name))
    return {name for name in unseen if not commits.is_nested(repo.top, name)}, users


def _put(source: Path, target: Path, names: Collection[str]) -> None:
    """Make these files as they are under `source`, or gone. No link is followed."""
    present = [name for name in names if folders.entry(source, name)]
    for name in set(names).difference(present):
        if folders.entry(target, name):
            remove(target / name)
            folders.remove_emptied(target, name, stays=lambda folder: False)
    for name in present:
        if not folders.in_the_way(target, name):
            folders.make_room(target, name, {})
            remove(draft := temp_beside(target / name))
            shutil.copy(source / name, draft, follow_symlinks=False)
            draft.replace(target / name)
