"""What a released version wrote must open, whole, in every later one. Never edit the fixtures."""

import json
from pathlib import Path

import pytest

from ralph_server.host.storage import journal, run_folders
from tests.support.scenario import CLAIM, FIX, QUICK, WORK, write

JOURNALS = Path(__file__).parent / "journals"


def test_there_is_a_fixture_of_every_format():
    formats = {f"format-{n}.jsonl" for n in range(1, journal.FORMAT + 1)}
    assert {path.name for path in JOURNALS.iterdir()} == formats | {"format-1-review.jsonl"}


def stored(calc, name):
    text = (JOURNALS / name).read_text().replace('"/project', f'"{calc.path}')
    folder = write(run_folders.of(calc.path, "0001-0123abcd"), {"journal.jsonl": text})
    run_folders.make_latest(folder, calc.path)
    return folder, text


def test_format_1_with_a_skipped_test_and_a_dropped_item(calc):
    folder, _ = stored(calc, "format-1-review.jsonl")
    status = calc.status()
    assert (status.reason, status.checks[0].tests.skipped) == ("guard_inconclusive", 1)
    assert [info.failing for info in calc.rounds()] == [1, 1, 1]
    assert calc.events("plan_doubted")[0].ticked == ["fix-add"]
    assert journal.Replay(folder).state.plan.dropped == ["Document add"]


def test_format_1(calc):
    folder, text = stored(calc, "format-1.jsonl")
    events = list(journal.Reader(folder).read())
    assert [event.seq for event in events] == list(range(1, len(text.splitlines())))
    status = calc.status()
    assert (status.state, status.reason, status.question) == (
        "paused",
        "needs_input",
        "Which style?",
    )
    assert (status.round, status.max_turns, status.item.title) == (3, 2, "Document add")
    assert (status.spend.output_tokens, status.spend.dollars) == (70, 0.00245)
    assert [info.failing for info in calc.rounds()] == [1, 0, None, 0]
    assert (folder / "journal.jsonl").read_text() == text


def test_a_format_1_journal_says_todays_format_once_it_is_added_to(calc):
    folder, text = stored(calc, "format-1-review.jsonl")
    calc.clear()
    header, *lines = (folder / "journal.jsonl").read_text().splitlines()
    assert json.loads(header)["format"] == journal.FORMAT
    assert lines[:-1] == text.splitlines()[1:]
    assert journal.Replay(folder).state.cleared


@pytest.mark.parametrize("name", ["format-2.jsonl", "format-3.jsonl"])
def test_a_complete_run_with_ledgers(calc, name):
    folder, text = stored(calc, name)
    status = calc.status()
    assert (status.state, status.verified, status.round) == ("complete", True, 2)
    assert [info.failing for info in calc.rounds()] == [1, 1, 0]
    assert (folder / "journal.jsonl").read_text() == text


def test_a_later_versions_settings_fields_and_skippable_events_are_passed_over(calc, shell_agent):
    calc.play(shell_agent(WORK, f"{FIX}; {CLAIM}"), QUICK, maxIterations=1)
    path = run_folders.latest(calc.path) / "journal.jsonl"
    header, started, *rest = map(json.loads, path.read_text().splitlines())
    started["spec"]["colour"] = "blue"
    started["spec"]["verify"]["patience"] = {"of": "a saint"}
    rest[0]["mood"] = "good"
    rest.append({"type": "weather_changed", "seq": rest[-1]["seq"] + 1, "skippable": True})
    later = "".join(json.dumps(line) + "\n" for line in [header, started, *rest])
    path.write_text(later)
    assert calc.resume(maxTurns=2).verified
    assert path.read_text().startswith(later)
    assert len(calc.events("skipped")) == 1
