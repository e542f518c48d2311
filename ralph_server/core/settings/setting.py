"""What a field in `spec.py` can declare about itself, and the reading of those declarations."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, Field, create_model
from pydantic.alias_generators import to_camel
from pydantic.fields import FieldInfo

from ralph_server.core.base.wire import Input

Completion = Literal["file", "dir", "agent"]
Judge = Callable[[str, Any, Any], Iterable[str]]
"""Takes a setting's key and its values with and without the workspace's file. Yields what the
user must confirm. Confirmations are stored as hashes of these words, so new words ask again."""
Mark = TypeVar("Mark")
Params = TypeVar("Params", bound=Input)


@dataclass(frozen=True)
class AsFlag:
    """A flag sets this. A list's flag repeats, and a boolean's gives the default's opposite."""

    names: str
    """Such as "--agent -a"."""
    about: str
    value: str = "VALUE"
    """The value's name in help."""
    completes: Completion | None = None
    program: str | None = None
    """The value is a command line, and its words go under this key."""


@dataclass(frozen=True)
class WorkspaceMay:
    """A workspace's ralph-server.toml may set this. Without this mark only the user may, as that
    file could come with a cloned repository."""

    confirm: Judge | None = None
    judged_by: str | None = None
    """The spec's property that holds the value in force, where other settings bear on it."""
    only_by_name: bool = False
    """The file may name a program that the server knows, but not give a command line."""


@dataclass(frozen=True)
class OnResume:
    """`resume` takes this, and the new value replaces the run's. On a group, it takes every key."""

    about: str | None = None
    """What the value means there, if not the same."""


@dataclass(frozen=True)
class Manual:
    """Markdown that the reference table adds to the field's docstring."""

    text: str


class FromText(BeforeValidator):
    """The field reads its own text, such as 90m, so flags and files leave that text alone."""


class Setting:
    """One field of a spec, with what its type and marks declare."""

    def __init__(self, names: tuple[str, ...], field: FieldInfo, on_resume: bool) -> None:
        types = set(_alternatives(field.annotation))
        self.names, self.field, self.on_resume = names, field, on_resume
        self.path = tuple(map(to_camel, names))
        self.key = ".".join(self.path)
        """Its name in the manual, such as "verify.timeoutSeconds"."""
        self.default = field.get_default(call_default_factory=True)
        self.flags = _marks(field, AsFlag)
        self.manual = [mark.text for mark in _marks(field, Manual)]
        self.workspace = next(iter(_marks(field, WorkspaceMay)), None)
        self.is_list = any(get_origin(kind) is list for kind in types)
        self.is_switch = bool in types
        self.is_number = bool({int, float} & types) and not _marks(field, FromText)
        self.null_is_a_value = NoneType in types and self.default is not None
        """Elsewhere a null means that the setting is not given."""
        is_closed = all(get_origin(kind) is Literal for kind in types - {NoneType})
        self.choices = sorted(one for kind in types for one in get_args(kind)) if is_closed else []
        """Every value, if there are only a few."""

    def concerns(self, spec: BaseModel, without_file: BaseModel) -> list[str]:
        """Return what the user must confirm of what the workspace's file changes."""
        may = self.workspace
        if may is None or may.confirm is None:
            return []
        value = attrgetter(may.judged_by or ".".join(self.names))
        return list(may.confirm(self.key, value(spec), value(without_file)))


def declared(model: type[BaseModel]) -> Iterator[Setting]:
    """Yield a model's settings in order, with the keys of a group in place of the group."""
    for name, field in model.model_fields.items():
        on_resume = bool(_marks(field, OnResume))
        if group := _group(field):
            for inner in declared(group):
                yield Setting((name, *inner.names), inner.field, on_resume or inner.on_resume)
        else:
            yield Setting((name,), field, on_resume)


def with_resumable(settings: type[BaseModel]) -> Callable[[type[Params]], type[Params]]:
    """A class decorator that adds an optional field for each setting that `resume` takes."""

    def extend(params: type[Params]) -> type[Params]:
        return create_model(
            params.__name__,
            __base__=params,
            __doc__=params.__doc__,
            __module__=params.__module__,
            **_resumable(settings),
        )

    return extend


def _resumable(model: type[BaseModel]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        kind: Any
        if resume := _marks(field, OnResume):
            kind, about = field.rebuild_annotation(), resume[0].about or field.description
        elif (group := _group(field)) and (keys := _resumable(group)):
            kind, about = create_model(f"Resume{group.__name__}", __base__=Input, **keys), None
        else:
            continue
        fields[name] = (kind | None, Field(default=None, description=about))
    return fields


def _marks(field: FieldInfo, kind: type[Mark]) -> list[Mark]:
    return [mark for mark in field.metadata if isinstance(mark, kind)]


def _group(field: FieldInfo) -> type[BaseModel] | None:
    kind = field.annotation
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


def _alternatives(kind: Any) -> Iterator[Any]:
    if get_origin(kind) is Annotated:
        yield from _alternatives(get_args(kind)[0])
    elif get_origin(kind) in (Union, UnionType):
        for inner in get_args(kind):
            yield from _alternatives(inner)
    else:
        yield kind
