"""Starting, watching, steering and ending a goal."""

import subprocess

import pytest

from tests.e2e.nvim.desk import CHECK, FIXED, GOAL, HALF_FIXED, SETTINGS, snippet, write
from tests.e2e.nvim.editor import PATIENCE_SECONDS
from tests.support import detached
from tests.support.model.steps import Hold, Say, claim, use


@pytest.mark.every_neovim
def test_a_goal_starts_with_no_buffer_and_is_paused_resumed_and_verified(desk):
    hold = Hold()
    model = desk.script(write(HALF_FIXED), Say("Closer."), hold, write(FIXED), claim())
    nvim = desk.open(init=f"{SETTINGS}\n{snippet('vim.o.statusline')}")
    assert nvim.statusline == ""

    nvim.type(GOAL)
    nvim.until(hold.reached.is_set)
    nvim.until(lambda: "Ralph: turn 1/5 · round 2 · failing 2→1" in nvim.screen.split("\n")[-2])
    assert nvim.screen.count("turn 1/5") == 1

    nvim.type(":Ralph steer try multiplying")
    nvim.sees("The agent reads this in its next round")
    nvim.type(":Ralph pause")
    nvim.sees("Ralph: Paused · round 2", ":Ralph resume")
    nvim.type(":Ralph resume")
    nvim.sees("Ralph: Complete, verified", ":Ralph diff")
    assert nvim.status["verified"]
    assert desk.read("calc.py") == FIXED
    assert "try multiplying" in model.requests[3].last

    nvim.keys("<Esc>")
    nvim.loses_sight_of(":Ralph diff")
    nvim.type(":Ralph clear")
    nvim.until(lambda: nvim.statusline == "")


def test_the_line_reaches_the_agent_unchanged(desk):
    objective = r"""fix Ann's "$HOME" $(touch x) * --- 100% of #1 | echo <cword> C:\a\ b  日本語"""
    model = desk.script(claim(), claim())
    nvim = desk.open("calc.py")

    nvim.type(f":Ralph goal {objective} --max-turns=1")
    nvim.sees("Complete, not verified")
    assert objective in model.requests[0].text

    nvim.lua("require('ralph_server').goal(...)", f"{objective}\nsecond line")
    nvim.until(lambda: len(model.requests) == 2)
    assert f"{objective}\nsecond line" in model.requests[1].text
    assert not (desk.folder / "x").exists()


@pytest.mark.every_neovim
def test_a_permission_waits_for_normal_mode_and_stays_visible_until_answered(desk):
    hold = Hold(use("run", command="touch allowed"))
    desk.script(hold, use("run", command="echo '%{1+1}%#X'"), write(FIXED), Hold(claim()))
    nvim = desk.open("notes.txt", init=f"{SETTINGS}\n{snippet('vim.o.statusline')}")
    nvim.type(GOAL)
    nvim.until(hold.reached.is_set)

    nvim.keys("i")
    hold.release.set()
    nvim.sees("Ralph needs permission", "touch allowed")
    nvim.type("1")
    nvim.until(lambda: nvim.lines() == ["1", ""])
    nvim.keys("<Esc>")
    nvim.sees("1: Allow Once")
    nvim.keys("<Esc>")
    nvim.loses_sight_of("1: Allow Once")
    nvim.type(":tabnew | only")
    nvim.sees("[No Name]", "touch allowed", ":Ralph answer")
    assert not (desk.folder / "allowed").exists()

    nvim.type(":Ralph answer")
    nvim.pick("Allow Once")
    nvim.sees("Allow the agent to run", "echo '%{1+1}%#X'?")
    assert (desk.folder / "allowed").exists()
    nvim.pick("Deny")
    nvim.loses_sight_of("Ralph needs permission")
    nvim.until(lambda: "echo '%{1+1}%#X'" in nvim.screen.split("\n")[-2])
    assert "%%{1+1}%%#X" in nvim.statusline


def test_an_answer_that_comes_too_late_allows_nothing_and_says_how_to_go_on(desk):
    desk.script(use("run", command="touch allowed"))
    nvim = desk.open()
    nvim.type(GOAL)
    nvim.sees("1: Allow Once")
    subprocess.run(["ralph-server", "pause"], cwd=desk.folder, check=True, capture_output=True)
    nvim.pick("Allow Once")
    nvim.sees("no longer open", "Paused", ":Ralph resume")
    assert not (desk.folder / "allowed").exists()


def test_the_agents_question_is_answered_in_a_prompt(desk):
    model = desk.script(Say("<blocked>Twice, or plus one?</blocked>"), write(FIXED), claim())
    nvim = desk.open()
    nvim.type(GOAL)
    nvim.sees("Twice, or plus one?", "Your answer:")
    nvim.keys("<Esc>")
    nvim.sees("needs your answer", "Twice, or plus one?", ":Ralph answer")

    nvim.type(":Ralph answer")
    nvim.sees("Your answer:")
    nvim.type("Twice as much")
    nvim.sees("Complete, verified")
    assert "Twice as much" in model.requests[1].last


def test_a_spent_limit_says_how_to_go_on_and_the_menu_does_it(desk):
    hold = Hold(Say("Closer.\n" * 20))
    model = desk.script(write(HALF_FIXED), hold, write(FIXED), claim())
    nvim = desk.open()
    nvim.type(f"{GOAL} --max-turn 1")
    nvim.sees("Unknown flag --max-turn. Did you mean --max-turns?")

    nvim.type(f"{GOAL} --max-turns 1 --max-iterations 1")
    nvim.until(hold.reached.is_set)
    nvim.type(":Ralph steer")
    nvim.reply("A message for the agent's next prompt:", "too late")
    nvim.sees("The agent reads this")
    hold.release.set()
    nvim.sees("Budget limited, out of rounds", "Resume with a Higher Limit", "Not delivered yet")
    nvim.type(":Ralph resume 2")
    nvim.sees("For more turns: :Ralph resume --max-turns 2")
    nvim.type(":Ralph")
    nvim.pick("Resume with a Higher Limit")
    nvim.reply("Turns in all, of which 1 are taken: 2")
    nvim.sees("Complete, verified")
    assert "too late" in model.requests[2].text


def test_quitting_in_round_2_pauses_and_reopening_goes_on_at_round_3(desk):
    second, third = Hold(), Hold(write(FIXED))
    desk.script(write(HALF_FIXED), Say("Closer."), second, third, claim())
    nvim = desk.open("calc.py")
    assert nvim.lua("return package.loaded['ralph_server.server']") is None
    assert desk.servers(nvim) == []
    nvim.type(GOAL)
    nvim.until(second.reached.is_set)
    desk.quit(nvim)

    nvim = desk.open()
    nvim.sees("Paused, editor closed · round 2", "Goal: fix double", "Resume this goal?")
    assert not third.reached.is_set()
    nvim.pick("Resume")
    nvim.sees("Ralph: turn 1/5 · round 3")
    assert nvim.status["message"].startswith("Resuming at round 3")
    third.release.set()
    nvim.sees("Complete, verified")


@pytest.mark.every_neovim
def test_a_server_that_dies_is_reported_and_the_run_is_resumed(desk):
    hold = Hold()
    desk.script(hold, write(FIXED), claim())
    nvim = desk.open("calc.py")
    nvim.type(GOAL)
    nvim.until(hold.reached.is_set)

    nvim.type(":Ralph runs")
    nvim.sees("working")
    (server,) = desk.servers(nvim)
    server.kill()
    nvim.sees("the server stopped", ":Ralph resume", "R reads the runs again")
    assert nvim.status == {}
    nvim.type(":Ralph resume")
    nvim.sees("Complete, verified", "return 2 * n", "checks pass, 1 file")


def test_commands_follow_a_goal_in_another_folder(desk):
    hold = Hold()
    desk.script(hold)
    other = desk.home / "Zoë's app"
    other.mkdir()
    nvim = desk.open()
    nvim.type(f':Ralph goal tidy up --workspace "{other}"')
    nvim.until(hold.reached.is_set)
    nvim.sees("Ralph: turn 1/5 · round 1")

    nvim.type(":Ralph restart")
    nvim.sees("The server has restarted")
    nvim.type(":Ralph status")
    nvim.sees("Paused, editor closed", "Goal: tidy up")
    nvim.until(lambda: nvim.status.get("workspace") == str(other))


def test_a_run_in_a_terminal_is_watched_and_paused(desk):
    hold = Hold()
    desk.script(hold, write(FIXED), claim())
    command = ["ralph-server", "run", "fix double", "-a", "openai/scripted", "--verify", CHECK]
    with subprocess.Popen(command, cwd=desk.folder, stdin=subprocess.DEVNULL) as terminal:
        try:
            assert hold.reached.wait(PATIENCE_SECONDS)
            nvim = desk.open("calc.py")
            nvim.sees("Ralph: turn 1/5 · round 1")
            nvim.type(":Ralph pause")
            assert terminal.wait(PATIENCE_SECONDS) == 6
            nvim.sees("Paused")
            nvim.type(":Ralph resume")
            nvim.sees("Complete, verified", "return 2 * n")
        finally:
            terminal.terminate()


def test_a_detached_run_outlives_neovim_and_is_answered_in_the_next(desk):
    hold = Hold()
    desk.script(hold, use("run", command="touch allowed"), write(FIXED), claim())
    nvim = desk.open("calc.py")
    nvim.type(GOAL)
    try:
        assert hold.reached.wait(PATIENCE_SECONDS)
        nvim.type(":Ralph detach")
        nvim.sees("detached")
        desk.quit(nvim)
        nvim = desk.open("calc.py")
        nvim.pick("Allow Once")
        nvim.sees("Complete, verified", "return 2 * n")
        assert (desk.folder / "allowed").exists()
        assert "moved to a process of its own" in desk.log()
    finally:
        detached.kill_all()


def test_a_run_that_a_terminal_started_meanwhile_is_shown_on_coming_back(desk):
    hold = Hold()
    desk.script(hold, write(FIXED), claim())
    nvim = desk.open("calc.py")
    nvim.type(":Ralph runs")
    nvim.sees("No run yet")
    command = ["ralph-server", "run", "fix double", "-a", "openai/scripted", "--verify", CHECK]
    with subprocess.Popen(command, cwd=desk.folder, stdin=subprocess.DEVNULL) as terminal:
        try:
            assert hold.reached.wait(PATIENCE_SECONDS)
            nvim.type(":doautocmd FocusGained")
            nvim.sees("fix double")
            hold.release.set()
            assert terminal.wait(PATIENCE_SECONDS) == 0
            nvim.sees("Complete, verified", "return 2 * n")
        finally:
            terminal.terminate()


def test_a_picker_and_a_notifier_of_the_users_own_get_the_prompts_and_messages(desk):
    desk.script(use("run", command="touch allowed"), write(FIXED), claim())
    (desk.folder / "src").mkdir()
    init = f"""
    vim.g.ralph_server = {{
      cards = false,
      root = function() return [[{desk.folder}]] end,
      settings = {{ agent = 'openai/scripted' }},
    }}
    messages, states = {{}}, {{}}
    vim.notify = function(text) table.insert(messages, text) end
    vim.ui.select = function(items, options, done) picker = {{ items, options, done }} end
    vim.api.nvim_create_autocmd('User', {{
      pattern = 'RalphStatus',
      callback = function(event) states[event.data.state] = true end,
    }})
    vim.cmd.cd('src')
    """
    nvim = desk.open(init=init)
    nvim.type(GOAL)
    title = nvim.until(lambda: nvim.lua("return picker and picker[2].prompt"))
    assert title == "Allow the agent to run touch allowed?"
    nvim.lua("picker[3](picker[1][1], 1)")

    nvim.until(lambda: "Complete, verified" in nvim.lua("return messages[#messages]"))
    assert (desk.folder / "allowed").exists()
    assert nvim.lua("return states") == {"active": True, "complete": True}
    assert nvim.lua("return #vim.api.nvim_list_wins()") == 1


def test_a_permission_too_long_for_the_screen_can_be_read_before_it_is_given(desk):
    script = "; ".join([*(f"echo {n} {'x' * 70}" for n in range(40)), "touch the-last-step"])
    desk.script(use("run", command=script), write(FIXED), claim())
    nvim = desk.open()
    nvim.type(GOAL)
    nvim.sees("more lines", "Allow Once")
    assert "the-last-step" not in nvim.screen

    nvim.pick("Read all of it first")
    nvim.sees("q returns to the question")
    assert script in nvim.lines()[0]
    nvim.keys("q")
    nvim.pick("Allow Once")
    nvim.sees("Complete, verified")
    assert (desk.folder / "the-last-step").exists()


def test_commands_reach_the_run_that_is_meant_when_a_terminal_or_another_folder_has_one(desk):
    desk.script(claim(), use("run", command="touch allowed"), claim())
    other = desk.folder / "inner"
    other.mkdir()
    nvim = desk.open()
    nvim.type(":Ralph goal the first")
    nvim.sees("Complete, not verified")
    agent = "echo '<promise>COMPLETE</promise>'"
    command = ["ralph-server", "run", "the second", "--agent-command", agent]
    subprocess.run(command, cwd=desk.folder, check=True, capture_output=True, input="")
    nvim.type(":Ralph status")
    nvim.sees("Goal: the second")

    nvim.type(":Ralph log")
    nvim.sees("ralph://log")
    nvim.type(f":silent cd {other} | Ralph goal the third")
    nvim.sees("1: Allow Once")
    nvim.keys("<Esc>")
    nvim.type(":Ralph answer once")
    nvim.sees("Complete, not verified", "Goal: the third", ":Ralph diff --run ")
    assert (other / "allowed").exists()

    nvim.type(":Ralph runs")
    nvim.go_to("the first")
    nvim.go_to("the third")
    nvim.keys("<Esc><Tab>")
    nvim.until(lambda: nvim.lines()[1].startswith("▸"))
    assert nvim.lua("return vim.fn.line('.')") == 2
