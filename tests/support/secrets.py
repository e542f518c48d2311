"""Made-up secrets, built at run time so that the repository holds none, and a search for them."""

import base64
import gzip
import random
import string
from pathlib import Path

from tests.support.scenario import cli


def made_up(seed, prefix="", size=32):
    chooser = random.Random(seed)
    return prefix + "".join(chooser.choices(string.ascii_letters + string.digits, k=size))


def leaks(secrets, texts):
    """The names of the texts that hold eight characters in a row of any secret."""
    pieces = {secret[at : at + 8] for secret in secrets for at in range(len(secret) - 7)}
    return sorted(name for name, text in texts.items() if any(piece in text for piece in pieces))


def stored(state):
    """What the state folder holds, decoded, but for the copies of the user's own files."""
    texts = {}
    for path in Path(state).rglob("*"):
        is_users = {"snapshots", "checkouts", "worktrees", "pools"} & set(path.parts)
        if path.is_file() and not is_users:
            data = path.read_bytes()
            data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
            data = base64.b64decode(data) if path.name == "private-commands" else data
            texts[path.name] = texts.get(path.name, "") + data.decode(errors="replace")
    return texts


def printed(project):
    """What the terminal shows of the latest run."""
    commands = ["status", "status --json", "log", "report", "diff", "diff --json"]
    done = {command: cli(project, *command.split()) for command in commands}
    assert all(one.stdout for command, one in done.items() if command != "diff")
    return {command: one.stdout + one.stderr for command, one in done.items()}
