"""The demo's project, and what its scripted model does to it."""

from pathlib import Path

from ralph_server.demo.model import say
from ralph_server.demo.stand_in import BUG, RIGHT_FIX, WRONG_FIX

FILES = {
    "bill.py": f'''\
def split(cents, people):
    """Share a bill. The first people pay the odd cents."""
{BUG}''',
    "test_bill.py": """\
import unittest

from bill import split


class SplitTest(unittest.TestCase):
    def test_an_even_bill(self):
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_no_cent_is_lost(self):
        self.assertEqual(sum(split(1000, 3)), 1000)

    def test_the_first_pay_the_odd_cents(self):
        self.assertEqual(split(1001, 3), [334, 334, 333])
""",
}

_CLAIM = "\n<promise>COMPLETE</promise>"
SCRIPT = (
    say("", "read_file", path="bill.py"),
    say(
        "The division rounds down, so I will round to the nearest cent.",
        "edit_file",
        path="bill.py",
        old_text=BUG,
        new_text=WRONG_FIX,
    ),
    say(f"Fixed. All 3 tests pass.{_CLAIM}"),
    say(
        "Rounding still loses or invents cents. The remainder has to be handed out.",
        "edit_file",
        path="bill.py",
        old_text=WRONG_FIX,
        new_text=RIGHT_FIX,
    ),
    say(f"The first people now pay the odd cents.{_CLAIM}"),
)


def create(folder: Path) -> Path:
    """Write the project into a folder, and return that folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder
