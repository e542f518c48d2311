"""Which values a commit's files already hold. Such a value is a dummy, or no longer secret."""

from collections.abc import Collection
from pathlib import Path

from ralph_server.host.snapshots import git

# A `.env` that was committed by mistake still holds real keys.
_ALL_BUT_ENV = (":(top)", ":(top,exclude,glob)**/.env", ":(top,exclude,glob)**/.env.local")


def held(folder: Path, commit: str, texts: Collection[bytes]) -> set[bytes]:
    """Return those of the texts that the commit's files hold. This blocks."""
    lines = b"".join(text + b"\n" for text in texts if text and b"\n" not in text)
    if not (commit and lines and folder.is_dir()):
        return set()
    options = ("-I", "-F", "-h", "-o", "--no-color", "--no-line-number", "--no-column")
    asked = ("grep", *options, "-f", "-", commit, "--", *_ALL_BUT_ENV)
    found = set(git.for_user(folder).blocking(*asked, input=lines).splitlines())
    return {text for text in texts if any(text in longer for longer in found)}
