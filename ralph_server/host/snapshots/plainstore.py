"""Without git: fingerprints of files, which tell what changed. Only a file that is about to be
moved out of the way is kept."""

import gzip
import json
import os
import stat
import time
from collections.abc import Collection, Sequence
from pathlib import Path

import anyio.to_thread
from pathspec import GitIgnoreSpec

from ralph_server.core.results.changes import LINK, Change, Entry
from ralph_server.host.fs.files import write_atomic
from ralph_server.host.snapshots import base, gitignore
from ralph_server.host.storage import places

# A file this new could change again without its times showing it.
_SETTLED_SECONDS = 2


class PlainStore:
    def __init__(self, folder: Path, coverage: base.Coverage) -> None:
        self.folder = folder
        self.coverage = coverage
        self.workdir = coverage.workdir
        self.mended: list[str] = []
        self.skipped: dict[str, str] = {}
        self._known: dict[str, tuple[tuple[int, int], Entry | None]] = {}

    async def take(self) -> str:
        return await anyio.to_thread.run_sync(self._take, abandon_on_cancel=True)

    async def changed_paths(self, before: str, after: str) -> list[str]:
        return [change.path for change in (await self.changes([(before, after)]))[0]]

    async def changes(self, pairs: Sequence[tuple[str, str]]) -> list[list[Change]]:
        loaded = [(self._load(before), self._load(after)) for before, after in pairs]
        return [
            [
                Change(path=path, before=_entry(old.get(path)), after=_entry(new.get(path)))
                for path in sorted(old.keys() | new.keys())
                if old.get(path) != new.get(path)
            ]
            for old, new in loaded
        ]

    async def listing(self, tree: str) -> tuple[list[str], dict[str, str]]:
        entries = self._load(tree)
        links = (self.workdir / path for path, (mode, _) in entries.items() if mode == LINK)
        targets = {
            p.relative_to(self.workdir).as_posix(): os.readlink(p) for p in links if p.is_symlink()
        }
        return list(entries), targets

    async def keep(self, changes: Sequence[Change]) -> None:
        kept = places.make_private(self.folder / "kept")
        for change in changes:
            path = self.workdir / change.path
            if change.before and change.before.mode == LINK:
                write_atomic(kept / change.before.blob, os.fsencode(os.readlink(path)), 0o600)
            elif change.before:
                write_atomic(kept / change.before.blob, path.read_bytes(), 0o600)
                mode = str(stat.S_IMODE(path.stat().st_mode)).encode()
                write_atomic(self._mode_file(change.path), mode)

    async def read(self, blobs: Collection[str]) -> dict[str, bytes]:
        try:
            return {blob: (self.folder / "kept" / blob).read_bytes() for blob in blobs}
        except FileNotFoundError:
            raise base.SnapshotError("a file is missing from the snapshot store") from None

    def permissions(self, path: str) -> int | None:
        return int(self._mode_file(path).read_bytes()) if self._mode_file(path).exists() else None

    def _mode_file(self, path: str) -> Path:
        return self.folder / "kept" / f"mode-{base.blob_id(os.fsencode(path))}"

    def _load(self, tree: str) -> dict[str, list[str]]:
        try:
            return dict(json.loads(gzip.decompress((self.folder / tree).read_bytes())))
        except (OSError, EOFError, ValueError):
            raise base.SnapshotError("a snapshot is missing from the store") from None

    def _take(self) -> str:
        caches = gitignore.compile_rules([*self.coverage.left_out, ".git"])
        rules: dict[str, GitIgnoreSpec] = {}
        listing = {}
        for folder, subfolders, files in os.walk(self.workdir):
            here = Path(folder).relative_to(self.workdir).as_posix()
            prefix = "" if here == "." else f"{here}/"
            if Path(folder) == places.state_dir() or (
                prefix and set(files) & set(self.coverage.cache_marks)
            ):
                subfolders.clear()
                continue
            if ".gitignore" in files:
                lines = gitignore.lines(Path(folder, ".gitignore").read_bytes())
                rules[here] = gitignore.compile_rules(lines)

            def wanted(name: str) -> bool:
                return not (caches.match_file(name) or gitignore.is_ignored(name, rules))

            subfolders[:] = [name for name in subfolders if wanted(f"{prefix}{name}/")]
            for name in filter(wanted, (prefix + file for file in files)):
                entry = self._fingerprint(name)
                if entry == base.UNKEPT:
                    self.skipped[name] = "over 20 MB or unreadable"
                elif entry:
                    listing[name] = [entry.mode, entry.blob]
        data = json.dumps(listing, sort_keys=True).encode()
        tree = base.blob_id(data)
        write_atomic(places.make_private(self.folder) / tree, gzip.compress(data, 1))
        return tree

    def _fingerprint(self, name: str) -> Entry | None:
        path = self.workdir / name
        try:
            info = path.lstat()
        except OSError:
            return None
        stamp = (info.st_mtime_ns, info.st_ctime_ns)
        if name in self._known and self._known[name][0] == stamp:
            return self._known[name][1]
        entry = base.entry_at(path)
        if time.time() - max(info.st_mtime, info.st_ctime) > _SETTLED_SECONDS:
            self._known[name] = (stamp, entry)
        return entry


def _entry(fields: list[str] | None) -> Entry | None:
    return Entry(mode=fields[0], blob=fields[1]) if fields else None
