"""Making a check run the project's own Python, on the code as it is now, with the reporters.

PYTHONPATH leads every Python to attached/sitecustomize.py. A command may replace that variable, so
there are two more ways in: shims on PATH put it back, and PYTEST_ADDOPTS names a plugin.
"""

import os
import re
from pathlib import Path

from ralph_server.ecosystems.languages.python.attached.ralph_reporter import variables
from ralph_server.ecosystems.reports.reporter import Attachment, Reporter

SCRIPTS = "Scripts" if os.name == "nt" else "bin"


def own_environment(workdir: Path, path: str) -> dict[str, str]:
    """The project's own virtual environment, first on PATH."""
    programs = workdir / ".venv" / SCRIPTS
    if not programs.is_dir():
        return {}
    path = os.pathsep.join([str(programs), path])
    return {"PATH": path, "VIRTUAL_ENV": str(programs.parent)}


def drop_bytecode(path: Path) -> None:
    """Removes a file's bytecode, which Python trusts after a same-size edit within a second."""
    folder, start = path.parent / "__pycache__", f"{path.stem}."
    try:
        for name in os.listdir(folder):
            if name.startswith(start) and name.endswith(".pyc"):
                os.unlink(folder / name)
        if not path.exists():  # Or it would keep an emptied folder from being removed.
            folder.rmdir()
    except OSError:
        return


def _attach(attachment: Attachment) -> dict[str, str]:
    given = attachment.variables
    added = {"PYTEST_ADDOPTS": variables.with_options(given.get("PYTEST_ADDOPTS", ""))}
    if given.get("PYTHONPATH"):
        added["PYTHONPATH"] = variables.with_site(given["PYTHONPATH"])
    elif not _make_has_a_default_path(attachment):
        added["PYTHONPATH"] = variables.SITE_FOR_NOTHING
    if os.name == "posix" and "PATH" in given:
        own = [path for path in given["PATH"].split(":") if not path.startswith(variables.SHIMS)]
        # A shim for a program that is not there would mislead `command -v python`.
        shims = [
            variables.SHIMS + name
            for name in ("python", "python3", "pytest")
            if any(os.access(f"{folder}/{name}", os.X_OK) for folder in own)
        ]
        added["PATH"] = ":".join([*shims, *own])
    return added


def _make_has_a_default_path(attachment: Attachment) -> bool:
    """`PYTHONPATH ?= src` does nothing once the variable is set."""
    makefile = f"{attachment.workdir}/Makefile"
    if not (os.path.isfile(makefile) and os.access(makefile, os.R_OK)):
        return False
    with open(makefile, "rb") as file:
        return bool(re.search(rb"PYTHONPATH(?:[ \t]*\?=|:?-)", file.read(100_000)))


REPORTER = Reporter(
    attach=_attach,
    stopped_it=(
        r"No module named \W?ralph_reporter",
        r"importing plugin \W?ralph_reporter",
        r"loading plugin \W?ralph_reporter",
    ),
)
