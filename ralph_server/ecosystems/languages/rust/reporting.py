"""Having cargo run each test binary through `wrappers/cargo.py`, and doctests through
`wrappers/rustdoc.py`. Neither setting is part of what makes cargo rebuild."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence

from ralph_server.ecosystems.reports.reporter import Attachment, Record, Reporter
from ralph_server.ecosystems.wrappers import command

_UNBUILT = r'error: could not compile `(\S+)` \((?:test "|[^)]* test\))'


def _attach(attachment: Attachment) -> Mapping[str, str]:
    words = command.words(attachment.folder, "rust.wrappers.cargo")
    if words is None:
        return {}
    variables = {
        "CARGO_BUILD_RUSTDOC": os.path.join(os.path.dirname(__file__), "wrappers", "rustdoc.sh"),
        "RALPH_RUSTDOC": " ".join([*words[:-1], "rust.wrappers.rustdoc"]),
    }
    for triple in _host_triples():
        name = triple.upper().replace("-", "_")
        variables[f"CARGO_TARGET_{name}_RUNNER"] = " ".join([*words, triple])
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


REPORTER = Reporter(
    attach=_attach,
    collect=_collect,
    lines=r"error(?:\[E\d+\])?: | *--> | +Checking | += help: .*rust-clippy",
    stopped_it=(command.NOT_STARTED, "could not execute process `[^`]*wrappers/"),
)
