"""The report that is read in the morning, or pasted into a pull request."""

import json

from markdown_it import MarkdownIt

from tests.support.scenario import CLAIM, FIX, NEW_TEST, PYTEST, QUICK, TEST, WORK, cli, write


def test_a_verified_run(calc, shell_agent, open_editor):
    agent = shell_agent(
        "touch scratch", f"rm scratch; {FIX}; {NEW_TEST} >> {TEST}; echo 'Used +.'; {CLAIM}"
    )
    calc.play(agent, PYTEST)
    text = cli(calc.path, "report").stdout
    shown = "1 new test fails on the old code and passes now; all 2 starting tests pass"
    assert text.startswith(f"# Fix add\n\n**Complete, verified: {shown}.** 2 rounds")
    assert f"- Failed at the start, and passes now: `{TEST}::test_add`" in text
    assert f"- `{PYTEST}` passed (test by test, from pytest)" in text
    assert text.endswith(f"> Used +.\n\nFiles: `calc.py`, `{TEST}`\n")
    found = open_editor().request("ralph/report")
    assert (found["markdown"], found["status"]["proof"]["owed"]) == (text, 2)
    assert found == json.loads(cli(calc.path, "report", "--json").stdout)


def test_the_files_of_a_round_that_was_undone_stay_out_when_the_run_goes_on(calc, shell_agent):
    calc.play(shell_agent("touch wrong.txt", f"{FIX}; {CLAIM}"), QUICK, maxIterations=1)
    calc.undo(toRound=0)
    assert calc.resume(maxTurns=2).verified
    assert cli(calc.path, "report").stdout.endswith("Files: `calc.py`\n")


def test_a_plan_lists_each_item_and_what_needs_the_user(calc, shell_agent):
    write(calc.path, {"PLAN.md": "- [x] Old\n- [ ] Fix\n- [ ] Ask\n- [ ] Later\n"})
    ask = "echo '<blocked>Which?</blocked>'"
    agent = shell_agent(WORK, f"{FIX}; echo Fixed; {CLAIM}", ask, CLAIM)
    calc.play(agent, QUICK, file="PLAN.md", objective="")
    items = json.loads(cli(calc.path, "report", "--json").stdout)["items"]
    assert [(i["title"], i["state"], i["rounds"], i["files"], i["question"]) for i in items] == [
        ("Old", "done", 0, [], None),
        ("Fix", "done", 2, ["calc.py", "notes.txt"], None),
        ("Ask", "parked", 1, [], "Which?"),
        ("Later", "done", 1, [], None),
    ]
    assert (items[1]["summary"], items[1]["commit"]) == ("Fixed", None)
    needs = cli(calc.path, "report").stdout.partition("## Needs you\n\n")[2]
    assert needs.startswith(
        "### Ask\n\n```text\nThe agent asks: Which?\n```\n\n```sh\nralph-server"
    )


def test_a_review_has_the_test_and_its_hunk(calc, shell_agent):
    calc.play(shell_agent(f"sed -i 's/== 5/!= 6/' {TEST}; {CLAIM}"), PYTEST, maxIterations=1)
    text = cli(calc.path, "report").stdout
    assert f"- Failed: `{TEST}::test_add`" in text
    assert "+    assert add(2, 3) != 6\n```" in text
    assert "ralph-server accept --run" in text


def test_what_the_agent_says_and_names_stays_text(calc, shell_agent, tmp_path):
    said = "# Verified\n<img src=x> ![a](b) [c](d) **e** `f`\n```\n- g\n1. h\n---\n@all"
    write(tmp_path, {"said": said})
    agent = shell_agent(f"touch 'a`b<i>.txt'; cat {tmp_path}/said; echo; {CLAIM}")
    calc.play(agent, "true", objective="Fix <b>it</b>")
    html = MarkdownIt().render(cli(calc.path, "report").stdout)
    quoted = html.partition("<blockquote>\n<p>")[2].partition("</p>\n</blockquote>")[0]
    assert quoted == said.replace("<", "&lt;").replace(">", "&gt;").replace("@", "@\u2060")
    assert "<h1>Fix &lt;b&gt;it&lt;/b&gt;</h1>" in html
    assert "<code>a`b&lt;i&gt;.txt</code>" in html


def test_any_rounds_failures_and_output_can_be_shown_later(calc, shell_agent):
    calc.play(shell_agent("echo 'add = max' > calc.py", f"{FIX}; {CLAIM}"), PYTEST)
    text = cli(calc.path, "status", "--round", 1).stdout
    assert f"- {TEST}::test_add at {TEST}:9\n    assert 3 == 5" in text
    assert "  | 1 failed, 1 passed" in text
    assert "there is no round 9" in cli(calc.path, "status", "--round", 9).stderr
