import json
import os
import shutil
import subprocess

import pytest

from ralph_server.ecosystems.commands.suggestions import single_test_check, suggest_checks
from ralph_server.ecosystems.output.findings import read_findings
from ralph_server.ecosystems.syntax.source import TestFunction
from ralph_server.ecosystems.syntax.test_functions import find_tests, reported_as
from tests.support import programs

PYTEST = {"tests/test_a.py": "def test_a(): ..."}
UNITTEST = """\
import unittest

class CartTest(unittest.TestCase):
    def test_adds(self): self.fail()
    def test_adds_up(self): self.fail()
"""


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


def lay_out(workspace, files):
    for name, text in files.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, []),
        (PYTEST, ["python3 -m pytest -q"]),
        (PYTEST | {".venv/bin/python": "", "uv.lock": ""}, ["python -m pytest -q"]),
        (PYTEST | {"venv/pyvenv.cfg": ""}, ["venv/bin/python -m pytest -q"]),
        (
            {"pyproject.toml": "[tool.pytest]\n[tool.ruff]\n[tool.mypy]", "uv.lock": ""},
            ["uv run python -m pytest -q", "uv run ruff check .", "uv run mypy ."],
        ),
        ({"tests/test_a.py": UNITTEST}, ["python3 -m unittest discover -s tests"]),
        ({"manage.py": "", "poetry.lock": ""}, ["poetry run python manage.py test"]),
        (package(test="jest", lint="eslint ."), ["npm test", "npm run lint"]),
        (package(test="vitest") | {"pnpm-lock.yaml": ""}, ["pnpm test"]),
        (package(test="vitest") | {"bun.lock": ""}, ["bun run test"]),
        (package(test="jest --watch", lint="eslint --fix"), ["npx --no -- jest"]),
        (package(test="react-scripts test"), ["npm test -- --watchAll=false"]),
        (package(test='echo "Error: no test specified" && exit 1'), []),
        ({"Cargo.toml": "[workspace]\nmembers = ['a']"}, ["cargo test --workspace"]),
        (
            {"go.mod": "", "Makefile": "check := 1\nlint test: build\n"},
            ["go test ./...", "make test", "make lint"],
        ),
        (
            {
                "AGENTS.md": "Run `just test`, never `rm -rf build` or `pytest <file>`.\n"
                "```sh\n$ cd web && yarn test  # all\nnpm run test:watch\nmake test; curl x\n```"
            },
            ["just test", "cd web && yarn test"],
        ),
        (
            {
                "go.mod": "",
                "docs/plans/a.md": "## Validation Commands\n- `./ci.sh` runs `all`\n## B\n- `b`",
            },
            ["./ci.sh", "go test ./..."],
        ),
        ({"package.json": '{"scripts": [1]}', "pyproject.toml": "[", "Makefile/x": ""}, []),
    ],
)
def test_suggestions_best_first(workspace, files, expected):
    lay_out(workspace, files)
    assert suggest_checks(workspace) == expected


def test_what_cannot_be_read_suggests_nothing(workspace):
    os.mkfifo(workspace / "package.json")
    assert suggest_checks(workspace) == suggest_checks(workspace / "missing") == []


@pytest.mark.parametrize(
    ("files", "path", "titles", "expected"),
    [
        (
            {"web/package.json": '{"devDependencies": {"vitest": "4"}}', "pnpm-lock.yaml": ""},
            "web/a.test.ts",
            ["cart", "adds (%i)"],
            r"cd web && pnpm exec vitest run a.test.ts -t '^ ?cart (?:> )?adds \(.*\)$'",
        ),
        (
            package(test="jest --config ci.js") | {"yarn.lock": ""},
            "a.test.js",
            ["adds"],
            "yarn test --watch=false --watchAll=false --coverage=false "
            "--runTestsByPath a.test.js -t '^ ?adds$'",
        ),
        (
            {"crates/a/Cargo.toml": ""},
            "crates/a/src/cart.rs",
            ["tests", "adds"],
            "cd crates/a && cargo test cart::tests::adds -- --exact",
        ),
        ({"Cargo.toml": ""}, "tests/api.rs", ["adds"], "cargo test --test=api adds -- --exact"),
        ({"go.mod": ""}, "cart/a_test.go", ["TestA"], "go test -run '^TestA$' ./cart"),
        (package(test="jest") | {"a.spec.ts": "from '@playwright/test'"}, "a.spec.ts", ["a"], None),
        ({}, "a.test.js", ["adds"], None),
        ({}, "../test_a.py", ["test_a"], None),
    ],
)
def test_single_test_commands(workspace, files, path, titles, expected):
    lay_out(workspace, files)
    test = TestFunction(titles[-1], 1, 1, tuple(titles[:-1]))
    assert single_test_check(workspace, path, test) == expected


@pytest.mark.parametrize(
    ("program", "path", "text"),
    [
        (
            "pytest",
            "-it's $(touch x)/test_a.py",
            "def test_adds(): assert 0\nclass TestA:\n    def test_adds(self): assert 0\n",
        ),
        ("python3", "tests/test_a.py", UNITTEST),
        (
            "node",
            "my app/a.test.js",
            'const { describe, it } = require("node:test");\n'
            'it("it\'s $(touch x) [1]?", () => { throw 1; });\n'
            'describe("cart", () => { it("it\'s", () => { throw 1; }); });\n',
        ),
    ],
    ids=["pytest", "unittest", "node"],
)
def test_the_real_runner_runs_that_test_and_no_other(workspace, program, path, text):
    programs.require(shutil.which(program), program, "your package manager")
    lay_out(workspace, {path: text})
    tests = find_tests(path, text)
    assert len(tests) == 2
    for test in tests:
        command = single_test_check(workspace, path, test)
        run = subprocess.run(command, shell=True, cwd=workspace, capture_output=True, text=True)
        count, (finding,) = read_findings(run.stdout + run.stderr)
        assert (run.returncode, count) == (1, 1)
        assert [other for other in tests if reported_as(other, path, finding)] == [test]
    assert not (workspace / "x").exists()
