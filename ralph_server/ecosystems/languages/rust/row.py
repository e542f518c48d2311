"""Rust and cargo. The compiler's errors are read with the other compilers'.

cargo runs each test binary through `wrappers/cargo.py`, and doctests through `wrappers/rustdoc.py`.
Neither setting is part of what makes cargo rebuild.
"""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems import row
from ralph_server.ecosystems.manifests import merge_toml
from ralph_server.ecosystems.output.lines import (
    Printout,
    ToolFindings,
    finding,
    first_of_users,
    place,
    worded_tally,
)
from ralph_server.ecosystems.reports.reporter import Attachment, Record, Reporter
from ralph_server.ecosystems.row import TEST_TASK, lazily, loader, parser, words
from ralph_server.ecosystems.wrappers import command

_HOME = "${CARGO_HOME:-~/.cargo}"
_UNBUILT = r'error: could not compile `(\S+)` \((?:test "|[^)]* test\))'

_PANIC = r"thread '[^']*'(?: \(\d+\))? panicked at (\S.*?):(\d{1,9}):(\d{1,9}):$"
_DOCTEST = r"(\S+) - .*\(line (\d{1,9})\)"
_TEST_KEYS = """
    test lib.test lib.doctest lib.harness package.autotests profile.test features.default lints
    workspace.members workspace.default-members workspace.exclude
"""


def _attach(attachment: Attachment) -> Mapping[str, str]:
    start = command.words(attachment.folder, "rust.wrappers.cargo")
    if start is None:
        return {}
    variables = {
        "CARGO_BUILD_RUSTDOC": os.path.join(os.path.dirname(__file__), "wrappers", "rustdoc.sh"),
        "RALPH_RUSTDOC": " ".join([*start[:-1], "rust.wrappers.rustdoc"]),
    }
    for triple in _host_triples():
        name = triple.upper().replace("-", "_")
        variables[f"CARGO_TARGET_{name}_RUNNER"] = " ".join([*start, triple])
    return {name: value for name, value in variables.items() if name not in attachment.variables}


def _host_triples() -> list[str]:
    machine = os.uname().machine.replace("arm64", "aarch64")
    linux = ("unknown-linux-gnu", "unknown-linux-musl")
    return [f"{machine}-{os}" for os in (("apple-darwin",) if sys.platform == "darwin" else linux)]


def _collect(attachment: Attachment, lines: Sequence[str]) -> Iterator[list[Record]]:
    """The packages whose tests did not build. `cargo check` and clippy fail in the same words."""
    records: dict[str, Record] = {}
    checked: set[str] = set()
    first: dict[str, object] = {}
    latest = ""
    for line in command.without_echoes(lines, attachment.folder):
        if checking := re.match(r" +Checking (\S+)", line):
            checked.add(checking[1])
        elif "rust-clippy" in line and latest:
            return
        elif unbuilt := re.match(_UNBUILT, line):
            failed = {"kind": "test", "id": unbuilt[1], "outcome": "failed", "unloaded": True}
            if unbuilt[1] not in checked:
                records.setdefault(unbuilt[1], failed | (first or {"message": line}))
            first, latest = {}, ""
        elif re.match(r"error(?:\[E\d+\])?: (?!could not compile)", line):
            latest = line
            first = first or {"message": line}
        elif (at := re.match(r" *--> (.+):(\d{1,9}):\d+$", line)) and first == {"message": latest}:
            # cargo names files from the workspace's top, which may be another folder.
            found = (attachment.workdir / at[1]).exists()
            first |= {"path": at[1], "line": int(at[2])} if found else {"path": None}
    if records:
        yield [{"kind": "start", "runner": "cargo"}, *records.values(), {"kind": "end"}]


_REPORTER = Reporter(
    attach=_attach,
    collect=_collect,
    lines=r"error(?:\[E\d+\])?: | *--> | +Checking | += help: .*rust-clippy",
    stopped_it=(command.NOT_STARTED, "could not execute process `[^`]*wrappers/"),
)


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


ECOSYSTEM = row.Ecosystem(
    name="rust",
    homes=row.Homes(
        caches={"cargo": (_HOME, "$CARGO_TARGET_DIR", "$CARGO_BUILD_TARGET_DIR", "$SCCACHE_DIR")},
        settings=tuple(f"{_HOME}/{name}" for name in ("bin", "env", "config", "config.toml")),
    ),
    files=row.FileRules(
        suffixes=(".rs",),
        settings=words("Cargo.toml **/.cargo/config* **/.config/nextest.toml"),
        mergers={
            "Cargo.toml": lambda old, new: merge_toml(old, new, _TEST_KEYS),
            "*.rs": parser(__name__, "inline.merge"),
        },
        # cargo writes CACHEDIR.TAG only into a target folder that it has made itself.
        cache_marks=(".rustc_info.json",),
    ),
    programs=row.Programs(
        compiled_caches=("SCCACHE_DIR={}/sccache",),
        harmless=loader(__name__, "commands.RUNNERS"),
        task_runners=("cargo",),
        lint_tasks=("clippy",),
    ),
    builds=row.Builds(
        files=("Cargo.toml",),
        variables=lazily(__name__, "cloning.variables"),
        set_up=lazily(__name__, "cloning.set_up"),
    ),
    source=row.SourceReaders(
        signs=loader(__name__, "source.LANGUAGE"),
        assertions=loader(__name__, "source.ASSERTIONS"),
        suppressions=(
            r"#!?\[(?:cfg_attr\([^\]]{0,200}?)?(?:allow|expect)\([^\]]{0,500}\]",
            r"#!?\[(?:cfg_attr\([^\]]{0,200}?)?(?:coverage\(off\)|rustfmt::skip|tarpaulin::skip)\)?\]",
            r"#\[cfg\(not\(tarpaulin_include\)\)\]|//[ \t]*+(?:LCOV|GRCOV)_EXCL_(?:LINE|START)",
        ),
        inline_tests=parser(__name__, "inline.tests"),
        find_tests=parser(__name__, "source.LANGUAGE.find_tests"),
        reported_as=lazily(__name__, "commands.reported_as"),
    ),
    results=row.ResultReaders(
        reporters=(_REPORTER,),
        test_readers=(_read,),
        captures_output=True,
        tally=lambda output: worded_tally(output, "test result: .*"),
    ),
    suggestions=row.Suggestions(
        suggest_tests=lazily(__name__, "commands.tests"),
        single_test=lazily(__name__, "commands.single_test"),
        test_commands=("cargo nextest run", f"cargo{TEST_TASK}"),
    ),
)
