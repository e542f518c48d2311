"""The shape of a tool: a model of its arguments, whose docstrings the language model reads."""

import inspect
from abc import abstractmethod
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from ralph_server.agents.builtin.messages import Offer
from ralph_server.agents.builtin.tools.workspace import Workspace
from ralph_server.core.agent.ports import Action


class Tool(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, use_attribute_docstrings=True)

    name: ClassVar[str]

    @classmethod
    def offer(cls) -> Offer:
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

    @abstractmethod
    def subject(self) -> str:
        """What the tool is used on, for the user to read."""

    def action(self, workspace: Workspace) -> Action | None:
        """What needs permission first."""
        return None

    @abstractmethod
    async def use(self, workspace: Workspace) -> str:
        """The result for the model. Raises ToolError or OSError if there is none."""
