"""The folders in which an agent program looks for a repository's instructions and settings."""

from pathlib import Path


def folders(workdir: Path) -> list[Path] | None:
    """Return the workdir and its parents up to git's root, nearest first. None outside git."""
    chain = [workdir, *workdir.parents]
    root = next((folder for folder in chain if (folder / ".git").exists()), None)
    return chain[: chain.index(root) + 1] if root else None
