"""Rust and cargo. The compiler's errors are read with the other compilers'."""

import re

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems import row
from ralph_server.ecosystems.languages.rust.reporting import REPORTER
from ralph_server.ecosystems.manifests import merge_toml
from ralph_server.ecosystems.output.lines import (
    Printout,
    ToolFindings,
    finding,
    first_of_users,
    place,
    worded_tally,
)
from ralph_server.ecosystems.row import TEST_TASK, lazily, loader, words
from ralph_server.ecosystems.syntax.source import TestFunction, posix

_PANIC = r"thread '[^']*'(?: \(\d+\))? panicked at (\S.*?):(\d{1,9}):(\d{1,9}):$"
_DOCTEST = r"(\S+) - .*\(line (\d{1,9})\)"
_TEST_KEYS = """
    test lib.test lib.doctest lib.harness package.autotests profile.test features.default lints
    workspace.members workspace.default-members workspace.exclude
"""


def _read(output: Printout) -> ToolFindings:
    blocks = output.take(r"---- (.+) stdout ----$", r"failures:$|successes:$|test result: ")
    listed = output.matches(r"test (.+?)(?: - should panic)? \.\.\. FAILED$|(\S+) --- FAILED$")
    failed = {match[1] or match[2]: None for match in listed}
    # With --show-output the tests that passed have sections too.
    passed = {match[1] for match in output.matches(r"test (.+) \.\.\. ok$")} - failed.keys()
    findings = [_failure(match[1], body) for match, body in blocks if match[1] not in passed]
    explained = {found.name for found in findings}
    findings += [_failure(name, []) for name in failed if name not in explained]
    return ToolFindings(findings, output.total(r"test result: \w+\. \d+ passed; (\d{1,9}) failed"))


def _failure(name: str, body: list[str]) -> Finding:
    doctest = re.match(_DOCTEST, name)
    at = place(doctest[1], doctest[2]) if doctest else None
    for index, line in enumerate(body):
        if panic := re.match(_PANIC, line):
            below = body[index + 1 : index + 4]
            values = [text for text in below[1:] if text.startswith(("  left:", " right:"))]
            at = at or first_of_users([place(*panic.groups())])
            return finding(" ".join(below[:1] + values), at, name)
    errors = [line for line in body if line.lower().startswith(("error", "note: test did not"))]
    return finding(errors[0] if errors else "", at, name)


def cargo_name(path: str, test: TestFunction) -> str:
    """The name that cargo gives it, by the usual layout of a crate."""
    parts = list(posix(path).with_suffix("").parts)
    if "src" in parts:
        modules = parts[len(parts) - parts[::-1].index("src") :]
        modules = modules[2:] if modules[:1] == ["bin"] else modules
    else:
        modules = parts[parts.index("tests") + 2 :] if "tests" in parts else []
    if modules[-1:] == ["mod"] or modules in (["lib"], ["main"]):
        modules.pop()
    return "::".join([*modules, *test.scope, test.name])


def _reported_as(test: TestFunction, path: str, finding: Finding) -> bool:
    def is_named(name: str, file: str) -> bool:
        return f"{name}::".startswith(f"{cargo_name(file, test)}::")

    name = finding.name or ""
    if is_named(name, path):
        return True
    # A report's id starts with its package and target, where cargo's name may have a module.
    scope, _, rest = name.partition("::")
    if "/" in scope:
        target = scope.partition("/")[2].removesuffix("/main")
        return (
            is_named(rest, path) and re.search(rf"/{re.escape(target)}\b", f"/{path}") is not None
        )
    in_library = "src" in posix(path).parts
    return in_library and is_named(rest, path) and not is_named(name, finding.path or path)


ECOSYSTEM = row.Ecosystem(
    name="rust",
    files=row.FileRules(
        suffixes=(".rs",),
        settings=words("Cargo.toml **/.cargo/config* **/.config/nextest.toml"),
        mergers={
            "Cargo.toml": lambda old, new: merge_toml(old, new, _TEST_KEYS),
            "*.rs": lazily(__name__, "inline.merge"),
        },
    ),
    programs=row.Programs(
        harmless=loader(__name__, "commands.RUNNERS"),
        task_runners=("cargo",),
        lint_tasks=("clippy",),
    ),
    source=row.SourceReaders(
        signs=loader(__name__, "source.LANGUAGE"),
        inline_tests=lazily(__name__, "inline.tests"),
        find_tests=lazily(__name__, "source.find_tests"),
        reported_as=_reported_as,
    ),
    results=row.ResultReaders(
        reporters=(REPORTER,),
        test_readers=(_read,),
        captures_output=True,
        tallies=(lambda output: worded_tally(output, "test result: .*"),),
    ),
    suggestions=row.Suggestions(
        suggest_tests=lazily(__name__, "commands.tests"),
        single_test=lazily(__name__, "commands.single_test"),
        test_commands=("cargo nextest run", f"cargo{TEST_TASK}"),
    ),
)
