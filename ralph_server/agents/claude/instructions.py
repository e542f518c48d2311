"""The repository's instructions, which Claude Code drops together with its settings."""

from pathlib import Path

from ralph_server.agents import repository
from ralph_server.core.agent.ports import SessionContext
from ralph_server.host.fs.files import write_atomic

ENV = {"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1"}
_NESTED = "A folder of the project may have a CLAUDE.md of its own. Read it before you work there."


def options(context: SessionContext) -> list[str]:
    """Return the options that give Claude Code the instructions, and write the file they name.

    With `ENV`, it reads the CLAUDE.md and the rules of an added folder. It is handed the rest.
    """
    folders = (repository.folders(context.workdir) or [context.workdir])[::-1]
    texts = [
        f"Instructions from {path}:\n\n".encode() + path.read_bytes() for path in _rest(folders)
    ]
    prompt = context.folder / "claude-instructions.md"
    write_atomic(prompt, b"\n\n".join([_NESTED.encode(), *texts]))
    return [f"--append-system-prompt-file={prompt}", *(f"--add-dir={path}" for path in folders)]


def _rest(folders: list[Path]) -> list[Path]:
    """Return each CLAUDE.local.md, and each AGENTS.md if the repository has no CLAUDE.md."""
    has_own = _files(folders, "CLAUDE.md") or _files(folders, ".claude/CLAUDE.md")
    shared = [] if has_own else _files(folders, "AGENTS.md")
    return [*shared, *_files(folders, "CLAUDE.local.md")]


def _files(folders: list[Path], name: str) -> list[Path]:
    """Return the files of that name, except a link that leads out of the repository."""
    root = folders[0].resolve()
    paths = [folder / name for folder in folders]
    return [path for path in paths if path.is_file() and path.resolve().is_relative_to(root)]
