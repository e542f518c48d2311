"""What every row of the table must do. A new row is tested here without being named."""

import re
from pathlib import Path, PurePosixPath

import pytest
from pathspec import GitIgnoreSpec

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems import languages, table
from ralph_server.ecosystems.folder import Folder
from ralph_server.ecosystems.output.findings import read_findings, read_tally
from ralph_server.ecosystems.output.lines import Printout
from ralph_server.ecosystems.syntax.source import TestFunction
from ralph_server.ecosystems.syntax.test_functions import find_tests
from ralph_server.verify.guard import mixed
from ralph_server.verify.guard.protection import Protection

CAPTURES = [
    path.read_text(encoding="utf-8")
    for path in sorted((Path(__file__).parent / "findings/captures").iterdir())
]
PROSE = "Compiling the shop\nall went well\n3 carts, 2 tills\n"
HALF_TYPED = ["", "\n", '"', "{" * 2000, "[[x]\n= (", "/* '''\n`", "\0\ufeff", PROSE]
PATTERNS = ("interpreters", "shebangs", "lint_tasks", "lint_totals", "test_commands", "launchers")


def columns_of(row):
    _, *records = vars(row).values()
    return {key: value for record in records for key, value in vars(record).items()}


def rows_with(*columns):
    rows = [row for row in table.ECOSYSTEMS if any(columns_of(row)[name] for name in columns)]
    return pytest.mark.parametrize("row", rows, ids=lambda row: row.name)


def example(rule):
    """A path that a glob or a .gitignore rule matches."""
    path = re.sub(r"\[(.)[^]]*]", r"\1", rule).replace("**", "a").replace("*", "a").lstrip("/")
    return path + "a" if path.endswith("/") else path


def test_the_table_lists_every_ecosystem_once():
    folder = Path(languages.__file__).parent
    files = [file for file in folder.rglob("*.py") if "\nECOSYSTEM = " in file.read_text("utf-8")]
    defined = [file.relative_to(folder).parts[0].removesuffix(".py") for file in files]
    assert sorted(row.name for row in table.ECOSYSTEMS) == sorted(defined)


@pytest.mark.parametrize("row", table.ECOSYSTEMS, ids=lambda row: row.name)
def test_no_column_is_one_bare_string(row):
    """`("x")` for `("x",)` would be read letter by letter."""
    bare = [key for key, value in columns_of(row).items() if isinstance(value, str)]
    assert bare == []


@rows_with(*PATTERNS)
def test_no_pattern_matches_empty_text(row):
    """Rows' patterns are joined, so one that did would match for all of them."""
    patterns = [pattern for column in PATTERNS for pattern in columns_of(row)[column]]
    assert [pattern for pattern in patterns if re.match(pattern, "")] == []


@rows_with("suffixes")
def test_its_code_is_its_own_and_only_the_tests_are_protected(row):
    protection = Protection()
    for suffix in row.files.suffixes:
        assert table.row_of(f"src/cart{suffix}") is row
        only_for_tests = f"*{suffix}" in row.files.test_names
        assert protection.role(f"src/cart{suffix}") == ("test" if only_for_tests else None)
        for stem in ("test_cart", "cart_test", "tests/cart"):
            assert protection.holds_tests(stem + suffix)


@rows_with("test_names", "test_folders", "test_data", "settings")
def test_its_tests_and_settings_are_protected_and_are_no_ones_cache(row):
    protection, caches = Protection(), GitIgnoreSpec.from_lines(table.CACHES)
    rules = {
        "test": (*row.files.test_names, *row.files.test_folders, *row.files.test_data),
        "config": row.files.settings,
    }
    for role, some in rules.items():
        for path in (example(rule) for rule in some if not rule.startswith("!")):
            assert protection.role(path) == role, path
            assert not caches.match_file(path), path


@rows_with("caches")
def test_its_caches_hide_no_code(row):
    caches = GitIgnoreSpec.from_lines(row.files.caches)
    suffixes = table.every(lambda other: other.files.suffixes)
    code = [f"{folder}cart{suffix}" for folder in ("", "src/", "lib/") for suffix in suffixes]
    assert list(caches.match_files(code)) == []


@rows_with("mergers")
def test_a_mixed_file_that_is_unchanged_stays_so_and_a_broken_one_is_no_crash(row):
    for path in map(example, row.files.mergers):
        assert mixed.is_mixed(path)
        for text in (text.encode() for text in HALF_TYPED):
            assert mixed.with_starting_tests(path, text, text) == text
            assert mixed.with_starting_tests(path, b"", text) in (b"", text)


@rows_with("test_readers", "lint_readers")
def test_each_reader_finds_failures_in_real_output_and_no_other_reader_takes_them_first(row):
    for read in (*row.results.test_readers, *row.results.lint_readers):
        own = [(text, found) for text in CAPTURES if (found := read(Printout(text)).findings)]
        assert own, "Save what the real tool prints for a failure in findings/captures/."
        for text, found in own:
            assert [one for one in found if one not in read_findings(text)[1]] == []


@rows_with("tally")
def test_each_tally_counts_real_output_and_no_other_counts_it_again(row):
    own = [(text, found) for text in CAPTURES if (found := row.results.tally(Printout(text)))]
    assert own, "Save what the real tool prints for a run in findings/captures/."
    for text, found in own:
        assert read_tally(text).ran == sum(one.ran for one in found)


@rows_with("test_readers", "lint_readers", "tally", "read_crash")
def test_other_output_is_left_alone(row):
    for text in HALF_TYPED:
        output = Printout(text)
        for read in (*row.results.test_readers, *row.results.lint_readers):
            assert read(output).count is None
        assert not (row.results.tally and row.results.tally(output))
        assert not (row.results.read_crash and row.results.read_crash(output))
        assert output.lines == Printout(text).lines


@rows_with("find_tests")
def test_text_without_tests_has_none_and_a_failure_belongs_to_no_other_test(row):
    path = f"test_cart{row.files.suffixes[0]}"
    assert [test for text in HALF_TYPED for test in find_tests(path, text)] == []
    failure = Finding(message="failed", name="test_till", path=path)
    assert not row.source.reported_as(TestFunction("test_total", 1, 2), path, failure)


@rows_with("suggest_tests", "suggest_linters")
def test_an_empty_project_gets_no_check_and_a_broken_one_only_whole_commands(row, tmp_path):
    columns = [
        suggest
        for suggest in (row.suggestions.suggest_tests, row.suggestions.suggest_linters)
        if suggest
    ]
    assert [check for suggest in columns for check in suggest(Folder(tmp_path))] == []
    for path in (tmp_path / example(rule) for rule in row.files.settings):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"[[\xff{\n")
    for check in (check for suggest in columns for check in suggest(Folder(tmp_path))):
        assert re.fullmatch(r"\S.*", check)


@rows_with("single_test")
def test_the_command_for_one_test_names_it(row, tmp_path):
    for path in (tmp_path / example(rule) for rule in row.files.settings):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    file = PurePosixPath(f"tests/test_cart{row.files.suffixes[0]}")
    command = row.suggestions.single_test(Folder(tmp_path), file, TestFunction("test_total", 1, 2))
    assert command is None or "test_total" in command


@rows_with("task_readers")
def test_a_task_whose_file_is_missing_or_broken_is_not_taken_as_read(row):
    broken = dict.fromkeys(map(example, row.programs.task_files), b"[[\xff{\n")
    for program, read in row.programs.task_readers.items():
        assert read([program, "test"], ".", {}) is None
        task = read([program, "test"], ".", broken)
        assert task is None or not task.commands
