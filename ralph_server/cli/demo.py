"""`demo`: a goal from start to verified, through the real server."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anyio

from ralph_server.cli import arguments
from ralph_server.cli.display import Display
from ralph_server.cli.runs import EXIT_CODES
from ralph_server.cli.terminal import Terminal
from ralph_server.core.base.text import inert
from ralph_server.core.view.status import Status
from ralph_server.demo import project
from ralph_server.demo.driver import Driver
from ralph_server.demo.scripted import ScriptedModel
from ralph_server.service.input.flags import FLAGS

_OWN = ("verify", "file", "plain", "item", "workspace", "protect", "unprotect")


def demo(words: Sequence[str]) -> int:
    fields = arguments.read("demo", words, [f for f in FLAGS if not f.field.startswith(_OWN)])
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ralph-demo-")))
        env: dict[str, str | None] = {"RALPH_SERVER_STATE_DIR": str(scratch / "state")}
        if "agent" in fields:
            print("Your agent works on a small project in a scratch folder. Its calls are real.")
        else:
            print(
                "The model in this demo is scripted, and served on loopback. The server, the "
                "agent's tools,\nthe files and the tests are real. Watch round 1 claim a fix that "
                "is wrong."
            )
            model = stack.enter_context(ScriptedModel(*project.SCRIPT))
            fields |= {"agent": "openai/scripted", "baseUrl": model.url}
            env |= {"OPENAI_API_KEY": None, "NO_PROXY": "*", "no_proxy": "*"}
            env |= {"XDG_CONFIG_HOME": str(scratch / "config")}
        status = anyio.run(_drive, project.create(scratch / "shop"), env, fields)
    print(f"\n{status.summary}")
    return EXIT_CODES[status.state]


async def _drive(workspace: Path, env: dict[str, str | None], fields: dict[str, Any]) -> Status:
    terminal = Terminal()
    terminal.display = display = Display(sys.stdout)
    # The running Python is the one program that is sure to be there.
    python = Path(sys.executable)
    env = {**env, "PATH": os.pathsep.join([str(python.parent), os.environ.get("PATH", os.defpath)])}
    check = f"{python.name} -m unittest -q"
    line = f'/goal fix the failing tests --verify "{check}"'
    print(f"\n{line}\n", flush=True)
    driver = Driver(workspace, env, terminal.choose)
    try:
        await driver.initialize()
        await driver.request("ralph/goal", {"line": line, **fields})
        while True:
            method, params = await driver.notification()
            if method == "ralph/event":
                display.log(params["log"])
            elif method == "ralph/didChangeStatus" and params["state"] == "active":
                display.status(params["summary"])
            elif method == "ralph/didChangeStatus":
                break
        display.close()
        if params["round"]:
            diff = await driver.request("ralph/diff", {})
            print("\n" + inert("".join(file["patch"] for file in diff["files"])), end="")
        await driver.request("shutdown", None)
        return Status.model_validate(params)
    finally:
        display.close()
        await driver.stop()
