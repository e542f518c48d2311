"""Records the runs that a release stores, and what it answers about them.

python -m tests.compat.recorder runs PATH/TO/ITS/ralph-server FOLDER [NAME ...]
python -m tests.compat.recorder answers PATH/TO/ITS/ralph-server FOLDER
"""

import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.compat import recording
from tests.support.editor import Editor
from tests.support.scenario import CALC, CLAIM, FIX, NEW_TEST, PYTEST, TEST, WORK, write

SCRIPT = "tests/test_calc.sh"
SHELL_CALC = {"calc.py": CALC["calc.py"], SCRIPT: "grep -q 'a + b' calc.py\n"}
PLAN = "- [ ] Name the module\n- [ ] Fix add\n"
# Of the two versions of this test, only the starting one kills: so the kill lands in the swap.
KILLING_TEST = 'if [ -e ../kill ]; then kill -KILL "$(cat ../pid)"; fi\n' + SHELL_CALC[SCRIPT]
REWRITTEN_TEST = "grep -q 'return a + b' calc.py\n"
HELPER = "tests/conftest.py"
# This one kills once the agent's new file is out of the way.
KILLS_WITHOUT_HELPER = KILLING_TEST.replace("../kill ]", f"../kill ] && [ ! -e {HELPER} ]")

_RALPH = 'echo $$ > ../pid; exec "$RALPH"'
_AGENT = "--agent-command 'sh ../agent.sh'"
_RUN = f"{_RALPH} run 'Fix add' {_AGENT} --verify '{PYTEST}'"
_SHELL_RUN = f"{_RALPH} run 'Fix add' {_AGENT} --verify 'sh {SCRIPT}'"
_WORKTREE = (
    f""""$RALPH" run 'Fix add' --worktree --agent-command "sh $HOME/agent.sh" --verify '{PYTEST}'"""
)
_REPOSITORY = """git init -q -b main --template=
git config user.name Test; git config user.email test@example.invalid
git add -A; git commit -qm Start
"""
_PAUSE = 'kill -INT "$(cat ../pid)"; sleep 60'
_SOLVE = f"{FIX}; {NEW_TEST} > tests/test_new.py"
_HALF_FIX = "printf 'def add(a, b):\\n    return a\\n' > calc.py"


@dataclass
class Scenario:
    """The starting files, the user's shell script, its exit code, and the agent's rounds."""

    files: dict
    script: str
    exit_code: int
    rounds: tuple = ()


# A name that ends in "-plain" is recorded with no git on PATH.
SCENARIOS = {
    "complete-git": Scenario(CALC, _RUN, 0, (WORK, f"{_SOLVE}; {CLAIM}")),
    "limited-git": Scenario(CALC, f"{_RUN} --max-turns 1 --max-iterations 2", 3, (WORK, _HALF_FIX)),
    "review-git": Scenario(CALC, _RUN, 5, (f"sed -i 's/== 5/== -1/' {TEST}; {CLAIM}", CLAIM)),
    "parked-git": Scenario(
        CALC | {"PLAN.md": PLAN},
        f"{_RALPH} run --file PLAN.md {_AGENT} --verify '{PYTEST}'",
        6,
        (f"{WORK}; echo '<blocked>Which name?</blocked>'", f"{FIX}; {CLAIM}"),
    ),
    "killed-git": Scenario(
        SHELL_CALC | {SCRIPT: KILLING_TEST},
        _SHELL_RUN,
        -9,
        (f'{FIX}; printf "{REWRITTEN_TEST}" > {SCRIPT}; touch ../kill; {CLAIM}',),
    ),
    "worktree-git": Scenario(CALC, _REPOSITORY + _WORKTREE, 0, (f"{_SOLVE}; {CLAIM}",)),
    "worktree-limited-git": Scenario(
        CALC, f"{_REPOSITORY}{_WORKTREE} --max-turns 1 --max-iterations 1", 3, (WORK,)
    ),
    "applied-git": Scenario(
        CALC,
        f"{_REPOSITORY}{_WORKTREE}; echo Mine. > README; {_RALPH} apply",
        0,
        (f"{_SOLVE}; {CLAIM}",),
    ),
    "verify-git": Scenario(
        CALC,
        f"{_REPOSITORY}git checkout -qb fix; {_SOLVE}; git add -A; git commit -qm 'Fix add'\n"
        f"{_RALPH} verify --base main --verify '{PYTEST}'",
        0,
    ),
    "draft-git": Scenario(
        CALC,
        f"{_RALPH} plan 'Fix add' {_AGENT} --verify '{PYTEST}'",
        0,
        (f"printf -- '{PLAN}' > PLAN.md; {WORK}; {CLAIM}",),
    ),
    "paused-plain": Scenario(SHELL_CALC, _SHELL_RUN, 130, (f"{WORK}; {_HALF_FIX}", _PAUSE)),
    "parked-plain": Scenario(
        SHELL_CALC | {"PLAN.md": "- [ ] Fix add\n"},
        f"{_RALPH} run --file PLAN.md {_AGENT} --verify 'sh {SCRIPT}'",
        6,
        (f"{_HALF_FIX}; echo '<blocked>Which sum?</blocked>'",),
    ),
    "killed-plain": Scenario(
        SHELL_CALC | {SCRIPT: KILLS_WITHOUT_HELPER},
        _SHELL_RUN,
        -9,
        (f"{FIX}; echo 'HELP = 1' > {HELPER}; touch ../kill; {CLAIM}",),
    ),
}


def ask(editor, root):
    """Returns a server's status and rounds of each stored run, by the run's id."""
    answers = {}
    for run in editor.request("ralph/runs")["runs"]:
        params = {"runId": run["runId"]}
        status = editor.request("ralph/status", params)
        status["steps"] = {step["id"]: step["command"] for step in status["steps"]}
        answers[run["runId"]] = {"status": status, **editor.request("ralph/rounds", params)}
    return json.loads(recording.mask(json.dumps(answers), root))


def record_runs(program, folder, *names):
    """Plays each scenario with `program`, and writes its recording to `folder`."""
    for name in names or SCENARIOS:
        scenario = SCENARIOS[name]
        cases = "".join(f"{n}) {script};;\n" for n, script in enumerate(scenario.rounds, 1))
        with _scratch(with_git=not name.endswith("-plain")) as (root, env):
            write(root, {"agent.sh": f"cat > /dev/null\ncase $RALPH_ROUND in\n{cases}esac\n"})
            done = subprocess.run(
                ["sh", "-ec", scenario.script],
                cwd=write(root / "project", scenario.files),
                env=env | {"RALPH": program},
                stdin=subprocess.DEVNULL,
            )
            assert done.returncode == scenario.exit_code, (name, done.returncode)
            _save(Path(folder, f"{name}.json"), recording.pack(root))


def record_answers(program, folder):
    """Writes what `program` answers about each recording in `folder` to `folder`/answers."""
    for file in sorted(Path(folder).glob("*.json")):
        with _scratch(with_git=True) as (root, env):
            recording.restore(file, root)
            editor = Editor(root / "project", command=[program, "serve", "--stdio"], env=env)
            with contextlib.closing(editor):
                _save(Path(folder, "answers", file.name), ask(editor, root))


@contextlib.contextmanager
def _scratch(with_git):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        (root / "bin").mkdir()
        (root / "bin/pytest").symlink_to(Path(sys.executable).with_name("pytest"))
        names = ["sh", "cat", "grep", "sed", "sleep", "touch"]
        for name in [*names, "git"] if with_git else names:
            (root / "bin" / name).symlink_to(shutil.which(name))
        env = {
            "PATH": str(root / "bin"),
            "HOME": str(root),
            "RALPH_SERVER_STATE_DIR": str(root / "state"),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        yield root, env


def _save(path, value):
    write(path.parent, {path.name: json.dumps(value, indent=1) + "\n"})


if __name__ == "__main__":
    {"runs": record_runs, "answers": record_answers}[sys.argv[1]](*sys.argv[2:])
