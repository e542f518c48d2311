"""The files that running programs have open."""

import os


def paths() -> set[str]:
    """Return their real paths, as far as this user may see them.

    On Windows there are none: asking can hang there, and it lets no open file be replaced anyway.
    """
    if os.name == "nt":
        return set()
    import psutil

    processes = psutil.process_iter(["open_files"])
    return {file.path for process in processes for file in process.info["open_files"] or ()}
