"""The project that the manual's guides work on. Its test passes, and its `split` loses cents."""

from importlib import resources
from pathlib import Path

from ralph_server.core.base.errors import Refusal
from ralph_server.demo import stand_in

_FILES = {
    ".gitignore": "__pycache__/\n",
    "bill.py": f"def split(cents, people):\n{stand_in.BUG}",
    "test_bill.py": """\
import unittest

from bill import split


class Test(unittest.TestCase):
    def test_an_even_bill(self):
        self.assertEqual(split(900, 3), [300, 300, 300])
""",
}


def create(folder: Path) -> list[str]:
    """Write the project into a new folder, and return the names of its files."""
    files = {**_FILES, "agent.py": (resources.files(__package__) / "stand_in.py").read_text()}
    try:
        folder.mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_text(text)
    except FileExistsError:
        raise Refusal(f"{folder} exists already. Name a new folder.") from None
    except OSError as error:
        raise Refusal(f"{folder} cannot be written: {error.strerror}.") from None
    return sorted(files)
