"""The built-in agent does not write over what it has not seen."""

import anyio
import anyio.to_thread
import pytest

from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import Hold, Say, use
from tests.support.scenario import until

pytestmark = pytest.mark.anyio

READ = use("read_file", path="a.txt")
WRITE = use("write_file", path="a.txt", content="new\n")
EDIT = use("edit_file", path="a.txt", old_text="old", new_text="new")
SAVED = "old\nmine\n"


@pytest.fixture
def file(workspace):
    (workspace / "a.txt").write_text("old\n")
    return workspace / "a.txt"


async def save_during(rig, model, hold, file):
    """Call the agent, and save the file while the model thinks."""

    def save():
        hold.reached.wait()
        # File times lag the clock, so the save waits for a later one than the call's start.
        first = rig.stored.stat().st_mtime
        until(lambda: file.write_text(SAVED) and file.stat().st_mtime > first + 0.05)
        hold.release.set()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(anyio.to_thread.run_sync, save)
        await rig.send(model)


@pytest.mark.parametrize("change", [WRITE, EDIT])
@pytest.mark.parametrize("look", [READ, use("run", command="cat a.txt")])
async def test_a_line_saved_after_the_agent_looked_stays(rig, file, look, change):
    hold = Hold(change)
    with ScriptedModel(look, hold, Say("Done.")) as model:
        await save_during(rig, model, hold, file)
    assert file.read_text() == SAVED
    assert "Read it again" in model.requests[2].last


async def test_it_may_write_once_it_has_read_the_file_again(rig, file):
    hold = Hold(WRITE)
    with ScriptedModel(READ, hold, READ, EDIT, Say("Done.")) as model:
        await save_during(rig, model, hold, file)
    assert file.read_text() == "new\nmine\n"


async def test_a_line_saved_while_the_run_was_stopped_stays(rig, file):
    with ScriptedModel(READ, Say("Later."), WRITE, Say("Done.")) as model:
        await rig.send(model)
        file.write_text(SAVED)
        await rig.send(model)
    assert file.read_text() == SAVED


async def test_its_own_writes_and_a_save_that_changes_nothing_need_no_new_read(rig, file):
    last = use("write_file", path="a.txt", content="last\n")
    with ScriptedModel(READ, use("run", command="touch a.txt"), EDIT, last, Say("Done.")) as model:
        await rig.send(model)
    assert file.read_text() == "last\n"
