"""After an undo, a plan's ticks and its status are true of the files."""

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support.scenario import CLAIM, PYTEST, TEST, Project, write

OPEN, DONE = "- [ ] A\n- [ ] B\n", "- [x] A\n- [x] B\n"
MAKE = f'echo work > "$RALPH_ITEM"; {CLAIM}'


@pytest.fixture
def project(workspace):
    return Project(write(workspace, {"plan.md": OPEN}))


def play(project, agent, check="true"):
    return project.play(agent, check, objective="", file="plan.md", maxIterations=1)


@pytest.mark.parametrize("item", ["A", "B"])
def test_an_item_whose_only_file_is_taken_back_is_open_and_done_anew(project, shell_agent, item):
    agent = shell_agent(MAKE)
    play(project, agent)
    project.undo(path=item)
    assert project.read("plan.md") == DONE.replace(f"[x] {item}", f"[ ] {item}")
    with pytest.raises(Refusal, match="Resume to go on with the plan"):
        project.recheck()
    assert (project.resume().verified, agent.calls) == (True, [1, 2, 3])
    assert (project.read(item), project.read("plan.md")) == ("work\n", DONE)


def test_it_is_open_once_its_last_file_is_taken_back_and_done_when_that_returns(
    project, shell_agent
):
    play(project, shell_agent(f"touch more; {MAKE}", MAKE))
    project.undo(path="A")
    assert project.read("plan.md") == DONE
    project.undo(path="more")
    assert project.read("plan.md") == "- [ ] A\n- [x] B\n"
    project.undo()
    assert (project.recheck().verified, project.read("plan.md")) == (True, DONE)


def test_a_shared_file_opens_the_items_whose_lines_went(project, shell_agent):
    play(project, shell_agent(f'echo "$RALPH_ITEM" >> both; {CLAIM}'))
    project.undo(path="both", toRound=1)
    assert project.read("plan.md") == "- [x] A\n- [ ] B\n"
    project.undo(path="both")
    assert project.read("plan.md") == OPEN
    project.undo(toRound=2)
    assert (project.read("both"), project.read("plan.md")) == ("A\nB\n", DONE)


def test_it_is_also_open_while_a_later_item_is_in_hand(project, shell_agent):
    agent = shell_agent(MAKE, "touch half; echo '<blocked>Which?</blocked>'", MAKE)
    play(project, agent)
    project.undo(path="A")
    assert project.resume(message="This").verified
    assert (project.read("A"), project.read("plan.md")) == ("work\n", DONE)


@pytest.mark.parametrize("back", [{}, {"toRound": 2}])
@pytest.mark.parametrize("is_ignored", [False, True])
def test_undoing_an_undo_ticks_a_plan_that_was_edited(project, shell_agent, is_ignored, back):
    write(project.path, {".gitignore": "plan.md\n" if is_ignored else ""})
    play(project, shell_agent(MAKE))
    project.undo(toRound=0)
    write(project.path, {"plan.md": OPEN + "- [ ] C\n"})
    project.undo(**back)
    assert project.read("plan.md") == DONE + "- [ ] C\n"


def test_an_accepted_item_stays_done_when_an_undo_is_undone(calc, shell_agent):
    write(calc.path, {"plan.md": "- [ ] A\n"})
    agent = shell_agent(f"echo > calc.py; echo 'def test_zero(): pass' > {TEST}; {CLAIM}")
    play(calc, agent, PYTEST)
    calc.accept(item="A")
    calc.undo(toRound=0)
    write(calc.path, {"plan.md": "- [ ] A\n\nA note.\n"})
    calc.undo()
    assert calc.read("plan.md") == "- [x] A\n\nA note.\n"
    assert (calc.resume().reason, agent.calls) == ("accepted", [1])
