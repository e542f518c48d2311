"""Writing a commit, signed if the user signs theirs and it can be done with nobody there."""

import os
import shlex
from dataclasses import replace
from pathlib import Path

import anyio

from ralph_server.host.snapshots.base import SnapshotError
from ralph_server.host.snapshots.git import Git
from ralph_server.host.worktrees import repository

SECONDS = 20
_NO_PROMPT = {
    **dict.fromkeys(("DISPLAY", "WAYLAND_DISPLAY", "GPG_TTY", "SSH_ASKPASS")),
    "SSH_ASKPASS_REQUIRE": "never",
}


async def is_wanted(git: Git) -> bool:
    return await repository.line(git, "config", "--type=bool", "commit.gpgSign") == "true"


async def write(git: Git, tree: str, parent: str, message: str) -> tuple[str, str]:
    """The new commit, and why signing failed if it did."""
    git = repository.configured(git, "i18n.commitEncoding=UTF-8")
    args = (tree, "-p", parent)
    text, cause = message.replace("\0", "").encode(errors="replace"), ""
    if await is_wanted(git):
        cause = f"the signing program gave no answer in {SECONDS} seconds"
        with repository.scratch() as folder, anyio.move_on_after(SECONDS):
            try:
                signer = await _without_prompts(git, folder)
                return (await signer("commit-tree", "-S", *args, input=text)).decode().strip(), ""
            except SnapshotError as error:
                cause = " ".join(str(error).partition(": ")[2].split())[:300]
    made = await git("commit-tree", "--no-gpg-sign", *args, input=text)
    return made.decode().strip(), cause


async def _without_prompts(git: Git, folder: Path) -> Git:
    """gpg's agent can open a window of its own. Only an option stops it, and git passes none on."""
    git = replace(git, env={**git.env, **_NO_PROMPT})
    chosen = await repository.line(git, "config", "--get-regexp", r"^gpg\.(openpgp\.)?program$")
    program = chosen.rpartition("\n")[2].partition(" ")[2] or "gpg"
    if Path(program).stem not in ("gpg", "gpg2"):
        return git
    script = folder / "gpg"
    text = f'#!/bin/sh\nexec {shlex.quote(program)} --pinentry-mode=error "$@"\n'
    script.write_bytes(os.fsencode(text))
    script.chmod(0o700)
    return repository.configured(git, f"gpg.openpgp.program={script}")
