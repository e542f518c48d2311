"""One night of twelve items, through the real server on a real pytest project."""

import json
import re
import shlex

from tests.support.model.steps import Fail, Hold, Say, claim, use
from tests.support.scenario import PYTEST, TEST, cli, commit_all, until, write

TITLES = "one mess after ask two rename install three limit four kill five"


def feature(name):
    test = f"import {name}\n\n\ndef test_it():\n    assert {name}.OK\n"
    return [
        use("write_file", path=f"{name}.py", content="OK = True\n"),
        use("write_file", path=f"tests/test_{name}.py", content=test),
        claim(f"Added {name}. <notes>{name} is a module.</notes>"),
    ]


def test_every_item_that_can_be_done_is_and_the_morning_settles_the_rest(
    calc, scripted, open_editor, tmp_path
):
    tasks = [{"id": name, "title": f"Do {name}", "passes": False} for name in TITLES.split()]
    tasks[2]["dependsOn"] = ["mess"]
    files = {
        "prd.json": json.dumps({"tasks": tasks}, indent=2),
        "calc.py": "def add(a, b):\n    return a + b\n",
        "tests/test_old.py": "def test_old():\n    assert 0\n",
    }
    commit_all(write(calc.path, files))
    renamed = [
        use("write_file", path=path, content=calc.read(path).replace("add", "plus"))
        for path in ("calc.py", TEST)
    ]
    killed, install = Hold(), use("run", command="mkdir vendor")
    scripts = {name: feature(name) for name in TITLES.split()} | {
        "mess": [use("write_file", path="calc.py", content="def (\n"), claim(), claim()],
        "ask": [Say("<blocked>Cents or euros?</blocked>"), *feature("ask")],
        "rename": [*renamed, claim("The task needs the new name."), claim("As I said.")],
        "install": [install, install, *feature("install")],
        "limit": [Fail(429, "usage limit", headers={"retry-after": "18000"}), *feature("limit")],
        "kill": [feature("kill")[0], killed, *feature("kill")[1:]],
    }
    asked = []

    def answer(request):
        item = re.search(r"title: Do (\w+)", request.text)[1]
        asked.append((item, request.body["model"], request.text))
        return scripts[item].pop(0)

    model, editor = scripted(default=answer), open_editor()
    night = {"maxIterations": 2, "permissionTimeoutSeconds": 0.5, "fallback": ["openai/relief"]}
    notify = f"cat >> '{tmp_path}/told'; echo >> '{tmp_path}/told'"
    started = editor.start(model, PYTEST, objective="", file="prd.json", notify=notify, **night)
    assert "prd.json is a plan of 12 items, 12 open" in started["message"]
    for name in TITLES.split()[3:11]:  # One at a time, so that a slow machine has time for each.
        editor.next("ralph/event", lambda notice, name=name: notice["event"].get("id") == name)
    until(killed.reached.is_set)
    editor.process.kill()
    editor.close()
    editor = open_editor()
    editor.request("ralph/resume")
    status = editor.status(reason="needs_input")

    def ticked():
        return [task["id"] for task in json.loads(calc.read("prd.json"))["tasks"] if task["passes"]]

    assert ticked() == ["one", "two", "three", "limit", "four", "kill", "five"]
    assert [model for item, model, _ in asked if item == "limit"][:2] == ["scripted", "relief"]
    assert calc.read("calc.py") == files["calc.py"]
    needs = {need["item"]: need for need in status["needsYou"]}
    assert {item: need["kind"] for item, need in needs.items()} == {
        "ask": "question",
        "rename": "review",
        "install": "permission",
        "mess": "failing",
    }
    until(lambda: '"needs_input"' in (tmp_path / "told").read_text())
    shown = cli(calc.path, "status").stdout, cli(calc.path, "report").stdout
    assert all(
        s["command"] in text for need in needs.values() for s in need["steps"] for text in shown
    )

    def settle(item, verb, *more):
        command = next(
            s["command"] for s in needs[item]["steps"] if s["command"].split()[1] == verb
        )
        return cli(calc.path, *shlex.split(command.replace("ANSWER", "Cents"))[1:], *more)

    assert settle("mess", "skip").returncode == settle("rename", "accept").returncode == 0
    assert settle("ask", "resume").returncode == 6
    done = settle("install", "resume", "--tolerate", "test_old")
    assert (done.returncode, "accepted by you" in done.stdout) == (0, True), done.stderr
    assert set(TITLES.split()) - set(ticked()) == {"mess", "after"}
    assert {item for item, _, text in asked if "answered: Cents" in text} == {"ask"}
    assert (calc.path / "vendor").is_dir()
    items = json.loads(cli(calc.path, "report", "--json").stdout)["items"]
    assert [item["id"] for item in items if item["state"] == "skipped"] == ["mess", "after"]
