"""The journal says which items are done, and the ticks follow it."""

import json

import pytest

from tests.support.scenario import CLAIM, WORK, commit_all, git, write

DO = f"{WORK}; {CLAIM}"
ASK = "echo '<blocked>Which?</blocked>'"
OPEN, DONE = "- [ ] One\n- [ ] Two\n", "- [x] One\n- [x] Two\n"
THREE = "- [ ] Three\n"


def play(calc, agent, name="plan.md", **spec):
    return calc.play(agent, "true", objective="", file=name, **spec)


def worked(calc):
    return [event.title for event in calc.events("item_started") if event.id]


@pytest.fixture
def agent(calc, shell_agent):
    write(calc.path, {"plan.md": OPEN})
    return shell_agent(DO)


@pytest.fixture
def repo(calc):
    def commit(files):
        commit_all(write(calc.path, files))
        git(calc.path, "config", "user.name", "Test")
        git(calc.path, "config", "user.email", "test@example.invalid")

    return commit


def test_a_stale_save_after_the_run_undoes_no_item(calc, agent):
    play(calc, agent)
    write(calc.path, {"plan.md": OPEN + THREE})
    assert calc.resume().verified
    assert worked(calc) == ["One", "Two", "Three"]
    assert calc.read("plan.md") == DONE + "- [x] Three\n"
    assert "take its tick away and change nothing else" in calc.events("notice")[0].message


def test_a_stale_save_whose_only_edit_is_a_tick_undoes_no_item(calc, shell_agent):
    write(calc.path, {"plan.md": OPEN})
    play(calc, shell_agent(DO, ASK, DO))
    write(calc.path, {"plan.md": "- [ ] One\n- [x] Two\n"})
    assert calc.resume().verified
    assert (worked(calc), calc.read("plan.md")) == (["One", "Two"], DONE)


def test_a_new_run_does_not_redo_what_a_stale_save_unticked(calc, agent):
    play(calc, agent)
    write(calc.path, {"plan.md": OPEN + THREE})
    assert play(calc, agent).verified
    assert (worked(calc), calc.read("plan.md")) == (["Three"], DONE + "- [x] Three\n")


def test_a_new_run_redoes_work_that_the_user_threw_away(calc, agent):
    play(calc, agent)
    (calc.path / "notes.txt").unlink()
    write(calc.path, {"plan.md": OPEN + THREE})
    play(calc, agent)
    assert worked(calc) == ["One", "Two", "Three"]


def test_taking_only_the_tick_away_opens_an_item(calc, agent):
    play(calc, agent)
    write(calc.path, {"plan.md": OPEN + "\nA note.\n"})
    calc.resume()
    write(calc.path, {"plan.md": "- [ ] One\n- [x] Two\n\nA note.\n"})
    calc.resume()
    assert worked(calc) == ["One", "Two", "One"]


def test_a_resume_that_names_an_unticked_item_opens_it(calc, agent):
    play(calc, agent)
    write(calc.path, {"plan.md": "- [ ] One\n  And more.\n- [ ] Two\n"})
    assert calc.resume(item="One").verified
    assert worked(calc) == ["One", "Two", "One"]


STORIES = json.dumps({"tasks": [{"title": "One"}, {"title": "Two"}]}, indent=1)


@pytest.mark.parametrize(
    ("mine", "home"),
    [
        (OPEN + THREE, DONE + THREE),
        ("- [ ] One\n" + THREE + "- [ ] Two\n", "- [x] One\n" + THREE + "- [x] Two\n"),
        ("- [ ] One, soon\r\n", "- [x] One, soon\r\n"),
    ],
    ids=["added", "inserted", "annotated and removed"],
)
def test_ticks_never_make_an_apply_conflict(calc, agent, repo, mine, home):
    repo({})
    play(calc, agent, worktree=True)
    write(calc.path, {"plan.md": mine})
    assert calc.apply().conflicts == []
    assert calc.read("plan.md") == home


def test_an_apply_ticks_a_json_plan_that_the_user_added_to(calc, shell_agent, repo):
    repo({"prd.json": STORIES})
    play(calc, shell_agent(DO), "prd.json", worktree=True)
    tasks = [{"title": title} for title in ("One", "Two", "Three")]
    write(calc.path, {"prd.json": json.dumps({"tasks": tasks}, indent=1)})
    assert calc.apply().conflicts == []
    assert [len(task) for task in json.loads(calc.read("prd.json"))["tasks"]] == [2, 2, 1]


def test_an_apply_ticks_an_ignored_plan_and_its_undo_opens_it(calc, agent, repo):
    repo({".gitignore": "plan.md\n"})
    run = play(calc, agent, worktree=True).run_id
    assert calc.apply().files == ["notes.txt", "plan.md"]
    assert calc.read("plan.md") == DONE
    calc.undo(runId=run)
    assert calc.read("plan.md") == OPEN


def test_an_apply_keeps_the_agents_words_and_the_users(calc, shell_agent, repo):
    repo({"plan.md": OPEN})
    note = "sed -i 's/One/One (see notes)/' plan.md"
    play(calc, shell_agent(f"{note}; {DO}", DO), worktree=True)
    write(calc.path, {"plan.md": OPEN + THREE})
    assert calc.apply().conflicts == []
    assert calc.read("plan.md") == "- [x] One (see notes)\n- [x] Two\n" + THREE


def test_an_item_that_the_user_rewrote_is_not_ticked_by_an_apply(calc, agent, repo):
    repo({})
    play(calc, agent, worktree=True)
    write(calc.path, {"plan.md": "- [ ] Other\n- [ ] Two\n"})
    assert calc.apply().conflicts == []
    assert calc.read("plan.md") == "- [ ] Other\n- [x] Two\n"
