"""Each failure leads on to a run that succeeds, and nothing that was typed is lost on the way."""

import os

from tests.e2e.nvim.desk import CHECK, FIXED, GOAL, HALF_FIXED, TESTS, write
from tests.support.model.steps import Fail, Hold, Say, claim, use

DEAD = "http://127.0.0.1:9/v1"


def test_a_refused_start_is_mended_step_by_step_and_so_is_a_refused_key(desk):
    def by_key(request):
        return None if request.headers["authorization"].endswith("key-right") else Fail(401)

    hold = Hold(Fail(401))
    model = desk.script(write(HALF_FIXED), hold, write(FIXED), claim(), aside=by_key)
    os.environ["OPENAI_API_KEY"] = "“pasted-with-quotes”"
    (desk.folder / "ralph-server.toml").write_text("\nmaxTurn = 3\n")
    settings = f"{{ maxTurns = -1, baseUrl = '{DEAD}' }}"
    nvim = desk.open(init=f"vim.g.ralph_server = {{ settings = {settings} }}")

    nvim.type(f"{GOAL} --max-turn 1")
    nvim.sees("Unknown flag --max-turn", "edit the line, which is kept")
    nvim.type(":Ralph goal")
    nvim.sees(f'Goal: fix double --verify "{CHECK}" --max-turn 1')
    nvim.keys("<BS>" * len(" --max-turn 1") + "<CR>")
    nvim.pick("Change maxTurns until Neovim quits")
    nvim.reply("maxTurns: -1", "4")
    nvim.pick("Open ralph-server.toml at line 2")
    nvim.until(lambda: nvim.place == "ralph-server.toml:2")
    nvim.keys("dd")
    nvim.type(":Ralph goal")
    nvim.reply("Goal: fix double")
    nvim.pick("Save and go on")
    nvim.pick("Change agent")
    nvim.reply("agent:", "openai/scripted")
    nvim.pick("Set OPENAI_API_KEY")
    nvim.reply("OPENAI_API_KEY:", "a-key-that-is-old")
    nvim.pick("Change baseUrl")
    nvim.reply(f"baseUrl: {DEAD}", model.url)

    nvim.sees("key or login refused", ":Ralph key")
    nvim.type(":Ralph key")
    nvim.reply("OPENAI_API_KEY:", "this-is-the-key-right")
    nvim.pick("Resume")
    nvim.until(hold.reached.is_set)
    nvim.type(":Ralph key OPENAI_API_KEY=key-right")
    nvim.sees("Name a variable")
    assert "key-right" not in nvim.lua("return vim.fn.execute('history all')")
    hold.release.set()
    nvim.until(lambda: nvim.status.get("reason") == "auth")

    nvim.type(":lua vim.env.OPENAI_API_KEY = 'another-key-right'")
    nvim.type(":Ralph resume")
    nvim.sees("Complete, verified")
    assert model.requests[-1].headers["authorization"] == "Bearer another-key-right"
    assert nvim.status["maxTurns"] == 4
    nvim.type(":Ralph goal")
    nvim.until(lambda: nvim.screen.endswith("\nGoal:"))


def test_a_mistyped_check_a_spent_budget_and_an_old_failure_are_each_got_past(desk):
    old = f"{TESTS}\n    def test_old(self):\n        self.fail('since last year')\n"
    (desk.folder / "test_calc.py").write_text(old)
    model = desk.script(Say("Thinking.", output_tokens=1500), write(FIXED), default=claim())
    nvim = desk.open()
    limits = "--output-tokens 500 --max-turns 1 --max-iterations 2"
    line = f'fix double --verify "# all tests\npyhton -m unittest" {limits}'
    nvim.lua("require('ralph_server').goal(...)", line)
    nvim.sees("a check cannot run", ":Ralph step changeCheck")
    assert nvim.completions("Ralph step ch") == ["changeCheck", "changeAgent"]
    nvim.type(":Ralph step changeCheck")
    nvim.sees("Check 1: # all tests␊pyhton -m unittest")
    nvim.keys("<BS>" * len("pyhton -m unittest") + f"{CHECK}<CR>")
    nvim.reply("Check 2:")
    nvim.sees("out of tokens")
    assert nvim.status["checks"][0]["command"] == f"# all tests\n{CHECK}"

    nvim.type(":Ralph resume try multiplying")
    nvim.sees("Output tokens in all")
    nvim.keys("<Esc>")
    nvim.sees("Your message is kept")
    nvim.type(":Ralph step hint")
    nvim.reply("A hint for the agent: try multiplying")
    nvim.reply("Output tokens in all, such as 500k: 2000", "1000")
    nvim.reply("Output tokens in all, such as 500k: 2000")
    nvim.sees("Budget limited, out of rounds", ":Ralph step tolerate")
    assert "try multiplying" in model.requests[1].text

    nvim.type(":Ralph step tolerate")
    nvim.sees("Complete, verified", "Tolerated, and still failing")
    assert "2 of 3 starting tests pass, 1 still fails (tolerated)" in nvim.status["summary"]
    nvim.type(":Ralph steer add a docstring")
    nvim.sees("Not delivered, as the run is complete", "Your message is kept")
    nvim.type(":Ralph step followUp")
    nvim.sees("What else the agent should do: add a docstring")


def test_a_failing_agent_gives_way_to_another_endpoint_setting_agent_and_fallback(desk):
    def by_model(request):
        name = request.body["model"]
        return None if name == "third" else Fail(404, f"no model {name}")

    dead = desk.script(default=lambda request: Fail(404, f"no route {request.path}"))
    model = desk.script(write(FIXED), claim(), aside=by_model)
    options = "vim.g.ralph_server = { settings = { agent = 'openai/first', baseUrl = '%s' } }"
    nvim = desk.open(init=options % dead.url)
    nvim.type(GOAL)
    nvim.sees("Failed, agent error", "/v1/", ":Ralph step changeEndpoint")
    nvim.type(":Ralph step changeEndpoint")
    nvim.reply(f"The endpoint's address: {dead.url}", f"{dead.origin}/v2")
    nvim.sees("Failed, agent error", "/v2/")

    nvim.type(f":lua {options % model.url}")
    nvim.type(":Ralph resume")
    nvim.sees("Failed, agent error", "no model first")
    nvim.type(":Ralph")
    nvim.pick("Resume with Another Agent")
    nvim.reply("Who goes on with the work:", "openai/second")
    nvim.sees("Failed, agent error", "no model second")
    nvim.type(":Ralph step fallback")
    nvim.reply("Agents to take over, in order:", "openai/third, openai/fourth")
    nvim.sees("Complete, verified")
    assert nvim.status["agent"] == "openai/third"


def test_a_permission_that_timed_out_is_settled_from_the_list_in_another_folder(desk):
    command = use("run", command="touch allowed")
    model = desk.script(command, Say("<blocked>Which note?</blocked>"))
    other = desk.home / "other"
    other.mkdir()
    settings = "{ agent = 'openai/scripted', permissionTimeoutSeconds = 0.05 }"
    nvim = desk.open(init=f"vim.g.ralph_server = {{ settings = {settings} }}")
    nvim.type(GOAL)
    nvim.keys("i")  # No prompt opens in Insert mode.
    nvim.sees("needs your answer", "Allow and Resume")
    nvim.keys("<Esc>")
    nvim.type(":Ralph goal one thing --no-such-flag")
    nvim.sees("Unknown flag")

    nvim.type(f":silent cd {other}")
    nvim.type(":Ralph goal")
    nvim.until(lambda: nvim.screen.endswith("\nGoal:"))
    nvim.type("tidy the notes")
    nvim.sees("Which note?", "Your answer:")
    nvim.keys("<Esc>")
    nvim.sees(":Ralph answer")
    assert nvim.statusline.endswith("needs you: 2")

    model.steps += [command, write(FIXED), claim()]
    nvim.type(":Ralph needs")
    nvim.sees("Question · tidy the notes · Which note?")
    nvim.pick("Permission · project: fix double")
    nvim.sees("touch allowed, and got no answer")
    nvim.pick("Allow and Resume")
    nvim.sees("Complete, verified")
    assert (desk.folder / "allowed").exists()

    nvim.type(f":silent cd {desk.folder}")
    nvim.type(":Ralph goal")
    nvim.sees("Goal: one thing --no-such-flag")
