"""The shape of a tool: a model of its arguments, whose docstrings the language model reads."""

import functools
import inspect
from abc import abstractmethod
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from ralph_server.agents.builtin.messages import Offer
from ralph_server.agents.builtin.tools.workspace import Workspace
from ralph_server.core.agent.ports import Action


class Tool(BaseModel):
    """A model of a tool's arguments. The language model reads each subclass's docstrings."""

    model_config = ConfigDict(frozen=True, defer_build=True, use_attribute_docstrings=True)

    name: ClassVar[str]
    shown: ClassVar[tuple[str, ...]] = ()
    """The arguments that the user is shown."""

    @classmethod
    @functools.cache
    def offer(cls) -> Offer:
        """Return the tool as the model is told of it."""
        schema = cls.model_json_schema()
        properties = {
            name: {key: value for key, value in field.items() if key not in ("title", "default")}
            for name, field in schema["properties"].items()
        }
        return Offer(
            cls.name,
            " ".join((inspect.getdoc(cls) or "").split()),
            {"type": "object", "properties": properties, "required": schema.get("required", [])},
        )

    def action(self, workspace: Workspace) -> Action | None:
        """Return what needs permission first, if anything."""
        return None

    @abstractmethod
    async def use(self, workspace: Workspace) -> str:
        """Return the result for the model, or raise ToolError or OSError."""
