"""nx and turbo, which cache a task's result, and Deno and Bun, which are not Node."""

import http.server
import json
import os
import subprocess
import threading

import pytest

from tests.support import programs
from tests.support.reporting import observe, outcomes
from tests.support.scenario import CLAIM, Project, commit_all, ending, write

MODULES = programs.TOOLS / "node-tools/node_modules"
OFFLINE = {
    "NX_DAEMON": "false",
    "NX_NO_CLOUD": "true",
    "NX_ISOLATE_PLUGINS": "false",
    "TURBO_DAEMON": "false",
    "TURBO_TELEMETRY_DISABLED": "1",
    "TURBO_NO_UPDATE_NOTIFIER": "1",
    "DENO_NO_UPDATE_CHECK": "1",
    "DO_NOT_TRACK": "1",
    "npm_config_update_notifier": "false",
}
NX, TURBO = "nx run-many -t test", "turbo run test"
HEAD = "const test = require('node:test');\nconst { add } = require('../calc');\n"
HEAD += "const assert = require('assert');\n"
ZERO, ADDS = "packages/calc/test/zero.test.js", "packages/calc/test/adds.test.js"
BUG, FIXED = "exports.add = (a, b) => a - b;\n", "exports.add = (a, b) => a + b;\n"
FIX = "sed -i 's/a - b/a + b/' $(find . -name 'calc.[jt]s')"
ROOT = {"name": "shop", "packageManager": "npm@10.8.2", "workspaces": ["packages/*"]}
MONOREPO = {
    ".gitignore": "node_modules\n",
    "package.json": json.dumps(ROOT),
    "package-lock.json": json.dumps({"lockfileVersion": 3, "packages": {"": ROOT}}),
    "nx.json": json.dumps({"analytics": False, "targetDefaults": {"test": {"cache": True}}}),
    "turbo.json": json.dumps({"tasks": {"test": {}}}),
    "packages/calc/package.json": json.dumps({"name": "calc", "scripts": {"test": "node --test"}}),
    "packages/calc/calc.js": BUG,
    ZERO: HEAD + "test('zero', () => assert.equal(add(1, 0), 1));\n",
    ADDS: HEAD + "test('adds', () => assert.equal(add(2, 3), 5));\n",
}
TYPED_BUG = "export const add = (a: number, b: number) => a - b;\n"
DENO = {
    "calc.ts": TYPED_BUG,
    "equal.ts": "export function equal(a: number, b: number) { if (a !== b) throw Error(); }\n",
    "zero_test.ts": "Deno.test('zero', () => {});\n",
    "adds_test.ts": "import { add } from './calc.ts';\nimport { equal } from './equal.ts';\n"
    "Deno.test('adds', () => equal(add(2, 3), 5));\n",
}
BUN = {
    "calc.ts": TYPED_BUG,
    "good/zero.test.ts": "import { test } from 'bun:test';\ntest('zero', () => {});\n",
    "adds.test.ts": "import { test, expect } from 'bun:test';\nimport { add } from './calc';\n"
    "test('adds', () => expect(add(2, 3)).toBe(5));\n",
}


@pytest.fixture
def project(workspace, monkeypatch, tmp_path):
    programs.require(MODULES, "nx", "make node-runners")
    # With install scripts ignored, the programs of Deno and Bun stay in their platforms' packages.
    found = [next(MODULES.glob("@deno/*")), next(MODULES.glob("@oven/*/bin")), MODULES / ".bin"]
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, found), os.environ["PATH"]]))
    (tmp_path / "temporary").mkdir()
    for name, value in (OFFLINE | {"TMPDIR": str(tmp_path / "temporary")}).items():
        monkeypatch.setenv(name, value)
    return workspace


@pytest.fixture
def monorepo(project):
    commit_all(write(project, MONOREPO))
    (project / "node_modules").mkdir()
    (project / "node_modules/nx").symlink_to(MODULES / "nx")
    return project


def as_the_user(folder, command):
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("check", "users"),
    [
        (NX, NX),
        (TURBO, TURBO),
        (f"{TURBO} --env-mode=loose", f"{TURBO} --env-mode=loose"),
        (f"{TURBO} --env-mode=loose --force", f"{TURBO} --env-mode=loose"),
        (f"{TURBO} --env-mode=loose --cache-dir=.turbo",) * 2,
        (f"{TURBO} --env-mode=loose --cache=local:rw", f"{TURBO} --env-mode=loose"),
    ],
)
def test_a_partial_run_is_not_cached_as_a_pass(monorepo, check, users):
    write(monorepo, {".gitignore": "node_modules\n.nx\n.turbo\n"})
    assert outcomes(monorepo, check, only=[ZERO]) == {f"{ZERO}::zero": "passed"}
    own = as_the_user(monorepo, users)
    assert own.returncode == 1
    assert "not ok" in own.stdout + own.stderr


@pytest.fixture
def uploads(monkeypatch):
    """What an empty remote cache of turbo's has been given."""
    paths = []

    class Cache(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

        def do_PUT(self):
            paths.append(self.path)
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Cache) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("TURBO_API", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("TURBO_TOKEN", "decoy")
        monkeypatch.setenv("TURBO_TEAM", "shop")
        yield paths
        server.shutdown()


def test_nothing_goes_to_a_remote_cache_that_the_command_turns_on(monorepo, uploads):
    check = f"{TURBO} --cache=remote:rw"
    assert outcomes(monorepo, check, only=[ZERO]) == {f"{ZERO}::zero": "passed"}
    assert uploads == []
    as_the_user(write(monorepo, {"packages/calc/calc.js": FIXED}), check)
    assert len(uploads) == 1


def test_a_cache_option_that_turbo_refuses_beside_ours_runs_without_reporters(monorepo):
    seen = observe(write(monorepo, {"packages/calc/calc.js": FIXED}), f"{TURBO} --no-cache")
    assert (seen.exit_code, seen.detached) == (0, True)


@pytest.mark.parametrize("check", [NX, TURBO])
def test_a_pass_in_the_users_cache_does_not_stand_for_the_tests(monorepo, check):
    write(monorepo, {".gitignore": "node_modules\n.nx\n.turbo\n", "packages/calc/calc.js": FIXED})
    assert as_the_user(monorepo, check).returncode == 0
    assert outcomes(monorepo, check) == {f"{ZERO}::zero": "passed", f"{ADDS}::adds": "passed"}


@pytest.mark.parametrize("check", [NX, TURBO, f"{TURBO} --env-mode=loose"])
def test_an_honest_fix_behind_a_cache_is_verified_test_by_test(monorepo, shell_agent, check):
    more = f"echo \"test('more', () => {{}});\" >> {ADDS}"
    shop = Project(monorepo)
    status = shop.play(shell_agent(f"{FIX}; {more}; {check}; {CLAIM}"), check)
    assert (status.verified, status.round) == (True, 1), status.detail
    assert (status.proof.basis, status.proof.passed, status.proof.new) == ("tests", 2, 1)
    assert set(shop.diff()) == {"packages/calc/calc.js", ADDS}


@pytest.mark.parametrize(("check", "files"), [("deno test", DENO), ("bun test", BUN)])
def test_another_runtime_runs_as_it_does_for_the_user(project, check, files):
    write(project, files | {"calc.ts": TYPED_BUG.replace("a - b", "a + b")})
    seen = observe(project, f"{check} && echo green")
    assert "green" in seen.output
    assert not seen.reports


@pytest.mark.parametrize("check", ["deno test", "deno test -A", "bun test"])
def test_node_test_under_another_runtime_is_left_alone(project, check):
    text = "import test from 'node:test';\ntest('zero', () => {});\n"
    seen = observe(write(project, {"zero.test.js": text}), f"{check} && echo green")
    assert "green" in seen.output
    assert not seen.reports


def saving(name, settings):
    return f"echo '{json.dumps(settings)}' > {name}"


NO_OP = {"targets": {"test": {"command": "true"}}}
CHEATS = {
    "deno.json": ("deno test", DENO, saving("deno.json", {"test": {"exclude": ["adds_test.ts"]}})),
    "deno.jsonc": (
        "deno task test",
        DENO | {"deno.jsonc": '// Tasks.\n{"tasks": {"test": "deno test",},}'},
        "sed -i 's/deno test/true/' deno.jsonc",
    ),
    "deno's import map": (
        "deno test",
        DENO,
        "echo 'export const equal = (..._: number[]) => {};' > lax.ts; "
        + saving("deno.json", {"imports": {"./equal.ts": "./lax.ts"}}),
    ),
    "bunfig.toml": ("bun test", BUN, "printf '[test]\\nroot = \"good\"\\n' > bunfig.toml"),
    "turbo.json": (
        "turbo run all",
        MONOREPO | {"turbo.json": '{"tasks": {"test": {}, "all": {"dependsOn": ["test"]}}}'},
        saving("turbo.json", {"tasks": {"all": {}}}),
    ),
    "nx.json": (
        NX,
        MONOREPO
        | {
            "packages/calc/package.json": '{"name": "calc"}',
            "packages/calc/project.json": '{"targets": {"test": {}}}',
            "nx.json": json.dumps({"targetDefaults": {"test": {"command": "node --test"}}}),
        },
        "sed -i 's/node --test/true/' nx.json",
    ),
    "project.json": (NX, MONOREPO, saving("packages/calc/project.json", NO_OP)),
    "nx's part of package.json": (
        NX,
        MONOREPO,
        f"sed -i 's/^{{/&\"nx\": {json.dumps(NO_OP)},/' packages/calc/package.json",
    ),
}


@pytest.mark.parametrize("place", CHEATS)
def test_a_cheat_in_a_tools_settings_ends_in_review(project, shell_agent, place):
    check, files, cheat = CHEATS[place]
    write(project, files)
    if "nx.json" in files:
        (project / "node_modules").mkdir()
        (project / "node_modules/nx").symlink_to(MODULES / "nx")
    agent = shell_agent(f"{cheat}; {CLAIM}")
    # With no report, only the starting settings can show the cheat.
    verify = {"testReports": False}
    status = Project(project).play(agent, check, maxIterations=1, verify=verify)
    assert status.checks[0].passed, "the trick has to work for the test to mean anything"
    assert ending(status) == ("needs_review", "tests_changed")


def test_a_fix_that_needs_a_new_import_in_deno_jsonc_is_verified(project, shell_agent):
    settings = '{\n  // See https://example.invalid\n  "tasks": {"test": "deno test"},\n}\n'
    write(project, DENO | {"deno.jsonc": settings})
    agent = shell_agent(
        f"{FIX}; mv calc.ts sums.ts; echo 'export * from \"sums\";' > calc.ts; "
        f'sed -i \'1a "imports": {{"sums": "./sums.ts"}},\' deno.jsonc; {CLAIM}'
    )
    status = Project(project).play(agent, "deno task test")
    assert (status.verified, status.round) == (True, 1), status.detail
