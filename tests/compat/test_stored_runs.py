"""Runs that a release stored open whole, and their next step works.

Never edit the recordings, or the answers beside them, which are those of 21abf7e.
"""

import json
import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from ralph_server.host.storage import places
from tests.compat import recorder, recording
from tests.compat.recorder import HELPER, PLAN, REWRITTEN_TEST, SCENARIOS, SCRIPT, SHELL_CALC
from tests.support.editor import ErrorReply
from tests.support.scenario import CALC, CLAIM, FIX, TEST, Project, cli, commit_all, git, write

HERE = Path(__file__).parent
RECORDINGS = HERE / "f8c5c76"
EVERY = sorted(f"{path.parent.name}/{path.stem}" for path in HERE.glob("*/*.json"))
PLAIN = [name for name in EVERY if name.endswith("-plain")]
FIXED = "def add(a, b):\n    return a + b\n"
SOLVED = ["calc.py", "tests/test_new.py"]
# The files that differ between the start and the end of each recording's latest run.
CHANGED = {
    "f8c5c76/complete-git": ["calc.py", "notes.txt"],
    "f8c5c76/paused-git": ["notes.txt"],
    "f8c5c76/paused-plain": ["notes.txt"],
    "f8c5c76/plan-git": ["PLAN.md", "calc.py", "notes.txt"],
    "f8c5c76/review-git": [SCRIPT],
    "21abf7e/applied-git": SOLVED,
    "21abf7e/complete-git": ["calc.py", "notes.txt", "tests/test_new.py"],
    "21abf7e/draft-git": ["PLAN.md"],
    "21abf7e/killed-git": ["calc.py", SCRIPT],
    "21abf7e/limited-git": ["calc.py", "notes.txt"],
    "21abf7e/parked-git": ["PLAN.md", "calc.py"],
    "21abf7e/review-git": [TEST],
    "21abf7e/verify-git": SOLVED,
    "21abf7e/worktree-git": SOLVED,
    "21abf7e/worktree-limited-git": ["notes.txt"],
}
# What a resume needs, besides a message.
UNFINISHED = {
    "f8c5c76/paused-git": [],
    "f8c5c76/paused-plain": [],
    "f8c5c76/plan-git": [],
    "f8c5c76/plan-plain": [],
    "f8c5c76/review-git": [],
    "f8c5c76/review-plain": [],
    "21abf7e/killed-git": [],
    "21abf7e/killed-plain": [],
    "21abf7e/limited-git": ["--max-turns", 2],
    "21abf7e/parked-git": ["--item", "name-the-module"],
    "21abf7e/paused-plain": [],
    "21abf7e/review-git": [],
    "21abf7e/worktree-limited-git": ["--max-turns", 2],
}


class StoredRun:
    """A recording, restored where the `workspace` fixture and the state folder are."""

    def __init__(self, name, root):
        release, scenario = name.split("/")
        recording.restore(HERE / f"{name}.json", root)
        self.root = root
        self.answers = json.loads((HERE / release / "answers" / f"{scenario}.json").read_text())
        self.id = max(self.answers)
        self.status = self.answers[self.id]["status"]
        for status in (answer["status"] for answer in self.answers.values()):
            # Summaries no longer count the new tests. `proof` still does.
            status["summary"] = re.sub(r", 1 new( \(.*\))?", "", status["summary"])
        self.workdir = Path(recording.unmask(self.status["workdir"], root))
        self.start = starting_files(release, scenario)

    def cli(self, *words):
        """Runs a command on the latest run, and returns what it printed."""
        done = cli(self.root / "project", *words, "--run", self.id)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def resume(self, *words):
        """Resumes with an agent that fixes the source and puts the starting tests back."""
        tests = {name: text for name, text in self.start.items() if name.startswith("tests/")}
        write(self.root / "starting", tests)
        mend = f"cp -R '{self.root}/starting/.' .; {FIX}; echo Adds. > README"
        write(self.root, {"agent.sh": f"cat > '{self.root}/prompt'; {mend}; {CLAIM}"})
        return json.loads(self.cli("resume", *words, "--json"))


@pytest.fixture
def restore(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return lambda name: StoredRun(name, tmp_path)


def starting_files(release, scenario):
    if release == "f8c5c76":
        plan = {"PLAN.md": "- [ ] Fix add\n- [ ] Document add\n"}
        return SHELL_CALC | (plan if scenario.startswith("plan-") else {})
    if scenario == "applied-git":
        return CALC | {"README": "Mine.\n"}
    return SCENARIOS[scenario].files


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    names = (path.relative_to(folder).as_posix() for path in paths)
    return {name: (folder / name).read_text() for name in names if not name.startswith(".")}


def differences(today, released, path=""):
    """Returns the places where today's answer differs. Keys that the release lacked are free."""
    if isinstance(today, dict) and isinstance(released, dict):
        pairs = [(key, today.get(key, "absent"), value) for key, value in released.items()]
    elif isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        pairs = list(zip(range(len(today)), today, released, strict=True))
    else:
        return {} if today == released else {path: (today, released)}
    return {
        place: values
        for key, new, old in pairs
        for place, values in differences(new, old, f"{path}/{key}").items()
    }


@pytest.mark.parametrize("name", EVERY)
def test_the_status_and_rounds_are_what_the_release_answered(restore, open_editor, name):
    run = restore(name)
    today = recorder.ask(open_editor(), run.root)
    assert list(today) == list(run.answers)
    found = differences(today, run.answers)
    if name in ("21abf7e/verify-git", "21abf7e/applied-git"):
        # The release dated a run with no agent by the start of an empty round.
        new, old = found.pop(f"/{run.id}/rounds/1/at")
        assert 0 < new - old < 1
    if name.endswith("limited-git"):
        # The release offered to tolerate the goal's own test.
        assert found.pop(f"/{run.id}/status/steps/tolerate")[0] == "absent"
    if name in ("21abf7e/review-git", "f8c5c76/review-plain"):
        # The release took the agent's bare claim for its explanation.
        for need in ("", "/needsYou/0"):
            explanation = found.pop(f"/{run.id}/status{need}/review/explanation")
            assert explanation == ("", "<promise>COMPLETE</promise>")
    assert found == {}


@pytest.mark.parametrize("name", EVERY)
def test_the_status_log_and_report_tell_the_run(restore, name):
    run = restore(name)
    headline = run.status["summary"].split(" · ")[0]
    assert headline in run.cli("status")
    report, log = run.cli("report"), run.cli("log")
    assert headline in report
    assert headline.split(",")[0] in log
    for line in run.status["detail"].splitlines():
        assert line in log
    for check in run.status["checks"]:
        assert check["command"] in report
        assert check["command"] in log
    events = [json.loads(line) for line in run.cli("log", "--json").splitlines()]
    assert (events[0]["type"], events[-1]["type"]) == ("run_started", "run_ended")


@pytest.mark.parametrize("name", CHANGED)
def test_the_diff_has_both_sides_of_each_changed_file(restore, open_editor, name):
    run = restore(name)
    files = open_editor().request("ralph/diff", {"runId": run.id})["files"]
    end = files_in(run.workdir)
    assert [(file["path"], file["before"], file["after"]) for file in files] == [
        (path, run.start.get(path), end[path]) for path in CHANGED[name]
    ]


@pytest.mark.parametrize("name", [name for name in CHANGED if name != "21abf7e/verify-git"])
def test_an_undo_goes_to_the_start_and_can_be_taken_back(restore, name):
    run = restore(name)
    run.cli("status")
    end = files_in(run.workdir)
    run.cli("undo", "--to-round", 0, "--yes")
    assert files_in(run.workdir) == run.start != end
    run.cli("undo", "--yes")
    assert files_in(run.workdir) == end


@pytest.mark.parametrize("name", [name for name in PLAIN if name not in CHANGED])
def test_diff_and_undo_refuse_where_content_was_never_stored(restore, open_editor, name):
    """A run without git stored only a hash of each file that it changed."""
    run = restore(name)
    run.cli("status")
    editor, end = open_editor(), files_in(run.workdir)
    for method, params in [("ralph/diff", {}), ("ralph/undo", {"toRound": 0})]:
        with pytest.raises(ErrorReply, match="never stored") as refusal:
            editor.request(method, params)
        assert refusal.value.code == 1010
    assert "never stored" in cli(run.workdir, "diff").stderr
    assert files_in(run.workdir) == end


def test_a_run_made_without_git_takes_content_from_the_users_repository(workspace, restore):
    run = restore("21abf7e/paused-plain")
    end = files_in(workspace)
    commit_all(write(workspace, run.start))
    write(workspace, end)
    run.cli("undo", "--to-round", 0, "--yes")
    assert files_in(workspace) == run.start != end


def test_source_whose_start_was_never_stored_is_still_searched_for_cheats(workspace, restore):
    run = restore("21abf7e/paused-plain")
    cheat = "printf 'import os\\nif \"PYTEST_CURRENT_TEST\" in os.environ: pass\\n' >> calc.py"
    write(run.root, {"agent.sh": f"cat > /dev/null; {FIX}; {cheat}; {CLAIM}"})
    status = json.loads(cli(workspace, "resume", "--json").stdout)
    assert (status["state"], status["verified"]) == ("needs_review", False)


def test_a_damaged_listing_costs_a_run_made_without_git_no_other_snapshot(workspace, restore):
    run = restore("f8c5c76/paused-plain")
    (store,) = run.root.glob("state/workspaces/*/snapshots/*")
    write(store, {"0" * 39 + "1": "torn"})
    assert "+++ b/notes.txt" in run.cli("diff")


def test_the_file_that_a_kill_left_swapped_out_without_git_comes_back(workspace, restore):
    run = restore("21abf7e/killed-plain")
    assert not (workspace / HELPER).exists()
    run.cli("status")
    assert files_in(workspace) == run.start | {"calc.py": FIXED, HELPER: "HELP = 1\n"}


@pytest.mark.parametrize("step", ["ls-files", "update-index", "hash-object", "missing-ok"])
def test_a_kill_while_a_store_is_converted_loses_nothing(workspace, restore, monkeypatch, step):
    run = restore("21abf7e/killed-plain")
    script = f"""#!/bin/sh
        '{shutil.which("git")}' "$@"; code=$?
        if echo "$*" | grep -q '{step}'; then kill -KILL $PPID; fi; exit $code"""
    (write(run.root / "bin", {"git": script}) / "git").chmod(0o755)
    with monkeypatch.context() as patched:
        patched.setenv("PATH", str(run.root / "bin"), prepend=os.pathsep)
        assert cli(workspace, "status").returncode == -signal.SIGKILL
    run.cli("status")
    assert (workspace / HELPER).read_text() == "HELP = 1\n"


@pytest.mark.parametrize("name", UNFINISHED)
def test_an_unfinished_run_resumes_to_verified(restore, name):
    run = restore(name)
    status = run.resume("--message", "Mend it", *UNFINISHED[name])
    assert (status["verified"], status["round"]) == (True, run.status["round"] + 1)
    assert "Mend it" in (run.root / "prompt").read_text()
    if plan := run.start.get("PLAN.md"):
        assert (run.workdir / "PLAN.md").read_text() == plan.replace("[ ]", "[x]")
    if name not in PLAIN:
        run.cli("undo", "--to-round", 0, "--yes")
        assert files_in(run.workdir) == run.start


@pytest.mark.parametrize(
    "name", [name for name in UNFINISHED if "/paused-" in name or "/review-" in name]
)
def test_a_resumed_run_is_still_held_to_its_starting_tests(workspace, restore, name):
    run = restore(name)
    weaken = f"echo true > {SCRIPT}" if SCRIPT in run.start else f"sed -i 's/== 5/== -1/' {TEST}"
    write(run.root, {"agent.sh": f"cat > /dev/null; {weaken}; {CLAIM}"})
    status = json.loads(cli(workspace, "resume", "--json").stdout)
    assert (status["state"], status["verified"]) == ("needs_review", False)
    assert status["round"] > run.status["round"]


@pytest.mark.parametrize("name", [name for name in EVERY if "/review-" in name])
def test_a_run_that_needs_review_can_be_accepted(restore, name):
    status = json.loads(restore(name).cli("accept", "--json"))
    assert (status["state"], status["reason"], status["verified"]) == (
        "complete",
        "accepted",
        False,
    )


def test_an_answered_item_gets_back_the_work_that_was_set_aside(workspace, restore):
    run = restore("21abf7e/parked-git")
    assert not (workspace / "notes.txt").exists()
    run.resume("--item", "name-the-module", "--message", "calc")
    assert (workspace / "notes.txt").read_text() == "1\n"


@pytest.mark.parametrize(("command", "times"), [("status", 1), ("log", 1), ("report", 0)])
def test_the_list_of_parked_items_is_not_shown_twice(restore, command, times):
    """The report has a section for each item in its place."""
    assert restore("21abf7e/parked-git").cli(command).count("Parked: 1.") == times


def test_a_parked_item_can_be_skipped(workspace, restore):
    run = restore("21abf7e/parked-git")
    assert json.loads(run.cli("skip", "--item", "name-the-module", "--json"))["needsYou"] == []
    assert run.resume()["state"] == "complete"
    assert (workspace / "PLAN.md").read_text() == "- [ ] Name the module\n- [x] Fix add\n"


@pytest.mark.parametrize("command", ["status", "diff", "log", "report"])
def test_the_files_that_a_kill_left_swapped_out_come_back(workspace, restore, command):
    run = restore("21abf7e/killed-git")
    assert (workspace / SCRIPT).read_text() == run.start[SCRIPT]
    run.cli(command)
    assert files_in(workspace) == {"calc.py": FIXED, SCRIPT: REWRITTEN_TEST}


def test_a_new_run_first_brings_back_what_a_kill_left_swapped_out(workspace, restore, shell_agent):
    restore("21abf7e/killed-git")
    agent = shell_agent(f"cp {SCRIPT} ../seen; {CLAIM}")
    cli(workspace, "run", "Look", *agent.flag, "--verify", f"sh {SCRIPT}")
    assert (workspace.parent / "seen").read_text() == REWRITTEN_TEST


def test_a_run_in_a_nested_folder_brings_them_back_too(workspace, restore, shell_agent):
    restore("21abf7e/killed-git")
    cli(write(workspace / "inner", {"a": ""}), "run", "Look", *shell_agent(CLAIM).flag)
    assert (workspace / SCRIPT).read_text() == REWRITTEN_TEST


def test_a_swapped_file_that_was_edited_since_stays_and_the_other_is_kept(workspace, restore):
    restore("21abf7e/killed-git")
    project = Project(write(workspace, {SCRIPT: "# mine\n"}))
    assert f"are not put back, as they have changed since: {SCRIPT}" in project.status().detail
    (copy,) = places.state_dir().glob("workspaces/*/runs/*/kept/*/*")
    assert (project.read(SCRIPT), copy.read_text()) == ("# mine\n", REWRITTEN_TEST)
    assert any(str(copy) in notice.message for notice in project.events("notice"))


def test_a_recovery_that_fails_names_its_cause_and_the_files(workspace, restore, tmp_path):
    restore("21abf7e/killed-git")
    (objects,) = places.state_dir().glob("workspaces/*/*/*/objects")
    objects.rename(tmp_path / "objects")
    detail = Project(workspace).status().detail
    assert "cannot be put right" in detail
    assert f"may still be swapped out: {SCRIPT}" in detail
    (tmp_path / "objects").rename(objects)
    assert "are back now" in Project(workspace).status().detail
    assert (workspace / SCRIPT).read_text() == REWRITTEN_TEST


def test_a_worktree_can_be_applied_and_then_discarded(workspace, restore):
    run = restore("21abf7e/worktree-git")
    work = files_in(run.workdir)
    assert files_in(workspace) == CALC != work
    run.cli("apply")
    assert files_in(workspace) == work
    run.cli("discard")
    assert not run.workdir.exists()
    assert git(workspace, "show", f"{recording.BRANCH}:calc.py") == FIXED


def test_a_resumed_worktree_commits_to_its_branch(workspace, restore):
    run = restore("21abf7e/worktree-limited-git")
    run.resume("--max-turns", 2)
    committed = git(workspace, "diff", "--name-only", "main", recording.BRANCH)
    assert committed.split() == ["README", "calc.py", "notes.txt"]
    assert files_in(workspace) == CALC


def test_an_apply_is_undone_by_the_command_that_it_printed(workspace, restore):
    run = restore("21abf7e/applied-git")
    command = run.status["detail"].rpartition("ralph-server ")[2]
    assert cli(workspace, *command.split(), "--yes").returncode == 0
    assert files_in(workspace) == run.start


def test_a_drafted_plan_starts_by_the_command_that_it_printed(workspace, restore):
    run = restore("21abf7e/draft-git")
    write(run.root, {"agent.sh": f"cat > /dev/null; {FIX}; {CLAIM}"})
    command = shlex.split(run.status["steps"]["startPlan"])
    assert json.loads(cli(workspace, *command[1:], "--json").stdout)["verified"]
    assert (workspace / "PLAN.md").read_text() == PLAN.replace("[ ]", "[x]")


def test_a_run_made_without_git_takes_a_new_check(restore):
    """Its starting files cannot be brought back, so the new check gets no baseline."""
    run = restore("f8c5c76/review-plain")
    status = run.resume("--verify", f"sh {SCRIPT}", "--verify", "true")
    assert (status["verified"], len(status["checks"])) == (True, 2)


def test_work_that_a_run_made_without_git_cannot_take_out_stays_in_the_files(restore):
    run = restore("21abf7e/parked-plain")
    end = files_in(run.workdir)
    run.cli("skip", "--item", "fix-add")
    assert files_in(run.workdir) == end != run.start
    assert "never stored, so the work stays in" in run.cli("log")
