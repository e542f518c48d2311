"""Finding what a failed check wanted from beside the repository, which no worktree has.

Neither sign is enough alone. A project may name `../shared` and never load it, and a test may lack
a module because writing that is the goal. So the project must name the path, and the check must
say that it is missing.
"""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ralph_server.host.threads import computed
from ralph_server.host.worktrees import repository
from ralph_server.host.worktrees.records import Worktree

_MISSING = re.compile(
    r"no module named|no such file|ENOENT|does not exist|not found"
    r"|(cannot|can't|could not|failed to|unable to) (cd|find|load|locate|open|read|resolve)",
    re.I,
)
_UPWARD = re.compile(r"(?<![\w./])(?:\./)?\.\.(?![\w.])[\w./@+-]*")
_QUOTED = re.compile(r"""['"`]([\w./@+-]+)['"`]""")
_IMPORT = re.compile(r"\b(?:require|import|from|include)\b")
_NOT_PROSE = (":!*.md", ":!*.rst")
_LONGEST_LINE = 1_000


async def missed(worktree: Worktree, command: str, output: str) -> Path | None:
    """Return what a check failed for lack of, if the user has that beside the repository."""
    lines = (line[:_LONGEST_LINE] for line in output.splitlines())
    complaints = "\n".join(dict.fromkeys(filter(_MISSING.search, lines)))
    if not complaints:
        return None
    git = repository.git_in(worktree.root)
    asked = ("grep", "-IzE", "--untracked", "--no-line-number", "--no-column", "--color=never")
    found = await git(*asked, r"\.\.|__file__", "--", *_NOT_PROSE, fine=(0, 1))
    rows = [row.partition("\0") for row in os.fsdecode(found).split("\n")]
    mentions = [(worktree.root / name, line) for name, _, line in rows if len(line) < _LONGEST_LINE]
    mentions.append((worktree.workdir / "check", command))
    names = await git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return await computed(_first_missed, worktree, mentions, names, complaints)


def _first_missed(
    worktree: Worktree, mentions: Sequence[tuple[Path, str]], names: Sequence[str], complaints: str
) -> Path | None:
    wanted = {
        (path, path.name) for file, line in mentions for path in _paths_in(line, file, worktree)
    }
    links = filter(os.path.islink, (worktree.root / name for name in names))
    wanted |= {(_normal(link.parent / os.readlink(link)), link.name) for link in links}
    # The worktree's own path says nothing, but what follows it does.
    complaints = complaints.replace(str(worktree.root), "")
    for path, name in sorted(wanted, reverse=True):
        if path.is_relative_to(worktree.root):
            continue
        theirs = _resolve(_normal(worktree.original / os.path.relpath(path, worktree.root)))
        if theirs and not theirs.is_relative_to(worktree.original):
            is_around = worktree.original.is_relative_to(theirs)
            if not is_around and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", complaints):
                return theirs
            if module := _module_in(theirs, complaints, worktree.original):
                return module
    return None


def _paths_in(line: str, file: Path, worktree: Worktree) -> Iterator[Path]:
    """Yield the paths that a line may lead to by going up."""
    parts = _QUOTED.findall(line)
    if "__file__" in line:
        ups = len(re.findall(r"\.parent\b|dirname\(|\bpardir\b", line))
        ups += sum(int(index) + 1 for index in re.findall(r"\.parents\[(\d)\]", line))
        yield _normal(file.joinpath(*[".."] * ups, *(part.lstrip("/") for part in parts)))
        return
    joined = ["/".join(parts[parts.index("..") :])] if ".." in parts else []
    for written in joined or _UPWARD.findall(line):
        yield (from_file := _normal(file.parent / written))
        if not (_IMPORT.search(line) or os.path.exists(from_file)):
            yield _normal(worktree.workdir / written)


def _module_in(folder: Path, complaints: str, original: Path) -> Path | None:
    """Return what a folder on the search path holds under a name that is said to be missing."""
    for name in _QUOTED.findall(complaints):
        if re.fullmatch(r"\w[\w-]*([./][\w-]+)*", name):
            held = _resolve(folder / name) or _resolve(folder / name.replace(".", "/"))
            if held and not held.is_relative_to(original):
                return held
    return None


def _resolve(path: Path) -> Path | None:
    """Return what is at a path, which like an import may lack the file's suffix."""
    if os.path.exists(path):
        return path
    return min(map(Path, glob.glob(f"{glob.escape(str(path))}.*")), default=None)


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))
