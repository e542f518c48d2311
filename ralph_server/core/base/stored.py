"""Reading back what was once valid input. A later version may add a key or tighten a limit, and
neither may make a stored run unreadable."""

from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import Field, GetPydanticSchema, create_model

from ralph_server.core.base.wire import Wire

Model = TypeVar("Model", bound=Wire)

AS_STORED = GetPydanticSchema(lambda kind, handler: handler.generate_schema(_bare(kind)))
"""Does for one annotated field what `stored` does for a model."""


def stored(model: type[Model]) -> type[Model]:
    """A class decorator. At every depth the fields keep their types and defaults and lose their
    limits and validators, and unknown keys are passed over."""
    return _subclass(model.__name__, model)


@cache
def _nested(model: type[Wire]) -> type[Wire]:
    return _subclass(f"Stored{model.__name__}", model)


def _subclass(name: str, model: type[Model]) -> type[Model]:
    decorators = model.__pydantic_decorators__
    if decorators.model_validators or decorators.field_validators:
        raise TypeError(f"{name} would inherit a validator. Put it in the field's annotation.")
    fields: dict[str, Any] = {}
    for key, field in model.model_fields.items():
        kind = _bare(field.annotation)
        default: dict[str, Any] = {"default": field.default}
        if factory := field.default_factory:
            default = {"default_factory": kind if factory is field.annotation else factory}
        fields[key] = (kind, Field(description=field.description, **default))
    return create_model(
        name,
        __base__=model,
        __doc__=model.__doc__,
        __module__=model.__module__,
        __cls_kwargs__={"extra": "ignore", "from_attributes": True},
        **fields,
    )


def _bare(kind: Any) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _bare(inner[0])
    if origin in (Union, UnionType):
        return reduce(or_, map(_bare, inner))
    if origin not in (None, Literal):
        return origin[tuple(map(_bare, inner))]
    return _nested(kind) if isinstance(kind, type) and issubclass(kind, Wire) else kind
