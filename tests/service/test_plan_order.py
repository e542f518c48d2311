"""Runs of plans whose items wait for each other, and the writing of such plans."""

import pytest

from ralph_server.core.agent.plan_forms import form_of
from ralph_server.host.taskfiles.task_file import parse_plan
from tests.support.scenario import CLAIM, WORK, cli, commit_all, ending, git, write

DO = f"{WORK}; {CLAIM}"
ASK = "echo '<blocked>Cents or dollars?</blocked>'"
PLAN = "- [ ] T1 Show prices (after: T2)\n- [ ] T2 Store prices\n- [ ] T3 Add a logo\n"


def play(calc, agent, text, name="plan.md", **spec):
    write(calc.path, {name: text})
    return calc.play(agent, "true", objective="", file=name, **spec)


def titles(calc):
    return [event.title for event in calc.events("item_started")][:-1]


def test_an_item_waits_for_a_question_that_the_others_are_shown(calc, shell_agent):
    agent = shell_agent(ASK, DO)
    commit_all(calc.path)
    git(calc.path, "config", "user.name", "Test")
    git(calc.path, "config", "user.email", "test@example.invalid")
    status = play(calc, agent, PLAN, commit=True)
    assert (ending(status), agent.calls) == (("paused", "needs_input"), [1, 2])
    assert "“T1 Show prices” waits for “T2 Store prices”." in status.detail
    assert "Do not decide them" in agent.prompt(2)
    assert '- For "T2 Store prices": Cents or dollars?' in agent.prompt(2)

    assert calc.resume(message="Cents").state == "complete"
    assert titles(calc)[2:] == ["T2 Store prices", "T1 Show prices"]
    assert "Do not decide them" not in agent.prompt(3) + agent.prompt(4)
    assert "Cents or dollars?" not in agent.prompt(4)
    assert calc.read("plan.md") == PLAN.replace("[ ]", "[x]")
    assert git(calc.path, "log", "-1", "--format=%s", status.branch).strip() == "T1 Show prices"


def test_the_ending_names_an_item_that_waits_for_one_that_is_not_worked(calc, shell_agent):
    status = play(calc, shell_agent(DO), PLAN.replace("[ ] T2", "[ ]* T2"))
    assert ending(status) == ("paused", "needs_input")
    assert "“T1 Show prices” waits for “T2 Store prices”." in status.detail


@pytest.mark.parametrize(
    ("after", "message"),
    [("T1", "plan.md:1: dependency cycle"), ("T9", "plan.md:2: “T2 Store prices” comes after")],
)
def test_a_cycle_or_an_unknown_name_costs_nothing(calc, shell_agent, after, message):
    write(calc.path, {"plan.md": PLAN.replace("Store prices", f"Store prices (after: {after})")})
    agent = shell_agent(DO)
    done = cli(calc.path, "run", "--file", "plan.md", "--verify", "true", *agent.flag)
    assert (message in done.stderr, bool(done.returncode), agent.calls) == (True, True, [])


def test_a_plan_that_ends_by_putting_itself_away_completes(calc, shell_agent):
    text = "### Task 1: Docs\n- [ ] Write them\n- [ ] move this plan to `completed/`\n"
    agent = shell_agent(DO)
    assert play(calc, agent, text).state == "complete"
    assert "Leave plan.md where it is" in agent.prompt(1)
    assert calc.read("plan.md") == text.replace("[ ] Write", "[x] Write")


def test_an_agent_that_moves_the_plan_is_told_to_put_it_back(calc, shell_agent):
    agent = shell_agent(f"mkdir done; mv plan.md done; {DO}", f"mv done/plan.md .; {CLAIM}")
    assert play(calc, agent, "- [ ] Write the docs, and move this plan\n").state == "complete"
    assert "put it back if you moved it" in agent.prompt(2)


def test_a_sprint_is_worked_story_by_story_and_one_can_be_opened_again(calc, shell_agent):
    text = "development_status:\n  epic-1: backlog\n  1-1-cart: backlog\n  1-2-till: backlog\n"
    assert play(calc, shell_agent(DO), text, "sprint-status.yaml").state == "complete"
    done = text.replace("backlog", "done")
    assert calc.read("sprint-status.yaml") == done
    write(calc.path, {"sprint-status.yaml": done.replace("till: done", "till: ready-for-dev")})
    assert calc.resume().state == "complete"
    assert titles(calc) == ["Story 1.1: cart", "Story 1.2: till", "Final checks", "Story 1.2: till"]


@pytest.mark.parametrize("name", ["PLAN.md", "TODO", "prd.json", "a/tasks.json", "Tasks.YML"])
def test_the_form_that_the_agent_is_shown_is_a_plan_with_dependencies(name):
    plan = parse_plan(name, form_of(name).example)
    first, second = plan.items
    assert (second.title.endswith("Another title"), second.depends_on) == (True, (first.id,))
    assert (bool(first.check), bool(second.check), plan.warnings) == (True, True, ())
    assert "What every item needs to know." in plan.context


def test_plan_writes_the_format_that_its_file_is_named_for(calc, shell_agent):
    def writes(needs):
        story = f'{{"id": "A", "title": "Add", "dependsOn": [{needs}], "passes": false}}'
        return f"""echo '{{"userStories": [{story}]}}' > prd.json"""

    agent = shell_agent("echo '- [ ] Add' > prd.json", writes('"B"'), writes(""))
    done = cli(calc.path, "plan", "Add up", "--out", "prd.json", *agent.flag)
    assert (done.returncode, agent.calls) == (0, [1, 2, 3]), done.stderr
    assert '"userStories"' in agent.prompt(1)
    assert "not valid JSON" in agent.prompt(2)
    assert "A depends on B" in agent.prompt(3)
    assert "prd.json is a plan of 1 item, 1 open" in done.stderr


@pytest.mark.parametrize("name", ["plan.toml", ".beads/issues.jsonl", "sprint-status.yaml"])
def test_plan_refuses_a_format_that_it_cannot_write(calc, shell_agent, name):
    agent = shell_agent(DO)
    done = cli(calc.path, "plan", "Add up", "--out", name, *agent.flag)
    assert f"cannot be written in the format of {name}" in done.stderr
    assert (bool(done.returncode), agent.calls) == (True, [])
