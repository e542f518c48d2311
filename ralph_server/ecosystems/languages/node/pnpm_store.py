"""Keeping pnpm to the user's store inside the sandbox.

pnpm looks for a store from which it can make hard links. None can be made across the sandbox's
mounts, so it would start a new store, and then refuse the user's node_modules.
"""

import contextlib
import os
import re
from pathlib import Path

from ralph_server.host.sandbox import user_places

# Before version 11, pnpm read npm's variables.
_VARIABLES = ("pnpm_config_store_dir", "npm_config_store_dir")
_NOTED = re.compile(rb'(?m)^\s*"?storeDir"?: *["\']?(/.*)/v\d+["\']?,?\s*$')


def variables(workdir: Path) -> dict[str, str]:
    """Return the variables that name the store of a pnpm project, unless the user has set one."""
    top = next((f for f in (workdir, *workdir.parents) if (f / "pnpm-lock.yaml").exists()), None)
    if top is None or any(name.lower() in _VARIABLES for name in os.environ):
        return {}
    with contextlib.suppress(OSError):
        if noted := _NOTED.search((top / "node_modules/.modules.yaml").read_bytes()):
            return dict.fromkeys(_VARIABLES, os.fsdecode(noted[1]))
    usual = user_places.named("write", ["$PNPM_HOME/store", f"{user_places.DATA}/pnpm/store"])
    return dict.fromkeys(_VARIABLES, str(next(iter(usual))))
