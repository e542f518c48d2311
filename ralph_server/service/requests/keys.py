"""`ralph/keys`: keys that the user gives while the server is running."""

import os

from ralph_server.core.view import requests as rq
from ralph_server.service.service import GoalService

_AT_START: dict[str, str | None] = {}


async def keys(goals: GoalService, params: rq.KeysParams) -> rq.Keys:
    """Put keys into the server's environment, where every agent looks for its own."""
    for name, key in params.keys.items():
        value = key.strip() if key else _AT_START.get(name, os.environ.get(name))
        _AT_START.setdefault(name, os.environ.get(name))
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    goals.mask_new_keys()
    return rq.Keys(names=sorted(name for name in os.environ if name.endswith("_API_KEY")))
