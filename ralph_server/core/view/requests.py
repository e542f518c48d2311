"""The params and results of the `ralph/*` requests, other than the spec and the status."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictBool, computed_field

from ralph_server.core.base.text import listing
from ralph_server.core.base.wire import Input, Wire
from ralph_server.core.results.changes import FileDiff
from ralph_server.core.results.checks import CheckResult, Finding
from ralph_server.core.results.goal import GoalEvidence
from ralph_server.core.run.events import Answer, Event
from ralph_server.core.run.spend import Spend
from ralph_server.core.settings.setting import with_resumable
from ralph_server.core.settings.spec import Count, Filled, Settings, Spec, Text
from ralph_server.core.state.items import ItemState
from ralph_server.core.view.status import Status
from ralph_server.core.view.step import Step

Message = Annotated[Filled, Field(max_length=20_000)]
_KEY_NAME = r"^[A-Z][A-Z0-9_]{0,60}_API_KEY$"
KeyName = Annotated[str, Field(pattern=_KEY_NAME)]
Index = Annotated[int, Field(ge=0, strict=True)]


class GoalParams(Spec):
    """A `/goal` line, and defaults for what its flags leave out."""

    line: Text


class WorkspaceParams(Input):
    """Names a workspace."""

    workspace: Filled | None = None
    """A path or file URI. Default: the first folder."""


class ParseParams(WorkspaceParams):
    """A typed line, and the request that it is for."""

    request: Literal["goal", "resume", "plan", "verify"]
    line: Text
    """Words, then flags. The words are the objective, a resume's message, or the base to verify."""


class Parsed(Wire):
    """What a typed line sets."""

    verb: str
    """For a `goal` line: `start`, or what else it asks for, such as `status`. Else the request."""
    params: dict[str, Any]
    """With `workspace`. They are checked only when the request is sent."""


class RunParams(WorkspaceParams):
    """Names a run."""

    run_id: Filled | None = None
    """Default: the workspace's latest run."""


class ItemParams(RunParams):
    """Names a run, or one item of its plan."""

    item: Filled | None = None
    """The id of one item of the run's plan."""


class StatusParams(RunParams):
    """Names a run whose status is wanted."""

    item: Filled | None = None
    """The parked item that a lens stands on, for a client to lead to. The answer is the same."""


class SkipParams(RunParams):
    """Names an item to drop."""

    item: Filled


class PlanParams(Settings, WorkspaceParams):
    """What to write a plan for, and where."""

    objective: Filled
    """What the plan should achieve."""
    out: Filled = "PLAN.md"
    """The file to write, in the workspace. It must not exist yet."""


@with_resumable(Settings)
class ResumeParams(ItemParams):
    """Names a run to resume, with any new settings."""

    message: Message | None = None
    """An answer to `item`, or to the one open question. Otherwise it goes into every later prompt,
    as with `ralph/steer`, and for a complete run it is a follow-up."""
    fresh: StrictBool = False
    """Start a new conversation from the task and the memory."""

    def settings(self) -> dict[str, Any]:
        """Return the settings that were given, as a partial spec."""
        return self.model_dump(mode="json", include=set(Settings.model_fields), exclude_unset=True)


class SyncParams(ResumeParams):
    """Names a run whose branch is to be merged with newer commits, and any other settings."""

    base: Filled | None = None
    """A branch or a commit. Default: the branch that the run started from."""


class ApplyParams(RunParams):
    """Names a run whose work is to be merged into the workspace."""

    resolve: Literal["agent", "hand"] | None = None
    """Who settles conflicts: the run's agent, in a copy, or the user, by markers in the files.
    Default: at a conflict, nothing is changed."""


class SteerParams(RunParams):
    """A message for the agent's next prompt."""

    message: Message


class AnswerParams(RunParams):
    """An answer to an open permission prompt."""

    id: Filled
    """`Status.permission.id`."""
    answer: Answer
    """Allow once, allow for this run, or deny."""


class EventsParams(RunParams):
    """Names a page of a run's journal."""

    after: Index = 0
    """Give the events whose seq is above this."""


class DiffParams(ItemParams):
    """Names the changes to show."""

    round: Count | None = None
    """Default: the whole run."""
    path: Filled | None = None
    """Give only this file."""
    stat: StrictBool = False
    """Give each file's counts of lines, and leave out its contents and patch."""


class DiscardParams(RunParams):
    """Names a run whose worktree is to go."""

    force: StrictBool = False
    """Do not keep work that is on no branch, and destroy ignored files."""


class UndoParams(RunParams):
    """Names the round to go back to."""

    to_round: Index | None = None
    """Go back to the end of this round; 0 is the start. A later round undoes an undo.
    Default: take back the latest round or undo."""
    path: Filled | None = None
    """Take back only this file, by default to the start. Absolute, or relative to the workspace."""
    keep: list[Filled] = Field(default_factory=list)
    """Files to leave as they are, such as those that conflict."""
    preview: StrictBool = False
    """List the files and change nothing."""


class Runs(Wire):
    """A workspace's latest runs."""

    runs: list[Status]
    """The newest first, at most 50."""
    total: int = 0
    """How many there are. Only the latest 50 are listed."""


class Events(Wire):
    """A page of a run's journal."""

    run_id: str
    events: list[Event]
    log: str
    """The same events as readable, inert text."""
    more: bool
    """Ask again, with `after` set to the last seq."""


class EventNotice(Wire):
    """The params of `ralph/event`."""

    run_id: str
    workspace: str
    event: Event
    log: str
    """The event as readable, inert text to append to a log. May be empty."""


class RoundsParams(RunParams):
    """Names the rounds to list."""

    round: Index | None = None
    """Only this round; 0 is the baseline."""


class RoundCheck(CheckResult):
    """A check's result in a round."""

    label: str
    """The result in a few words."""


class RoundInfo(Wire):
    """What one round changed, and what its checks said."""

    round: int
    """0 is the baseline."""
    item: str | None = None
    """The id of the plan's item that it worked on. null for the baseline and the final checks."""
    at: float | None = None
    """Unix time of its start."""
    undone: bool = False
    """An undo has taken its work back."""
    current: bool = False
    """It is the latest that was checked and not undone, so its checks describe the files."""
    outcome: Literal["unchecked", "failed", "objected", "tolerated", "passed"] = "unchecked"
    """`objected`: the checks passed, and the guard did not."""
    summary: str = ""
    """How it came out, in a few words."""
    answer: str = ""
    """An excerpt."""
    said: str = ""
    """The same without its closing tag, for people to read."""
    files: list[str] = Field(default_factory=list)
    """The first 200."""
    file_count: int = 0
    checks: list[RoundCheck] = Field(default_factory=list)
    detailed: bool = True
    """The checks have their findings and output. Of all a run's rounds only the latest 50 do; ask
    for an earlier one by its number."""
    objections: list[Finding] = Field(default_factory=list)
    """What the guard held against checks that passed: starting tests that did not, and flags."""
    failing: int | None = None
    """With the starting tests, if those failed. null if the checks did not run."""
    best: bool = False
    """This is the first round that had the fewest failures."""


class ItemInfo(Wire):
    """One item of a plan, and its state."""

    id: str
    title: str
    state: ItemState


class Rounds(Wire):
    """A run, round by round."""

    run_id: str
    rounds: list[RoundInfo]
    items: list[ItemInfo] = Field(default_factory=list)
    """A plan's items, in the order of its file."""


class OutputParams(RunParams):
    """Names one check of one round."""

    round: Index
    """0 is the baseline."""
    check: Index = 0
    """The check's place in the round's `checks`, from 0."""


class Output(Wire):
    """What a check printed."""

    run_id: str
    command: str
    text: str
    """Inert text: the command, how it came out, and what it printed."""


class Reviewing(Wire):
    """Work that needs review, as it is now."""

    run_id: str
    item: str | None
    markdown: str
    """Each starting test that does not pass, with its message, and then the patch."""
    places: list[Finding]
    """Those tests, and the flags."""
    files: list[FileDiff]
    """The changed tests and the flagged files. `before` is the starting version. `after` is what
    is on disk, or for an item whose work is set aside, that work."""
    on_disk: bool
    """`after` is the file in `workdir`, so a client may show that file itself."""
    workdir: str
    steps: list[Step]
    """Accept and Reject, and for an item Skip. A branch that was judged has none."""


def _keys(given: Any) -> Any:
    """The usual message would repeat what was given, and that may be a key."""
    if not isinstance(given, dict) or not all(
        re.fullmatch(_KEY_NAME, name) and isinstance(key, str | None) and len(key or "") <= 10_000
        for name, key in given.items()
    ):
        raise ValueError(
            "should map names such as OPENAI_API_KEY to keys of at most 10,000 characters."
        )
    return given


class KeysParams(Input):
    """API keys to put in force."""

    keys: Annotated[dict[KeyName, Filled | None], Field(max_length=20), BeforeValidator(_keys)]
    """By variable, such as OPENAI_API_KEY. null goes back to what the server was started with."""


class Keys(Wire):
    """Which API keys the server has."""

    names: list[str]
    """The variables of that kind that are set."""


class Retry(Wire):
    """Other params with which a refused request may succeed."""

    title: str
    """For a button."""
    params: dict[str, Any]
    """Send the same request again, with these laid over its params."""


class ErrorData(Wire):
    """The `data` of a refused request: where the user can mend its cause."""

    setting: str | None = None
    """The key of the setting at fault, such as `baseUrl` or `verify.commands`."""
    in_settings: bool = False
    """The value at fault is in the editor's settings, not in the request."""
    key: str | None = None
    """The variable of the key that is missing or wrong."""
    file: str | None = None
    """The file at fault, as a name in the workspace or an absolute path."""
    line: int | None = None
    retry: Retry | None = None


class VerifyParams(Settings, WorkspaceParams):
    """The settings of the checks and of the guard count."""

    base: Filled
    """A branch or commit. Its merge base with HEAD is the start, and the working tree the end."""


class InitParams(Settings, WorkspaceParams):
    """`verify.commands` and `tolerate` are written. `tolerateFailing` adds each test that fails
    now, unasked. The other settings count only for the one run of the checks."""


class Init(Wire):
    """What the workspace's settings file now holds."""

    file: str
    checks: list[str]
    tolerate: list[str]
    ran: bool
    """The checks were run, to find the tests that already fail."""
    summary: str
    """The same in words, with the checks that still fail."""


class ItemReport(Wire):
    """The work on one item, or on a goal."""

    id: str | None
    """null for a goal that is no plan, and for the checks that gate a plan's end."""
    title: str
    state: ItemState
    question: str | None = None
    goal_shown: bool = False
    """It is done, and a test or a check that fails on the code before it passes now."""
    goal: GoalEvidence | None = None
    why: str | None = None
    """The agent's reason why no test can show it, or why tests had to change."""
    summary: str = ""
    """The agent's last answer."""
    files: list[str] = Field(default_factory=list)
    """The first 200 that its rounds left changed."""
    file_count: int = 0
    commit: str | None = None
    """null without `commit` or `worktree`, and if it changed nothing."""
    rounds: int = 0
    spend: Spend = Field(default_factory=Spend)


class Report(Wire):
    """A run's report, as data and as Markdown."""

    status: Status
    items: list[ItemReport]
    markdown: str


class Diff(Wire):
    """The files that a run, an item or a round changed."""

    run_id: str
    round: int | None
    files: list[FileDiff]


class Undo(Wire):
    """What an undo did, or would do."""

    run_id: str
    to_round: int | None
    preview: bool
    restored: list[str]
    """The files put back, or that would be."""
    deleted: list[str]
    """Those of them that did not exist then."""
    conflicts: list[str]
    """The files left alone, because the user or a later run has had a hand in them."""
    blocking: list[str] = Field(default_factory=list)
    """Those of them that do not merge. If there are any, nothing is changed: send them as `keep`
    to undo the rest."""
    note: str = ""
    """Why those are left alone, and the way on, in words."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        """A line each for the files that are put back and deleted, then the note."""
        deleted = set(self.deleted)
        changed = [path for path in self.restored if path not in deleted]
        leads = ("To be put back", "To be deleted") if self.preview else ("Put back", "Deleted")
        groups = zip(leads, (changed, self.deleted), strict=True)
        lines = [f"{lead}: {listing(paths, 15)}" for lead, paths in groups if paths]
        return "\n".join([*lines, self.note]).strip()


class Apply(Wire):
    """The result of merging a worktree's work into the workspace."""

    status: Status
    """Of the short run that merged the work and ran the checks: complete if they pass."""
    files: list[str]
    """Those that changed in the workspace."""
    conflicts: list[str]
    """If there are any, nothing was changed, unless they are to be settled by hand."""


class Discard(Wire):
    """What is left of a worktree."""

    status: Status
    unfinished_branch: str | None
    """A further branch, with the work that was not committed."""
    removed: bool = True
    """False if the worktree was gone already."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        """Where the work is kept, in words."""
        if not self.removed:
            return "The worktree was gone already, so nothing is removed."
        said = "The worktree is removed."
        if self.status.branch:
            said += f" Its commits stay on the branch {self.status.branch}."
        if self.unfinished_branch:
            said += f" Its unfinished work is on {self.unfinished_branch}."
        return said


class Choice(Wire):
    """An agent or a flow to offer."""

    name: str
    about: str


class Options(Wire):
    """What a client may offer when it starts a goal."""

    workspace: str
    settings: Settings
    """What applies to a `/goal` with no flags."""
    checks: list[str]
    """Suggested from the project's files; never run unasked."""
    agents: list[Choice]
    """The installed agent CLIs."""
    flows: list[Choice]
    base: str | None = None
    """The branch to propose for `ralph/verify`. null outside git, or if none is likely."""
