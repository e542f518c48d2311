"""Where an agent program finds a repository's instructions.

A program that is told to ignore the repository's settings stops looking for these as well.
"""

from pathlib import Path


def instruction_folders(workdir: Path) -> list[Path]:
    """Return the workdir and the folders above it in its repository, nearest first."""
    folders = [workdir, *workdir.parents]
    root = next((folder for folder in folders if (folder / ".git").exists()), workdir)
    return folders[: folders.index(root) + 1]
