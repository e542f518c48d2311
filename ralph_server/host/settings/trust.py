"""Remembering which of a workspace's own settings the user has confirmed."""

import hashlib
from pathlib import Path

from ralph_server.host.storage import places


def _token(workspace: Path, content: str) -> Path:
    digest = hashlib.sha256(content.encode(errors="replace")).hexdigest()
    return places.home_of(workspace) / "confirmed" / digest


def is_confirmed(workspace: Path, content: str) -> bool:
    """Return whether the user has confirmed these very settings for the workspace."""
    return _token(workspace, content).exists()


def remember(workspace: Path, content: str) -> None:
    """Record that the user has confirmed these settings."""
    token = _token(workspace, content)
    places.make_private(token.parent)
    token.touch(mode=0o600)


def is_own(workspace: Path, setting: str) -> bool:
    """Return whether the user had this one setting written, so that it needs no confirming."""
    return is_confirmed(workspace, f"\0{setting}")


def remember_as_own(workspace: Path, setting: str) -> None:
    """Record that the user had this setting written. It stands whatever comes beside it."""
    remember(workspace, f"\0{setting}")
