"""The commands for trying the product out: `demo` and `sample`."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

import anyio

from ralph_server.cli.arguments import EXIT_CODES, CommandCall, command
from ralph_server.cli.display import Display
from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import inert, spelled_out
from ralph_server.core.view.status import Status
from ralph_server.demo import model, project
from ralph_server.demo.driver import DemoEditor
from ralph_server.demo.sample import create as create_sample
from ralph_server.service.input.flags import FLAGS

_SET_BY_DEMO = ("verify", "file", "plain", "item", "workspace", "protect", "unprotect")


@command(operand="folder")
def sample(call: CommandCall) -> None:
    """Write the project on which to follow the manual's guides."""
    if not (folder := call.fields.get("folder")):
        raise Refusal("Name a new folder, as in: ralph-server sample shop")
    print(f"Wrote {', '.join(create_sample(Path(folder)))} in {spelled_out(folder)}.")


@command(*(flag for flag in FLAGS if not flag.field.startswith(_SET_BY_DEMO)))
def demo(call: CommandCall) -> int:
    """Take a goal from start to verified in a scratch folder, through the real server."""
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ralph-demo-")))
        env: dict[str, str | None] = {"RALPH_SERVER_STATE_DIR": str(scratch / "state")}
        if "agent" in call.fields:
            print("Your agent works on a small project in a scratch folder. Its calls are real.")
        else:
            print(
                "The model in this demo is scripted, and served on loopback. The server, the "
                "agent's tools,\nthe files and the tests are real. Watch round 1 claim a fix that "
                "is wrong."
            )
            url = stack.enter_context(model.serve(project.SCRIPT))
            call.fields |= {"agent": "openai/scripted", "baseUrl": url}
            env |= {"OPENAI_API_KEY": None, "NO_PROXY": "*", "no_proxy": "*"}
            env |= {"XDG_CONFIG_HOME": str(scratch / "config")}
        status = anyio.run(_drive, project.create(scratch / "shop"), env, call)
    print(f"\n{status.summary}")
    return EXIT_CODES[status.state]


async def _drive(workspace: Path, env: dict[str, str | None], call: CommandCall) -> Status:
    # The running Python is the one program that is sure to be there.
    python = Path(sys.executable)
    env = {**env, "PATH": os.pathsep.join([str(python.parent), os.environ.get("PATH", os.defpath)])}
    check = f"{python.name} -m unittest -q"
    line = f'/goal fix the failing tests --verify "{check}"'
    print(f"\n{line}\n", flush=True)
    call.terminal.display = display = Display(sys.stdout)
    driver = DemoEditor(workspace, env, call.terminal.choose)
    try:
        await driver.initialize()
        await driver.request("ralph/goal", {"line": line, **call.fields})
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
