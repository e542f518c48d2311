"""The demo's script, as steps that the tests' model can give through any API."""

import json

from ralph_server.demo import project
from tests.support.model.steps import Say


def _step(answer):
    if "tool_calls" not in answer:
        return Say(answer["content"])
    call = answer["tool_calls"][0]["function"]
    return Say(answer["content"], call["name"], json.loads(call["arguments"]))


DEMO_STEPS = tuple(map(_step, project.SCRIPT))
