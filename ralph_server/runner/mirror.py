"""A readable copy of the run's memory in the workspace. The journal is the record that counts."""

import contextlib

from ralph_server.core import prompts
from ralph_server.host.places import MIRROR
from ralph_server.runner.run import Run


def write(run: Run, *, whole: bool) -> None:
    """Without `whole`, only what a round changes is rewritten."""
    folder, state = run.workspace / MIRROR, run.state
    parts = (f"# Run {state.run_id}", prompts.memory(state), prompts.failures(state.work.checks))
    files = {"memory.md": "\n\n".join(filter(None, parts))}
    with contextlib.suppress(OSError):
        if folder.is_symlink():
            return
        if whole or not (folder / ".gitignore").exists():
            folder.mkdir(exist_ok=True)
            files = {".gitignore": "*", "task.md": state.work.objective, **files}
        for name, text in files.items():
            (folder / name).unlink(missing_ok=True)  # Never write through a link.
            (folder / name).write_bytes(f"{text}\n".encode(errors="replace"))
