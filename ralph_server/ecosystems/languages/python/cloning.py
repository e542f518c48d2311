"""Making a copy of a virtual environment belong to the project's copy, and asking a Python where
it would load the project from."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ralph_server.core.agent.ports import Environment
from ralph_server.core.base.errors import Refusal
from ralph_server.ecosystems.languages.python.environment import SCRIPTS, drop_bytecode
from ralph_server.ecosystems.moves import Moves, decoded, rewrite
from ralph_server.host.processes import programs
from ralph_server.host.processes.capture import Capture
from ralph_server.host.storage import places

FOLDER = ".venv"
MARK = "pyvenv.cfg"
SITE = "Lib/site-packages" if os.name == "nt" else "lib/*/site-packages"
INSTALL_RECORDS = (f"{SITE}/*.dist-info/RECORD", f"{SITE}/*.pth", f"{SITE}/*.egg-*", MARK)
_PROBE = Path(__file__).with_name("attached") / "origins.py"
_PROBE_SECONDS = 60
_LONGEST_SHEBANG = 127
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*t?(?:\.exe)?")
_INSTALLS = re.compile(
    r"pip[\d.]* (?:install|sync)\b|python\S* setup\.py (?:develop|install)"
    r"|maturin develop|flit install"
)
_SHEBANG = r"""\A#!(?:/bin/sh\n'''exec' ["']?)?(/[^\n"']*/(?:python|pypy)[\d.]*t?)"""
# On Windows a script is a small program, which holds the path of its Python.
_IN_LAUNCHER = r'([A-Za-z]:\\[^\0\n":]{1,500}\\python\.exe)'
_STARTS, _READ_BYTES = (_IN_LAUNCHER, 500_000) if os.name == "nt" else (_SHEBANG, 2_000)


def base_of(venv: Path) -> Path | None:
    """The folder of the Python that an environment was made from."""
    text = decoded((venv / MARK).read_bytes()) if (venv / MARK).is_file() else ""
    home = re.search(r"(?m)^home *=(.+)", text)
    return Path(home[1].strip()) if home else None


def repoint(venv: Path, moves: Moves) -> None:
    """Rewrites the files in a copied environment that name the original."""
    rewrite(venv / MARK, moves.text)
    for file in (venv / SCRIPTS).glob("*"):
        rewrite(file, lambda text: _script(text, moves, venv))
    for site in venv.glob(SITE):
        for pattern in ("*.pth", "*.egg-link", "*editable*.py"):
            for file in site.glob(pattern):
                if rewrite(file, moves.text):
                    drop_bytecode(file)
        for file in site.glob("*.dist-info/direct_url.json"):
            rewrite(file, lambda text: _urls(text, moves))


def own_variables(variables: Mapping[str, str], root: Path) -> dict[str, str]:
    """Returns the variables that keep `uv run` from installing into the user's environment."""
    chosen = Path(variables.get("UV_PROJECT_ENVIRONMENT", ""))
    is_shared = chosen.is_absolute() and not chosen.is_relative_to(root)
    return {"UV_PROJECT_ENVIRONMENT": FOLDER} if is_shared else {}


def shared_installer(calls: Iterable[Sequence[str]], environment: Environment, root: Path) -> str:
    """Returns the first call that would install into a Python outside the copy, or nothing."""
    for words in calls:
        if _INSTALLS.match(call := " ".join([os.path.basename(words[0]), *words[1:]])):
            # An environment that the check makes for itself is not there yet, and is its own.
            named = words[0] if os.path.dirname(words[0]) else "python"
            pythons = interpreters(environment, [named]) or interpreters(environment, [f"{named}3"])
            if any(not Path(python).is_relative_to(root) for python in pythons):
                return call
    return ""


def is_stale(name: str) -> bool:
    """Whether the file is pytest's bytecode, which keeps the path that it was compiled at."""
    return name.endswith(".pyc") and "-pytest-" in name


def _script(text: str, moves: Moves, venv: Path) -> str:
    moved = moves.text(text)
    if moved == text:
        return text
    # The state folder may have a space in its path, as on macOS, where the original had none.
    bare = rf"(?m)(VIRTUAL_ENV[= ]|cygpath |^'''exec' ){re.escape(str(venv))}"
    moved = re.sub(bare, lambda found: found[1] + shlex.quote(str(venv)), moved)
    first = re.match(rf"#!({re.escape(str(venv))}/\S+)(.*)\n", moved)
    if first and (" " in first[1] or len(os.fsencode(first[0])) > _LONGEST_SHEBANG):
        # To the shell this starts Python, and to Python it is a string.
        launch = f"'''exec' {shlex.quote(first[1])}{first[2]} \"$0\" \"$@\"\n' '''\n"
        return f"#!/bin/sh\n{launch}{moved[first.end() :]}"
    return moved


def _urls(text: str, moves: Moves) -> str:
    return re.sub(r'file:///[^"]*', lambda url: moves.path(places.from_uri(url[0])).as_uri(), text)


def interpreters(environment: Environment, words: Iterable[str]) -> list[str]:
    """The Pythons that the programs among these words are or start, or that they activate."""
    path = environment.variables.get("PATH")
    found: dict[tuple[str, str], str] = {}
    for word in map(_python_if_environment, words):
        program = programs.find(
            str(environment.workdir / word) if os.path.dirname(word) else word, path=path
        )
        if program and not _PYTHON.fullmatch(os.path.basename(program)):
            program = _started_by(program)
        if program:
            found.setdefault(identity(program), program)
    return list(found.values())


def _python_if_environment(word: str) -> str:
    venv = word.removesuffix(f"/{SCRIPTS}/activate")
    is_one = os.path.isabs(venv) and os.path.isfile(f"{venv}/{MARK}")
    return f"{venv}/{SCRIPTS}/python" if is_one else word


def own_search_paths(commands: Iterable[str]) -> list[str]:
    """The values of PYTHONPATH that commands put in place of the one they are given."""
    here = r"\$(?:PWD\b|[{(](?:PWD|pwd|CURDIR)[})])"
    text = re.sub(f"({here})|[\"']", lambda match: "." if match[1] else "", "\n".join(commands))
    values = re.findall(r"\bPYTHONPATH(?:=| :?= )([^\s;&|\0]*)", text)
    return [value for value in dict.fromkeys(values) if "PYTHONPATH" not in value]


def identity(python: str) -> tuple[str, str]:
    """Returns what tells Pythons apart: the link's folder, as environments share a program."""
    return os.path.dirname(python), os.path.realpath(python)


def _started_by(script: str) -> str | None:
    if not os.access(script, os.R_OK):
        return None
    with open(script, "rb") as file:
        head = decoded(file.read(_READ_BYTES))
    named = re.search(_STARTS, head)
    return named[1] if named and os.path.exists(named[1]) else None


async def loaded_from(
    environment: Environment, python: str, original: Path, root: Path, names: Sequence[str]
) -> dict[str, Path]:
    """The top-level modules that this Python finds in the original although `root` has them."""
    output, errors = Capture(), Capture(1_000)
    asked = json.dumps([str(original), str(root), list(names)]).encode()
    command = [python, "-B", "-c", _PROBE.read_text()]
    try:
        await environment.run(
            command, input=asked, stdout=output.feed, stderr=errors.feed, timeout=_PROBE_SECONDS
        )
        answer = json.loads(output.text().rstrip().rpartition("\n")[2])
        return {name: Path(place) for name, place in answer.items()}
    except (OSError, ValueError, AttributeError) as error:
        cause = str(error) if isinstance(error, OSError) else errors.text().strip() or "no answer"
        raise Refusal(
            f"{python} could not say where it loads the project from: {cause}. Repair it."
        ) from error
