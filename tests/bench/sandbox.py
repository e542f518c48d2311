"""What the sandbox adds to the start of a process."""

import os
import time
from pathlib import Path
from statistics import median

import anyio

from ralph_server.core.run import events as ev
from ralph_server.core.run.kind import RunKind
from ralph_server.core.settings.spec import RunSpec
from ralph_server.core.state.run import RunState
from ralph_server.host.processes.environment import LocalEnvironment
from ralph_server.runner.sandbox import policy_for
from tests.bench import rig
from tests.support.scenario import write

CREDENTIALS = """
    .ssh/key .gnupg/key .aws/key .kube/key .netrc .pypirc .docker/config.json .config/gh/key
    .config/gcloud/key .cargo/credentials.toml .claude/key .codex/key
"""


async def _starts(workspace):
    spec = RunSpec(agent="claude", workspace=str(workspace))
    state = RunState("1", ev.RunStarted(kind=RunKind.GOAL, spec=spec, message=""))
    environments = (
        LocalEnvironment(workspace, policy=await policy_for(state)),
        LocalEnvironment(workspace),
    )
    times = [], []
    for _ in range(200):
        for environment, own in zip(environments, times, strict=True):
            began = time.perf_counter()
            assert await environment.run(["true"], stdout=len, timeout=30) == 0
            own.append(time.perf_counter() - began)
    return [median(own) * 1e3 for own in times]


def sandbox():
    write(Path(os.environ["HOME"]), dict.fromkeys(CREDENTIALS.split(), "decoy"))
    fenced, bare = anyio.run(_starts, rig.repository(200))
    what = "Added to a process start by the sandbox"
    yield what, f"{fenced:.1f} ms", f"{bare:.1f} ms", fenced - bare, 10, " ms"
