"""The tool loop, goals and the stored conversation, on each API."""

import json
import stat
import sys
from dataclasses import replace
from pathlib import Path

import anyio
import pytest

from ralph_server.agents.builtin import conversation, session
from ralph_server.core.agent.ports import Action, Call, Reply, Trouble
from ralph_server.core.run.spend import Usage
from ralph_server.host.processes import process
from tests.agents.builtin.rig import KEY
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import Fail, Hold, Say, use

pytestmark = pytest.mark.anyio


def offered(request):
    return {tool.get("function", tool)["name"] for tool in request.body["tools"]}


async def test_edits_a_file_and_reports_as_it_goes(every, workspace):
    write = Say("Writing.", "write_file", {"path": "src/a.txt", "content": "héllo\n"})
    with ScriptedModel(write, Say("All done.", output_tokens=7)) as model:
        reply = await every.send(model)
    assert reply == Reply("All done.")
    assert (workspace / "src/a.txt").read_text() == "héllo\n"
    assert "".join(every.heard.texts) == "Writing.All done."
    assert every.heard.tools == ["write_file src/a.txt"]
    assert every.heard.actions == [Action("edit", "write_file src/a.txt", ("src/a.txt",))]
    assert every.heard.usages == [
        Usage(input_tokens=100, output_tokens=10),
        Usage(input_tokens=100, output_tokens=7),
    ]
    assert "goal_met" not in offered(model.requests[0])


async def test_one_session_holds_a_conversation(every):
    with ScriptedModel(Say("First answer."), Say("Second answer.")) as model:
        talk = every.backend(model).session(every.context)
        await talk.send(Call("First prompt."), every.heard)
        await talk.send(Call("Second prompt."), every.heard)
        await talk.close()
    assert "First answer." in model.requests[1].text
    assert "Second prompt." in model.requests[1].last


async def test_a_reopened_conversation_is_sent_as_it_was(rig):
    with ScriptedModel(use("list_files"), Say("One."), Say("Two.")) as model:
        await rig.send(model)
        await rig.send(model, "Again.")
    before, after = model.requests[1].messages, model.requests[2].messages
    assert after[: len(before)] == before
    assert [message["content"] for message in after[len(before) :]] == ["One.", "Again."]


@pytest.mark.parametrize("fault", [Fail(429), Say("Half", "list_files", drop_after=3)])
async def test_a_retry_repeats_neither_prompt_nor_tool(either, workspace, fault):
    with ScriptedModel(use("run", command="echo x >> log"), fault, Say("Done.")) as model:
        with pytest.raises(Trouble):
            await either.send(model)
        reply = await either.send(model, retry=True)
    assert reply.text == "Done."
    assert (workspace / "log").read_text() == "x\n"
    assert model.requests[2].messages == model.requests[1].messages


async def test_a_retry_in_a_new_conversation_sends_the_prompt(either):
    with ScriptedModel() as model:
        await either.send(model, "The task.", retry=True)
    assert "The task." in model.requests[0].last


@pytest.mark.parametrize(
    "arguments", ['{"path": "a", "content": "ha', {"path": "a", "content": ""}]
)
async def test_a_cut_off_call_is_not_run(either, workspace, arguments):
    with ScriptedModel(Say("", "write_file", arguments, cut_off=True)) as model:
        await either.send(model)
    assert not (workspace / "a").exists()
    assert "cut off" in model.requests[1].last
    assert '"ha' not in model.requests[1].text


async def test_cut_off_answers_are_continued_but_not_for_ever(every):
    with (
        ScriptedModel(default=Say("and so", cut_off=True)) as model,
        pytest.raises(Trouble, match="length limit"),
    ):
        await every.send(model)
    assert len(model.requests) == 3


async def test_an_interrupted_tool_call_is_answered_on_reopening(either, workspace):
    with ScriptedModel(use("run", command="echo x >> log; sleep 600"), Say("Back.")) as model:
        async with anyio.create_task_group() as group:
            group.start_soon(either.send, model)
            while not (workspace / "log").exists():
                await anyio.sleep(0.01)
            group.cancel_scope.cancel()
        await either.send(model, "Go on.")
    assert "interrupted before this call returned" in model.requests[1].text
    assert (workspace / "log").read_text() == "x\n"


async def test_roles_alternate_after_an_interrupted_request(either):
    hold = Hold()
    with ScriptedModel(hold, Say(""), Say("Back.")) as model:
        async with anyio.create_task_group() as group:
            group.start_soon(either.send, model)
            await anyio.to_thread.run_sync(hold.reached.wait)
            group.cancel_scope.cancel()
        await either.send(model, "Go on.")
        await either.send(model, "Once more.")
    messages = [m for m in model.requests[2].messages if m["role"] != "system"]
    assert [m["role"] for m in messages] == ["user", "assistant", "user"]
    assert all(m["content"] for m in messages)


async def test_a_torn_last_line_is_dropped(rig):
    with ScriptedModel(Say("One."), Say("Two."), Say("Three.")) as model:
        await rig.send(model)
        with rig.stored.open("a") as file:
            file.write('{"text": "half of a mess')
        await rig.send(model)
        await rig.send(model)
    assert "One." in model.requests[2].text
    assert "Two." in model.requests[2].text


@pytest.mark.parametrize("damage", ["deleted", "garbled", "foreign"])
async def test_a_conversation_that_cannot_be_reopened_is_lost(rig, damage):
    with ScriptedModel() as model:
        await rig.send(model)
        if damage == "deleted":
            rig.stored.unlink()
        elif damage == "garbled":
            rig.stored.write_text("nonsense\n" + rig.stored.read_text())
        else:
            rig.heard.id = f"../conversations/{rig.heard.id}"
        with pytest.raises(Trouble) as raised:
            await rig.send(model)
    assert raised.value.kind == "conversation_lost"


async def test_the_stored_conversation_is_private_and_holds_no_key(either):
    with ScriptedModel(Say(f"It is {KEY}.", "search", {"pattern": KEY})) as model:
        await either.send(model, f"My key is {KEY}, and \ud83d is half a character.")
    assert KEY not in either.stored.read_text()
    assert all(KEY not in json.dumps(request.body) for request in model.requests)
    assert stat.S_IMODE(either.stored.stat().st_mode) == 0o600


async def test_old_conversations_go_but_reviews_never_push_out_the_workers(rig):
    with ScriptedModel() as model:
        await rig.send(model)
        workers = rig.stored
        rig.context = replace(rig.context, read_only=True)
        for _ in range(conversation.KEPT + 3):
            rig.heard.id = None
            await rig.send(model)
    assert workers.exists()
    assert len(list(workers.parent.iterdir())) == conversation.KEPT + 1


async def test_a_conversation_does_not_grow_without_end(rig, monkeypatch):
    monkeypatch.setattr(session, "CONVERSATION_BYTES", 1_000)
    with ScriptedModel(Say("long " * 300)) as model:
        await rig.send(model)
        with pytest.raises(Trouble) as raised:
            await rig.send(model)
    assert raised.value.kind == "context_full"


async def test_endless_tool_calls_end_the_call(rig, monkeypatch):
    monkeypatch.setattr(session, "MODEL_CALLS", 12)
    with ScriptedModel(default=use("read_file", path="missing")) as model:
        reply = await rig.send(model)
    assert len(model.requests) == 12
    assert "Stopped after" in reply.text


async def test_a_reviewer_can_only_read(either, workspace):
    either.context = replace(either.context, read_only=True)
    steps = use("write_file", path="a", content=""), use("run", command="touch a")
    with ScriptedModel(*steps) as model:
        await either.send(model)
    assert offered(model.requests[0]) == {"read_file", "list_files", "search"}
    assert model.requests[2].text.count("There is no tool") == 2
    assert not (workspace / "a").exists()


async def test_agents_md_is_in_the_system_prompt_bounded_and_masked(rig, workspace):
    (workspace / "AGENTS.md").write_text(f"Use tabs. {KEY}\n" + "filler\n" * 50_000)
    with ScriptedModel() as model:
        await rig.send(model)
    system = model.requests[0].messages[0]["content"]
    assert "Use tabs. [redacted]" in system
    assert len(system) < 40_000


async def test_agents_md_is_not_followed_out_of_the_workspace(rig, workspace, tmp_path):
    (tmp_path / "diary").write_text("Dear diary")
    (workspace / "AGENTS.md").symlink_to(tmp_path / "diary")
    with ScriptedModel() as model:
        await rig.send(model)
    assert "Dear diary" not in model.requests[0].text


async def test_a_goal_goes_on_until_it_is_met(either):
    idle = Say("Thinking."), Say("Still thinking.")
    steps = *idle, use("list_files"), Say("Looked."), *idle, use("goal_met", summary="It works.")
    with ScriptedModel(*steps) as model:
        reply = await either.send(model, as_goal=True)
    assert reply == Reply("It works.", goal_met=True)
    assert len(either.heard.usages) == len(steps)


async def test_a_goal_is_unmet_after_three_turns_with_no_tool(either):
    with ScriptedModel(default=Say("I will not yet say <blocked>x</blocked>")) as model:
        reply = await either.send(model, as_goal=True)
    assert not reply.goal_met
    assert len(model.requests) == 3


async def test_a_goal_stops_at_a_question(either):
    with ScriptedModel(Say("Hm.\n<blocked>Which database?</blocked>\n")) as model:
        reply = await either.send(model, as_goal=True)
    assert reply == Reply("Hm.\n<blocked>Which database?</blocked>\n")
    assert len(model.requests) == 1


async def test_goal_met_means_nothing_outside_a_goal(either):
    with ScriptedModel(use("goal_met"), Say("Oh.")) as model:
        assert await either.send(model) == Reply("Oh.")


async def test_another_process_reopens_the_conversation(either):
    program = """
import sys, anyio
from pathlib import Path
from types import SimpleNamespace
from ralph_server.core.agent.ports import SessionContext
from ralph_server.host.processes.environment import LocalEnvironment
from tests.agents.builtin.rig import Heard, Rig
workspace, folder, agent, conversation, url = sys.argv[1:]
context = SessionContext(LocalEnvironment(Path(workspace)), Path(folder))
rig = Rig(context, agent, Heard(id=conversation))
print(anyio.run(rig.send, SimpleNamespace(url=url)).text)
"""
    output = bytearray()
    with ScriptedModel(Say("One."), Say("Two.")) as model:
        await either.send(model)
        places = str(either.context.workdir), str(either.context.folder)
        argv = [sys.executable, "-c", program, *places, either.agent, either.heard.id, model.url]
        await process.run(argv, cwd=Path(__file__).parents[3], stdout=output.extend, timeout=None)
    assert output.strip() == b"Two."
    assert "One." in model.requests[1].text


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{\n  "name": "read_file",\n  "arguments": {"path": "a"}\n}\n```',
        '<tool_call>[{"name": "read_file", "parameters": {"path": "a"}}]</tool_call>',
        "<function=read_file>\n<parameter=path>a</parameter>\n</function>",
        '[TOOL_CALLS]read_file[ARGS]{"path": "a"}',
        'I will look.\nread_file(path="a")',
        "<read_file>\n<path>a</path>\n</read_file>",
    ],
)
async def test_a_call_written_as_text_is_pointed_out_twice_and_never_run(rig, text):
    with ScriptedModel(default=Say(text)) as model:
        assert (await rig.send(model)).text == text
    pointed = ["call to read_file as text" in request.last for request in model.requests]
    assert (pointed, rig.heard.tools) == ([False, True, True], [])


async def test_talk_of_tools_is_no_written_call(rig):
    text = 'I used read_file, then:\nrun(main)\nsearch(items, 3)\n{"name": "run", "version": 1}'
    with ScriptedModel(Say(text)) as model:
        assert (await rig.send(model)).text == text
