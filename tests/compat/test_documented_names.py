"""The flags, protocol names and Python names that a release documented keep working.

documented_names.json holds those of 21abf7e. A later version may add names, but never drop one.
"""

import inspect
import json
import re
from pathlib import Path

import pytest

import ralph_server
from tests.support.editor import ErrorReply
from tests.support.model.steps import Say, claim, use
from tests.support.programs import ROOT
from tests.support.scenario import CLAIM, FIX, QUICK, WORK, cli, write

RELEASED = json.loads(Path(__file__).with_name("documented_names.json").read_text())


def flags_in(help_text):
    lines = re.findall(r"^  (-\S+(?: -\S+)*)", help_text, re.M)
    return {flag for line in lines for flag in line.split(", ")}


def names_in(schema, node):
    """Returns the keys and the fixed values that a message can hold, at any depth."""
    if "$ref" in node:
        return names_in(schema, schema["$defs"][node["$ref"].rpartition("/")[2]])
    properties = node.get("properties", {})
    names = {*properties, *node.get("enum", []), node.get("const")}
    inner = [*properties.values(), *node.get("anyOf", []), *node.get("oneOf", [])]
    if "items" in node:
        inner.append(node["items"])
    names = names.union(*(names_in(schema, part) for part in inner))
    return {name for name in names if isinstance(name, str)}


def messages_in(schema):
    messages = {"settings": schema["settings"], **schema["notifications"]}
    for method, parts in schema["requests"].items():
        messages |= {f"{method} {part}": parts[part] for part in ("params", "result")}
    return messages


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_a_command_keeps_its_flags(workspace, command):
    done = cli(workspace, command, "--help")
    assert done.returncode == 0
    assert set(RELEASED["flags"][command].split()) - flags_in(done.stdout) == set()


def test_every_message_keeps_its_keys_and_values():
    schema = json.loads((ROOT / "protocol/schema.json").read_text())
    today = messages_in(schema)
    for messages, names in RELEASED["protocol"].items():
        for message in messages.split(", "):
            assert set(names.split()) - names_in(schema, today[message]) == set(), message


@pytest.mark.parametrize("name", RELEASED["python"])
def test_a_python_name_keeps_its_parameters_and_members(name):
    value = getattr(ralph_server, name)
    released = RELEASED["python"][name]
    members = {*dir(value), *getattr(value, "model_fields", ())}
    assert set(released.get("members", "").split()) - members == set()
    if parameters := released.get("parameters", "").split():
        assert list(inspect.signature(value).parameters)[: len(parameters)] == parameters


def test_the_flags_of_a_run_keep_their_meaning(calc, scripted):
    write(calc.path, {"task.md": "- [ ] Fix add\n", "budget.yaml": "dollars: 3\n"})
    flags = """--file task.md --plain -f ralph_loop --max-turns 1 --max-iterations 1 -c budget.yaml
        --hours 90m --output-tokens 500k --permissions auto --allow ls --protect a --unprotect b
        --completion-promise COMPLETE --verify-repeat 2 --verify-timeout 70 --round-timeout 80
        --workspace . --trust --json"""
    model = scripted(Say("Working."), use("run", command=FIX), claim())
    agent = ["--agent", "openai/scripted", "--base-url", model.url, "--price", "scripted=1,2"]
    assert cli(calc.path, "run", *agent, "--verify", QUICK, *flags.split()).returncode == 3
    spec = json.loads(cli(calc.path, "log", "--json").stdout.splitlines()[0])["spec"]
    given = {
        "plain": True,
        "flow": "ralph_loop",
        "maxTurns": 1,
        "maxIterations": 1,
        "permissions": "auto",
        "allow": ["ls"],
        "protect": ["a"],
        "unprotect": ["b"],
        "completionPromise": "COMPLETE",
        "roundTimeoutSeconds": 80,
    }
    assert {name: spec[name] for name in given} == given
    assert [spec["budget"][cap] for cap in ("hours", "outputTokens", "dollars")] == [
        1.5,
        500_000,
        3,
    ]
    assert [spec["verify"][k] for k in ("commands", "repeat", "timeoutSeconds")] == [[QUICK], 2, 70]
    resumed = cli(calc.path, "resume", "--max-turns=2", "--fresh", "-m", "try +", "--json")
    assert (resumed.returncode, json.loads(resumed.stdout)["verified"]) == (0, True)
    assert "try +" in model.requests[1].text


def test_the_requests_of_the_first_release_keep_their_meaning(calc, shell_agent, open_editor, gate):
    editor = open_editor()

    def ask(method, **params):
        return editor.request(f"ralph/{method}", {"workspace": calc.path.as_uri(), **params})

    agent = shell_agent(f"{WORK}; {gate.wait}", f"{FIX}; {CLAIM}")
    spec = {"objective": "Fix add", "agent": agent.spec, "verify": {"commands": [QUICK]}}
    assert ask("options")["flows"]
    run = {"runId": ask("start", **spec)["runId"]}
    gate.reached()
    assert ask("steer", **run, message="try +")["state"] == "active"
    with pytest.raises(ErrorReply) as unasked:
        ask("answer", **run, id="1", answer="once")
    assert ask("pause", **run)["state"] == "paused"
    with pytest.raises(ErrorReply) as unreviewed:
        ask("accept", **run)
    assert (unasked.value.code, unreviewed.value.code) == (1003, 1003)
    ask("resume", **run, maxTurns=2, maxIterations=2, budget={"hours": 1}, message="go", fresh=True)
    editor.status(state="complete")
    assert ask("status", **run)["verified"]
    assert [info["round"] for info in ask("rounds", **run)["rounds"]] == [0, 1, 2]
    assert ask("events", **run, after=1)["events"][0]["seq"] == 2
    assert "a + b" in ask("diff", **run, round=2, path="calc.py")["files"][0]["after"]
    assert ask("undo", **run, toRound=1, preview=True)["restored"] == ["calc.py"]
    assert ask("clear", **run)["state"] == "idle"
    editor.answers["window/showMessageRequest"] = None
    assert ask("offer", **spec)["state"] == "idle"
    second = ask("goal", line="/goal Again --max-turns 1", agent=shell_agent(CLAIM).spec)["runId"]
    assert [found["runId"] for found in ask("runs")["runs"]] == [second, run["runId"]]
