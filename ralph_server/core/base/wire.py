"""The base of every stored or sent model, and plain words for what fails validation."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import one_line


class Wire(BaseModel):
    """A frozen model that is stored or sent, with camelCase keys."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
        frozen=True,
        defer_build=True,
    )

    def to_json(self) -> dict[str, Any]:
        """Return it as plain JSON values."""
        return self.model_dump(mode="json")


class Input(Wire):
    """What a user or a client writes, where an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class FieldRefusal(Refusal):
    """A refusal of one field, which `path` leads to."""

    def __init__(self, path: tuple[str, ...], cause: str) -> None:
        super().__init__(f"{'.'.join(path)}: {cause}" if path else cause)
        self.path = path


Model = TypeVar("Model", bound=Input)


def validate(model: type[Model], data: Mapping[str, Any]) -> Model:
    """Read outside data by its camelCase names. A null counts as absent."""
    present = {key: value for key, value in data.items() if value is not None}
    try:
        return model.model_validate(present, by_alias=True, by_name=False)
    except ValidationError as error:
        raise _explain(model, error.errors()[0]) from None


def nearest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that points from a wrong name to the right one."""
    names = list(known)
    close = difflib.get_close_matches(word[:100], names, n=1, cutoff=0.6)
    return f"Did you mean {close[0]}?" if close else f"Known: {', '.join(names)}."


def _explain(model: type[BaseModel], error: ErrorDetails) -> FieldRefusal:
    path = tuple(one_line(part, 60) for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        return FieldRefusal(path, f"unknown field. {nearest(path[-1], _keys(model, path[:-1]))}")
    if error["type"] == "missing":
        return FieldRefusal(path, "this field is required.")
    if error["type"] == "value_error":
        return FieldRefusal(path, str(error["ctx"]["error"]))
    wanted = "Input should be an object" if error["type"] == "model_type" else error["msg"]
    got = one_line(repr(error["input"]), 60)
    return FieldRefusal(path, f"{wanted.removeprefix('Input ')}, not {got}.")


def _keys(model: type[BaseModel], path: tuple[str, ...]) -> list[str]:
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    if path and path[0] in fields:
        annotation = fields[path[0]].annotation
        for inner in (annotation, *get_args(annotation)):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                return _keys(inner, path[1:])
    return list(fields)
