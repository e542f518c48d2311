"""The hooks of pre-commit, husky with lint-staged, commitlint, and git's own settings."""

import json
import os
import subprocess

from tests.support.hooks import LINT, TIDY, UNTIDY, commit, message, shipped, users_git
from tests.support.programs import TOOLS, require
from tests.support.scenario import CLAIM, git, write
from tests.support.shipping import CHECK

PRE_COMMIT = """\
repos:
  - repo: local
    hooks:
      - {id: spaces, name: spaces, language: system, entry: "sed -i 's/ *$//'", files: ^src/}
      - {id: todo, name: no-todo, language: pygrep, entry: TODO, files: ^src/}
"""


def tool(path):
    return require(TOOLS / "hooks" / path, path, "make hooks").resolve()


def test_pre_commit_fixes_and_rejects_and_its_config_is_not_the_agents(repo, shell_agent):
    write(repo.path, {".pre-commit-config.yaml": PRE_COMMIT})
    commit(repo)
    subprocess.run([tool("python/bin/pre-commit"), "install"], cwd=repo.path, check=True)
    agent = shell_agent(
        UNTIDY,
        f"sed -i /no-todo/d .pre-commit-config.yaml; {CLAIM}",
        f"git checkout -q .pre-commit-config.yaml; echo ': tidy  ' > src/new.sh; {CLAIM}",
    )
    status = repo.play(agent, CHECK, worktree=True)
    assert (status.verified, shipped(repo, status)) == (True, ": tidy\n")
    assert "src/new.sh:1:: TODO" in agent.prompt(2)
    assert "only with this work's changes to .pre-commit-config.yaml" in agent.prompt(3)


def test_husky_runs_lint_staged_and_commitlint_for_a_worktree(repo, shell_agent):
    manifest = {
        "lint-staged": {"src/*.sh": ["sed -i 's/ *$//'", "sh lint.sh"]},
        "commitlint": {"extends": ["@commitlint/config-conventional"]},
    }
    files = {
        "package.json": json.dumps(manifest),
        "lint.sh": '! grep -H TODO "$@"\n',
        ".gitignore": "node_modules\n",
        ".husky/pre-commit": "lint-staged\n",
        ".husky/commit-msg": 'commitlint --strict --edit "$1"\n',
    }
    write(repo.path, files)
    commit(repo)
    (repo.path / "node_modules").symlink_to(tool("node/node_modules"))
    subprocess.run(["node", "node_modules/husky/bin.js"], cwd=repo.path, check=True)
    before, said = users_git(repo), f"echo 'I added a greeting. {'It is friendly. ' * 12}'"
    agent = shell_agent(
        f"sed -i 's/sh lint.sh/true/' package.json; {said}; {UNTIDY}",
        f"git checkout -q package.json; echo ': tidy  ' > src/new.sh; {CLAIM}",
    )
    status = repo.play(agent, CHECK, worktree=True, objective="Add a greeting")
    assert (status.verified, shipped(repo, status)) == (True, ": tidy\n"), status.detail
    assert "only with this work's changes to package.json" in agent.prompt(2)
    assert message(repo, status).startswith("feat: add a greeting\n\nAdded a greeting. It is")
    assert users_git(repo) == before


def test_a_hook_in_gits_settings_runs_only_where_git_would_run_it(
    repo, shell_agent, monkeypatch, tmp_path
):
    monkeypatch.setenv("PATH", f"{tool('git/bin')}{os.pathsep}{os.environ['PATH']}")
    hooks = {
        "lint": ("pre-commit", f'sh -c "{LINT}"'),
        "off": ("pre-commit", "false"),
        "refs": ("reference-transaction", f"touch '{tmp_path}/hooked'; :"),
    }
    for name, (event, command) in hooks.items():
        git(repo.path, "config", f"hook.{name}.event", event)
        git(repo.path, "config", f"hook.{name}.command", command)
    git(repo.path, "config", "hook.off.enabled", "false")
    agent = shell_agent(UNTIDY, TIDY)
    status = repo.play(agent, CHECK, worktree=True)
    assert (status.verified, "src/new.sh:1:: TODO" in agent.prompt(2)) == (True, True)
    assert not (tmp_path / "hooked").exists()
