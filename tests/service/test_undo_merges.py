"""An undo keeps the user's lines, is whole or nothing, and leaves a status true of the files."""

import json
import subprocess
import sys

import pytest

from ralph_server.core.base.errors import Refusal
from tests.service.test_undo import files
from tests.support.scenario import CLAIM, Project, cli, commit_all, git, write

LINES = "".join(f"{word}\n" for word in ("one", "two", "three", "four", "five", "six", "seven"))
ROUNDS = (
    "sed -i s/one/ONE/ main.txt; echo working",
    "sed -i s/three/THREE/ main.txt; echo help > helper.txt; echo working",
)


@pytest.fixture
def worked(workspace, shell_agent):
    project = Project(write(workspace, {"main.txt": LINES}))
    project.play(shell_agent(*ROUNDS), "false", maxIterations=2)
    return project


def test_a_comment_of_the_users_stays_and_the_rounds_lines_go(worked):
    write(worked.path, {"main.txt": worked.read("main.txt") + "# mine\n"})
    edited = files(worked.path)
    undone = worked.undo(toRound=1)
    assert (undone.restored, undone.conflicts) == (["helper.txt", "main.txt"], [])
    assert worked.read("main.txt") == LINES.replace("one", "ONE") + "# mine\n"
    status = worked.status()
    assert (status.undone_to, status.checks) == (1, [])
    assert "no check has seen them" in status.detail
    worked.undo()
    assert (files(worked.path), worked.status().undone_to) == (edited, None)


def test_lines_that_the_user_wrote_between_rounds_stay(worked):
    write(worked.path, {"main.txt": worked.read("main.txt") + "# mine\n"})
    worked.resume(maxTurns=2, agent={"command": ["sed", "-i", "s/five/FIVE/", "main.txt"]})
    assert worked.undo(toRound=0).conflicts == []
    assert worked.read("main.txt") == LINES + "# mine\n"


def test_a_conflict_changes_nothing_and_names_the_way_on(worked):
    write(worked.path, {"main.txt": worked.read("main.txt").replace("THREE", "mine")})
    edited, status = files(worked.path), worked.status()
    done = cli(worked.path, "undo", "--to-round", "1")
    assert (done.returncode, files(worked.path), worked.status()) == (1, edited, status)
    assert "lines: main.txt" in done.stdout
    assert "--keep FILE" in done.stdout
    done = cli(worked.path, "undo", "--to-round", "1", "--keep", "main.txt")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "Deleted helper.txt")
    assert ("mine" in worked.read("main.txt"), worked.status().checks) == (True, [])


def test_a_file_that_the_user_has_already_put_back_is_no_conflict(worked):
    write(worked.path, {"main.txt": LINES})
    assert worked.undo(toRound=0).restored == ["helper.txt"]


@pytest.mark.parametrize("name", ["main.txt", "./main.txt", "{}/main.txt"])
def test_one_file_is_taken_back_to_the_start(worked, name):
    before = files(worked.path)
    done = cli(worked.path, "undo", "--path", name.format(worked.path), "--json")
    assert json.loads(done.stdout)["restored"] == ["main.txt"]
    assert (worked.read("main.txt"), worked.read("helper.txt")) == (LINES, "help\n")
    assert (worked.status().checks, [r.undone for r in worked.rounds()]) == ([], [False] * 3)
    worked.undo()
    assert (files(worked.path), len(worked.status().checks)) == (before, 1)


def test_one_file_is_taken_back_to_a_round_and_the_rest_can_follow(worked):
    worked.undo(path="main.txt", toRound=1)
    assert worked.read("main.txt") == LINES.replace("one", "ONE")
    assert worked.undo(toRound=1).restored == ["helper.txt"]
    assert len(worked.status().checks) == 1
    with pytest.raises(Refusal, match=r"changed no file other\.txt\. It changed: helper\.txt"):
        worked.undo(path="other.txt")


def test_one_file_leaves_its_item_done_and_goes_off_the_branch(workspace, shell_agent):
    project = Project(write(workspace, {"plan.md": "- [ ] A\n- [ ] B\n"}))
    commit_all(workspace)
    git(workspace, "config", "user.name", "Test")
    git(workspace, "config", "user.email", "test@example.invalid")
    agent = shell_agent(f"touch made-$RALPH_ROUND more; {CLAIM}")
    branch = project.play(agent, "true", objective="", file="plan.md", commit=True).branch
    project.undo(path="made-1")
    assert (project.read("plan.md").count("[x]"), project.status().verified) == (2, False)
    assert git(workspace, "ls-tree", "--name-only", branch).split() == ["made-2", "more", "plan.md"]
    project.undo()
    assert "made-1" in git(workspace, "ls-tree", "--name-only", branch)


SMALL_DISK = """
mount -t tmpfs -o size=2m tmpfs "$DISK" && cd "$DISK" || exit 77
ralph() { "$PYTHON" -m ralph_server "$@"; }
listed() { find . -name .git -prune -o -name .ralph-server -prune -o "$@" | sort; }
state() { listed -printf '%p %m %n\\n'; listed -type f -exec cksum {} +; }
echo small > a.txt; chmod 640 a.txt; mkdir -m 750 old; echo small > old/b.txt; seq 40000 > big.txt
eval "$BEFORE"
git init -q; git config user.name Test; git config user.email test@example.invalid
git add -A; git commit -qm Start
ralph run Work --verify true --agent-command "sh $AGENT" $FLAGS > /dev/null 2>&1
cat /dev/zero > ballast 2> /dev/null; truncate -s -40K ballast
state > "$OUT/before"
ralph $COMMAND > "$OUT/said" 2>&1; echo $? > "$OUT/code"
state > "$OUT/after"
ralph status --json > "$OUT/status"
rm ballast; ralph $COMMAND > "$OUT/again" 2>&1
"""


@pytest.mark.parametrize(
    ("command", "flags", "before", "work"),
    [
        ("undo", "", "", "echo 1 > big.txt"),
        ("undo", "", "ln big.txt .twin; echo .twin > .gitignore", "echo 1 > big.txt"),
        ("undo", "", "echo big.txt > .gitignore", "echo 1 > big.txt"),
        ("apply", "--worktree", "", "mkdir -p z/deep; seq 40000 > z/deep/more.txt"),
    ],
    ids=["undo", "undo of a file with two names", "undo of an ignored file", "apply"],
)
def test_a_full_disk_changes_nothing_and_is_named(
    tmp_path, shell_agent, monkeypatch, command, flags, before, work
):
    disk, out = tmp_path / "disk", tmp_path / "out"
    disk.mkdir(), out.mkdir()
    agent = shell_agent(f"echo new > a.txt; rm -r old; mkdir new; touch new/c; {work}; {CLAIM}")
    given = {"DISK": disk, "OUT": out, "PYTHON": sys.executable, "AGENT": agent.folder / "agent.sh"}
    for name, value in (given | {"COMMAND": command, "FLAGS": flags, "BEFORE": before}).items():
        monkeypatch.setenv(name, str(value))
    if sys.platform != "linux" or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs Linux mount namespaces")
    subprocess.run(["unshare", "-rm", "sh", "-c", SMALL_DISK], check=True)
    said = (out / "said").read_text()
    assert (out / "after").read_text() == (out / "before").read_text()
    assert int((out / "code").read_text()) != 0
    assert "No space left on device. Nothing was changed." in said
    assert (f"the disk that holds {disk}" in said, "STATE_DIR" in said) == (True, False)
    status = json.loads((out / "status").read_text())
    assert (status["verified"], status["undoneTo"]) == (True, None)
    assert ("Restored big.txt" if command == "undo" else "Applied") in (out / "again").read_text()
