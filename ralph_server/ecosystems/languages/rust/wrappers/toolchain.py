"""What the wrappers need of cargo: the project's own settings, which the variables that load the
wrappers hide, and a run of the test binaries that it leaves out once one has failed."""

import contextlib
import os
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ralph_server.ecosystems.wrappers import child
from ralph_server.ecosystems.wrappers.report import BinaryReport

_FIRST_CARGO = "RALPH_FIRST_CARGO"


def runner(triple: str) -> list[str]:
    """Returns the project's own runner for this target, or no words."""
    runners: dict[str, list[str]] = {}
    for folder, config in _configs(b"runner"):
        for key, target in config.get("target", {}).items():
            if given := target.get("runner"):
                program, *rest = given.split() if isinstance(given, str) else given
                runners.setdefault(key, [_program(folder, program), *rest])
    if triple in runners:
        return runners[triple]
    conditions = [key for key in runners if key.startswith("cfg(")]
    facts = _facts(triple) if conditions else set()
    return next((runners[key] for key in conditions if _holds(key, facts)), [])


def rustdoc() -> str:
    """Returns the program that the project has chosen as rustdoc."""
    for folder, config in _configs(b"rustdoc"):
        if program := config.get("build", {}).get("rustdoc"):
            return _program(folder, program)
    return "rustdoc"


def ancestors(folder: str) -> Iterator[str]:
    """Yields the folder and each one above it."""
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def _configs(word: bytes) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Those that hold the word, nearest first. cargo leaves $PWD as the folder that it ran in."""
    starts = (os.environ.get("PWD") or os.getcwd(), os.getcwd())
    homes = [os.path.join(above, ".cargo") for start in starts for above in ancestors(start)]
    homes.append(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
    for home in dict.fromkeys(homes):
        paths = (os.path.join(home, name) for name in ("config", "config.toml"))
        if path := next(filter(os.path.isfile, paths), None):
            yield from ((os.path.dirname(home), config) for config in _read(path, word))


def _read(path: str, word: bytes) -> Iterator[Mapping[str, Any]]:
    with open(path, "rb") as file:
        data = file.read()
    if word in data or b"include" in data:
        import tomllib

        config = tomllib.loads(data.decode("utf-8-sig"))
        yield config
        for entry in reversed(config.get("include", [])):
            name = entry if isinstance(entry, str) else entry["path"]
            if os.path.isfile(included := os.path.join(os.path.dirname(path), name)):
                yield from _read(included, word)


def _program(folder: str, name: str) -> str:
    return os.path.join(folder, name) if "/" in name else name


def _facts(triple: str) -> set[str]:
    argv = [os.environ.get("RUSTC", "rustc"), "--print=cfg", f"--target={triple}"]
    return {"true", *child.output_of(argv, os.environ).splitlines()}


def _holds(condition: str, facts: set[str]) -> bool:
    calls: list[tuple[str, list[bool]]] = [("", [])]
    for name, value, bracket in re.findall(r'(\w*)\s*(?:=\s*("[^"]*"))?([()]?)', condition):
        if bracket == "(":
            calls.append((name, []))
            continue
        if name:
            calls[-1][1].append((f"{name}={value}" if value else name) in facts)
        if bracket:
            call, values = calls.pop()
            calls[-1][1].append(any(values) if call == "any" else all(values) != (call == "not"))
    return all(calls[0][1])


def has_run(report: BinaryReport, argv: Sequence[str]) -> bool:
    """Whether the first call of cargo ran this. If not, notes that it is about to."""
    if not report.survey:
        return False
    cargo = os.environ.get(_FIRST_CARGO) or os.getppid()
    mark = os.path.join(report.folder, f"ran-{cargo}-{zlib.crc32(ascii(argv).encode())}")
    if _FIRST_CARGO in os.environ:
        return os.path.exists(mark)
    with contextlib.suppress(OSError), open(mark, "w"):
        pass
    return False


def run_the_rest(report: BinaryReport) -> None:
    """Runs the binaries that cargo would now leave out, if a survey is wished for.

    Exiting 0 would make it go on, but would change the check's exit code. So this calls cargo again
    with --no-fail-fast, and what has run already is passed over.
    """
    if not report.survey or _FIRST_CARGO in os.environ:
        return
    with contextlib.suppress(Exception):
        import psutil

        cargo = psutil.Process(os.getppid())
        words = cargo.cmdline()[1:]
        if cargo.name() != "cargo" or "--no-fail-fast" in words:
            return
        words.insert([*words, "--"].index("--"), "--no-fail-fast")
        os.chdir(cargo.cwd())
        child.run([cargo.exe(), *words], {**cargo.environ(), _FIRST_CARGO: str(cargo.pid)}, bytes)
