"""The settings of the Python API."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from ralph_server.core.run.spend import Spend
from ralph_server.core.settings.spec import Count, ExecutionMode

_MODES: dict[bool, ExecutionMode] = {True: "reuse_context", False: "fresh_context"}


class _Options(BaseModel):
    model_config = ConfigDict(
        extra="forbid", validate_assignment=True, allow_inf_nan=False, hide_input_in_errors=True
    )


class ModelConfig(_Options):
    """A backend, its model, and how to reach it."""

    llm_provider: str = "openai"
    """A backend: openai, ollama, anthropic, claude, codex, kimi, opencode or gemini."""
    llm_model_name: str | None = None
    llm_base_url: str | None = None
    llm_api_key: str | None = Field(default=None, repr=False)


class AgentConfig(_Options):
    """The settings of an `Agent`."""

    llm_config: ModelConfig = Field(default_factory=ModelConfig)


class RalphVerifyConfig(_Options):
    """The `verify` settings. If not `enabled`, the run has no checks."""

    enabled: bool = True
    commands: list[str] = Field(default_factory=list)
    run_on_each_iteration: bool = True
    run_before_completion: bool = True
    repeat: int = 1
    timeout_seconds: float = 600
    test_reports: bool = True
    reports: list[str] = Field(default_factory=list)
    failing_first: bool = True


class RalphConfig(_Options):
    """A run's settings. Each field means the same as the setting of that name."""

    llm_config: ModelConfig | None = None
    """The model for a task that has no agent."""
    workspace: str | Path = Field(default_factory=Path.cwd)
    execution_mode: ExecutionMode = "reuse_context"
    verify: RalphVerifyConfig = Field(default_factory=RalphVerifyConfig)
    completion_promise: str | None = None
    permissions: Literal["ask", "auto"] = "ask"
    """There is nobody to ask, so "ask" denies every command but the checks and `allow`."""
    allow: list[str] = Field(default_factory=list)
    sandbox: Literal["auto", "on", "off"] = "auto"
    sandbox_write: list[str] = Field(default_factory=list)
    protect: list[str] = Field(default_factory=list)
    unprotect: list[str] = Field(default_factory=list)
    pass_env: list[str] = Field(default_factory=list)
    round_timeout_seconds: float | None = None
    tolerate: list[str] = Field(default_factory=list)
    tolerate_failing: bool = False
    prove: bool = True
    require_proof: bool = False
    review: bool = False
    tests_first: bool = False
    """There is nobody to ask, so the tests are approved without a pause."""
    hidden_tests: Annotated[str | Path, AfterValidator(lambda path: str(path))] | None = None

    @classmethod
    def create(cls, model_config: ModelConfig | None = None, **settings: Any) -> Self:
        """Return a config with this model and these fields."""
        return cls(llm_config=model_config, **settings)

    @property
    def reuse_context(self) -> bool:
        """`execution_mode` as a switch: true for "reuse_context", false for "fresh_context"."""
        return self.execution_mode == "reuse_context"

    @reuse_context.setter
    def reuse_context(self, reuse: bool) -> None:
        """Set `execution_mode`."""
        self.execution_mode = _MODES[bool(reuse)]

    @model_validator(mode="before")
    @classmethod
    def _take_reuse_context(cls, data: Any) -> Any:
        if not isinstance(data, dict) or "reuse_context" not in data:
            return data
        data = dict(data)
        mode = _MODES[bool(data.pop("reuse_context"))]
        if data.setdefault("execution_mode", mode) != mode:
            raise ValueError("reuse_context contradicts execution_mode. Give only one of them.")
        return data


def partial_spec(config: RalphConfig) -> dict[str, Any]:
    """Return the settings that a config gives, each from the field of the same name."""
    verify = _named_alike(config.verify, RalphVerifyConfig, "enabled")
    settings = _named_alike(config, RalphConfig, "llm_config", "workspace")
    settings["approveTests"] = config.tests_first
    return settings | {"verify": verify if config.verify.enabled else {}}


def _named_alike(options: _Options, kind: type[_Options], *but: str) -> dict[str, Any]:
    return {to_camel(name): getattr(options, name) for name in kind.model_fields if name not in but}


@dataclass(frozen=True)
class LoopState:
    """What `custom_stop` is given after each agent call."""

    iteration: int
    answer: str
    workspace: Path
    spend: Spend


class CompletionCriteria(_Options):
    """When a run stops. For every limit but `max_iterations`, 0 is no limit."""

    max_iterations: Count = 5
    timeout: float | None = Field(default=None, ge=0)
    """Seconds for the whole run. It interrupts a call in flight."""
    max_tokens: int | None = Field(default=None, ge=0)
    """Output tokens. Default: ten million."""
    max_cost: float | None = Field(default=None, ge=0)
    """Dollars."""
    max_consecutive_failures: int = Field(default=3, ge=0)
    """Agent calls in a row that end in an error."""
    custom_stop: Callable[[LoopState], bool | Awaitable[bool]] | None = None
    """A true result is a claim: the checks still decide."""
