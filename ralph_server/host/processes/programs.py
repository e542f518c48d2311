"""Which file a program's name means.

`shutil.which` will not do: on Windows it looks in the current folder first, and so would find a
`git.bat` that came with a cloned project.
"""

import os
import sys


def find(program: str, path: str | None = None) -> str | None:
    """Return a program's file. A bare name is sought only in `path`, or else in PATH."""
    listed = os.get_exec_path() if path is None else path.split(os.pathsep)
    folders = [""] if os.path.dirname(program) else [f.strip('"') for f in listed if f]
    files = (os.path.join(folder, name) for folder in folders for name in _names(program))
    runnable = (file for file in files if os.path.isfile(file) and os.access(file, os.X_OK))
    return next(map(os.path.abspath, runnable), None)


def _names(program: str) -> list[str]:
    """npm puts a shell script with no ending beside each `.cmd`, and Windows cannot start that."""
    if sys.platform != "win32":
        return [program]
    endings = (".com", ".exe", ".bat", ".cmd")
    return [program] if program.lower().endswith(endings) else [program + e for e in endings]
