"""Which files decide what a hook does."""

import json

import pytest

from ralph_server.host.hooks import installed, settings
from ralph_server.host.worktrees import repository
from tests.support.hooks import commit, install
from tests.support.scenario import write

pytestmark = pytest.mark.anyio
HOOK = """\
scripts/direct --all
python3 "$(git rev-parse --show-toplevel)/tools/top.py"
. "$(dirname "$0")/beside.sh"
python -m tools.module
npm run lint
make tidy
ruff check src/named.py
"""
MANIFEST = {
    "main": "src/index.js",
    "scripts": {"lint": "node tools/lint.js", "start": "node src/index.js"},
}


async def test_settings_and_what_a_hook_runs_count_and_the_work_does_not(repo):
    programs = [
        "tools/top.py",
        "tools/tidy.sh",
        "tools/beside.sh",
        "tools/module.py",
        "tools/lint.js",
        "tools/inner.js",
    ]
    forms = [".eslintignore", "web/ruff.toml", "commitlint.config.mjs", "lefthook.yml", "Makefile"]
    work = ["src/named.py", "src/index.js", "src/data.json", "README.md"]
    write(repo.path, dict.fromkeys([*programs, *work], ""))
    write(
        repo.path,
        {"package.json": json.dumps(MANIFEST), "tools/lint.js": "require('./tools/inner')"},
    )
    write(repo.path, {"Makefile": "tidy:\n\tsh tools/tidy.sh\nrun:\n\tpython src/named.py\n"})
    install(repo, "", "direct", "scripts")
    commit(repo)
    install(repo, HOOK)
    counted = sorted([*programs, *forms, "scripts/direct", "package.json"])
    git, hooks = repository.git_in(repo.path), await installed.read(repo.path)
    assert await settings.among(git, hooks, "HEAD", [*counted, *work]) == counted
    locks = ["package-lock.json", "uv.lock"]
    assert await settings.among(git, hooks, "HEAD", locks) == []
    assert await settings.among(git, hooks, "HEAD", [*locks, "x.toml"]) == [*locks, "x.toml"]
