"""Prints protocol/schema.json."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema

from ralph_server.service.methods import METHODS, NOTIFICATIONS, model
from ralph_server.version import PROTOCOL_VERSION


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def schema() -> dict[str, Any]:
    """Return the JSON Schema of every request, notification and setting."""
    sent = [*(method.params for method in METHODS.values()), "Settings"]
    received = [*(m.result for m in METHODS.values()), *NOTIFICATIONS.values(), "ErrorData"]
    models: list[tuple[Any, JsonSchemaMode]] = [(model(name), "validation") for name in sent]
    models += [(model(name), "serialization") for name in received]
    refs, definitions = models_json_schema(models, schema_generator=_Untitled)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "ralph-server protocol",
        "protocolVersion": PROTOCOL_VERSION,
        "requests": {
            f"ralph/{name}": {
                "params": refs[model(method.params), "validation"],
                "result": refs[model(method.result), "serialization"],
            }
            for name, method in METHODS.items()
        },
        "notifications": {
            f"ralph/{name}": refs[model(params), "serialization"]
            for name, params in NOTIFICATIONS.items()
        },
        "errorData": refs[model("ErrorData"), "serialization"],
        "settings": refs[model("Settings"), "validation"],
        **definitions,
    }


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2))
