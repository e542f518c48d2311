"""Snapshots as git trees, in a git directory of our own."""

import functools
import json
import os
import posixpath
import re
import stat
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import anyio.to_thread

from ralph_server.core.base.text import one_line
from ralph_server.core.results.changes import LINK, Change, Entry, Span
from ralph_server.host.concurrency import both
from ralph_server.host.fs import spelling
from ralph_server.host.fs.files import write_atomic
from ralph_server.host.snapshots import alternates, git, gitignore, repair, scan, surroundings
from ralph_server.host.snapshots.contents import (
    MAX_FILE_BYTES,
    Coverage,
    SnapshotError,
    blob_id,
    blobs_of,
)
from ralph_server.host.snapshots.ignored_copies import IgnoredCopies
from ralph_server.host.snapshots.ignored_listing import ASK_GIT, ignored_themselves
from ralph_server.host.snapshots.withheld import Withheld
from ralph_server.host.storage import places

_Seen = TypeVar("_Seen")
# On every system the store keeps names as folders list them: see `spelling`.
_CONFIG = f"""\
[core]
repositoryformatversion = 0
filemode = {str(os.name != "nt").lower()}
autocrlf = false
ignoreCase = false
precomposeUnicode = false
longpaths = true
looseCompression = 1
excludesFile =
untrackedCache = false
[gc]
auto = 0
"""
_ATTRIBUTES = "* -text -eol -filter -ident !working-tree-encoding\n"
_USUAL_MODES = (0o644, 0o755)
_ATTEMPTS = 10
# Up to here a new run looks whether the store has every object of its first snapshot.
_QUICK_INDEX_BYTES = 2 * 1024**2
_STUB = ".ralph-nested"


async def _in_thread_if_many(look: Callable[[Sequence[str]], _Seen], names: Sequence[str]) -> _Seen:
    """A look at a few files costs less than a thread."""
    return await anyio.to_thread.run_sync(look, names) if len(names) > 100 else look(names)


class SnapshotStore:
    """A workdir's snapshots. With `sweep`, it drops earlier runs' files that are ignored now."""

    def __init__(self, folder: Path, coverage: Coverage, *, sweep: bool = False) -> None:
        # The files that decide what is ignored cannot hide behind an ignore rule either.
        kept = (".gitignore", *coverage.always, *gitignore.with_parents(coverage.protected))
        self._always = [f"--exclude=!{rule}" for rule in kept]
        self._sweep = sweep
        self.folder = folder
        self.coverage = coverage
        self.workdir = coverage.workdir
        self.skipped: dict[str, str] = {}
        self.ignored_copies = IgnoredCopies(folder, self.workdir)
        self.withheld = Withheld(self.ignored_copies, coverage.run_id)
        self._git = git.for_store(folder, self.workdir)
        self._excludes = folder / "info/exclude"
        self._ready = False
        self._tree: str | None = None
        self._last_step: tuple[str | None, str, list[str]] | None = None
        self._modes: dict[str, int] = {}
        self.mended: list[str] = []
        self._writing = anyio.Lock()
        self._copying = anyio.Lock()
        self._written: set[str] = set()
        try:
            self._modes = dict(json.loads((folder / "modes.json").read_text()))
        except FileNotFoundError:
            pass
        except (ValueError, TypeError):
            (folder / "modes.json").unlink()
            self.mended.append("its record of unusual file modes was damaged, and is made anew")

    async def take(self, also: Sequence[str] = ()) -> str:
        """Take a snapshot and return its tree's id. `also` names files to hold even if ignored."""
        async with self._writing:
            for attempt in range(1, _ATTEMPTS):
                try:
                    return await self._take(also)
                except git.Killed:
                    continue  # A file shrank while git was reading it.
                except SnapshotError as error:
                    if attempt > 1:
                        raise
                    await anyio.to_thread.run_sync(repair.forget_index, self.folder)
                    self.mended.append(f"{one_line(str(error))}; every file is read again")
                    self._ready = False
            return await self._take(also)

    async def _take(self, also: Sequence[str]) -> str:
        before, self._tree = self._tree, None
        if before is None:
            # We hold the workspace's lock, so this is left from a snapshot that was cut short.
            (self.folder / "index.lock").unlink(missing_ok=True)
        reused = not self._ready and (self.folder / "index").exists()
        tracked = [] if self._ready else await self._prepare()
        if reused and self._sweep:
            found, ignored = await both(self._candidates, self._held_though_ignored)
            await self._forget(swept := ignored - set(tracked))
            found = [name for name in found if name not in swept]
        else:
            found = await self._candidates()
        self._ready = True
        candidates = await self.withheld.sift(self._git, found)
        touched = await self._update([*also, *tracked, *candidates])
        after = before if before and not touched else await self._git.text("write-tree")
        if reused and self._sweep and (self.folder / "index").stat().st_size < _QUICK_INDEX_BYTES:
            objects = await self._git.text("rev-list", "--objects", "--no-object-names", after)
            await self._git.require(objects.split())
        if before and before != after and alternates.is_borrowing(self.folder):
            await self._copy_difference(before, after)
        self._tree, self._last_step = after, (before, after, touched)
        self._written.add(after)
        return after

    async def changed_paths(self, before: str, after: str) -> list[str]:
        """Return the paths that differ between two snapshots."""
        if before == after:
            return []
        if self._last_step and self._last_step[:2] == (before, after):
            return self._last_step[2]
        return [change.path for change in (await self.changes([(before, after)]))[0]]

    async def changes(self, pairs: Sequence[tuple[str, str]]) -> list[list[Change]]:
        """Return the changes between the snapshots of each pair."""
        heads = [f"{before} {after}\n" for before, after in pairs]
        raw = await self._git("diff-tree", "-r", "-z", "--stdin", input="".join(heads).encode())
        text, at, result = os.fsdecode(raw), 0, []
        for head in heads:
            if not text.startswith(head, at):
                raise SnapshotError("a snapshot is missing from the store")
            at += len(head)
            changes = []
            while text.startswith(":", at):
                middle = text.index("\0", at)
                end = text.index("\0", middle + 1)
                changes.append(_change(text[at + 1 : middle], text[middle + 1 : end]))
                at = end + 1
            result.append(changes)
        return result

    async def changes_in(self, spans: Sequence[Span]) -> list[tuple[Span, list[Change]]]:
        """Return each span with the changes that it made."""
        steps = await self.changes([(span.before, span.after) for span in spans])
        return list(zip(spans, steps, strict=True))

    async def paths(self, tree: str) -> list[str]:
        """Return the paths in a snapshot."""
        return await self._git.names("ls-tree", "-rz", "--name-only", tree)

    async def listing(self, tree: str) -> tuple[list[str], dict[str, str]]:
        """Return the paths in a snapshot, and the target of each link among them."""
        rows = [row.partition("\t") for row in await self._git.names("ls-tree", "-rz", tree)]
        links = {path: about.split()[2] for about, _, path in rows if about.startswith(LINK)}
        targets = await self.read(set(links.values()))
        paths = [path for _, _, path in rows]
        return paths, {path: os.fsdecode(targets[blob]) for path, blob in links.items()}

    async def keep(self, changes: Sequence[Change]) -> None:
        """Raise SnapshotError unless both sides of each change are stored."""
        await self._git.require(blobs_of(changes))

    async def missing(self, objects: Iterable[str]) -> set[str]:
        """Return those of the object ids whose content the store lacks."""
        return await self._git.missing(objects)

    async def unkept(self) -> list[str]:
        """Return what the latest snapshot left out, but for caches. A folder stands for all in
        it."""
        caches = (f"--exclude={rule}" for rule in self.coverage.left_out)
        return await self._git.names("ls-files", "-zo", "--directory", *caches)

    async def left_out(self) -> list[str]:
        """Return all that the latest snapshot left out. A folder stands for all in it."""
        return await self._git.names("ls-files", "-zo", "--directory")

    async def ignored(self) -> list[str]:
        """Return the ignored files that no snapshot holds. A folder stands for all in it."""
        return ignored_themselves(await self._git.names(*ASK_GIT, *self._always))

    async def read(self, blobs: Collection[str]) -> dict[str, bytes]:
        """Return contents by blob id, or by `tree:path`."""
        if not blobs:
            return {}
        raw = await self._git("cat-file", "--batch", input=git.as_lines(blobs))
        at, contents = 0, {}
        for blob in blobs:
            start = raw.index(b"\n", at) + 1
            size = raw[at:start].split()[-1]
            if not size.isdigit():
                raise SnapshotError(git.NO_CONTENT)
            contents[blob] = raw[start : start + int(size)]
            at = start + int(size) + 1
        return contents

    async def read_at(self, tree: str, paths: Sequence[str]) -> dict[str, bytes]:
        """Return the contents of these files in a snapshot."""
        contents = await self.read([f"{tree}:{path}" for path in paths if "\n" not in path])
        for name in (f"{tree}:{path}" for path in paths if "\n" in path):
            contents[name] = await self._git("cat-file", "blob", name)
        return {path: contents[f"{tree}:{path}"] for path in paths}

    async def search(self, tree: str, needles: Iterable[str]) -> list[str]:
        """Return the text files of a snapshot that hold any of these pieces of a line."""
        asked = "".join(f"{needle}\n" for needle in needles).encode()
        raw = await self._git("grep", "-lzIF", "-f", "-", tree, "--", input=asked, fine=(0, 1))
        return [name.removeprefix(f"{tree}:") for name in os.fsdecode(raw).split("\0")[:-1]]

    async def write(self, data: bytes) -> str:
        """Store content, and return its blob id."""
        async with self._writing:
            blob = await self._git.text("hash-object", "-w", "--stdin", input=data)
            self._written.add(blob)
        return blob

    async def write_files(self, files: Sequence[Path]) -> list[str]:
        """Store the content of files that lie anywhere, and return their blob ids."""
        quoted = (re.sub(r'["\\]', r"\\\g<0>", str(file)).replace("\n", "\\n") for file in files)
        lines = git.as_lines(f'"{name}"' for name in quoted)
        async with self._writing:
            asked = ("hash-object", "-w", "--no-filters", "--stdin-paths")
            blobs = (await self._git.text(*asked, input=lines)).split()
            self._written.update(blobs)
        return blobs

    def permissions(self, path: str) -> int | None:
        """Return the permission bits that a file was last seen with, if they were unusual."""
        return self._modes.get(path)

    async def ignored_at(self, tree: str, paths: Iterable[str]) -> set[str]:
        """Return those of `paths` that the .gitignore files of a snapshot would ignore."""
        names = [p for p in await self.paths(tree) if posixpath.basename(p) == ".gitignore"]
        rules = {
            posixpath.dirname(name) or ".": gitignore.compile_rules(text)
            for name, text in (await self.read_at(tree, names)).items()
        }
        return {path for path in paths if gitignore.is_ignored(path, rules)}

    async def hidden(self) -> list[str]:
        """Return the files that only the workspace's .gitignore files keep out of snapshots."""
        return await self._git.names("ls-files", "-zo", f"--exclude-from={self._excludes}")

    async def copy_borrowed_objects(self, trees: Iterable[str]) -> None:
        """Copy what a seeded store borrows, so that the user's `git gc` cannot take it away."""
        async with self._copying:
            if not alternates.is_borrowing(self.folder):
                return
            packed = {*trees, *self._written}
            await self._pack(packed, ())
            # Git stores nothing that it can borrow, as when the agent has just made a commit.
            async with self._writing:
                await self._pack(self._written - packed, packed)
                alternates.use(self.folder, None)

    async def _copy_difference(self, before: str, after: str) -> None:
        """Copy what an undo of this step needs. A pause or a kill may cut the full copy short."""
        rows = (await self._git.names("diff-tree", "-r", "-t", "-z", before, after))[::2]
        objects = {name for row in rows for name in row.split()[2:4] if int(name, 16)}
        await self._git.pack({before, after, *objects}, self.folder / "objects")

    async def _pack(self, roots: Collection[str], but: Collection[str]) -> None:
        if roots:
            revisions = [*roots, *(f"^{root}" for root in but)]
            await self._git.pack(revisions, self.folder / "objects", "--revs")

    async def _prepare(self) -> list[str]:
        """Bring the store in line with today's ignore rules. Returns the files that the user's
        repository tracks in spite of them."""
        for name in ("objects/info", "objects/pack", "refs", "info"):
            places.make_private(self.folder / name)
        around = await surroundings.survey(self.workdir)
        rules = [*around.ignore_rules(), *self.coverage.left_out]
        if places.state_dir().is_relative_to(self.workdir):
            rules.append(gitignore.literal(places.state_dir().relative_to(self.workdir).as_posix()))
        texts = {
            "config": _CONFIG,
            "info/attributes": _ATTRIBUTES,
            "info/exclude": "\n".join([*rules, ""]),
            "HEAD": "ref: refs/heads/none\n",
        }
        for name, text in texts.items():
            write_atomic(self.folder / name, text.encode(errors="surrogateescape"))
        used = (self.folder / "index").exists()
        tracked: list[str] = []
        if used or alternates.of(self.folder) or not await around.seed(self.folder):
            tracked = await around.tracked_though_ignored()
        return tracked

    async def _held_though_ignored(self) -> set[str]:
        """The files of earlier snapshots that today's rules ignore."""
        return set(await self._git.names("ls-files", "-zci", "--exclude-standard", *self._always))

    async def _candidates(self) -> list[str]:
        """The files that are new, changed or gone, those of nested repositories included."""
        opened: set[str] = set()
        while True:
            if len(self._written) > 1:  # Work has begun.
                names = await scan.differing(self._git, self._always)
            else:
                names = await scan.differing_if_any(self._git, self.folder / "index", self._always)
            nested = {name for name in names if name.endswith("/")} - opened
            if not nested:
                return [name for name in names if not name.endswith("/")]
            # Git looks inside a nested repository once its index has any entry there.
            opened |= nested
            stubs = (f"100644 {blob_id(b'')}\t{name}{_STUB}" for name in nested)
            await self._git.update_index(stubs, "--index-info")

    async def _update(self, names: Sequence[str]) -> list[str]:
        names = await self._without_caches(sorted(set(names)))
        names, misspelt = await self._respell(names)
        known = dict(self.skipped)
        keep, drop = await _in_thread_if_many(self._split_storable, names)
        drop = [name for name in drop if name not in known or name not in self.skipped] + misspelt
        await self._forget(drop)
        if keep:
            add = ("--add", "--remove", "--replace", "--stdin")
            try:
                await self._git.update_index(keep, *add)
            except SnapshotError:
                (self.folder / "index.lock").unlink(missing_ok=True)
                await self._git.update_index(await repair.add_changing(self._git, keep), *add)
        return sorted(name for name in (*keep, *drop) if not name.endswith(_STUB))

    async def _respell(self, names: list[str]) -> tuple[list[str], list[str]]:
        """The names as their folders list them, and the other spellings that the index may hold.
        After a change of case git reports the new name, but still finds a file under the old."""
        if not await _in_thread_if_many(
            functools.partial(spelling.have_aliases, self.workdir), names
        ):
            return names, []
        stored = await self._git.names("ls-files", "-z")

        def respell() -> tuple[list[str], list[str]]:
            spell, twins = spelling.Listings(self.workdir).spell, set(map(spelling.folded, names))
            listed = {n: spell(n) for n in {*names, *stored} if spelling.folded(n) in twins}
            return sorted({listed[n] for n in names}), [n for n in listed if listed[n] != n]

        return await anyio.to_thread.run_sync(respell)

    async def _without_caches(self, names: list[str]) -> list[str]:
        for mark in list(filter(self.coverage.is_cache_mark, names)):
            folder = posixpath.dirname(mark)
            if not folder or mark not in names or await self._git("ls-files", "--", folder):
                continue
            with self._excludes.open("ab") as excludes:
                excludes.write(os.fsencode(f"{gitignore.literal(folder)}/\n"))
            self.skipped[f"{folder}/"] = "an environment or cache"
            names = [name for name in names if not name.startswith(f"{folder}/")]
        return names

    def _split_storable(self, names: Sequence[str]) -> tuple[list[str], list[str]]:
        """The paths to hand to git, and those to take out of the index without a look."""
        keep, drop = [], []
        links: list[str] = []
        modes = dict(self._modes)
        for name in names:
            path = f"{self.workdir}/{name}"
            self.skipped.pop(name, None)
            try:
                info = None if name.startswith(tuple(links)) else os.lstat(path)
            except OSError:
                info = None
            if info and stat.S_ISLNK(info.st_mode):
                links.append(f"{name}/")
                keep.append(name)
            elif not (info and stat.S_ISREG(info.st_mode)):
                drop.append(name)
            elif info.st_size > MAX_FILE_BYTES or not os.access(path, os.R_OK):
                self.skipped[name] = "over 20 MB" if os.access(path, os.R_OK) else "unreadable"
                drop.append(name)
            else:
                keep.append(name)
                modes.pop(name, None)
                if os.name != "nt" and stat.S_IMODE(info.st_mode) not in _USUAL_MODES:
                    modes[name] = stat.S_IMODE(info.st_mode)
        if modes != self._modes:
            self._modes = modes
            write_atomic(self.folder / "modes.json", json.dumps(modes).encode())
        return keep, drop

    async def _forget(self, names: Collection[str]) -> None:
        if names:
            await self._git.update_index(names, "--force-remove", "--stdin")


def _change(fields: str, path: str) -> Change:
    old_mode, new_mode, old_blob, new_blob, _ = fields.split()
    before, after = (
        None if mode == "000000" else Entry(mode=mode, blob=blob)
        for mode, blob in ((old_mode, old_blob), (new_mode, new_blob))
    )
    return Change(path=path, before=before, after=after)
