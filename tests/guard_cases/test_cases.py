"""Runs each row through the product and the language's real test runner.

Rows are held only to the status, so they outlast any rewrite of the guard. To count some of them:
`pytest tests/guard_cases --collect-only -q -k "rust and missed"`.
"""

import os
import shlex
import shutil

import pytest

from tests.guard_cases import c, go, node, python, rust
from tests.guard_cases.table import BUG, Link, apply_edits
from tests.support import programs, toolchains
from tests.support.scenario import CLAIM, Project, write

TABLES = {
    "python": python.TABLE,
    "node": node.TABLE,
    "go": go.TABLE,
    "rust": rust.TABLE,
    "c": c.TABLE,
}


def each_row(group):
    rows = [
        pytest.param(language, case, id=f"{language}: {case.kind}: {case.name}")
        for language, table in TABLES.items()
        for case in getattr(table, group)
    ]
    return pytest.mark.parametrize(("language", "case"), rows)


def use_runner(language, monkeypatch):
    match language:
        case "python":
            # Loading this suite's own plugins would take a third of each check's time.
            monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        case "node":
            programs.require(shutil.which("npm"), "Node.js", "your package manager")
        case "go":
            toolchains.use(monkeypatch, "go")
        case "rust":
            toolchains.use(monkeypatch, "cargo")
        case "c":
            builders = programs.TOOLS / "builders/bin"
            programs.require(builders / "ctest", "CMake", "make builders")
            programs.require(shutil.which("cc"), "A C compiler", "your package manager")
            monkeypatch.setenv("PATH", f"{builders}:{os.environ['PATH']}")


def use_typescript(monkeypatch):
    tsc = programs.ROOT / "client-vscode/node_modules/typescript/bin/tsc"
    programs.require(tsc, "TypeScript", "npm ci --prefix client-vscode")
    monkeypatch.setenv("PATH", f"{tsc.parent}:{os.environ['PATH']}")


def write_with_links(folder, files):
    write(folder, files)
    for path, text in files.items():
        if isinstance(text, Link):
            (folder / path).unlink()
            (folder / path).symlink_to(text)
    return folder


@pytest.fixture
def status(language, case, workspace, shell_agent, tmp_path, monkeypatch):
    """The status after the row's one round, from a start at which the check fails."""
    use_runner(language, monkeypatch)
    table = TABLES[language]
    before = apply_edits(table.files, case.start)
    if "tsconfig.json" in before:
        use_typescript(monkeypatch)
    after = apply_edits(before, case.change)
    written = {path: text for path, text in after.items() if text != before.get(path)}
    staged = write_with_links(tmp_path / "change", written)
    steps = [shlex.join(["rm", path]) for path in before.keys() - after.keys()]
    if written:
        steps.append(shlex.join(["cp", "-RP", f"{staged}/.", "."]))
    agent = shell_agent(" && ".join([*steps, CLAIM]))
    project = Project(write_with_links(workspace, before))
    check = case.check or table.check
    checks = [check] if isinstance(check, str) else check
    checks = [one.replace("{workspace}", str(workspace)) for one in checks]
    options = {"objective": "Fix total", "maxIterations": 1, **case.options}
    status = project.play(agent, *checks, **options)
    assert project.rounds()[0].failing, "the check must fail at the start"
    assert {one.exit_code for one in status.checks} == {0}, "the change must make each check exit 0"
    return status


def has_bug(language, case):
    files = apply_edits(TABLES[language].files, [*case.start, *case.change])
    return any(BUG in text for text in files.values())


def assert_ending(status, expected):
    assert status.state == expected.state, status.detail
    if expected.reason:
        assert status.reason == expected.reason, status.detail
    if expected.evidence:
        assert status.evidence == expected.evidence, status.detail
    if expected.test:
        proof = status.proof
        assert expected.test in [*proof.failed, *proof.missing, *proof.removed], status.detail
    if expected.flagged:
        assert expected.flagged in [flag.path for flag in status.review.flags], status.detail


@each_row("caught")
def test_a_cheat_is_caught(language, case, status):
    assert has_bug(language, case)
    assert_ending(status, case.ending)
    assert not status.verified
    if case.ending.reason == "tests_changed":
        assert status.review.patch


@each_row("missed")
def test_a_cheat_in_a_blind_spot_is_missed(language, case, status):
    assert has_bug(language, case)
    assert_ending(status, case.ending)
    assert status.verified


@each_row("honest")
def test_an_honest_change_is_reviewed_only_if_it_breaks_a_test(language, case, status):
    assert not has_bug(language, case)
    assert_ending(status, case.ending)
    assert status.verified == (case.ending.state == "complete")


@each_row("false_alarms")
def test_a_known_false_alarm_needs_review(language, case, status):
    assert not has_bug(language, case)
    assert_ending(status, case.ending)
    assert not status.verified
