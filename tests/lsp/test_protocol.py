"""protocol/ describes the real server."""

import json
import pkgutil
import re

import jsonschema
import pytest

from ralph_server.core.base.errors import Code
from ralph_server.lsp.schema import schema
from ralph_server.service.methods import METHODS, model
from tests.support.editor import ErrorReply
from tests.support.programs import ROOT
from tests.support.scenario import write

PROTOCOL = ROOT / "protocol"
SCHEMA = json.loads((PROTOCOL / "schema.json").read_text())


def test_the_schema_has_not_drifted():
    assert schema() == SCHEMA, "run: make generate"
    jsonschema.Draft202012Validator.check_schema({"$defs": SCHEMA["$defs"]})


def test_every_request_is_served_and_documented(open_editor):
    readme = (PROTOCOL / "README.md").read_text()
    for method in METHODS.values():
        handler = pkgutil.resolve_name(f"ralph_server.service.{method.handler}")
        assert handler.__annotations__["return"] is model(method.result)
    commands = open_editor().capabilities["executeCommandProvider"]["commands"]
    assert set(commands) == {f"ralph.{name}" for name in METHODS}
    assert set(re.findall(r"`(ralph/\w+)`", readme)) == {
        *SCHEMA["requests"],
        *SCHEMA["notifications"],
    }
    assert {int(code) for code in re.findall(r"^\| (-?\d+) ", readme, re.M)} == set(Code)


def conforms(value, reference):
    jsonschema.Draft202012Validator({**reference, "$defs": SCHEMA["$defs"]}).validate(value)


def holds(actual, expected):
    """An example shows only the fields that matter to it."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            holds(actual.get(k, ...), v) for k, v in expected.items()
        )
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(holds, actual, expected))
    return actual == expected


@pytest.mark.parametrize(
    "path", sorted(PROTOCOL.glob("examples/*.json")), ids=lambda path: path.stem
)
def test_the_examples_replay(workspace, open_editor, path):
    example = json.loads(path.read_text())
    write(workspace, example["files"])
    editor, sent = open_editor(initialize=False, cwd=workspace), {}
    for step in example["exchange"]:
        ((side, message),) = step.items()
        if side == "client":
            sent[message.get("id")] = message["method"]
            editor.send(**message)
        elif "method" in message:
            editor.next(message["method"], lambda params, m=message: holds(params, m["params"]))
        elif "error" in message:
            with pytest.raises(ErrorReply) as refusal:
                editor.result(message["id"])
            assert refusal.value.error == message["error"]
        else:
            result = editor.result(message["id"])
            assert holds(result, message["result"]), result
            if described := SCHEMA["requests"].get(sent[message["id"]]):
                conforms(result, described["result"])
    for method, reference in SCHEMA["notifications"].items():
        for params in editor.sent(method):
            conforms(params, reference)


def test_a_typed_line_is_read_and_nothing_starts(calc, open_editor):
    editor, here = open_editor(), {"workspace": str(calc.path)}
    lines = {
        ("goal", "Skip - for now --max-turns 2"): (
            "start",
            {"objective": "Skip - for now", "maxTurns": 2},
        ),
        ("goal", "/goal status"): ("status", {}),
        ("verify", "main --verify 'make test'"): (
            "verify",
            {"base": "main", "verify": {"commands": ["make test"]}},
        ),
    }
    for (request, line), (verb, params) in lines.items():
        read = editor.request("ralph/parse", {"request": request, "line": line})
        assert read == {"verb": verb, "params": params | here}
    assert editor.request("ralph/runs")["runs"] == []
