"""Prints protocol/schema.json."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema

from ralph_server.core.settings.spec import Settings
from ralph_server.core.view.requests import ErrorData
from ralph_server.service.methods import METHODS, NOTIFICATIONS
from ralph_server.version import PROTOCOL_VERSION


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def schema() -> dict[str, Any]:
    """Return the JSON Schema of every request, notification and setting."""
    sent: list[type[BaseModel]] = [*(method.params for method in METHODS.values()), Settings]
    received: list[type[BaseModel]] = [method.result for method in METHODS.values()]
    received += [*NOTIFICATIONS.values(), ErrorData]
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(model, "validation") for model in sent]
    models += [(model, "serialization") for model in received]
    refs, definitions = models_json_schema(models, schema_generator=_Untitled)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "ralph-server protocol",
        "protocolVersion": PROTOCOL_VERSION,
        "requests": {
            f"ralph/{name}": {
                "params": refs[method.params, "validation"],
                "result": refs[method.result, "serialization"],
            }
            for name, method in METHODS.items()
        },
        "notifications": {
            f"ralph/{name}": refs[model, "serialization"] for name, model in NOTIFICATIONS.items()
        },
        "errorData": refs[ErrorData, "serialization"],
        "settings": refs[Settings, "validation"],
        **definitions,
    }


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2))
