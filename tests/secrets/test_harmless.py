"""Masking changes no result, and says so where it has changed a text that the user may apply."""

import re

import pytest

from ralph_server.host.secrets.masking import MASK
from tests.support.model.steps import claim, use
from tests.support.scenario import CLAIM, FIX, QUICK, cli, commit_all, git, write
from tests.support.secrets import leaks, made_up, printed, stored

KEY, ADMIN, GUEST = (made_up(seed) for seed in range(3))


@pytest.fixture
def project(calc):
    commit_all(write(calc.path, {".gitignore": ".env\n", ".env": f"API_KEY={KEY}\n"}))
    for setting in ("user.name Test", "user.email test@example.invalid"):
        git(calc.path, "config", *setting.split())
    return calc


def test_checks_that_differ_only_in_a_secret_each_run_with_their_own(
    project, shell_agent, tmp_path
):
    write(tmp_path, {"token": GUEST})
    checks = [f"TOKEN={one} sh -c 'test $TOKEN = $(cat ../token)'" for one in (ADMIN, GUEST)]
    assert project.play(shell_agent(CLAIM), *checks, maxIterations=1).state != "complete"
    assert project.resume(maxTurns=2).state != "complete"
    assert leaks([ADMIN, GUEST], stored(tmp_path / "state")) == ["private-commands"]


def test_an_items_check_still_runs_once_a_value_in_it_has_become_a_secret(
    project, shell_agent, tmp_path
):
    write(tmp_path, {"env": f"OTHER_KEY={GUEST}\n"})
    plan = f"- [ ] Configure\n- [ ] Look\n  - Verify: `grep -qF {GUEST} .env`\n"
    write(project.path, {"plan.md": plan})
    agent = shell_agent(f"cat ../env >> .env; echo 1 > notes; {CLAIM}", CLAIM)
    flags = ("--file", "plan.md", "--trust", "--max-iterations", 1, "--max-turns", 1)
    done = cli(project.path, "run", *flags, *agent.flag)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_password_that_is_the_projects_name_garbles_no_path(project, shell_agent, tmp_path):
    folder = write(tmp_path / "bookshelf", {".env": "DB_PASSWORD=bookshelf\n"})
    agent = shell_agent(CLAIM)
    cli(folder, "run", "Fix it", "--verify", "pwd; false", "--max-iterations", 1, *agent.flag)
    assert str(folder) in agent.prompt(1)


def test_the_agent_may_commit_an_example_that_it_has_copied_to_the_env_file(project, shell_agent):
    example = "JWT_SECRET=change-this-secret-in-production"
    agent = shell_agent(f"echo {example} | tee .env.example > .env; {FIX}; {CLAIM}")
    assert (project.play(agent, QUICK, commit=True).state, agent.calls) == ("complete", [1])


def test_the_built_in_agent_is_told_when_it_writes_a_mask_into_another_file(project, scripted):
    model = scripted(use("write_file", path=".env.local", content=f"API_KEY={MASK}\n"), claim())
    project.play(model, "true", permissions="auto")
    assert "the file lacks it" in model.requests[1].text


def test_a_parked_items_patch_is_said_to_be_masked_and_its_work_comes_back_whole(
    project, shell_agent
):
    write(project.path, {"plan.md": "- [ ] Configure\n  - Verify: `test -f ready`\n- [ ] Other\n"})
    agent = shell_agent("cp .env conf; echo A=1 >> conf", CLAIM, f"touch ready; {CLAIM}")
    limits = ("--max-iterations", 1, "--max-turns", 1)
    cli(
        project.path,
        "run",
        "--file",
        "plan.md",
        "--verify",
        "true",
        "--trust",
        *limits,
        *agent.flag,
    )
    assert f"{MASK} in place of its secrets" in cli(project.path, "log").stdout
    assert not (project.path / "conf").exists()
    cli(project.path, "resume", "--item", "configure")
    assert project.read("conf") == f"API_KEY={KEY}\nA=1\n"


def test_a_key_in_an_items_title_is_not_in_its_id(project, shell_agent, tmp_path):
    write(project.path, {"plan.md": f"- [ ] Use {KEY} for search\n"})
    project.play(shell_agent(CLAIM), "true", objective="", file="plan.md")
    texts = stored(tmp_path / "state") | printed(project.path)
    assert leaks([KEY.lower()], texts) == []
    assert re.search(r"use-\w{4}-for-search", "".join(texts.values()))


def test_a_key_in_the_message_of_the_agents_commit_is_objected_to(project, shell_agent):
    commit = f'{FIX}; git commit -qam "Tried with $(cat {project.path}/.env)"; {CLAIM}'
    agent = shell_agent(commit, f"git reset -q --soft HEAD^; {CLAIM}")
    assert project.play(agent, QUICK, worktree=True).state == "complete"
    assert agent.calls == [1, 2]
    assert KEY not in git(project.path, "log", "--all")


def test_doctor_masks_a_checks_password(project, shell_agent):
    write(project.path, {"ralph-server.toml": f'[verify]\ncommands = ["TOKEN={ADMIN} true"]\n'})
    flags = shell_agent(CLAIM).flag
    assert f"TOKEN={MASK} true" in cli(project.path, "doctor", *flags).stdout
