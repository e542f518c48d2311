"""Kimi Code's own folder, and a stand-in for it that trusts a project or does not.

Kimi uses a project's MCP servers if its folder holds a record of trust, and has no switch for that.
The user's records must stay as they are, so the stand-in has its own, and links to all the rest.
"""

import hashlib
import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from ralph_server.agents import statuses
from ralph_server.core.agent.ports import SessionContext

VARIABLE = "KIMI_CODE_HOME"
_RECORDS = "workspace-trust"


def users(env: Mapping[str, str]) -> Path:
    """Return the folder of Kimi's configuration and sessions."""
    return Path(env.get(VARIABLE) or Path.home() / ".kimi-code")


def for_session(context: SessionContext) -> Path:
    """Return a folder in which the project is trusted only if its settings are confirmed."""
    home, record = users(context.environment.variables), _record_name(context.workdir)
    is_confirmed = context.repository_settings == "confirmed"
    is_trusted = (home / _RECORDS / record).exists()
    if context.repository_settings == "absent" or is_trusted == is_confirmed:
        return home
    stand_in = context.folder / "kimi-home"
    try:
        _link_all_but_records(stand_in, home)
        if is_confirmed:
            (stand_in / _RECORDS / record).write_text(json.dumps({"root": str(context.workdir)}))
    except OSError as error:
        raise statuses.hopeless(f"Kimi Code's folder could not be linked: {error}") from error
    return stand_in


def _link_all_but_records(stand_in: Path, home: Path) -> None:
    shutil.rmtree(stand_in, ignore_errors=True)
    stand_in.mkdir()
    (stand_in / _RECORDS).mkdir()
    (home / "sessions").mkdir(parents=True, exist_ok=True)
    for entry in home.iterdir():
        if entry.name != _RECORDS:
            (stand_in / entry.name).symlink_to(entry.absolute())


def _record_name(workdir: Path) -> str:
    slug = re.sub(r"[^a-z0-9._-]+", "-", workdir.name.lower()).strip("-")[:40].strip("-")
    digest = hashlib.sha256(workdir.as_posix().encode(errors="replace")).hexdigest()
    return f"wd_{slug or 'workspace'}_{digest[:12]}"
