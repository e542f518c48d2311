"""Making sure that a check runs the project's own Python, on the code as it is now."""

import os
from pathlib import Path

SCRIPTS = "Scripts" if os.name == "nt" else "bin"


def variables(workdir: Path, path: str) -> dict[str, str]:
    """The project's own virtual environment, first on PATH."""
    programs = workdir / ".venv" / SCRIPTS
    if not programs.is_dir():
        return {}
    path = os.pathsep.join([str(programs), path])
    return {"PATH": path, "VIRTUAL_ENV": str(programs.parent)}


def drop_bytecode(path: Path) -> None:
    """Removes a file's bytecode, which Python trusts after a same-size edit within a second."""
    try:
        for cached in (path.parent / "__pycache__").iterdir():
            if cached.name.startswith(f"{path.stem}.") and cached.suffix == ".pyc":
                cached.unlink()
        if not path.exists():  # Or it would keep an emptied folder from being removed.
            (path.parent / "__pycache__").rmdir()
    except OSError:
        return
