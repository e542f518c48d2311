"""Ignored files move in the same step as the others: for an undo, and when an item is parked."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.scenario import CLAIM, Project, cli, until, write

ASK = "echo '<blocked>Which?</blocked>'"
SPOIL = "echo spoilt > .env; rm dev.db; echo new > new.db; echo half > a.txt"
START = {".env": "good\n", "dev.db": "rows\n", "new.db": None, "a.txt": "start\n"}
SPOILT = {".env": "spoilt\n", "dev.db": None, "new.db": "new\n", "a.txt": "half\n"}


@pytest.fixture
def project(workspace):
    files = {name: text for name, text in START.items() if text}
    plan = "- [ ] One\n- [ ] Two\n"
    return Project(write(workspace, files | {".gitignore": ".env\n*.db\n", "plan.md": plan}))


def found(project):
    return {n: project.read(n) if (project.path / n).exists() else None for n in START}


def play(project, agent, check="true"):
    return project.play(agent, check, objective="", file="plan.md", maxIterations=1)


def test_an_undo_that_is_killed_brings_the_ignored_files_back_too(project, shell_agent):
    write(project.path, {f"data/{n:03}": "old" for n in range(500)})
    project.play(shell_agent(f"{SPOIL}; sed -i s/old/new/ data/*; {CLAIM}"), "true")
    command = [sys.executable, "-m", "ralph_server", "undo", "-y"]
    spoilt = (project.path / "data/000").stat().st_ino
    with subprocess.Popen(command, cwd=project.path) as undoing:
        until(
            lambda: any(
                entry.name == "000" and entry.inode() != spoilt
                for entry in os.scandir(project.path / "data")
            )
        )
        undoing.kill()
    assert project.status().undone_to == 0
    assert found(project) == START | {"new.db": "new\n"}


def test_a_parked_items_ignored_files_go_and_come_back_with_its_work(project, shell_agent):
    agent = shell_agent(f"{SPOIL}; {ASK}", f"touch two; {CLAIM}", CLAIM)
    status = play(project, agent, "test -e new.db -a -e two || grep -q good .env")
    assert (status.blocked_items, found(project)) == (["One"], START)
    assert "by the checks" not in project.log()
    assert project.resume(message="This").verified
    assert found(project) == SPOILT
    project.undo(toRound=0)
    assert found(project) == START | {"new.db": "new\n"}


def test_an_item_that_changed_only_ignored_files_is_set_aside(project, shell_agent):
    agent = shell_agent(f"echo spoilt > .env; {ASK}", f"touch two; {CLAIM}")
    assert play(project, agent, "grep -q good .env").blocked_items == ["One"]
    assert (found(project), project.read("plan.md")) == (START, "- [ ] One\n- [x] Two\n")


def test_what_a_parked_items_last_check_changed_is_set_aside(project, shell_agent):
    agent = shell_agent(f"echo half > a.txt; {ASK}", CLAIM)
    play(project, agent, "! grep -q half a.txt || ! echo migrated > dev.db")
    assert found(project) == START


def test_a_parked_version_that_cannot_come_back_is_kept_and_named(project, shell_agent):
    play(project, shell_agent(f"{SPOIL}; {ASK}", CLAIM))
    write(project.path, {".env": "mine\n"})
    project.resume(message="This")
    assert found(project) == SPOILT | {".env": "mine\n"}
    (folder,) = re.findall(r"Not brought back.*: \.env\. .* in (.*)", project.log())
    assert Path(folder, ".env").read_text() == "spoilt\n"


def test_parking_leaves_an_ignored_file_that_the_user_has_edited_since(project, shell_agent):
    write(project.path, {"plan.md": "- [ ] One\n"})
    play(project, shell_agent(f"{SPOIL}; {ASK}"))
    write(project.path, {".env": "mine\n", "new.db": "mine\n"})
    project.skip("One")
    assert found(project) == START | {".env": "mine\n", "new.db": "mine\n"}
    assert ".env is left alone" in project.log()


def test_a_draft_leaves_its_ignored_plan_and_other_ignored_files_to_undo(project, shell_agent):
    write(project.path, {".gitignore": ".env\n*.db\nPLAN.md\n"})
    (project.path / "plan.md").unlink()
    agent = shell_agent(f"{SPOIL}; echo '- [ ] One' > PLAN.md")
    done = cli(project.path, "plan", "Make one", *agent.flag)
    assert (done.returncode, project.read("PLAN.md")) == (0, "- [ ] One\n")
    assert found(project) == SPOILT | {"a.txt": "start\n"}
    assert ".env (modified)" in done.stdout + done.stderr
    project.undo(toRound=0)
    assert found(project) == START | {"new.db": "new\n"}


def test_parking_leaves_the_files_that_a_running_program_writes_to(project, shell_agent):
    server = "exec 3>> dev.db; echo ready; read row; echo $row >&3"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", server], cwd=project.path, **pipes) as serving:
        serving.stdout.readline()
        play(project, shell_agent(f"echo spoilt > .env; echo first >> dev.db; {ASK}", CLAIM))
        serving.communicate(b"second\n")
    assert found(project) == START | {"dev.db": "rows\nfirst\nsecond\n"}
    assert "dev.db is left alone, as a program has it open" in project.log()
