"""Each test here runs in a process of its own, whose only network is loopback."""

import functools
import importlib
import inspect
import shutil

import anyio
import pytest

from tests.e2e.agents import isolation
from tests.e2e.agents.rigs import RIGS
from tests.support import programs, sandbox


@pytest.fixture
def agent(request, tmp_path, workspace, tmp_path_factory, monkeypatch):
    """The backend that the test names with `rigs.on`, pointed at a scripted model."""
    programs.require(
        isolation.available() and shutil.which("sh"),
        "Support for network namespaces",
        "Linux, as root or with unprivileged user namespaces",
    )
    sandbox.require()
    rig = RIGS[request.param](tmp_path, workspace)
    if rig.program:
        programs.require(rig.real_program, rig.program, "make agents")
    # Kimi is one script of 22 MB, which Node would compile at every start.
    monkeypatch.setenv("NODE_COMPILE_CACHE", str(tmp_path_factory.getbasetemp() / "node-cache"))
    for library in ("acp", "httpx"):
        importlib.import_module(library)  # Once, rather than in every fork.
    return rig


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    rig = pyfuncitem.funcargs.get("agent")
    if rig is None:
        return None
    test = pyfuncitem.obj
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}

    async def scenario():
        with rig.running():
            await test(**arguments)

    enter = functools.partial(isolation.leave_network, arguments.get("uid"))
    if failure := isolation.run_offline(lambda: anyio.run(scenario), enter):
        pytest.fail(failure, pytrace=False)
    return True
