"""What happened and what to do about it, kept apart so that each front end gets its own words.

A terminal is told a flag, and an editor a button or a setting. Only hints differ in that way. The
text of a fact may hold what a user, an agent or a check wrote, so it is never reworded.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Literal

Front = Literal["terminal", "editor"]
# Without a config of their own, their schema would depend on which model was built first.
_AS_WIRE = {"json_schema_serialization_defaults_required": True}


class Advice(Enum):
    """What to do, in a terminal's words and then an editor's. Journals hold these names."""

    MORE_TURNS = ("Resume with --max-turns {} or more to go on.", "Resume with more turns.")
    HIGHER_CAP = ("Resume with a higher --{} to go on.", "Resume with a higher limit.")
    TOLERATE = (
        "{} with --tolerate {} for each such test, or with --tolerate-failing.",
        "choose Tolerate the Old Failures.",
    )
    NO_TOLERATE = ("To take that back, resume with --no-tolerate.", "")
    TOLERATE_ALL = (
        "To tolerate all, give --tolerate-failing.",
        "To tolerate all, set tolerateFailing.",
    )
    OTHER_CHECK = ("resume with --verify and another check.", "resume with other checks.")
    SEPARATE_CHECKS = (
        "each command as a --verify of its own.",
        "each command as a check of its own.",
    )
    NAME_REPORT = (
        "name that with --verify-report, or leave those tests out.",
        "name that in the setting verify.reports, or leave those tests out.",
    )
    ADD_CHECK = ('Try --verify "{}".', "Give a check when you start a goal.")
    GIVE_CHECK = ('Give one, as in --verify "pytest -q".', "Give one, such as pytest -q.")
    ADD_HOURS = (
        "Add --hours, or give a number of turns.",
        "Set budget.hours, or give a number of turns.",
    )
    PASS_ENV = ("To give it to them, use --pass-env {}.", "To give it to them, add {} to passEnv.")
    GIVE_PRICE = (
        "Give its price with --price, or lift the cap with --dollars 0.",
        "Give its price in the setting prices, or set budget.dollars to 0.",
    )
    LIFT_DOLLAR_CAP = (
        "Use a model with a known price, or give --dollars 0 and another cap, such as --hours.",
        "Use a model with a known price, or set budget.dollars to 0 and use another cap.",
    )
    LIFT_TOKEN_CAP = (
        "Use another agent, or give --output-tokens 0 and another cap, such as --hours.",
        "Use another agent, or set budget.outputTokens to 0 and use another cap.",
    )
    WITHOUT_SANDBOX = ("To run without, give --sandbox auto.", "To run without, set it to auto.")
    OPEN_PLACE = (
        "To allow that, give --sandbox-write {}, also on a resume.",
        "To allow that, add {} to the setting sandboxWrite, and resume.",
    )
    FALLBACK = (
        "With --fallback, another agent takes over at such a limit.",
        "With a fallback, another agent takes over at such a limit.",
    )
    NAME_AGENT = (
        "give --agent openai/MODEL, anthropic/MODEL or ollama/MODEL, or --agent-command.",
        "set the agent to openai/MODEL, anthropic/MODEL or ollama/MODEL.",
    )
    CONFIRM = ("Confirm when asked, or give --trust in the terminal.", "Confirm when asked.")
    CONFIRM_SETTINGS = (
        "To use them, start or resume with --trust, or confirm when asked.",
        "To use them, confirm when asked at a start or resume.",
    )
    GIVE_PLAN = ("Give one with --file.", "Start from the plan's file.")
    AS_PROMPT = ("give --plain to use the file as a prompt.", "use the file as a prompt.")
    SPLIT_PLAN = ("Split it, or use --plain.", "Split it, or use it as a prompt.")
    OTHER_NAME = ("Name another file with --out, or remove it.", "Name another file, or remove it.")
    START_PLAN = ("then start it with: {}", "then start it.")
    APPROVE_TESTS = (
        "Then approve them with: ralph-server resume. With --message, they are rewritten.",
        "Then approve them, or have them rewritten.",
    )
    APPROVE_UNASKED = ("Add --approve-tests.", "Set approveTests.")
    JOBS = ("To work on its items at once, give --jobs.", "To work on its items at once, set jobs.")
    ACCEPT_ITEM = ("To accept one item, name it with --item.", "Accept the item itself.")
    WHICH_QUESTION = (
        "Say with --item which question this answers: {}.",
        "Choose which question this answers: {}.",
    )
    NEW_ID = ("Give --item one of the new ids: {}.", "Resume one of the new items: {}.")
    TYPE_COMMAND = ("  $ {}", "")
    SEE_REPORT = ("listed by: ralph-server report", "in the report.")
    RESUME = ("Go on with: ralph-server resume", "Resume to go on.")
    RESUME_DETACHED = (
        "To go on with it in the background, resume with --detach.",
        "Resume it, then detach it.",
    )
    WORK_BESIDE = (
        "Watch it with status or log, pause it first, or use --worktree.",
        "Pause it first, or start in a worktree.",
    )
    ADD_WORKTREE = ("Add --worktree.", "Start in a worktree.")
    IN_PLACE = ("leave out --worktree and --commit.", "work in place with no commits.")
    NO_HOOKS = (
        "To commit without hooks, give --no-hooks, also on a resume.",
        "To commit without hooks, turn the setting hooks off, and resume.",
    )
    NAME_WORKTREE = ("Name a worktree's run with --run.", "Choose a worktree's run.")
    UNDO_APPLY = ("To take it back: ralph-server undo --run {}", "Undo takes it back.")
    NAME_BASE = ("Name what to merge with --base.", "Check out the branch to merge with.")
    RESOLVE = (
        "To settle that, apply with --resolve agent, or with --resolve hand for conflict markers.",
        "Have the agent settle that, or apply with conflict markers.",
    )
    RECHECK = ("To judge them: ralph-server recheck --run {}", "Recheck judges them.")
    KEEP_FILES = (
        "give --keep FILE for each, to leave it as it is and undo the rest.",
        "leave those files as they are and undo the rest.",
    )
    SALVAGE = (
        "Take what you need from it, then give --force.",
        "Take what you need from it, then discard it anyway.",
    )
    FORCE = ("give --force to lose that work.", "discard it anyway to lose that work.")
    DISCARD_WORKTREES = (
        "Discard the worktrees that you no longer need; `ralph-server doctor` lists them.",
        "Discard the worktrees that you no longer need.",
    )

    def __call__(self, *values: object) -> "Hint":
        """Return the hint, with the values that its words leave blank."""
        return Hint(self.name, tuple(map(str, values)))


@dataclass(frozen=True)
class Hint:
    """What to do next. Make one by calling an `Advice`."""

    __pydantic_config__ = _AS_WIRE
    advice: str
    values: tuple[str, ...] = ()

    def worded(self, front: Front) -> str:
        """Return the hint in a front end's words. Advice from a later version has none."""
        known = Advice.__members__.get(self.advice)
        terminal, editor = known.value if known else ("", "")
        return (editor if front == "editor" else terminal).format(*self.values)


@dataclass(frozen=True)
class Fact:
    """One thing that the user is told, and the hint that follows it on the same line."""

    __pydantic_config__ = _AS_WIRE
    text: str
    hint: Hint | None = None

    def worded(self, front: Front) -> str:
        """Return the text, with the hint in a front end's words."""
        hint = self.hint.worded(front) if self.hint else ""
        return " ".join(filter(None, (self.text, hint)))


def as_facts(*parts: Fact | str | None) -> list[Fact]:
    """Return the parts as facts, without the empty ones."""
    return [Fact(part) if isinstance(part, str) else part for part in parts if part]


def worded(facts: Iterable[Fact], front: Front) -> str:
    """Return the facts in a front end's words, each starting a line."""
    return "\n".join(filter(None, (fact.worded(front) for fact in facts)))
