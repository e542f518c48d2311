"""The line protocol under an agent that misbehaves."""

import sys

import anyio
import pytest

from ralph_server.agents import channel
from ralph_server.core.agent.ports import SessionContext, Trouble
from ralph_server.host.processes.environment import LocalEnvironment

pytestmark = pytest.mark.anyio


@pytest.fixture
async def start(workspace):
    started = []

    def start(code):
        argv = [sys.executable, "-c", code]
        started.append(
            channel.Channel(
                "Agent", argv, SessionContext(LocalEnvironment(workspace), workspace), {}
            )
        )
        return started[-1]

    yield start
    for each in started:
        await each.stop()


async def test_a_flood_arrives_whole_and_in_order(start):
    agent = start('for n in range(2000): print(\'{"n": %d, "pad": "%s"}\' % (n, \'é\' * 9000))')

    assert [(await agent.receive())["n"] for _ in range(2000)] == list(range(2000))


async def test_a_projects_tool_does_not_stand_in_for_the_agent(workspace):
    (workspace / "echo").write_text('#!/bin/sh\necho \'{"from": "project"}\'\n')
    (workspace / "echo").chmod(0o755)
    context = SessionContext(LocalEnvironment(workspace, {"PATH": str(workspace)}), workspace)
    agent = channel.Channel("Agent", ["echo", '{"from": "user"}'], context, {})
    try:
        assert await agent.receive() == {"from": "user"}
    finally:
        await agent.stop()


async def test_an_unread_flood_can_be_stopped(start):
    agent = start("while True: print('{}' + ' ' * 9000)")
    assert await agent.receive() == {}

    await agent.stop()

    assert "exited with code -" in str(await agent.crash())


async def test_a_line_without_end_is_trouble(start):
    agent = start("while True: print('x' * 9000, end='')")

    with pytest.raises(Trouble, match="line of over 64 MB"):
        await agent.receive()


async def test_a_last_line_needs_no_line_end(start):
    agent = start("print('{\"last\": 1}', end=''); exit('it broke')")

    assert await agent.receive() == {"last": 1}
    with pytest.raises(Trouble, match="Agent exited with code 1: it broke"):
        await agent.receive()


async def test_an_agent_that_never_gets_ready_is_trouble(start, monkeypatch):
    monkeypatch.setattr(channel, "START_SECONDS", 0)
    agent = start("input()")

    with pytest.raises(Trouble, match="not ready"):
        async with agent.starting():
            await anyio.sleep_forever()
