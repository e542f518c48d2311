"""A readable copy of the run's memory in the workspace. The journal is the record that counts."""

import contextlib
from collections.abc import Iterator

from ralph_server.core.agent import prompts
from ralph_server.host.storage.places import MIRROR
from ralph_server.runner.run import Run

_NAMES = ("task.md", "memory.md")


@contextlib.contextmanager
def shown(run: Run) -> Iterator[None]:
    """Keep the copy in place for a block. It must be away while checks run, as `! grep -r old_name
    .` would find the task in it."""
    write(run)
    try:
        yield
    finally:
        remove(run)


def write(run: Run) -> None:
    """Write the task and the memory into the workdir."""
    folder, state = run.workdir / MIRROR, run.state
    parts = (f"# Run {state.run_id}", prompts.memory(state), prompts.failures(state))
    texts = (state.work.objective, "\n\n".join(filter(None, parts)))
    remove(run)
    with contextlib.suppress(OSError):
        if folder.is_symlink():
            return
        folder.mkdir(exist_ok=True)
        for name, text in ((".gitignore", "*"), *zip(_NAMES, texts, strict=True)):
            # Created anew or not at all, so never written through a link.
            with contextlib.suppress(FileExistsError), (folder / name).open("xb") as file:
                file.write(f"{text}\n".encode(errors="replace"))


def remove(run: Run) -> None:
    """Take the copy out of the workdir."""
    folder = run.workdir / MIRROR
    with contextlib.suppress(OSError):
        for name in () if folder.is_symlink() else _NAMES:
            (folder / name).unlink(missing_ok=True)
