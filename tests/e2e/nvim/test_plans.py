"""From a goal to a plan, and from its parked items to its end."""

from tests.e2e.nvim.desk import CHECK, FIXED, TESTS, write
from tests.support.model.steps import Say, claim

PLAN = "# Calc\n\n- [ ] Name it\n- [ ] Triple it\n- [ ] Write notes\n- [ ] Paint it\n"
NO_TEST = "<why>No test can show it.</why>"
TRIPLED = TESTS.replace("double(1), 2", "double(1), 3").replace("double(5), 10", "double(5), 15")


def test_a_plan_is_written_started_with_one_confirmation_and_settled_item_by_item(desk):
    (desk.folder / "calc.py").write_text(FIXED)
    tripling = [write(FIXED.replace("2", "3")), write(TRIPLED, "test_calc.py"), claim(), claim()]
    model = desk.script(
        *(write(PLAN, "checklist.md"), claim()),
        Say("<blocked>Which name?</blocked>"),
        *tripling,
        *(write("Notes\n", "notes.txt"), claim(NO_TEST)),
        Say("<blocked>Which colour?</blocked>"),
    )
    nvim = desk.open()
    nvim.type(f':Ralph plan finish calc --out checklist.md --verify "{CHECK}"')
    nvim.sees("the plan is written", "Goal: Plan: finish calc", ":Ralph open", ":Ralph start")
    desk.quit(nvim)
    nvim = desk.open()
    nvim.type(":Ralph open")
    nvim.sees("- [ ] Name it Run this item with Ralph")
    nvim.type(":Ralph start checklist.md")
    nvim.sees("4 items", f"Checks: {CHECK}", "Go ahead?")
    nvim.pick("Start")
    nvim.sees("3 parked", "Needs You (3)")
    nvim.keys("<Esc>")
    nvim.sees("Name it Ralph: parked, needs your answer", "[x] Write notes Ralph: done")
    assert len(nvim.completions("Ralph diff --item ")) == 4

    nvim.type(":Ralph runs")
    nvim.sees("Needs you (3)", "Question · Name it · Which name?", "Write notes  done")
    nvim.go_to("Write notes")
    nvim.keys("d")
    nvim.sees("notes.txt after the item")
    nvim.keys("q")
    nvim.go_to("Review · Triple it")
    nvim.keys("<CR>")
    nvim.sees("Review: Triple it", "as set aside", "gs Skip the Item")
    assert nvim.sides == [TESTS.splitlines(), TRIPLED.splitlines()]
    nvim.keys("ga")
    nvim.sees("Needs you (2)")
    assert desk.read("test_calc.py") == TRIPLED
    nvim.keys("<Esc>")
    nvim.sees("Triple it  done")
    nvim.keys("q")

    nvim.sees("Paint it Ralph: parked, needs your answer | Skip the Item")
    nvim.type(":Ralph skip")
    nvim.sees("1: Name it · parked", "2: Paint it · parked")
    nvim.keys("<Esc>")
    nvim.go_to("Paint it")
    nvim.type(":Ralph lens")
    nvim.pick("Skip the Item")
    nvim.sees("Needs You (1)")
    nvim.keys("<Esc>")
    nvim.sees("Paint it Ralph: skipped")

    model.steps += [write("Calculus\n", "name.txt"), claim(NO_TEST)]
    nvim.go_to("Name it")
    nvim.type(":Ralph lens")
    nvim.pick("Ralph: parked, needs your answer")
    nvim.sees("Item: Name it", "Which name?")
    nvim.pick("Answer")
    nvim.reply("Your answer:", "Call it Calculus")
    nvim.until(lambda: nvim.status["state"] == "complete")
    assert "Call it Calculus" in model.requests[-1].text
    nvim.until(lambda: nvim.lines()[2] == "- [x] Name it")
    nvim.type(":Ralph needs")
    nvim.sees("Nothing needs you")
