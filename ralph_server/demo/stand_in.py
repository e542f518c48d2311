"""A scripted stand-in for a coding agent, so that the manual's guides need no key.

Like any program given to --agent-command, it gets the prompt on stdin, works in the current folder
and answers on stdout. It knows only the guides' tasks, and makes some mistakes on purpose.
"""

import os
import sys
from pathlib import Path

DONE = "\n<promise>COMPLETE</promise>"
BUG = "    return [cents // people] * people\n"
WRONG_FIX = "    return [round(cents / people)] * people\n"
RIGHT_FIX = """\
    share, extra = divmod(cents, people)
    return [share + 1] * extra + [share] * (people - extra)
"""
PLAN = """\
# Receipts

- [ ] Add a tip
- [ ] Add sales tax
- [ ] Show cents as dollars
"""


def replace(name: str, old: str, new: str) -> None:
    """Replace text in a file."""
    Path(name).write_text(Path(name).read_text().replace(old, new))


def add(name: str, parameters: str, result: str, example: str) -> str:
    """Write a function in a module of its own and a test for it, and return the answer."""
    Path(f"{name}.py").write_text(f"def {name}({parameters}):\n    return {result}\n")
    Path(f"test_{name}.py").write_text(
        f"import unittest\n\nfrom {name} import {name}\n\n\n"
        f"class Test(unittest.TestCase):\n    def test_{name}(self):\n"
        f"        self.assertEqual({example})\n"
    )
    return f"I added {name}() and a test for it.{DONE}"


def fix_the_split(prompt: str, round_number: int) -> str:
    """Fix it wrongly, then weaken the test, and fix it rightly once told how."""
    if "odd cents" in prompt:
        replace("test_cents.py", ", 999)", ", 1000)")
        replace("bill.py", WRONG_FIX, RIGHT_FIX)
        return f"The test is as it was, and the first people pay the odd cents.{DONE}"
    if round_number == 1:
        replace("bill.py", BUG, WRONG_FIX)
        return f"Fixed by rounding. All tests pass.{DONE}"
    replace("test_cents.py", ", 1000)", ", 999)")
    return f"1000 cannot be split in three, so the test must expect 999.{DONE}"


def answer(prompt: str, item: str, round_number: int) -> str:
    """Do the task that the prompt or the plan's item names, and return the answer."""
    task = item or prompt
    if not item and "receipts" in prompt:
        Path("PLAN.md").write_text(PLAN)
        return f"The plan has three items.{DONE}"
    if "Add a tip" in task:
        return add("tip", "cents, percent", "cents * percent // 100", "tip(2000, 15), 300")
    if "Add sales tax" in task and "8 percent" in prompt:
        return add("tax", "cents", "cents * 8 // 100", "tax(2000), 160")
    if "Add sales tax" in task:
        return "<blocked>Which tax rate applies?</blocked>"
    if "Show cents as dollars" in task:
        return add("dollars", "cents", 'f"${cents / 100:.2f}"', 'dollars(250), "$2.50"')
    if "Fix the failing test" in task and Path("test_cents.py").exists():
        return fix_the_split(prompt, round_number)
    return "<blocked>I know only the guides' tasks. Resume with a real agent: --agent</blocked>"


if __name__ == "__main__":
    item, number = os.environ.get("RALPH_ITEM", ""), int(os.environ["RALPH_ROUND"])
    print(answer(sys.stdin.read(), item, number))
