"""A run's spec: the params of `ralph/start`, the flags of `/goal` and the keys of settings.

Each setting is declared here and nowhere else, with the marks of `setting.py`. After a change,
run `make generate`.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, model_validator

from ralph_server.core.base import quantities
from ralph_server.core.base.stored import stored
from ralph_server.core.base.wire import Input, Wire
from ralph_server.core.settings import concerns
from ralph_server.core.settings.agent_ref import AgentChoice, parse_agent
from ralph_server.core.settings.flows import FLOWS, FlowName
from ralph_server.core.settings.pricing import parse_price
from ralph_server.core.settings.setting import (
    AsFlag,
    FromText,
    Manual,
    OnResume,
    WorkspaceMay,
    declared,
)

MAX_TEXT_BYTES = 4 * 1024 * 1024
MAX_LIST = 1000
MAX_FALLBACKS = 10
DEFAULT_PROMISE = "COMPLETE"
GOAL_TURNS = 5
"""The default `maxTurns` of `/goal` and `ralph-server run`."""


def _text(text: str) -> str:
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise ValueError("is not valid Unicode text.") from None
    if size > MAX_TEXT_BYTES:
        raise ValueError("is larger than 4 MB. Put the bulk in a file and refer to it.")
    return text


def _filled(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("should not be blank or hold a NUL character.")
    return _text(text)


def _promise(text: str) -> str:
    if len(text.strip().splitlines()) != 1 or len(text) > 200:
        raise ValueError("should be one line of at most 200 characters.")
    return text.strip()


def _endpoint(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("should be an http:// or https:// address.")
    if parts.username or parts.password:
        raise ValueError("should hold no credentials. Put the key in the environment.")
    return url


def _variable(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("should be a variable's name, such as OPENAI_API_KEY, without its value.")
    return name


def _price(text: str) -> str:
    parse_price(text)
    return text


def _turns(value: Any) -> Any:
    if value != "unlimited" and (type(value) is not int or value < 1):
        raise ValueError(f'should be a whole number from 1, or "unlimited", not {value!r:.40}.')
    return value


def _short(value: Any) -> Any:
    if isinstance(value, list) and len(value) > MAX_LIST:
        raise ValueError(f"may have at most {MAX_LIST} items, and has {len(value)}.")
    return value


def _typed(parse: Callable[[str], float]) -> FromText:
    return FromText(lambda value: parse(value) if isinstance(value, str) else value)


Text = Annotated[str, AfterValidator(_text)]
Filled = Annotated[str, AfterValidator(_filled)]
AtOnce = Annotated[int, Field(ge=1, le=64, strict=True)]
Count = Annotated[int, Field(ge=1, strict=True)]
Seconds = Annotated[float, Field(gt=0, strict=True)]
Amount = Annotated[float, Field(ge=0, strict=True)]
Turns = Annotated[Count | Literal["unlimited"], BeforeValidator(_turns)]
_LIST = BeforeValidator(_short)
Texts = Annotated[list[Filled], _LIST]
ExecutionMode = Literal["reuse_context", "fresh_context"]
OldFailures = Literal["fix", "ask", "tolerate"]


class Verify(Input):
    """The user's checks, which the server runs itself."""

    commands: Annotated[
        Texts,
        AsFlag("--verify", "a check to pass", "COMMAND"),
        WorkspaceMay(confirm=concerns.checks_changed),
        OnResume("The checks, in place of the run's. They too are held to the starting tests."),
        Manual("Its `.venv` is first on PATH."),
    ] = Field(default_factory=list)
    """Shell commands that must exit 0. All run, in order, in the workspace."""
    run_on_each_iteration: Annotated[StrictBool, WorkspaceMay()] = True
    """Run the checks after every round. When false they run at the baseline and on a claim."""
    run_before_completion: Annotated[StrictBool, WorkspaceMay()] = True
    """No effect: a claim is always checked. It and runOnEachIteration cannot both be off."""
    repeat: Annotated[
        Count,
        AsFlag("--verify-repeat", "passes in a row to complete", "N"),
        WorkspaceMay(confirm=concerns.limit_raised),
    ] = 1
    """Passes in a row needed to complete, for flaky suites."""
    timeout_seconds: Annotated[
        Seconds,
        AsFlag("--verify-timeout", "limit for a check", "SECONDS"),
        WorkspaceMay(confirm=concerns.limit_raised),
    ] = 600
    """Seconds after which a check counts as failed."""
    test_reports: Annotated[
        StrictBool,
        AsFlag("--no-test-reports", "judge the checks by their exit codes alone"),
        WorkspaceMay(confirm=concerns.turned("off")),
        Manual("See [what verified rests on](verified.md)."),
    ] = True
    """Have test runners report each test. When false, exit codes alone judge the checks."""
    reports: Annotated[
        Texts,
        AsFlag("--verify-report", "JUnit XML that a check writes", "GLOB", completes="file"),
        WorkspaceMay(),
        Manual("Maven's and Gradle's are found without it."),
    ] = Field(default_factory=list)
    """Globs of JUnit XML files that the checks write, for runners that have no reporter."""
    failing_first: Annotated[
        StrictBool,
        AsFlag("--no-failing-first", "run the whole suite after every round"),
        WorkspaceMay(),
    ] = True
    """In a slow suite, run the failing tests' files first, and the rest only once they pass."""


def _one_switch_on(verify: Verify) -> Verify:
    if verify.commands and not (verify.run_on_each_iteration or verify.run_before_completion):
        raise ValueError("runOnEachIteration and runBeforeCompletion are both off. Turn one on.")
    return verify


class Budget(Input):
    """One pool for every model call of a run. 0 lifts a cap."""

    hours: Annotated[
        Amount,
        _typed(quantities.parse_hours),
        AsFlag("--hours", "cap on active time, such as 2 or 90m", "AMOUNT"),
        WorkspaceMay(confirm=concerns.cap_raised),
        Manual("Write it like `2` or `90m`."),
    ] = 0
    """Hours of active time. 0 is no cap."""
    output_tokens: Annotated[
        int,
        Field(ge=0, strict=True),
        _typed(quantities.parse_tokens),
        AsFlag("--output-tokens", "cap such as 500k or 10m", "AMOUNT"),
        WorkspaceMay(confirm=concerns.cap_raised),
        Manual("Write it like `500k` or `10m`."),
    ] = 10_000_000
    """Output tokens, as a count. 0 is no cap."""
    dollars: Annotated[
        Amount,
        _typed(quantities.parse_dollars),
        AsFlag("--dollars", "cap on cost", "AMOUNT"),
        WorkspaceMay(confirm=concerns.cap_raised),
    ] = 0
    """US dollars. 0 is no cap."""
    grace: Annotated[
        Amount | None,
        WorkspaceMay(confirm=concerns.limit_raised),
        Manual("See [the budget](#the-budget)."),
    ] = 0.1
    """How far past the token or dollar cap, as a fraction, a call may go before it is cut off.
    null never cuts one off."""

    def describe(self) -> str:
        """Return the caps in words, such as "2 h, $15"."""
        tokens = self.output_tokens
        caps = [
            quantities.show_seconds(self.hours * 3600) if self.hours else "",
            f"{quantities.show_tokens(tokens)} output tokens" if tokens else "",
            quantities.show_dollars(self.dollars) if self.dollars else "",
        ]
        return ", ".join(filter(None, caps)) or "no cap"


class _SettingFields(Wire):
    agent: Annotated[
        AgentChoice | None,
        AsFlag("--agent -a", "backend[/model[:effort]]", "NAME", completes="agent"),
        AsFlag("--agent-command", "any program as the agent", "COMMAND", program="command"),
        AsFlag("--agent-acp", "any ACP program as the agent", "COMMAND", program="acp"),
        WorkspaceMay(only_by_name=True),
        OnResume("Who goes on with the work, in a new conversation."),
        Manual("See [agents](agents.md)."),
    ] = None
    """Who does the work: backend[/model[:effort]]. Default: the first installed agent CLI."""
    fallback: Annotated[
        list[AgentChoice],
        Field(max_length=MAX_FALLBACKS),
        AsFlag("--fallback", "an agent to take over", "NAME", completes="agent"),
        AsFlag("--fallback-command", "any program to take over", "COMMAND", program="command"),
        OnResume(),
        Manual("See [a night alone](plans.md#a-night-alone)."),
    ] = Field(default_factory=list)
    """Agents that take over, in order, at a long usage limit, repeated failures or a stall."""
    reviewer: Annotated[
        AgentChoice | None,
        AsFlag(
            "--reviewer",
            "who reviews, with --review or in the rlar flow",
            "NAME",
            completes="agent",
        ),
        WorkspaceMay(only_by_name=True),
    ] = None
    """Who reviews, with review or in the rlar flow. Default: the same as the agent."""
    base_url: Annotated[
        Annotated[str, AfterValidator(_endpoint)] | None,
        AsFlag("--base-url", "the built-in agent's endpoint", "URL"),
        OnResume(),
        Manual("See [the built-in agent](builtin-agent.md)."),
    ] = None
    """The built-in agent's endpoint. Default: the backend's environment variable."""
    prices: Annotated[
        list[Annotated[Filled, AfterValidator(_price)]],
        _LIST,
        AsFlag("--price", "a model's dollars for a million tokens", "MODEL=IN,OUT"),
        OnResume("Prices for the calls from now on, in place of those given before."),
        Manual("See [cost](builtin-agent.md#cost)."),
    ] = Field(default_factory=list)
    """Prices of the built-in agent's models, as MODEL=INPUT,OUTPUT in dollars a million tokens."""
    flow: Annotated[
        FlowName | None,
        AsFlag("--flow -f", ", ".join(FLOWS), "NAME"),
        WorkspaceMay(),
        Manual("See [flows](goals.md#flows)."),
    ] = None
    """What the agent is sent each round, and in which conversation. Default: stateful_ralph."""
    execution_mode: Annotated[
        ExecutionMode | None,
        AsFlag("--execution-mode", "reuse_context or fresh_context", "MODE"),
        WorkspaceMay(),
    ] = None
    """fresh_context selects the ralph_loop flow. Default: reuse_context."""
    max_turns: Annotated[
        Turns,
        AsFlag("--max-turns", "turns in the run, or unlimited", "N"),
        WorkspaceMay(confirm=concerns.limit_raised),
        OnResume("The new total, counting the turns already taken."),
        Manual("1 or more, or `unlimited` while a measurable cap stands."),
    ] = 1
    """The outer limit: turns in a run. Default: 5 for /goal and run, 1 for ralph/start."""
    max_iterations: Annotated[
        Count,
        AsFlag("--max-iterations", "rounds in a turn", "N"),
        WorkspaceMay(confirm=concerns.limit_raised),
        OnResume(),
    ] = 5
    """The inner limit: rounds in a turn."""
    verify: Annotated[Verify, AfterValidator(_one_switch_on)] = Field(default_factory=Verify)
    completion_promise: Annotated[
        Annotated[str, AfterValidator(_promise)] | None,
        AsFlag("--completion-promise", "the text of a required claim", "TEXT"),
        WorkspaceMay(),
    ] = None
    """The text of the agent's claim. Setting it makes the claim required. Default: COMPLETE."""
    budget: Annotated[
        Budget,
        OnResume("New totals, counting what is already spent. An absent key keeps its value."),
    ] = Field(default_factory=Budget)
    permissions: Annotated[
        Literal["ask", "auto"],
        AsFlag("--permissions", "ask, or auto for unattended runs", "MODE"),
        OnResume(),
        Manual("See [permissions](permissions.md)."),
    ] = "ask"
    """ask: all but checks and harmless commands need your approval. auto: nothing does."""
    allow: Annotated[
        Texts,
        AsFlag("--allow", "a command needing no approval", "PREFIX"),
        OnResume("Further command prefixes that the agent may run without asking."),
    ] = Field(default_factory=list)
    """Command prefixes that the agent may run without asking."""
    sandbox: Annotated[
        Literal["auto", "on", "off"],
        AsFlag("--sandbox", "auto, on or off", "MODE"),
        OnResume(),
        Manual("See [the sandbox](sandbox.md)."),
    ] = "auto"
    """auto: agents and checks run in a sandbox wherever one works. on: refuse to run without."""
    sandbox_write: Annotated[
        Texts,
        AsFlag("--sandbox-write", "open a place in the sandbox", "PATH", completes="file"),
        OnResume("Further places to open in the sandbox."),
        Manual("A relative path starts at the workspace."),
    ] = Field(default_factory=list)
    """Files and folders that agents and checks may read and write, besides the usual ones."""
    pass_env: Annotated[
        list[Annotated[str, AfterValidator(_variable)]],
        _LIST,
        AsFlag("--pass-env", "give the checks the agent's key", "NAME"),
        OnResume("Further variables that the checks get."),
        Manual("See [secrets](safety.md#secrets)."),
    ] = Field(default_factory=list)
    """Variables that the checks get although they hold the agent's key."""
    protect: Annotated[
        Texts,
        AsFlag("--protect", "guard these files too", "GLOB", completes="file"),
        WorkspaceMay(confirm=concerns.protection_lost),
        Manual("Written as in .gitignore. See [the test guard](verified.md#the-test-guard)."),
    ] = Field(default_factory=list)
    """Globs of further files that the test guard treats as tests."""
    unprotect: Annotated[
        Texts,
        AsFlag("--unprotect", "do not guard these", "GLOB", completes="file"),
        WorkspaceMay(confirm=concerns.added("unprotects {}")),
        OnResume("Further globs of files that the test guard leaves to the agent."),
        Manual("Written as in .gitignore."),
    ] = Field(default_factory=list)
    """Globs of files that the test guard leaves to the agent."""
    prove: Annotated[
        StrictBool,
        AsFlag("--prove", "run new tests on the starting source, as by default"),
        WorkspaceMay(),
        Manual("`--no-prove` turns it off. See [the goal](verified.md#what-shows-the-goal)."),
    ] = True
    """Run the new and changed tests on the starting source, to see whether they show the goal."""
    require_proof: Annotated[
        StrictBool,
        AsFlag("--require-proof", "need a review unless a test shows the goal"),
        WorkspaceMay(confirm=concerns.turned("off")),
        OnResume(),
        Manual("See [what shows the goal](verified.md#what-shows-the-goal)."),
    ] = False
    """Work whose goal no test or check shows ends in needs_review."""
    review: Annotated[
        StrictBool,
        AsFlag("--review", "have a reviewer read the work once all is green"),
        WorkspaceMay(confirm=concerns.turned("off")),
        Manual("See [flows](goals.md#flows)."),
    ] = False
    """Once all is green, the reviewer reads the task and the diff, and may send the work back."""
    tests_first: Annotated[
        StrictBool,
        AsFlag("--tests-first", "have failing tests written and approved before the work"),
        WorkspaceMay(),
        Manual("See [tests first](tests-first.md)."),
    ] = False
    """A conversation of its own writes failing tests for the goal, and the run pauses for them."""
    approve_tests: Annotated[
        StrictBool,
        AsFlag("--approve-tests", "take the proposed tests without a pause"),
        OnResume(),
    ] = False
    """With testsFirst: go on with the proposed tests without a pause."""
    hidden_tests: Annotated[
        Filled | None,
        AsFlag("--hidden-tests", "tests that the agent never sees", "DIR", completes="dir"),
        Manual("See [hidden tests](hidden-tests.md)."),
    ] = None
    """A folder outside the project, whose files are laid over the finished work and must pass."""
    tolerate: Annotated[
        Texts,
        AsFlag("--tolerate", "a test that may go on failing", "TEST_ID"),
        WorkspaceMay(confirm=concerns.added("tolerates a failure of {}")),
        OnResume("Tests that may go on failing, in place of those named before."),
        Manual("`--no-tolerate` takes all back. See [old failures](old-failures.md)."),
    ] = Field(default_factory=list)
    """Tests that may go on failing, by id. A file or a function stands for all its tests."""
    tolerate_failing: Annotated[
        StrictBool,
        AsFlag("--tolerate-failing", "tolerate every test that fails at the start"),
        WorkspaceMay(confirm=concerns.turned("on")),
        OnResume(),
    ] = False
    """Every test that fails before the first round may go on failing."""
    old_failures: Annotated[
        OldFailures,
        AsFlag("--old-failures", "fix, ask or tolerate what fails at the start", "MODE"),
        OnResume(),
        Manual("See [old failures](old-failures.md)."),
    ] = "fix"
    """ask: you pick which of the tests that fail at the start may go on failing. tolerate: all may,
    and you pick only if one seems to be the goal's. Those that the objective names must pass."""
    worktree: Annotated[
        StrictBool,
        AsFlag("--worktree", "work beside you, in a folder and on a branch of its own"),
        Manual("See [worktrees](worktrees.md)."),
    ] = False
    """Work in a git worktree on a new branch. It implies commit."""
    commit: Annotated[
        StrictBool,
        AsFlag("--commit", "commit each finished item or goal to a new branch"),
        Manual("See [commits](commits.md)."),
    ] = False
    """Make a commit for each finished item or goal, on a new branch ralph/NAME."""
    branch: Annotated[
        Filled | None,
        AsFlag("--branch", "the name of the new branch", "NAME"),
        Manual("See [the branch](commits.md#the-branch)."),
    ] = None
    """The name of the run's new branch. It implies commit. Default: ralph/ and the goal's words."""
    hooks: Annotated[
        StrictBool,
        AsFlag("--no-hooks", "commit without running the repository's git hooks"),
        OnResume(),
        Manual("See [hooks](commits.md#hooks)."),
    ] = True
    """Run the repository's pre-commit and commit-msg hooks on each commit."""
    signoff: Annotated[
        StrictBool,
        AsFlag("--signoff", "end each commit's message with your Signed-off-by line"),
        OnResume(),
        Manual("See [hooks](commits.md#hooks)."),
    ] = False
    """Sign off each commit in your name, as git commit --signoff does."""
    jobs: Annotated[
        AtOnce,
        AsFlag("--jobs", "items of a plan to work on at once", "N"),
        Manual("See [several agents at once](jobs.md)."),
    ] = 1
    """How many of a plan's items agents work on at once. More than 1 implies worktree."""
    check_jobs: Annotated[
        AtOnce | None,
        AsFlag("--check-jobs", "checks that may run at once", "N"),
        WorkspaceMay(),
        OnResume(),
    ] = None
    """How many checks may run at once, as for suites that share a database. Default: one a job."""
    attempts: Annotated[
        AtOnce,
        AsFlag("--attempts", "tries at the goal that race each other", "N"),
        Manual("See [attempts](jobs.md#attempts)."),
    ] = 1
    """How many tries the agent makes at a goal at once. More than 1 implies worktree."""
    race: Annotated[
        list[AgentChoice],
        Field(max_length=MAX_FALLBACKS),
        AsFlag("--race", "another agent to try the goal too", "NAME", completes="agent"),
        AsFlag("--race-command", "any program to try the goal too", "COMMAND", program="command"),
    ] = Field(default_factory=list)
    """Further agents, each of which makes one try at the goal. It implies worktree."""
    setup: Annotated[
        Filled | None,
        AsFlag("--setup", "prepare a new worktree", "COMMAND"),
        WorkspaceMay(confirm=concerns.command_run),
    ] = None
    """A shell command to run in a new worktree, before the first checks."""
    round_timeout_seconds: Annotated[
        Seconds | None,
        AsFlag("--round-timeout", "limit for a call", "SECONDS"),
        WorkspaceMay(confirm=concerns.limit_raised, judged_by="round_timeout"),
        Manual("The checks still run on what it left."),
    ] = None
    """Seconds after which an agent call is ended. Default: 3600; none in the goal flow."""
    permission_timeout_seconds: Annotated[Seconds, WorkspaceMay()] = 600
    """Seconds after which an unanswered permission prompt pauses the run, or parks its item."""
    detach: Annotated[
        StrictBool,
        AsFlag("--detach", "go on in the background, and return at once"),
        OnResume("Go on in the background, whether or not the run was detached before."),
        Manual("See [detached runs](detached.md)."),
    ] = False
    """The run goes on when its editor or terminal closes."""
    notify: Annotated[
        Filled | None,
        AsFlag("--notify", "run this when the run ends or needs you", "COMMAND"),
        OnResume(),
        Manual("See [a night alone](plans.md#a-night-alone)."),
    ] = None
    """A shell command to run when the run ends or asks a permission. Its stdin is the Status."""

    @property
    def flow_name(self) -> FlowName:
        fresh = self.execution_mode == "fresh_context"
        return self.flow or ("ralph_loop" if fresh else "stateful_ralph")

    @property
    def tries(self) -> int:
        """How many attempts at a goal race each other."""
        return self.attempts + len(self.race)

    @property
    def has_jobs(self) -> bool:
        """Whether several agents work at once."""
        return self.jobs > 1 or self.tries > 1

    @property
    def has_reviewer(self) -> bool:
        """Whether a reviewer reads the work, after each round or once all is green."""
        return self.review or FLOWS[self.flow_name].reviewed

    @property
    def holds_one_conversation(self) -> bool:
        """Whether the user has named a flow whose conversation lasts, from item to item too."""
        return bool(self.flow or self.execution_mode) and FLOWS[self.flow_name].one_conversation

    @property
    def round_timeout(self) -> float | None:
        return self.round_timeout_seconds or (None if FLOWS[self.flow_name].as_goal else 3600)


class _SpecFields(_SettingFields):
    objective: Annotated[
        Text, Manual("It is the text outside the flags, and never passes through a shell.")
    ] = ""
    """What the agent should achieve. Up to 4 MB; it reaches the agent unchanged."""
    file: Annotated[
        Filled | None,
        AsFlag("--file", "take the objective, or a plan, from a file", "PATH", completes="file"),
        Manual("See [task files](task-files.md). `-` is stdin in the terminal."),
    ] = None
    """Take the objective, or a plan, from this file."""
    plain: Annotated[StrictBool, AsFlag("--plain", "treat the file as a prompt, not a plan")] = (
        False
    )
    """Treat the file as a prompt even if it holds a checklist."""
    item: Annotated[Filled | None, AsFlag("--item", "work on one item of the plan", "ID")] = None
    """Work on only this item of the plan, by id."""
    one_test: StrictBool = False
    """The request's check runs only the goal's test, so the checks of the settings run too."""
    workspace: Annotated[
        Filled | None, AsFlag("--workspace", "the project folder", "PATH", completes="dir")
    ] = None
    """The project folder, as a path or file URI. Default: the first folder, or the cwd."""


class Settings(_SettingFields, Input):
    """The part of a spec that editor settings and config files may give."""

    @model_validator(mode="after")
    def _flow_agrees(self) -> Self:
        flow, mode = self.flow, self.execution_mode
        if flow and mode and FLOWS[flow].one_conversation != (mode == "reuse_context"):
            raise ValueError(
                f"executionMode {mode} contradicts flow {flow}. Give only one of them."
            )
        return self

    @model_validator(mode="after")
    def _reports_are_on(self) -> Self:
        needed = self.tolerate or self.tolerate_failing or self.verify.reports
        if needed and not self.verify.test_reports:
            raise ValueError(
                "tolerate, tolerateFailing and verify.reports need test reports, and "
                "verify.testReports is off."
            )
        return self


class Spec(_SpecFields, Settings):
    """Everything that defines a run. Every field is optional, but a run needs an objective or a
    file."""


@stored
class RunSpec(_SpecFields):
    """A spec as it was resolved, and is stored with the run."""

    agent: AgentChoice
    """Who does the work."""
    workspace: str
    """The project folder, as an absolute path."""

    @classmethod
    def of(cls, spec: Spec) -> Self:
        """Return the stored form of checked input that names its agent and workspace."""
        return cls.model_validate(spec.to_json())

    def changed(self, settings: Mapping[str, Any]) -> Self:
        """Return it with a partial spec laid over it, as on resume. A null unsets a setting."""
        unset = {key for key, value in settings.items() if value is None}
        kept = {key: old for key, old in self.to_json().items() if key not in unset}
        changed = self.model_validate(overlay(kept, settings))
        # An endpoint is one provider's, and must not be sent another's key.
        moved = parse_agent(changed.agent).backend != parse_agent(self.agent).backend
        stale = moved and not settings.get("baseUrl")
        return changed.model_copy(update={"base_url": None}) if stale else changed

    @property
    def project(self) -> Path:
        """The folder whose history the run joins."""
        return Path(self.workspace)


SETTINGS = {setting.path: setting for setting in declared(Settings)}
GROUPS = {path[0] for path in SETTINGS if len(path) > 1}
_NULLABLE = {path for path, setting in SETTINGS.items() if setting.null_is_a_value}


def setting_at(path: tuple[str, ...]) -> str | None:
    """Return the key of the setting that a path leads to, or into."""
    return next((SETTINGS[part].key for part in (path[:2], path[:1]) if part in SETTINGS), None)


def overlay(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge partial specs; a later layer wins, key by key inside a group such as `verify`."""
    merged: dict[str, Any] = {}
    for layer in layers:
        given = {key: value for key, value in layer.items() if value is not None}
        if given.keys() & {"flow", "executionMode"}:
            # Two spellings of one choice: a lower layer's must not contradict a higher one's.
            merged.pop("flow", None)
            merged.pop("executionMode", None)
        for key, value in given.items():
            if key in GROUPS and value == []:
                continue  # Lua cannot tell an empty object from an empty array.
            if key in GROUPS and isinstance(value, Mapping):
                below = merged.get(key)
                inner = {k: v for k, v in value.items() if v is not None or (key, k) in _NULLABLE}
                value = {**below, **inner} if isinstance(below, Mapping) else inner
            merged[key] = value
    return merged
