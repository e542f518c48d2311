"""`sample`: a project on which to follow the manual's guides."""

from collections.abc import Sequence
from pathlib import Path

from ralph_server.cli import arguments
from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import spelled_out
from ralph_server.demo.sample import create


def sample(words: Sequence[str]) -> int:
    folder = arguments.read("sample", words, [], "folder").get("folder")
    if not folder:
        raise Refusal("Name a new folder, as in: ralph-server sample shop")
    print(f"Wrote {', '.join(create(Path(folder)))} in {spelled_out(folder)}.")
    return 0
