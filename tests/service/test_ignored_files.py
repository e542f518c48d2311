"""Ignored files that rounds change: named, brought back by undo, and shown to nobody."""

import stat
from pathlib import Path

import pytest

from ralph_server.core.base.errors import Refusal
from ralph_server.host.storage import journal, run_folders
from tests.support.scenario import CLAIM, FIX, QUICK, WORK, cli, commit_all, git, write

SECRET = "KEY=made-up-secret\n"
DONE = f"{FIX}; {CLAIM}"
RULES = ".env\n*.db\n*.log\nlib/\ndata/\nout/\nnode_modules/\n"
MANY = {f"data/{n}.txt": "row\n" for n in range(1001)}


@pytest.fixture
def project(calc):
    write(Path.home(), {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
    files = {".gitignore": RULES, ".worktreeinclude": ".env\n", ".env": SECRET, "dev.db": "rows\n"}
    commit_all(write(calc.path, files))
    return calc


def written(project):
    return journal.Replay(run_folders.latest(project.path)).state.ignored.written


def test_what_a_round_overwrites_or_deletes_is_named_and_comes_back(project, shell_agent):
    (project.path / "dev.db").chmod(0o600)
    status = project.play(shell_agent(f"echo X=1 > .env; rm dev.db; {DONE}"), QUICK)
    named = ".env (modified), dev.db (deleted)"
    assert named in project.log()
    assert named in status.detail
    assert named in cli(project.path, "report").stdout.replace("\\", "")
    assert project.undo(preview=True).restored == ["calc.py", ".env", "dev.db"]
    assert project.read(".env") == "X=1\n"
    project.undo()
    assert (project.read(".env"), project.read("dev.db")) == (SECRET, "rows\n")
    assert stat.S_IMODE((project.path / "dev.db").stat().st_mode) == 0o600
    assert named not in project.status().detail


def test_git_clean_loses_nothing_but_dependencies(project, shell_agent):
    write(project.path, {"lib/a/b.py": "b\n", "node_modules/x/i.js": "x", "lib/__pycache__/b": ""})
    (project.path / "lib/link").symlink_to("a/b.py")
    project.play(shell_agent(f"git clean -qfdx; {CLAIM}"))
    assert project.undo().restored == [".env", "dev.db", "lib/a/b.py", "lib/link"]
    assert (project.path / "lib/link").readlink() == Path("a/b.py")


def test_undo_goes_round_by_round_and_forward_again(project, shell_agent):
    project.play(shell_agent('echo "$RALPH_ROUND" > .env; echo working'), maxIterations=3)
    for params, text in [
        ({}, "2\n"),
        ({"toRound": 0}, SECRET),
        ({}, "2\n"),
        ({"toRound": 3}, "3\n"),
    ]:
        project.undo(**params)
        assert project.read(".env") == text


def test_a_result_that_rests_on_an_undone_ignored_file_is_not_verified(project, shell_agent):
    assert project.play(shell_agent(f"echo ok > .env; {CLAIM}"), "grep -q ok .env").verified
    project.undo()
    assert not project.status().verified


def test_one_ignored_file_can_be_taken_back_or_kept(project, shell_agent):
    project.play(shell_agent(f"rm .env dev.db; {DONE}"), QUICK)
    assert project.undo(path=".env").restored == [".env"]
    assert project.undo(toRound=0, keep=["dev.db"]).restored == ["calc.py"]


def test_what_the_last_check_deletes_comes_back(project, shell_agent):
    project.play(shell_agent(FIX), f"if {QUICK}; then rm dev.db; fi; false", maxIterations=1)
    project.undo()
    assert project.read("dev.db") == "rows\n"


def test_the_users_later_edit_stays_and_the_copy_is_named(project, shell_agent):
    project.play(shell_agent(f"echo X=1 > .env; {DONE}"), QUICK)
    write(project.path, {".env": "X=mine\n"})
    undone = project.undo()
    assert (undone.restored, undone.conflicts) == (["calc.py"], [".env"])
    assert project.read(".env") == "X=mine\n"
    assert Path(undone.note.rpartition("version is ")[2]).read_text() == SECRET


def test_undo_stops_at_the_version_that_the_user_wrote_in_a_pause(project, shell_agent):
    project.play(shell_agent(f'echo "$RALPH_ROUND" > .env; {WORK}'), maxIterations=1)
    write(project.path, {".env": "mine\n"})
    project.resume(maxTurns=2)
    project.undo(toRound=0)
    assert project.read(".env") == "mine\n"


@pytest.mark.parametrize("afterwards", ["true", "echo more >> .env"])
def test_a_save_during_the_call_is_not_undone(project, shell_agent, open_editor, gate, afterwards):
    editor = open_editor()
    editor.start(shell_agent(f"{gate.wait}; {afterwards}; {DONE}"))
    gate.reached()
    write(project.path, {".env": "mine\n"})
    editor.notify(
        "textDocument/didSave", {"textDocument": {"uri": (project.path / ".env").as_uri()}}
    )
    editor.next("ralph/event", lambda notice: notice["event"]["type"] == "user_saved")
    gate.open()
    editor.next("ralph/event", lambda notice: notice["event"]["type"] == "run_ended")
    assert project.undo().restored == ["calc.py"]
    assert project.read(".env").startswith("mine\n")


def test_after_a_crash_a_deleted_file_comes_back_and_an_edited_one_stays(
    project, shell_agent, open_editor, gate
):
    editor = open_editor()
    editor.start(shell_agent(f"rm dev.db; {gate.wait}"))
    gate.reached()
    editor.process.kill()
    editor.close()
    write(project.path, {".env": "mine\n"})
    undone = project.undo()
    assert (undone.restored, undone.conflicts) == (["dev.db"], [".env"])


@pytest.mark.parametrize(
    "exposure",
    ["echo out/ > .gitignore", "cp .env .env.bak", "mv .env settings", "git add -f .env"],
)
def test_its_content_reaches_no_diff_prompt_report_or_commit(project, shell_agent, exposure):
    agent = shell_agent(exposure, DONE)
    status = project.play(agent, QUICK, commit=True)
    shown = [
        cli(project.path, "diff").stdout,
        cli(project.path, "report").stdout,
        git(project.path, "log", "-p", status.branch),
        (run_folders.latest(project.path) / run_folders.JOURNAL).read_text(),
        agent.prompt(2),
    ]
    assert "a + b" in shown[0]
    assert [text for text in shown if SECRET.strip() in text] == []
    project.undo(toRound=0)
    assert project.read(".env") == SECRET


def test_a_copy_of_what_snapshots_hold_anyway_is_the_agents_work(project, shell_agent):
    write(project.path, {"env.example": SECRET})
    project.play(shell_agent(f"cp env.example env.sample; {CLAIM}"))
    assert list(project.diff()) == ["env.sample"]


def test_what_has_no_copy_is_said_before_and_after(project, shell_agent):
    write(project.path, MANY | {"big.db": "x" * 21 * 1024**2})
    project.play(shell_agent(f"rm -r data; echo > big.db; rm .env; {CLAIM}"))
    before, after = project.log().split("-- Round 1")
    assert "big.db (over 20 MB), data/ (too many files)" in before
    assert "big.db (modified, with no copy for undo), data/ (deleted, with no copy" in after
    undone = project.undo()
    assert (undone.restored, undone.conflicts) == ([".env"], ["big.db", "data/"])


def test_a_large_folder_that_a_round_moved_is_not_deleted(project, shell_agent):
    write(project.path, MANY)
    project.play(shell_agent(f"mv data rows; {CLAIM}"))
    assert project.undo().deleted == []


def test_new_source_among_many_ignored_files_is_ordinary_work(project, shell_agent):
    write(project.path, {f"samples/{n}.db": "" for n in range(1001)})
    project.play(shell_agent(f"echo x > samples/load.py; {CLAIM}"))
    assert list(project.diff()) == ["samples/load.py"]


def test_the_state_names_what_the_agent_wrote_and_not_what_checks_did(project, shell_agent):
    source = "mkdir lib; echo x > lib/new.py; echo y > run.log; rm dev.db"
    project.play(shell_agent(source, DONE), f"mkdir -p out; echo $$ > out/built; {QUICK}")
    assert written(project) == ["lib/new.py"]
    assert "stay: lib/new.py" in project.undo(toRound=0).note


def test_new_source_that_a_round_stops_ignoring_is_ordinary_work(project, shell_agent):
    source = f"mkdir lib; echo x > lib/new.py; {CLAIM}"
    project.play(shell_agent(source, f"sed -i /lib/d .gitignore; {DONE}"), QUICK)
    assert (written(project), "lib/new.py" in project.diff()) == ([], True)


def test_discard_names_ignored_work_and_needs_force_for_it(project, shell_agent):
    agent = shell_agent(f"mkdir data; echo 1 > data/scores.csv; echo X=1 >> .env; {DONE}")
    workdir = Path(project.play(agent, QUICK, worktree=True).workdir)
    write(workdir, {"mine.db": "made by hand"})
    with pytest.raises(Refusal, match=r"\.env, mine\.db, data/scores\.csv\..*--force"):
        project.discard()
    assert (workdir / "data/scores.csv").exists()
    project.discard(force=True)
    assert not workdir.exists()


def test_a_file_that_is_no_longer_ignored_goes_on_no_unfinished_branch(project, shell_agent):
    agent = shell_agent(f"echo out/ > .gitignore; cp .env .env.bak; {WORK}")
    project.play(agent, QUICK, worktree=True, maxIterations=1)
    branch = project.discard().unfinished_branch
    assert git(project.path, "diff", "--name-only", "HEAD", branch) == ".gitignore\nnotes.txt\n"


def test_what_the_user_edits_before_a_recheck_is_not_undone(project, shell_agent):
    project.play(shell_agent(FIX), f"{QUICK} && grep -q mine .env", maxIterations=1)
    write(project.path, {".env": "mine\n"})
    assert cli(project.path, "recheck").returncode == 0
    project.undo(toRound=0)
    assert project.read(".env") == "mine\n"


def test_a_file_that_one_round_adds_and_the_next_changes_goes_back(project, shell_agent):
    project.play(shell_agent(f"echo 1 > new.db; {CLAIM}", f"echo 2 > new.db; {DONE}"), QUICK)
    project.undo(toRound=1)
    assert project.read("new.db") == "1\n"


def test_what_can_be_had_again_does_not_hold_up_a_discard(project, shell_agent):
    setup = "mkdir -p node_modules/x; touch node_modules/x/i.js; echo seed > seed.db"
    check = f"mkdir -p out; echo $$ > out/built; echo ran > test.log; {QUICK}"
    status = project.play(shell_agent(DONE), check, worktree=True, setup=setup)
    project.discard()
    assert not Path(status.workdir).exists()


@pytest.mark.parametrize("when", ["pause", "call"])
def test_one_that_the_user_makes_during_the_run_is_withheld_too(
    project, shell_agent, open_editor, gate, when
):
    (project.path / ".env").unlink()
    expose = f"cp .env copy.txt; echo '*.db' > .gitignore; {DONE}"
    if when == "pause":
        project.play(shell_agent("echo '<blocked>A key?</blocked>'", expose), QUICK, commit=True)
        write(project.path, {".env": SECRET})
        project.resume()
    else:
        editor = open_editor()
        editor.start(shell_agent(f"{gate.wait}; echo working", expose), QUICK, commit=True)
        gate.reached()
        editor.save(project.path / ".env", SECRET)
        gate.open()
        editor.ended()
    assert list(project.diff()) == [".gitignore", "calc.py"]
    commits = git(project.path, "log", "--all", "-p")
    assert ("a + b" in commits, SECRET in commits) == (True, False)
