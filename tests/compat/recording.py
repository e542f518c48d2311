"""A project and its state folder as one JSON file that names no machine."""

import base64
import hashlib
import json
import os

from tests.support.scenario import write

BRANCH = "ralph/fix-add"
"""The branch of every recorded worktree."""


def pack(root):
    """Returns the recording of `project` and `state` in `root`."""
    return {
        mask(entry.relative_to(root).as_posix(), root): _pack_file(entry, root)
        for entry in sorted([*root.glob("project/**/*"), *root.glob("state/**/*")])
        if not entry.is_dir() or not any(entry.iterdir())
    }


def restore(recording, root):
    """Fills `root` with `project` and `state`."""
    for name, file in json.loads(recording.read_text()).items():
        path = root / unmask(name, root)
        if file is None:
            path.mkdir(parents=True, exist_ok=True)
            continue
        if "lines" in file:
            data = unmask("\n".join(file["lines"]), root).encode()
        else:
            data = base64.b64decode(file["base64"])
        write(path.parent, {path.name: data})
        # Undo goes by the dates of the project's files. Old dates in the state would get it pruned.
        if name.startswith(("project/", "state/worktrees/<WORKTREE>/")):
            os.utime(path, (file["mtime"], file["mtime"]))


def mask(text, root):
    """Puts a placeholder for each name that depends on where `root` is."""
    for placeholder, name in _local_names(root).items():
        text = text.replace(name, placeholder)
    return text


def unmask(text, root):
    """Fills in the placeholders for `root`."""
    for placeholder, name in _local_names(root).items():
        text = text.replace(placeholder, name)
    return text


def _local_names(root):
    # Spelled out, so that a new way to name a folder does not find old runs by luck.
    branch_key = _key(root / "project/.git" / BRANCH)
    worktree = f"fix-add-{branch_key[:10]}"
    return {
        "<ROOT>": str(root),
        "<KEY>": _key(root / "project"),
        "<BRANCH-KEY>": branch_key,
        "<WORKTREE>": worktree,
        "<WORKTREE-KEY>": _key(root / "state/worktrees" / worktree),
    }


def _key(path):
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def _pack_file(path, root):
    if path.is_dir():
        return None
    data, file = path.read_bytes(), {"mtime": path.stat().st_mtime}
    if data.isascii() or path.suffix in (".md", ".json", ".jsonl", ".log"):
        return file | {"lines": mask(data.decode(), root).split("\n")}
    return file | {"base64": base64.b64encode(data).decode()}
