"""A warm copy of the project, with its dependencies, that can be set to any tree."""

import contextlib
import functools
import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Self

import anyio.to_thread

from ralph_server.core.agent.ports import Environment, Variables
from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.policy import Places
from ralph_server.ecosystems import builds, dependencies
from ralph_server.host.checkouts import commit_files, other_files, pool
from ralph_server.host.checkouts.git_folder import GitFolder
from ralph_server.host.checkouts.tree_files import TreeFiles, survey_original
from ralph_server.host.concurrency import both
from ralph_server.host.fs.files import is_real, remove_folder
from ralph_server.host.snapshots import patches, surroundings
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.threads import computed
from ralph_server.host.worktrees import file_copies
from ralph_server.host.worktrees.repository import INHERITED, Repository, git_in, refusing
from ralph_server.verify import check_command


class ProjectCopy:
    """A copy of a workdir and of the repository around it, made as a worktree's is."""

    def __init__(
        self, store: SnapshotStore, repo: Repository | None, place: pool.Place, project: Path
    ) -> None:
        prefix = PurePosixPath(repo.prefix if repo else ".")
        self.original = repo.top if repo else store.workdir
        self.root = place.root
        self.workdir = place.root / prefix
        self.record = place.read()
        self.is_warm = bool(self.record.project)
        """An earlier run made it."""
        self.too_large: list[str] = []
        """The files and folders that it lacks."""
        self.record.project = str(project)
        self._store = store
        self._repo = repo
        self._prefix = prefix
        self._git_folder = GitFolder(repo, self.root) if repo else None
        self._place = place
        self._lister = other_files.Lister(
            store.coverage, builds.OBJECTS, prefix, dependencies.is_folder
        )
        self._variables: dict[tuple[str, ...], Variables] = {}

    @classmethod
    async def take(cls, store: SnapshotStore, project: Path, holder: contextlib.ExitStack) -> Self:
        """Return a copy that is the caller's alone until `holder` closes."""
        repo = await surroundings.repository_of(store.workdir)
        # A project that the repository around it knows nothing of, such as a home's, stands alone.
        if repo and repo.top != store.workdir and not await git_in(store.workdir)("ls-files"):
            repo = None
        return cls(store, repo, pool.take(project, holder), project)

    async def set_to(self, tree: str) -> None:
        """Make the copy hold a snapshot, and all else as the original has it now."""
        if self.record.has_borrowed:
            await self.empty()
        self.save_record()
        tree_files = TreeFiles(self._store, self.workdir, self._place.index)
        write = functools.partial(self._write, tree_files, tree)
        await (both(write, self._git_folder.make) if self._git_folder else write())

    async def become(self, clone: commit_files.Clone) -> None:
        """Turn a copy that has just been set to today's files into a clone of a commit."""
        if self._repo is None:
            raise Refusal("The repository tracks no file of the project.")
        with refusing("copy the commit"):
            for path in await commit_files.lay_over(self._repo, self.root, clone):
                self._store.coverage.forget_compiled(path)
        await self._redirect_links(await self.files())

    async def borrow(self, caches: Collection[str]) -> None:
        """Copy these caches of the workdir's, for one trial. The next `set_to` starts anew."""
        self.record.has_borrowed = True
        self.save_record()
        paths = (os.path.normpath(self.workdir / name) for name in caches)
        names = [Path(p).relative_to(self.root).as_posix() for p in paths if not os.path.islink(p)]
        folders = await file_copies.copy_files(self.original, self.root, names)
        await file_copies.clone_folders({self.root / n: self.original / n for n in folders})

    async def environment(self, theirs: Environment, commands: Sequence[str]) -> Environment:
        """Return the original's environment, led to the copy. Refuse checks that would not be."""
        own = {**dict.fromkeys(INHERITED), "GIT_CEILING_DIRECTORIES": str(self.root.parent)}
        git_folders = (self._repo.common, self._repo.own) if self._repo else ()
        closed: Places = dict.fromkeys((self.original, theirs.workdir, *git_folders), "read")
        fenced = theirs.with_places({**closed, self._place.folder: "write"})
        ours, key = fenced.within(self.workdir).with_variables(own), tuple(commands)
        if key not in self._variables:
            folders = self.original, self.root
            moved = await dependencies.variables(ours, *folders, commands)
            led = ours.with_variables(moved)
            for command in commands:
                reading = await computed(check_command.read_in, command, self.workdir)
                dependencies.refuse_shared_installs(reading.programs, led, self.root)
            self._variables[key] = moved
        ours = ours.with_variables(self._variables[key])
        words = dependencies.words_of(self.workdir, commands)
        needed = await builds.set_up_checkout(ours, self.original, self.root, words)
        return ours.with_variables(needed)

    async def empty(self) -> None:
        """Delete all that the copy holds, its builds and caches too."""
        self.is_warm, self.record = False, pool.Record(project=self.record.project)
        self.save_record()
        self._place.index.unlink(missing_ok=True)
        for folder in filter(Path.is_dir, list(self._place.folder.iterdir())):
            await anyio.to_thread.run_sync(remove_folder, folder)

    async def files(self) -> list[str]:
        """Return the copy's files but for its dependencies and caches, as paths from its root."""
        return list((await self._list(self.root, [p.name for p in self.workdir.iterdir()])).files)

    def save_record(self) -> None:
        """Store what is known of the copy, for the next run."""
        self._place.write(self.record)

    async def _write(self, tree_files: TreeFiles, tree: str) -> None:
        store = self._store
        now = await store.take()  # Or a file that was just made would pass for an ignored one.
        theirs, names = await both(
            lambda: survey_original(store), lambda: tree_files.differing(tree)
        )
        linked = list(filter(self._is_linked_dependency, theirs.links))
        wanted = await self._list(self.original, [*theirs.others, *linked])
        if linked:
            tree = await patches.tree_of(store.folder, [(name, None) for name in linked], tree)
            names = await tree_files.differing(tree)
        await tree_files.write(tree, names)
        ours = await tree_files.survey()
        present = await self._list(self.root, ours.others)
        await other_files.mirror(self.original, wanted, self.root, present)
        await self._copy_dependencies(wanted.dependencies)
        installs = (date for some in self.record.dependencies.values() for date in some.values())
        newest = max([*wanted.dates(), *installs], default=0)
        await tree_files.date_last(await store.changed_paths(now, tree), newest)
        if links := [*(str(self._prefix / name) for name in ours.links), *wanted.links()]:
            await self._redirect_links(links)
        self.too_large = wanted.too_large

    async def _redirect_links(self, names: Iterable[str]) -> None:
        """Keep a check from reading or writing the original's files through a link."""
        await anyio.to_thread.run_sync(dependencies.redirect_links, self.original, self.root, names)

    async def _list(self, top: Path, in_project: list[str]) -> other_files.Listing:
        return await anyio.to_thread.run_sync(self._lister.list, top, in_project)

    def _is_linked_dependency(self, link: str) -> bool:
        """Return whether a snapshot's link leads to dependencies elsewhere, which the copy must
        not share. An ignore rule such as `.venv/` matches no link."""
        path = self._store.workdir / link
        is_dependency = dependencies.is_folder(str(path))
        return is_dependency and not path.resolve().is_relative_to(self.original)

    async def _copy_dependencies(self, names: set[str]) -> None:
        """Copy each folder of them anew in which something was installed or removed."""
        known = self.record.dependencies

        def compare() -> dict[str, dict[str, int]]:
            theirs = {name: dependencies.installed(self.original / name) for name in names}
            return {name: some for name, some in theirs.items() if not is_copied(name, some)}

        def is_copied(name: str, theirs: dict[str, int]) -> bool:
            ours = self.root / name
            is_whole = ours.is_dir() and dependencies.installed(ours).keys() == theirs.keys()
            return is_whole and known.get(name) == theirs

        stale, gone = await anyio.to_thread.run_sync(compare), known.keys() - names
        if not (stale or gone):
            return
        self._variables = {}
        for name in (*gone, *stale):
            known.pop(name, None)
        self.save_record()  # A copy that is cut short must not count.
        copies = {name: self.root / name for name in (*gone, *stale)}
        # The tree may have a link where the original has a folder.
        copies = {name: to for name, to in copies.items() if is_real(to.parent)}
        for name in gone & copies.keys():
            await anyio.to_thread.run_sync(remove_folder, copies.pop(name))
        sources = {to: (self.original / name).resolve() for name, to in copies.items()}
        await dependencies.clone_from(sources, self.original, self.root)
        known.update(stale)
        self.save_record()
