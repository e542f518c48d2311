"""What to do about a trouble, where a terminal and an editor need different words.

Messages are written and stored in the terminal's words, and `for_editor` turns them on the way out.
It turns whole phrases, never a flag alone, since a user's check may well be `cargo test --force`.
"""

import re
from dataclasses import dataclass

from ralph_server.core.base.text import MARGIN


@dataclass(frozen=True)
class Advice:
    terminal: str
    """`{}` stands for a value."""
    editor: str
    lead: str | None = None
    """A regular expression for what the server writes before it. None if only a refusal has it."""

    def __call__(self, *values: object) -> str:
        return self.terminal.format(*values)


# The server's lines start at the edge, or one step in under a parked item. Others' never do.
_LINE = "^(?:  |Warning: )?"
_OF_CHECK = f"{_LINE}The check `(?s:.*)"

MORE_TURNS = Advice(
    "Resume with --max-turns {} or more to go on.",
    "Resume with more turns.",
    lead=f"{_LINE}The limit of .*",
)
HIGHER_CAP = Advice(
    "Resume with a higher --{} to go on.",
    "Resume with a higher limit.",
    lead=f"{_LINE}The allowance .*",
)
TOLERATE = Advice(
    "{} with --tolerate {} for each such test, or with --tolerate-failing.",
    "choose Tolerate the Old Failures.",
    lead=f"{_LINE}All that fails .*",
)
OTHER_CHECK = Advice(
    "resume with --verify and another check.", "resume with other checks.", lead=_OF_CHECK
)
APART = Advice(
    "each command as a --verify of its own.", "each command as a check of its own.", lead=_OF_CHECK
)
NAME_REPORT = Advice(
    "name that with --verify-report,", "name that in the setting verify.reports,", lead=_OF_CHECK
)
ADD_CHECK = Advice(
    'Try --verify "{}".',
    "Give a check when you start a goal.",
    lead=f"{_LINE}There are no checks.*",
)
GIVE_CHECK = Advice('Give one, as in --verify "pytest -q".', "Give one, such as pytest -q.")
ADD_HOURS = Advice("Add --hours, or give", "Set budget.hours, or give")
GIVE_PRICE = Advice(
    "Give its price with --price.",
    "Give its price in the setting prices.",
    lead=f"{_LINE}The dollar cap .*",
)
FALLBACK = Advice(
    "With --fallback, another agent",
    "With a fallback, another agent",
    lead=f"{_LINE}The account is out of credit(?s:.*)",
)
NAME_AGENT = Advice(
    "give --agent openai/MODEL, anthropic/MODEL or ollama/MODEL, or --agent-command.",
    "set the agent to openai/MODEL, anthropic/MODEL or ollama/MODEL.",
)
CONFIRM = Advice("Confirm when asked, or give --trust in the terminal.", "Confirm when asked.")
GIVE_PLAN = Advice("Give one with --file.", "Start from the plan's file.")
AS_PROMPT = Advice("give --plain to use the file as a prompt.", "use the file as a prompt.")
SPLIT = Advice(
    "Split it, or use --plain.",
    "Split it, or use it as a prompt.",
    lead=rf"{_LINE}\S.*:\d+: a \w+ may have up to .*",
)
OTHER_NAME = Advice("Name another file with --out,", "Name another file,")
START_PLAN = Advice("then start it with: {}", "then start it.", lead=f"{_LINE}Read it, ")
ACCEPT_ITEM = Advice("To accept one item, name it with --item.", "Accept the item itself.")
WHICH_QUESTION = Advice("Say with --item which question", "Choose which question")
NEW_ID = Advice("Give --item one of the new ids:", "Resume one of the new items:")
PARKED_COMMAND = Advice("\n  $ ralph-server {}", "", lead="")
MORE_PARKED = Advice(
    "listed by: ralph-server report", "in the report.", lead=rf"{_LINE}\d+ more are "
)
GO_ON = Advice("Go on with: ralph-server resume", "Resume to go on.")
BESIDE = Advice(
    "Watch it with status or log, pause it first, or use --worktree.",
    "Pause it first, or start in a worktree.",
)
ADD_WORKTREE = Advice("Add --worktree.", "Start in a worktree.")
IN_PLACE = Advice("leave out --worktree and --commit.", "work in place with no commits.")
NAME_WORKTREE = Advice("Name a worktree's run with --run.", "Choose a worktree's run.")
TAKE_BACK = Advice("To take it back: ralph-server undo --run {}", "Undo takes it back.", lead="^")
SALVAGE = Advice(
    "Take what you need from it, then give --force.",
    "Take what you need from it, then discard it anyway.",
)
FORCE = Advice("give --force to lose that work.", "discard it anyway to lose that work.")
TOO_MANY_WORKTREES = Advice(
    "; `ralph-server doctor` lists them.", ".", lead=rf"{_LINE}No \d+ ports .*"
)

_KNOWN = [value for value in globals().copy().values() if isinstance(value, Advice)]
# A check's whole output, and lines that `quoted` set off.
_QUOTED = rf"^````\n(?s:.*?)\n````$|^ *{re.escape(MARGIN)}.*"


def for_editor(text: str) -> str:
    """Return an ending, a warning or a notice with the server's own advice in an editor's words.

    These hold what users, agents and checks wrote too, so advice counts only after its `lead`.
    """
    for advice in _KNOWN:
        if advice.lead is not None:
            text = _reword(text, advice.lead, advice)
    return text


def refusal_for_editor(text: str) -> str:
    """Return a refusal with its advice in an editor's words."""
    for advice in _KNOWN:
        text = _reword(text, "", advice)
    return text


def _reword(text: str, lead: str, advice: Advice) -> str:
    parts = advice.terminal.split("{}")
    if max(parts, key=len) not in text:
        return text

    def reworded(found: re.Match[str]) -> str:
        return found[0] if found["lead"] is None else found["lead"] + advice.editor

    pattern = f"{_QUOTED}|(?P<lead>{lead}){_pattern(parts)}"
    return re.sub(pattern, reworded, text, flags=re.MULTILINE)


def _pattern(parts: list[str]) -> str:
    """A value at the start is a word, and one at the end is the rest of the line."""
    head, *rest = map(re.escape, parts)
    values = (".{1,1000}?" + part if part else ".*" for part in rest[not head :])
    return (head or r"\b[a-z]{1,12}" + rest[0]) + "".join(values)
