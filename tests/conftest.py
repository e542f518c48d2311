"""Every test runs in an empty environment with a scratch HOME, and sees no installed agent."""

import contextlib
import gc
import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import programs, scenario
from tests.support.editor import WarmEditor
from tests.support.model.scripted import ScriptedModel

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

AGENTS = {"claude", "codex", "kimi", "opencode", "gemini"}
# A small suite spends a quarter of its time looking for garbage among pytest's own modules.
QUICK_PYTEST = f"""#!{sys.executable}
import atexit, gc, runpy
gc.disable()
import pytest
gc.freeze()
atexit.register(gc.freeze)
runpy.run_path({str(Path(sys.executable).with_name("pytest"))!r}, run_name="__main__")
"""


def pytest_configure():
    """Children inherit ignored and blocked signals, as from nohup or a shell's background job. They
    do not inherit a handler, so with one the suite stays deaf and its children hear."""
    sent = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGCHLD}
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    for number in sent:
        if number in blocked or signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, sent)


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk every module and every test.
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def clean_path(tmp_path_factory):
    """This Python's programs, then links to git, node and the system's, but to no agent."""
    links = tmp_path_factory.mktemp("bin")
    wanted = [
        shutil.which(name, path=programs.OUTER_ENV["PATH"]) for name in ("git", "node", "npm")
    ]
    system = [entry for folder in ("/usr/bin", "/bin") for entry in Path(folder).iterdir()]
    for program in [*map(Path, filter(None, wanted)), *system]:
        if program.name not in AGENTS and not (links / program.name).is_symlink():
            (links / program.name).symlink_to(program)
    quick = scenario.write(tmp_path_factory.mktemp("quick"), {"pytest": QUICK_PYTEST})
    (quick / "pytest").chmod(0o755)
    return os.pathsep.join(map(str, [quick, Path(sys.executable).parent, links]))


@pytest.fixture(autouse=True)
def scratch_env(monkeypatch, tmp_path, clean_path):
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", clean_path)
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("RALPH_SERVER_STATE_DIR", str(tmp_path / "state"))


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def calc(workspace, monkeypatch):
    """A pytest project with one failing test, which scenario.FIX mends."""
    # Loading this suite's own plugins would take a third of each check's time.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return scenario.Project(scenario.write(workspace, scenario.CALC))


@pytest.fixture
def shell_agent(tmp_path):
    serials = itertools.count()
    return lambda *rounds: scenario.ShellAgent(tmp_path / f"agent-{next(serials)}", *rounds)


@pytest.fixture
def gate(tmp_path):
    return scenario.Gate(tmp_path / "gate")


@pytest.fixture
def scripted():
    with contextlib.ExitStack() as stack:
        yield lambda *steps, **options: stack.enter_context(ScriptedModel(*steps, **options))


@pytest.fixture
def open_editor(workspace):
    """Starts real servers, and closes them after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *folders, **options: stack.enter_context(
            contextlib.closing(WarmEditor(*(folders or [workspace]), **options))
        )
