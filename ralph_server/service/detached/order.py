"""What the process of a detached run is told as it starts."""

from typing import NotRequired, TypedDict

WHO = "A detached ralph-server"


class Order(TypedDict):
    """It comes through a pipe, so the keys are in no file, command line or process listing."""

    folder: str
    """The run's."""
    workdir: str
    keys: dict[str, str]
    has_agent: bool
    """False for a sync that is tried although its agent cannot be used."""
    names_tokens: bool
    """The user chose the token cap."""
    has_begun: bool
    """The process that hands over has worked on the run since its start or latest resume."""
    clock_zero: float
    """The time, on the system's monotonic clock, from which the run's active time counts."""
    predecessor: NotRequired[int]
    """That process's mark, which `Successor` adds."""
