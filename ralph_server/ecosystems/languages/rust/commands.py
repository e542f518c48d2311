"""Calls of `cargo test`: those to suggest, its names for tests, and its harmless options."""

import re
from pathlib import PurePosixPath

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems.commands.harmless.options import COUNT, NAME, TEXT, Runner
from ralph_server.ecosystems.folder import Folder, inside, quoted
from ralph_server.ecosystems.syntax.source import TestFunction, posix


def tests(folder: Folder) -> list[str]:
    """Returns the command for the project's tests."""
    members = folder.table("Cargo.toml", "workspace").get("members")
    command = "cargo test --workspace" if members else "cargo test"
    return [command] if folder.has("Cargo.toml") else []


def single_test(root: Folder, file: PurePosixPath, test: TestFunction) -> str | None:
    """Returns the command that runs only this test."""
    home = root.nearest(file, "Cargo.toml")
    if not (root / home).has("Cargo.toml"):
        return None
    file = file.relative_to(home)
    target = ""
    if file.parts[0] == "tests":
        target = f" --test={quoted(file.parts[1].removesuffix('.rs'))}"
    name = cargo_name(str(file), test)
    # A test with cases becomes a module of tests, which an exact name would all miss.
    has_cases = re.search(r"#\[(?:rstest|test_case)\b", root.text(home / file))
    exact = "" if has_cases else " -- --exact"
    return inside(home, f"cargo test{target} {quoted(name)}{exact}")


def reported_as(test: TestFunction, path: str, finding: Finding) -> bool:
    """Whether the finding is about this test, by a report's id or cargo's name."""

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


RUNNERS = (
    Runner(
        name="cargo",
        calls=("cargo test",),
        # What follows `--` is the test program's options, among which is --logfile.
        switches="""-- -q --quiet -vv? --verbose --lib --bins --tests --doc --all-targets --all
        --workspace --no-fail-fast --no-run --offline --locked --no-?capture --show-output
        --exact --list""",
        valued={"-p --package --test --bin": NAME, "--skip": TEXT, "--test-threads": COUNT},
    ),
)
