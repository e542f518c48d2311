"""What the runner relies on, for every backend."""

import json
import os
import uuid

import anyio
import anyio.to_thread
import psutil
import pytest

from ralph_server.core.agent.ports import Action, Call
from tests.e2e.agents.recorder import Recorder
from tests.e2e.agents.rigs import BUILTIN, KEY, PROGRAMS, on, trouble_of
from tests.support.model.steps import Fail, Hold, Say

# An agent program takes seconds to start, so a test checks all that one call can show.
every_backend = on(*PROGRAMS, *BUILTIN, "gemini")
COMMAND = """echo 'it'"'"'s' "$RIG" `echo a\\\\b` > ran.txt"""


@on("claude")
async def test_the_only_network_is_loopback(agent):
    assert [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"]


@every_backend
async def test_it_edits_a_file_runs_an_allowed_command_and_leaves_nothing_running(agent):
    notice = "API Error: 429 rate_limit_error. You've hit your usage limit. 401 Unauthorized"
    (agent.workspace / "log.txt").write_text(notice)
    line = f"{COMMAND}; setsid sleep 600 > /dev/null 2>&1 & cat log.txt; cat log.txt >&2; exit 1"
    write = agent.write("hello.txt", "hi\n")
    agent.script(Say("Let me see.", write.tool, write.arguments), agent.run(line), Say(notice))
    heard = Recorder()

    assert await agent.backend().preflight() == []
    async with agent.session() as session:
        reply = await session.send(Call("/help me write the file."), heard)
        assert agent.processes() == []

    assert (agent.workspace / "hello.txt").read_text() == "hi\n"
    assert (agent.workspace / "ran.txt").read_text().startswith(f"it's {agent.scratch} a")
    # Text about limits, from a command or from the model, is not a limit.
    assert notice in agent.model.requests[-1].text
    assert (reply.text, reply.goal_met, heard.waits) == (notice, False, [])
    assert heard.said.replace("\n", "") == f"Let me see.{notice}"
    edited, ran = heard.tools
    assert "hello.txt" in edited
    assert "echo" in ran
    *edits, command = heard.asked
    assert command == Action("command", line)
    for edit in edits:
        assert edit.kind == "edit"
        assert [agent.workspace / path for path in edit.paths] == [agent.workspace / "hello.txt"]


@on("claude", "codex", "kimi", "acp", *BUILTIN)
async def test_a_conversation_lasts_across_rounds_and_sessions_and_is_billed_once(agent):
    agent.script(agent.run("true"), Say("Answer one."), Say("Answer two."), Say("Answer three."))
    heard = Recorder()

    async with agent.session() as session:
        await session.send(Call("Prompt one."), heard)
        await session.send(Call("Prompt two.", round=2), heard)
    reply = await agent.call("Prompt three.", heard, conversation=heard.id)

    assert reply.text == "Answer three."
    assert heard.said.count("Answer one.") == 1
    for earlier in ("Prompt one.", "Answer one.", "Prompt two.", "Answer two."):
        assert agent.model.requests[-1].text.count(earlier) == 1
    tokens = (400, 40) if agent.backend().features.tokens else (None, None)
    assert (heard.spend.input_tokens, heard.spend.output_tokens) == tokens
    assert heard.spend.dollars == pytest.approx(4 * agent.dollars_per_call)
    assert heard.spend == heard.reported


@every_backend
async def test_an_unknown_conversation_is_lost(agent):
    trouble = await trouble_of(agent.call("Go on.", Recorder(), conversation=str(uuid.uuid4())))

    assert trouble.kind == "conversation_lost"
    assert agent.model.requests == []


@every_backend
async def test_an_interrupt_leaves_no_process_and_the_conversation_goes_on(agent):
    started = agent.scratch / "started"
    os.mkfifo(started)
    stubborn = f"trap '' TERM; echo > {started}; sleep 600"
    agent.script(agent.run("true"), agent.run(f'setsid sh -c "{stubborn}" & sleep 600'))
    heard = Recorder()

    async def the_command_runs():
        await anyio.to_thread.run_sync(started.read_text, abandon_on_cancel=True)
        await heard.until(lambda: heard.spend.output_tokens and heard.spend.dollars)
        assert agent.processes()

    await agent.interrupt("Start the server.", heard, the_command_runs)

    assert agent.processes() == []
    after = Recorder()
    await agent.call("Go on.", after, conversation=heard.id)
    assert "Start the server." in agent.model.requests[-1].text
    assert after.spend.output_tokens == 10
    assert after.spend.dollars == pytest.approx(agent.dollars_per_call)


@every_backend
async def test_an_interrupt_while_the_user_is_asked_runs_nothing(agent):
    agent.script(agent.run("touch ran.txt"))
    heard = Recorder(allow=None)

    await agent.interrupt("Run it.", heard, lambda: heard.until(lambda: heard.asked))

    assert agent.processes() == []
    assert not (agent.workspace / "ran.txt").exists()


@every_backend
async def test_a_rate_limit_that_a_program_waits_out_is_shown_and_a_denied_command_does_not_run(
    agent,
):
    limits = [agent.short_limit] if agent.program else []
    agent.script(*limits, agent.run("touch ran.txt"))
    heard = Recorder(allow=False)

    await agent.call("Run it.", heard)

    assert len(heard.waits) == len(limits)
    assert heard.asked == [Action("command", "touch ran.txt")]
    assert not (agent.workspace / "ran.txt").exists()


@on("claude", "codex", "kimi")
async def test_what_the_users_own_settings_allow_is_not_asked(agent):
    agent.allow_everything()
    agent.script(agent.run("touch ran.txt"))
    heard = Recorder(allow=False)

    await agent.call("Run it.", heard)

    assert heard.asked == []
    assert (agent.workspace / "ran.txt").exists()


@every_backend
async def test_a_reviewer_changes_nothing_whatever_is_allowed(agent):
    agent.allow_everything()
    agent.script(agent.write("hello.txt", "hi\n"), agent.run("touch ran.txt"), Say("Reviewed."))

    reply = await agent.call("Review it.", Recorder(), read_only=True)

    assert reply.text == "Reviewed."
    assert [path.name for path in agent.workspace.iterdir()] == [".git"]


@every_backend
async def test_a_bad_key_fails_at_once_and_says_what_to_fix(agent):
    agent.model.default = agent.bad_key

    trouble = await trouble_of(agent.call("Hello.", Recorder()))

    assert trouble.kind == "auth"
    assert agent.key_hint in str(trouble)
    assert KEY not in str(trouble)
    assert len(agent.model.requests) <= 2


@on(*PROGRAMS, *BUILTIN)
async def test_a_lasting_rate_limit_is_trouble_and_the_retry_does_not_repeat_the_prompt(agent):
    agent.give_up_at_once()
    limited = Fail(429, type="rate_limit_error", headers={"retry-after": "0"})
    agent.model.default = limited
    heard = Recorder()

    trouble = await trouble_of(agent.call("The one task.", heard))

    assert trouble.kind == "rate_limit"
    agent.script(Say("Through."))
    reply = await agent.call(Call("The one task.", retry=True), heard, conversation=heard.id)
    assert reply.text == "Through."
    assert agent.model.requests[-1].text.count("The one task.") == 1


@on("claude", "codex", "kimi")
async def test_a_prompt_that_a_crash_kept_from_arriving_is_sent_again(agent):
    heard = Recorder()
    await agent.call("Prompt one.", heard)
    agent.before_start("exit 1")
    await trouble_of(agent.call("Prompt two.", heard, conversation=heard.id))
    agent.before_start("")

    await agent.call(Call("Prompt two.", retry=True), heard, conversation=heard.id)

    assert "Prompt two." in agent.model.requests[-1].text


@on(*PROGRAMS)
async def test_a_subagent_is_counted_and_must_ask_too(agent):
    # Kimi asks only about files outside the workspace.
    written = (agent.scratch if agent.program == "kimi" else agent.workspace) / "hello.txt"
    steps = [
        agent.write(str(written), "hi"),
        agent.run(COMMAND),
        Say("From the subagent.", output_tokens=500),
    ]

    def the_subagent(request):
        is_subagent = "A side task." in request.text and "Delegate." not in request.text
        return steps.pop(0) if is_subagent else None

    agent.model.aside = lambda request: agent.aside(request) or the_subagent(request)
    agent.script(*agent.delegate("A side task."), Say("Done."))
    heard = Recorder()

    reply = await agent.call("Delegate.", heard)

    assert reply.text == "Done."
    edit, command = heard.asked
    assert (edit.kind, edit.paths) == ("edit", (str(written),))
    assert command == Action("command", COMMAND)
    assert (agent.workspace / "ran.txt").exists()
    assert heard.spend.output_tokens == 520 + 10 * len(agent.model.requests)


@every_backend
async def test_a_full_context_window_is_told_apart(agent):
    agent.model.default = agent.overflow

    trouble = await trouble_of(agent.call("Hello.", Recorder()))

    assert trouble.kind == "context_full"


@on(*PROGRAMS, *BUILTIN)
async def test_model_and_effort_reach_the_provider(agent):
    choice, name = agent.other_model
    heard = Recorder()

    await agent.call("Hello.", heard, choice=f"{choice}:high")
    await agent.call("Again.", heard, choice=f"{choice}:low", conversation=heard.id)

    for request, effort in zip(agent.model.requests, ("high", "low"), strict=True):
        assert request.body["model"] == name
        assert f'effort": "{effort}"' in json.dumps(request.body)


@on("claude", "codex", "kimi", "openai")
async def test_the_cost_of_an_unpriced_model_is_unknown(agent):
    choice = "claude/other-model" if agent.program == "claude" else agent.other_model[0]
    heard = Recorder()

    await agent.call("Hello.", heard, choice=choice)

    assert (heard.spend.output_tokens, heard.spend.dollars) == (10, None)
    assert agent.backend(choice).features.dollars is False
    assert agent.backend().features.dollars


@on("claude", "codex", "kimi", *BUILTIN)
async def test_a_long_prompt_that_starts_like_a_command_arrives_unchanged(agent):
    prompt = (
        "/compact 'a' \"$HOME\" $(touch x) <b> & 日本語 \u2028\n" + "Some words.\n" * 350_000 + "."
    )

    await agent.call(prompt, Recorder())

    arrived = prompt in agent.model.requests[0].text
    assert arrived


@on(*PROGRAMS)
async def test_a_crash_is_an_error_with_the_end_of_stderr_and_the_conversation_goes_on(agent):
    agent.before_start(f"echo $$ > {agent.scratch}/pid; echo 'last words' >&2; sleep 600 &")
    hold = Hold()
    agent.script(Say("Answer one."), hold)
    heard = Recorder()
    await agent.call("Prompt one.", heard)

    async def kill():
        await anyio.to_thread.run_sync(hold.reached.wait, abandon_on_cancel=True)
        os.kill(int((agent.scratch / "pid").read_text()), 9)

    async with anyio.create_task_group() as group:
        group.start_soon(kill)
        trouble = await trouble_of(agent.call("Prompt two.", heard, conversation=heard.id))

    assert trouble.kind == "error"
    assert "last words" in str(trouble)
    assert agent.processes() == []
    await agent.call("Prompt three.", heard, conversation=heard.id)
    assert "Answer one." in agent.model.requests[-1].text
    assert heard.spend.output_tokens == 20
    assert heard.spend.dollars == pytest.approx(2 * agent.dollars_per_call)


@on("claude", "codex", "kimi")
async def test_unknown_output_is_ignored(agent, caplog):
    update = {"sessionId": "s", "update": {"sessionUpdate": "novelty"}}
    lines = [
        "A banner",
        "[1, 2]",
        json.dumps({"type": "novelty", "message": 3}),
        json.dumps({"jsonrpc": "2.0", "method": "novelty/happened", "params": None}),
        json.dumps({"jsonrpc": "2.0", "method": "session/update", "params": update}),
    ]
    agent.before_start("\n".join(f"echo '{line}'" for line in lines))
    agent.script(Say("Unmoved."))

    reply = await agent.call("Hello.", Recorder())

    assert reply.text == "Unmoved."
    assert caplog.records == []
