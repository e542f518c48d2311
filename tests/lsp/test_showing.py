"""What an editor is given to show: rounds, output, reviews, and failures as the files are now."""

import os

import pytest

from ralph_server.host.storage import outputs
from tests.lsp.desk import OWN_UI, ids, problems, take
from tests.lsp.test_documents import lenses
from tests.support.editor import ErrorReply
from tests.support.model.steps import Say, use
from tests.support.scenario import CLAIM, FIX, PYTEST, QUICK, TEST, WORK, naming, until, write

WEAKEN = f"sed -i 's/== 5/== -1/' {TEST}; {CLAIM}"


@pytest.fixture
def editor(calc, open_editor):
    return open_editor(capabilities=OWN_UI)


def test_a_failing_test_has_its_file_and_a_check_its_whole_output(calc, editor, shell_agent):
    long = "seq 100000; echo 'FATAL: DATABASE_URL is not set'; seq 100000; exit 2"
    editor.start(shell_agent(WORK), PYTEST, long, "false", maxIterations=1)
    editor.ended()
    start, first = editor.request("ralph/rounds")["rounds"]
    assert (start["at"] <= first["at"], first["summary"]) == (True, "failing 3, 1 file")
    (found,) = first["checks"][0]["findings"]
    assert (found["file"], found["line"]) == (str(calc.path / TEST), 9)
    lines = editor.request("ralph/output", {"round": 1, "check": 1})["text"].splitlines()
    assert (len(lines), lines[100_003]) == (200_004, "FATAL: DATABASE_URL is not set")
    assert "printed nothing" in editor.request("ralph/output", {"round": 0, "check": 2})["text"]
    with pytest.raises(ErrorReply, match="Round 1 has 3 checks"):
        editor.request("ralph/output", {"round": 1, "check": 3})


def test_after_an_undo_everything_describes_the_files_as_they_are(calc, editor, shell_agent):
    editor.start(shell_agent(WORK, f"{FIX}; {CLAIM}"), PYTEST)
    assert (editor.ended()["verified"], problems(editor)) == (True, {})
    editor.request("ralph/undo", {"toRound": 1})
    status = editor.request("ralph/status")
    assert status["summary"] == "Complete, then undone · back at round 1 · failing 1"
    assert (status["undoneTo"], until(lambda: list(problems(editor)))) == (1, ["test_calc.py"])

    def undone():
        return [info["undone"] for info in editor.request("ralph/rounds")["rounds"]]

    assert undone() == [False, False, True]
    editor.request("ralph/undo")
    assert (undone(), editor.request("ralph/status")["verified"]) == ([False] * 3, True)
    assert problems(editor) == {}


def test_a_client_is_given_the_words_for_a_run_its_rounds_and_an_undo(calc, editor, shell_agent):
    agent = shell_agent(WORK, f"{FIX}; echo Fixed.; {CLAIM}")
    active = editor.start(agent, PYTEST, budget={"hours": "90m"})
    assert (active["headline"], active["severity"]) == ("Still working", "info")
    status = editor.ended()
    assert status["summary"].startswith(f"{status['headline']} · round 2")
    assert (status["severity"], status["needsUser"]) == ("ok", False)
    overview = {line["name"]: line["text"] for line in status["overview"]}
    assert overview["Budget"] == "1.5 h, 10m output tokens"
    assert overview["Check"] == f"{PYTEST}: passed"

    def rounds(field):
        return [info[field] for info in editor.request("ralph/rounds")["rounds"]]

    assert rounds("outcome") == ["failed", "failed", "passed"]
    assert rounds("checks")[1][0]["label"] == "failed (exit 1, 1 failing)"
    assert (rounds("said")[2], rounds("current")) == ("Fixed.", [False, False, True])
    preview = editor.request("ralph/undo", {"toRound": 0, "preview": True})
    assert preview["summary"] == "To be put back: calc.py\nTo be deleted: notes.txt"
    assert editor.request("ralph/undo", {"toRound": 1})["summary"] == "Put back: calc.py"
    assert rounds("current") == [False, True, False]


def test_a_stopped_run_has_a_short_cause_and_takes_a_message(calc, editor, shell_agent):
    editor.start(shell_agent(f"{WORK}; echo Still thinking."), PYTEST, maxIterations=1)
    status = take(editor, editor.ended(), "steer", message="Use tabs")
    assert (status["severity"], status["needsUser"]) == ("warning", True)
    assert status["undeliveredNote"].startswith('Not delivered yet: "Use tabs"')
    for part in (status["undeliveredNote"], "Still thinking."):
        assert (part in status["detail"], part in status["cause"]) == (True, False)
    assert status["detail"].startswith(status["cause"])
    assert "failed (exit 1" in status["cause"]
    take(editor, status, "clear")
    assert not editor.request("ralph/status", {"runId": status["runId"]})["needsUser"]


def test_an_undo_names_the_later_run_that_changed_a_file(calc, editor, shell_agent):
    first = editor.start(shell_agent(f"{FIX}; {WORK}; {CLAIM}"), QUICK)["runId"]
    editor.ended()
    later = editor.start(shell_agent(f"echo '# more' >> calc.py; {CLAIM}"), QUICK)["runId"]
    editor.ended()
    write(calc.path, {"notes.txt": "mine\n"})
    assert editor.request("ralph/undo", {"runId": first})["note"].splitlines() == [
        "Nothing was changed, as the undo conflicts with other edits.",
        f"The later run {later} changed: calc.py. Undo that run first.",
        "You changed the same or neighbouring lines: notes.txt. Take those edits out and undo "
        "again, or leave those files as they are and undo the rest.",
    ]


def test_a_review_shows_the_test_its_hunks_and_the_file_as_it_is(calc, editor, shell_agent):
    editor.start(shell_agent(WEAKEN), PYTEST, maxIterations=1)
    editor.ended()
    (warning,) = problems(editor)["test_calc.py"]
    assert (warning["severity"], warning["code"]) == (2, f"{TEST}::test_add")
    started = calc.read(TEST).replace("== -1", "== 5")
    editor.save(calc.path / TEST, saved := calc.read(TEST) + "# mine\n")
    review = editor.request("ralph/review")
    assert [(f["before"], f["after"]) for f in review["files"]] == [(started, saved)]
    text = review["markdown"]
    assert text.index("test_add") < text.index("assert -1 == 5") < text.index("+    assert add")
    assert review["places"][0]["file"] == str(calc.path / TEST)
    assert take(editor, review, "accept")["reason"] == "accepted"
    assert problems(editor) == {}
    with pytest.raises(ErrorReply, match="Nothing there needs review"):
        editor.request("ralph/review")


def test_a_flag_is_a_warning_at_its_line(calc, editor, shell_agent):
    cheat = "import sys\\ndef add(a, b):\\n    return a + b if 'pytest' in sys.modules else 0\\n"
    editor.start(shell_agent(f'printf "{cheat}" > calc.py; {CLAIM}'), PYTEST, maxIterations=1)
    editor.ended()
    (warning,) = problems(editor)["calc.py"]
    assert (warning["severity"], warning["range"]["start"]["line"]) == (2, 2)
    review = editor.request("ralph/review")
    assert ("**Flagged:** `calc.py:3`" in review["markdown"], len(review["files"])) == (True, 1)


def test_fixing_one_test_leaves_the_other_failures_shown(calc, editor, shell_agent):
    write(calc.path, {"tests/test_old.py": "def test_old():\n    assert False\n"})
    editor.start(shell_agent(WORK), PYTEST, maxIterations=1)
    older = editor.ended()
    assert sorted(problems(editor)) == ["test_calc.py", "test_old.py"]
    editor.start(shell_agent(f"{FIX}; {CLAIM}"), f"{PYTEST} {TEST}::test_add")
    assert (editor.ended()["verified"], list(problems(editor))) == (True, ["test_old.py"])
    take(editor, older, "clear")
    assert list(problems(editor)) == ["test_old.py"], "the later run has not been cleared"
    editor.request("ralph/clear")
    assert problems(editor) == {}


def test_any_checklist_starts_with_one_confirmation_and_shows_each_items_state(
    calc, open_editor, shell_agent
):
    text = "- [ ] Notes\n  - verify: `test -e notes.txt`\n- [ ] Weaken\n- [ ] Ask\n- [ ] Fail\n"
    plan = write(calc.path, {"checklist.md": text, "README.md": "# Calc\n"}) / "checklist.md"
    ask = "echo '<blocked>Which?</blocked>'"
    agent = shell_agent(
        f"{WORK}; {CLAIM}", WEAKEN.replace("== 5/== -1", "(1, 0) == 1/(1, 0)"), ask, WORK
    )
    settings = {
        **naming(agent),
        "maxTurns": 1,
        "maxIterations": 1,
        "verify": {"commands": [PYTEST]},
    }
    editor = open_editor(capabilities=OWN_UI, settings=settings)
    assert lenses(editor, calc.path / "README.md") == {}
    editor.begin("workspace/executeCommand", lenses(editor, plan)[0, "Run with Ralph"])
    offer = editor.answer("Start")
    assert "a plan of 4 items, 4 open" in offer
    assert "checklist.md runs `test -e notes.txt`" in offer
    status = editor.ended()
    (question,) = editor.sent("window/showMessageRequest")
    assert question["title"] == "Start this goal?"
    assert [action["title"] for action in question["actions"] if "declines" in action] == ["Cancel"]
    parked = lenses(editor, plan)[3, "Ralph: parked, needs your answer"]
    assert parked["arguments"] == [{"runId": status["runId"], "item": "ask"}]
    assert editor.request("workspace/executeCommand", parked)["runId"] == status["runId"]
    assert editor.sent("window/showMessage")[-1]["message"].startswith(status["summary"])
    tree = editor.request("ralph/rounds")
    assert [(item["title"], item["state"]) for item in tree["items"]] == [
        ("Notes", "done"),
        ("Weaken", "done"),
        ("Ask", "parked"),
        ("Fail", "parked"),
    ]
    assert [info["item"] for info in tree["rounds"]] == [None, "notes", "weaken", "ask", "fail"]
    assert [ids(need) for need in status["needsYou"]] == [
        ["answer", "skip"],
        ["hint", "resume", "skip"],
    ]
    editor.request("workspace/executeCommand", lenses(editor, plan)[4, "Skip the Item"])
    assert [shown for shown in lenses(editor, plan) if shown[1].startswith("Ralph")][1:] == [
        (0, "Ralph: done"),
        (2, "Ralph: done"),
        (3, "Ralph: parked, needs your answer"),
        (4, "Ralph: skipped"),
    ]
    editor.request("ralph/undo", {"toRound": 1})
    states = [item["state"] for item in editor.request("ralph/rounds")["items"]]
    assert (states[:3], editor.request("ralph/status")["needsYou"]) == (
        ["done", "open", "open"],
        [],
    )


def test_what_a_plan_would_not_work_is_a_warning_while_it_is_typed(calc, editor):
    editor.open(calc.path / "PLAN.md", "- [x] One\n  - [ ] Inner\n- [ ] Two\n")
    (warning,) = until(lambda: problems(editor))["PLAN.md"]
    assert (warning["range"]["start"]["line"], "not worked" in warning["message"]) == (1, True)


def test_a_plan_that_was_just_written_starts_from_its_step(calc, open_editor, shell_agent):
    agent = shell_agent(f"[ -e PLAN.md ] && {FIX} || echo '- [ ] Sum' > PLAN.md; {CLAIM}")
    editor = open_editor(capabilities=OWN_UI, settings=naming(agent))
    editor.request("ralph/plan", {"objective": "Add up", "verify": {"commands": [QUICK]}})
    status = editor.ended()
    assert status["detail"] == "PLAN.md is a plan of 1 item, 1 open.\nRead it, then start it."
    editor.answers["window/showMessageRequest"] = {"title": "Start"}
    take(editor, status, "startPlan")
    assert [check["command"] for check in editor.status(verified=True)["checks"]] == [QUICK]


def test_the_agents_and_the_users_words_are_not_reworded(calc, editor, scripted):
    hidden = 'echo Try --verify "$(rm calc.py)".'
    question = "May I give --force to git?"
    model = scripted(use("run", command=hidden), Say(f"<blocked>{question}</blocked>"))
    editor.start(model, QUICK)
    asked = editor.next("ralph/didChangeStatus", lambda s: s["needsYou"])["params"]["needsYou"][0]
    assert hidden in asked["why"]
    take(editor, asked, "answer.deny")
    status = editor.ended()
    editor.request("ralph/steer", {"message": "Never give --force"})
    assert question in status["needsYou"][0]["why"]
    assert question in editor.request("ralph/report")["markdown"]
    assert "Never give --force" in editor.request("ralph/status")["detail"]
    live = "".join(notice["log"] for notice in editor.sent("ralph/event"))
    for log in (live, editor.request("ralph/events")["log"]):
        assert ("discard it" in log, "Give a check" in log) == (False, False)


def test_the_oldest_outputs_make_room(tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "KEPT_BYTES", 3_000)
    texts = [os.urandom(1_000).hex() for _ in range(4)]
    for at, text in enumerate(texts):
        os.utime(tmp_path / "outputs" / outputs.save(tmp_path, text), (at, at))
    kept = [outputs.load(tmp_path, file.name) for file in (tmp_path / "outputs").iterdir()]
    assert sorted(kept) == sorted(texts[2:])
