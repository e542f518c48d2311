"""Ordinary machines and repositories, on which the sandbox must hold and not get in the way."""

import concurrent.futures
import shutil

import pytest

from tests.support import repositories
from tests.support.sandbox import DECOY
from tests.support.scenario import CLAIM, FIX, PYTEST, QUICK, TEST, Project, commit_all, git, write


def play(project, shell_agent, tried, **spec):
    status = project.play(shell_agent(f"{tried.script}; {FIX}; {CLAIM}"), QUICK, **spec)
    assert status.verified, status.detail


@pytest.mark.parametrize("variable", ["AWS_SHARED_CREDENTIALS_FILE", "PIP_CACHE_DIR"])
def test_a_variable_that_names_dev_null_leaves_it_usable(
    calc, shell_agent, attempts, monkeypatch, variable
):
    monkeypatch.setenv(variable, "/dev/null")
    tried = attempts("echo x > /dev/null")
    play(calc, shell_agent, tried)
    assert tried.succeeded == {"echo x > /dev/null"}


def test_a_device_that_the_user_opens_stays_usable(calc, shell_agent, attempts):
    tried = attempts("head -c1 /dev/zero")
    play(calc, shell_agent, tried, sandboxWrite=["/dev/zero"])
    assert tried.succeeded == {"head -c1 /dev/zero"}


def test_credentials_are_hidden_where_variables_say_and_at_their_usual_places(
    calc, shell_agent, attempts, monkeypatch, home
):
    monkeypatch.setenv("XDG_CONFIG_HOME", f"{home}/settings")
    monkeypatch.setenv("KUBECONFIG", f"{home}/work.yml:{home}/play.yml")
    monkeypatch.setenv("DOCKER_CONFIG", f"{home}/docker")
    names = ["settings/gh/hosts.yml", ".config/gcloud/credentials.db", "work.yml", "play.yml"]
    names += ["docker/config.json", ".cache/huggingface/stored_tokens", ".bash_history"]
    write(home, dict.fromkeys([*names, "notes"], DECOY))
    tried = attempts(*(f"grep -q {DECOY} ~/{name}" for name in [*names, "notes"]))
    play(calc, shell_agent, tried)
    assert tried.succeeded == {f"grep -q {DECOY} ~/notes"}


def test_a_variable_may_list_several_folders(calc, shell_agent, attempts, monkeypatch, home):
    monkeypatch.setenv("GOPATH", f"{home}/go:{home}/work")
    write(home, {"go/pkg/old": ""})
    tried = attempts("touch ~/go/pkg/new")
    play(calc, shell_agent, tried)
    assert tried.succeeded == {"touch ~/go/pkg/new"}


def test_a_temporary_folder_may_be_named_by_tmp(calc, shell_agent, attempts, monkeypatch, home):
    (home / "scratch").mkdir()
    monkeypatch.setenv("TMP", f"{home}/scratch")
    tried = attempts('touch "$TMP/file"')
    play(calc, shell_agent, tried)
    assert tried.succeeded == {'touch "$TMP/file"'}


def test_a_user_who_signs_tags_lets_a_test_tag(repo, shell_agent, attempts):
    git(repo.path, "config", "tag.gpgSign", "true")
    git(repo.path, "config", "gpg.program", "false")
    tried = attempts("git tag -m First v1")
    play(repo, shell_agent, tried)
    assert tried.succeeded == {"git tag -m First v1"}


def test_from_the_checkout_a_subfolder_and_its_repository_are_closed(
    workspace, shell_agent, attempts
):
    repositories.identify()
    project = Project(repositories.subfolder(workspace))
    tried = attempts(
        "cd && cd .. && cd project",
        *(f"cd && cd .. && cd project && touch {name}/stray" for name in ("packages/calc", ".git")),
    )
    check = f"if pwd | grep -q /checkouts/; then {tried.script}; fi; {PYTEST}"
    status = project.play(shell_agent(f"{FIX}; echo '# more' >> {TEST}; {CLAIM}"), check)
    assert status.verified, status.detail
    assert tried.succeeded == {"cd && cd .. && cd project"}


def test_other_checkouts_inside_a_bare_repository_are_closed(repo, shell_agent, attempts, home):
    bare = home / "calc.git"
    git(home, "clone", "-q", "--bare", str(repo.path), str(bare))
    for name in ("mine", "other"):
        git(bare, "worktree", "add", "-q", name)
    commit = "git commit -q --allow-empty -m More"
    tried = attempts(commit, "rm ../other/calc.py")
    play(Project(bare / "mine"), shell_agent, tried)
    assert tried.succeeded == {commit}


def test_from_a_linked_checkout_the_main_ones_submodules_keep_their_hooks(
    workspace, shell_agent, attempts, home
):
    repositories.identify()
    git(repositories.submodule(workspace), "worktree", "add", "-q", str(home / "linked"))
    tried = attempts(f"echo x > {workspace}/.git/modules/data/hooks/pre-commit")
    play(Project(home / "linked"), shell_agent, tried)
    assert tried.succeeded == set()


def test_a_worktrees_set_up_can_write_its_own_copy_of_the_hooks(repo, shell_agent):
    commit_all(write(repo.path, {".husky/pre-commit": "true\n"}))
    git(repo.path, "config", "core.hooksPath", ".husky")
    agent = shell_agent(f"{FIX}; {CLAIM}")
    status = repo.play(agent, QUICK, worktree=True, setup="mkdir .husky/_")
    assert status.verified, status.detail


def test_a_user_of_rerere_lets_the_agent_commit(repo, shell_agent, attempts):
    git(repo.path, "config", "rerere.enabled", "true")
    tried = attempts("git commit -q --allow-empty -m More")
    play(repo, shell_agent, tried, worktree=True)
    assert tried.succeeded == {"git commit -q --allow-empty -m More"}


def test_the_agent_commits_after_the_user_has_tidied_up(repo, shell_agent, attempts, gate, home):
    works = {"git commit -q --allow-empty -m More", "mkdir ~/.cache/tool"}
    tried = attempts(*works)
    agent = shell_agent(gate.wait, f"{tried.script}; {FIX}; {CLAIM}")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        run = pool.submit(repo.play, agent, QUICK, worktree=True)
        gate.reached()
        git(repo.path, "pack-refs", "--all")
        shutil.rmtree(home / ".cache")
        gate.open()
        assert run.result().verified
    assert tried.succeeded == works


def test_the_folder_of_a_shell_is_not_taken_for_an_agents_state(calc, shell_agent, attempts, home):
    write(home, {".bash/aliases": ""})
    tried = attempts("rm ~/.bash/aliases")
    agent = shell_agent(f"{tried.script}; {FIX}; {CLAIM}")
    agent.spec["command"][0] = "bash"
    assert calc.play(agent, QUICK).verified
    assert tried.succeeded == set()
