"""A project, an agent that follows a script, and a way to run the two to an end."""

import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from ralph_server.cli.terminal import Terminal, with_service
from ralph_server.core.base.wire import validate
from ralph_server.core.view import requests as rq
from ralph_server.service.requests import apply as applying
from ralph_server.service.requests import diff, history, merging, recheck, report, rounds, undo
from ralph_server.service.requests import discard as discarding
from ralph_server.service.service import Service
from tests.support import warm

CLAIM = "echo '<promise>COMPLETE</promise>'"
WHY = "echo '<why>No test can show it.</why>'"
FIX = "printf 'def add(a, b):\\n    return a + b\\n' > calc.py"
WORK = 'echo "$RALPH_ROUND" >> notes.txt; echo working'
PYTEST = "pytest -q -p no:cacheprovider"
UNITTEST = "python -m unittest -q"
# Passes once FIX has run, without the cost of starting Python.
QUICK = "grep -q 'a + b' calc.py"
TEST = "tests/test_calc.py"
NEW_TEST = "printf 'from calc import add\\ndef test_new(): assert add(1, 1) == 2\\n'"
LINT = "ruff check --no-cache --select F ."
PATIENCE = 90

CALC = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "tests/test_calc.py": (
        "from calc import add\n\n\n"
        "def test_zero():\n    assert add(1, 0) == 1\n\n\n"
        "def test_add():\n    assert add(2, 3) == 5\n"
    ),
    "pyproject.toml": (
        '[project]\nname = "calc"\nversion = "1"\ndependencies = []\n\n'
        '[tool.pytest.ini_options]\npythonpath = ["."]\n'
    ),
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def git(folder, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(["git", *identity, *args], cwd=folder, check=True, capture_output=True)
    return done.stdout.decode()


def commit_all(folder):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")


def with_venv(folder, *paths):
    """An environment with pytest, and with `paths` installed as an editable install does it."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    (site,) = folder.glob(".venv/lib/*/site-packages")
    (site / "paths.pth").write_text("\n".join(map(str, [*paths, Path(pytest.__file__).parents[1]])))
    return site


def until(condition):
    """Wait for what gives no event to wait on: a file, or another process."""
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "the awaited thing never happened"
        time.sleep(0.01)
    return found


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Gate:
    """A point at which a shell script waits for the test."""

    def __init__(self, path):
        self.path = Path(path)
        self.wait = f"echo $$ > '{path}.new'; mv '{path}.new' '{path}'; "
        self.wait += f"until [ -e '{path}.open' ]; do sleep 0.02; done"

    def reached(self):
        """The pid of the waiting script."""
        until(self.path.exists)
        return int(self.path.read_text())

    def open(self):
        Path(f"{self.path}.open").touch()


class ShellAgent:
    """A command agent that runs one shell script a round, repeating the last."""

    def __init__(self, folder, *rounds):
        self.folder = folder
        folder.mkdir()
        cases = "".join(f"{n})\n{script}\n;;\n" for n, script in enumerate(rounds[:-1], 1))
        (folder / "agent.sh").write_text(
            f"PROMPT='{folder}'/prompt-$RALPH_ROUND\ncat > \"$PROMPT\"\n"
            f"echo $RALPH_ROUND >> '{folder}/calls'\n"
            f"case $RALPH_ROUND in\n{cases}*)\n{rounds[-1]}\n;;\nesac\n"
        )
        self.spec = {"command": ["sh", str(folder / "agent.sh")]}
        self.flag = ["--agent-command", f"sh '{folder}/agent.sh'"]

    @property
    def calls(self):
        log = self.folder / "calls"
        return [int(n) for n in log.read_text().split()] if log.exists() else []

    def prompt(self, number):
        return (self.folder / f"prompt-{number}").read_bytes().decode()


class Project:
    """A workspace, driven in this process through the outer loop."""

    def __init__(self, path):
        self.path = path

    def play(self, agent, /, *checks, objective="Fix add", **spec):
        """Run a goal to its end. `agent` is a ShellAgent or a ScriptedModel."""
        request = {"objective": objective, "workspace": str(self.path), **naming(agent), **spec}
        request["verify"] = {"commands": list(checks), **spec.get("verify", {})}
        return self._to_the_end(lambda service: service.start(request))

    def resume(self, **params):
        return self._to_the_end(
            lambda service: service.resume(self._params(rq.ResumeParams, params))
        )

    def status(self, **params):
        return self._ask(Service.status, rq.RunParams, **params)

    def apply(self, **params):
        return self._ask(applying.apply, rq.ApplyParams, **params)

    def sync(self, **params):
        which = self._params(rq.SyncParams, params)
        return self._to_the_end(lambda service: merging.sync(service, which))

    def discard(self, **params):
        return self._ask(discarding.discard, rq.DiscardParams, **params)

    def accept(self, to_the_end=False, **params):
        if to_the_end:
            which = self._params(rq.ItemParams, params)
            return self._to_the_end(lambda service: service.accept(which))
        return self._ask(Service.accept, rq.ItemParams, **params)

    def skip(self, item):
        return self._ask(Service.skip, rq.SkipParams, item=item)

    def clear(self):
        return self._ask(Service.clear, rq.RunParams)

    def diff(self, **params):
        return {f.path: f for f in self._ask(diff.diff, rq.DiffParams, **params).files}

    def undo(self, **params):
        return self._ask(undo.undo, rq.UndoParams, **params)

    def recheck(self, **params):
        return self._ask(recheck.recheck, rq.RunParams, **params)

    def report(self):
        return self._ask(report.report, rq.RunParams)

    def run_ids(self):
        return [run.run_id for run in self._ask(history.runs, rq.WorkspaceParams).runs]

    def rounds(self):
        return self._ask(rounds.rounds, rq.RoundsParams).rounds

    def events(self, kind):
        return [e for e in self._ask(history.events, rq.EventsParams).events if e.type == kind]

    def log(self):
        return self._ask(history.events, rq.EventsParams).log

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def edit(self, files, after=0):
        """As the user, `after` seconds past the run's last event. File times lag the clock."""
        moment = self._ask(history.events, rq.EventsParams).events[-1].at + after
        until(lambda: all((write(self.path, files) / f).stat().st_mtime > moment for f in files))

    def _params(self, model, params):
        return validate(model, {"workspace": str(self.path), **params})

    def _ask(self, serve, model, **params):
        return with_service(Terminal(), lambda service: serve(service, self._params(model, params)))

    def _to_the_end(self, begin):
        async def work(service):
            started = await begin(service)
            await service.finished()
            await service.notifier.finished()
            return await service.status(rq.RunParams(run_id=started.run_id))

        return with_service(Terminal(trust=True), work)


def naming(agent):
    if isinstance(agent, ShellAgent):
        return {"agent": agent.spec}
    return {"agent": "openai/scripted", "baseUrl": agent.url}


def ending(status):
    return status.state, status.reason


def cli(folder, *words, **options):
    options.setdefault("input", "")
    return warm.run([*warm.RALPH, *map(str, words)], cwd=folder, **options)
