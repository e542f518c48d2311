"""Calls of Node's scripts and runners: those to suggest, tests' names and harmless options."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems.commands.harmless.options import COUNT, TEXT, Runner, are_files
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.ecosystems.folder import Folder, as_argument, inside, quoted
from ralph_server.ecosystems.syntax.source import TestFunction, posix, same_file

_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
# Plain npx would download a runner that the project has not installed.
_EXEC = {"npm": "npx --no --", "pnpm": "pnpm exec", "yarn": "yarn", "bun": "bun run"}
_IMPORTS = {
    "node:test": "node",
    "vitest": "vitest",
    "@jest/globals": "jest",
    "@playwright/test": "playwright",
    "bun:test": "bun",
}
_PACKAGES = ("vitest", "jest", "mocha")
_SUFFIX = re.compile(r"\.[cm]?[jt]sx?")
_PLACEHOLDER = re.compile(r"%[sdifjop#$]|\$\{[^}]{0,200}\}|\$[A-Za-z_#][\w.]*")
_NEVER_ENDS = re.compile(r"--watch(?:All)?(?![\w=-])|\bvitest (?:watch|dev)\b|--ui\b")

_NODE_SUBCOMMANDS = ("watch", "dev", "init", "bench", "typecheck", "inspect", "debug")


def tests(folder: Folder) -> list[str]:
    """Returns the project's test script, or else a call of the runner that it declares."""
    manager = _manager([folder])
    scripts = _scripts(folder)
    for name in ("test", "test:ci", "test:run", "test:unit"):
        script = scripts.get(name)
        if script and "no test specified" not in script and not _NEVER_ENDS.search(script):
            command = _run(manager, name)
            if script.startswith("react-scripts test"):
                command = f"{_passing_on(manager, command)} --watchAll=false"
            return [command]
    runner = _declared_runner([folder])
    call = "vitest run" if runner == "vitest" else runner
    return [f"{_EXEC[manager]} {call}"] if call else []


def linters(folder: Folder) -> list[str]:
    """Returns the scripts that lint or check types and change no file."""
    names = ("typecheck", "type-check", "check-types", "lint")
    scripts = _scripts(folder)
    checks = [n for n in names if n in scripts and not re.search("--(fix|write|watch)", scripts[n])]
    return [_run(_manager([folder]), name) for name in checks]


def single_test(root: Folder, file: PurePosixPath, test: TestFunction) -> str | None:
    """Returns the command that runs only this test, if its runner is known."""
    home = root.nearest(file, "package.json")
    folders = [root / up for up in (home, *home.parents)]
    text = root.text(file)
    imported = (r for name, r in _IMPORTS.items() if f'"{name}"' in text or f"'{name}'" in text)
    runner = next(imported, None) or _declared_runner(folders)
    manager = _manager(folders)
    run = _EXEC[manager]
    path = quoted(as_argument(file.relative_to(home)))
    # Runners and their versions differ in how they join the titles.
    names = " (?:> )?".join(_pattern(title) for title in (*test.scope, test.name))
    full, last = quoted(f"^ ?{names}$"), _pattern(test.name)
    script = _scripts(folders[0]).get("test", "")
    jest = f"{run} jest"
    if re.fullmatch(r"[^&|;]*\b(?:jest|react-scripts test)\b[^&|;]*", script[:500]):
        # The script may carry the options without which the tests do not load.
        jest = f"{_passing_on(manager, _run(manager, 'test'))} --watch=false --watchAll=false"
    commands = {
        "jest": f"{jest} --coverage=false --runTestsByPath {path} -t {full}",
        "vitest": f"{run} vitest run {path} -t {full}",
        "mocha": f"{run} mocha {path} --grep {full}",
        "node": f"node{_loaders(script)} --test --test-name-pattern={quoted(f'^{last}$')} {path}",
    }
    return inside(home, commands[runner]) if runner in commands else None


def reported_as(test: TestFunction, path: str, finding: Finding) -> bool:
    """Whether the finding is about this test, by a report's id or a printed name."""
    name = finding.name or ""
    file, *names = re.sub(r" #\d+$", "", name).split("::")
    if names and _SUFFIX.fullmatch(posix(file).suffix.lower()):
        # A report's id. What follows the test's own title is a subtest.
        pieces = title_pieces("::".join([*test.scope, test.name]))
        starts = ("::".join(names[: n + 1]) for n in range(len(names)))
        return same_file(file, path) and any(_fits(pieces, start) for start in starts)
    file, separator, rest = name.partition(" > ")
    if separator and _SUFFIX.fullmatch(posix(file).suffix.lower()):
        if not same_file(file, path):
            return False
        name = rest
    # Node's spec reporter names a test without its describe blocks.
    titles = (" > ".join([*test.scope, test.name]), test.name)
    return any(_fits(title_pieces(title), name) for title in titles)


def id_of_printed(name: str) -> str:
    """Returns the id for a printed name such as `a.test.js > cart > adds`."""
    return re.sub(" [>\u203a] ", "::", name)


def _fits(pieces: Sequence[str], name: str) -> bool:
    if len(pieces) == 1 or not name.startswith(pieces[0]):
        return name == pieces[0]
    offset = len(pieces[0])
    for piece in pieces[1:-1]:
        if (offset := name.find(piece, offset)) < 0:
            return False
        offset += len(piece)
    return name[offset:].endswith(pieces[-1])


def title_pieces(title: str) -> list[str]:
    """The fixed text of a JavaScript title, around what `each` or a template fills in."""
    return _PLACEHOLDER.split(title)


def _pattern(title: str) -> str:
    pieces = (re.sub(r"[\\^$.*+?()\[\]{}|/]", r"\\\g<0>", piece) for piece in title_pieces(title))
    return ".*".join(pieces).replace("\n", r"\n").replace("\0", r"\0")


def _loaders(script: str) -> str:
    options = r"--(?:import|require|loader)[ =][\w@./-]+|--experimental-(?:strip|transform)-types"
    found = re.findall(options, script) if "--test" in script else []
    if script.startswith("tsx "):
        found.append("--import tsx")
    return "".join(f" {option}" for option in found)


def _scripts(folder: Folder) -> dict[str, str]:
    scripts = folder.table("package.json", "scripts")
    return {name: script for name, script in scripts.items() if isinstance(script, str)}


def _declared_runner(folders: list[Folder]) -> str | None:
    for folder in folders:
        script = _scripts(folder).get("test", "").replace("react-scripts test", "jest")
        needs = {
            *folder.table("package.json", "devDependencies"),
            *folder.table("package.json", "dependencies"),
        }
        found = [r for r in _PACKAGES if r in script] or [r for r in _PACKAGES if r in needs]
        if found:
            return found[0]
    return None


def _manager(folders: list[Folder]) -> str:
    for folder in folders:
        declared = str(folder.table("package.json").get("packageManager")).partition("@")[0]
        locked = (manager for lock, manager in _LOCKS.items() if folder.has(lock))
        if manager := declared if declared in _EXEC else next(locked, None):
            return manager
    return "npm"


def _run(manager: str, script: str) -> str:
    # `bun test` is bun's own runner, not the script.
    return f"{manager} test" if script == "test" and manager != "bun" else f"{manager} run {script}"


def _passing_on(manager: str, command: str) -> str:
    return f"{command} --" if manager == "npm" else command


def _are_node_files(operands: list[str], place: Place) -> bool:
    return set(operands).isdisjoint(_NODE_SUBCOMMANDS) and are_files(operands, place)


RUNNERS = (
    Runner(
        name="node:test",
        calls=("node --test",),
        switches="--test-only",
        valued={
            "--test-name-pattern --test-skip-pattern": TEXT,
            "--test-reporter": "spec|tap|dot",
            "--test-concurrency --test-timeout": COUNT,
        },
        takes=_are_node_files,
    ),
    Runner(
        name="jest",
        calls=("jest",),
        switches=r"""--verbose --silent -i --runInBand --ci --bail(=\d+)? --runTestsByPath
        --listTests --onlyFailures --no-coverage --coverage=false --watch(All)?=false
        --no-colors? --noStackTrace""",
        valued={"-t --testNamePattern --testPathPattern --testPathPatterns": TEXT},
        takes=_are_node_files,
    ),
    Runner(
        name="vitest",
        calls=("vitest run", "vitest --run"),  # Without either, it watches for changes.
        switches=r"--run --silent --no-color --no-coverage --bail=\d+",
        valued={"-t --testNamePattern": TEXT, "--reporter": "default|verbose|dot|basic|tap"},
        takes=_are_node_files,
        named_by="vitest",
    ),
    Runner(
        name="mocha",
        calls=("mocha",),
        switches="-b --bail -i --invert --recursive --exit --full-trace --no-colors?",
        valued={
            "-g --grep -f --fgrep": TEXT,
            "-R --reporter": "spec|dot|min|tap|list",
            "-t --timeout": COUNT,
        },
        takes=_are_node_files,
    ),
)
