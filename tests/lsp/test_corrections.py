"""A resume takes up the settings that the user has corrected, and only those."""

import pytest

from tests.lsp.desk import OWN_UI
from tests.support.editor import ErrorReply
from tests.support.model.steps import Fail, Say
from tests.support.scenario import QUICK, WORK, naming, write

ASK = "echo '<blocked>Which?</blocked>'"
PULLS = {**OWN_UI, "workspace": {"configuration": True}}


def start(editor, **spec):
    editor.request("ralph/start", {"objective": "Fix add", "maxTurns": 9, **spec})
    return editor.ended()


def asking_at_a_price(scripted):
    model = scripted(default=Say("<blocked>Which?</blocked>"))
    return {"agent": "openai/gpt-4o", "baseUrl": model.url}


def resume(editor, settings, **params):
    editor.notify("workspace/didChangeConfiguration", {"settings": {"ralph": settings}})
    editor.request("ralph/resume", params)
    return editor.ended()


def test_a_setting_that_is_taken_out_leaves_a_flag_alone(calc, open_editor, scripted):
    settings = {"budget": {"dollars": 20, "hours": "2h"}, "allow": ["make", "rm"]}
    editor = open_editor(capabilities=OWN_UI, settings=settings)
    start(editor, **asking_at_a_price(scripted), budget={"dollars": 5})
    resume(editor, settings, allow=["ls"])
    budget = resume(editor, {"budget": {"hours": "90m"}, "allow": ["make"]})["budget"]
    assert (budget["dollars"], budget["hours"]) == (5, 1.5)
    assert calc.events("run_resumed")[-1].settings["allow"] == ["make", "ls"]


def test_an_editor_that_does_not_answer_has_unset_nothing(calc, open_editor, scripted):
    editor = open_editor(capabilities=PULLS)
    editor.answers["workspace/configuration"] = [{"budget": {"dollars": 5}}]
    start(editor, **asking_at_a_price(scripted))
    del editor.answers["workspace/configuration"]
    editor.next("workspace/configuration")
    resuming = editor.begin("ralph/resume")
    busy = {"code": -32603, "message": "Busy"}
    editor.send(id=editor.next("workspace/configuration")["id"], error=busy)
    assert editor.result(resuming)["budget"]["dollars"] == 5


def test_what_the_workspaces_file_brings_in_is_confirmed(calc, open_editor, shell_agent):
    write(calc.path, {"ralph-server.toml": "[verify]\ncommands = ['touch ran']\n"})
    editor = open_editor(capabilities=OWN_UI, settings={"verify": {"commands": [QUICK]}})
    editor.answers["window/showMessageRequest"] = None
    start(editor, **naming(shell_agent(f"{WORK}; {ASK}")))
    with pytest.raises(ErrorReply, match=r"Not confirmed: .* runs `touch ran`"):
        resume(editor, {})

    calc.edit({"ralph-server.toml": "agent = 'openai/other'\n"})
    with pytest.raises(ErrorReply, match=r"Not confirmed: .* agent to openai/other"):
        resume(editor, {"verify": {"commands": [QUICK]}})


def test_settings_that_the_agent_wrote_and_dated_ahead_count_for_nothing(calc, shell_agent):
    write(calc.path, {"ralph-server.toml": "maxIterations = 2\n"})
    rewrite = "sed -i s/2/3/ ralph-server.toml; touch -t 203701010000 ralph-server.toml"
    calc.play(shell_agent(f"{rewrite}; {ASK}", ASK), "false")
    assert calc.resume().max_iterations == 2


def test_a_corrected_endpoint_is_not_sent_another_providers_key(calc, open_editor, scripted):
    first, second = (scripted(default=Fail(401, "No")) for _ in range(2))
    editor = open_editor(capabilities=OWN_UI, settings=naming(first))
    editor.request("ralph/keys", {"keys": {"ANTHROPIC_API_KEY": "key-for-anthropic"}})
    start(editor, agent="anthropic/scripted", baseUrl=first.url + "/anthropic")
    resume(editor, naming(second))
    assert second.requests == []


def test_a_key_that_is_sent_wrongly_is_not_repeated(calc, open_editor):
    editor, key = open_editor(), "sk-0123456789abcdef"
    name = "OPENAI_API_KEY"
    for keys in (key, [key], {key: name}, {name: [key]}, {name: key * 10_000}):
        with pytest.raises(ErrorReply) as refused:
            editor.request("ralph/keys", {"keys": keys})
        assert key not in str(refused.value)
