"""Test ids that hold the time cause no review, and no proof."""

import pytest

from ralph_server.core.results.times import pair_by_time
from tests.support.scenario import CLAIM, FIX, PYTEST, write

ADD_TEST = "printf 'from calc import add\\ndef test_new(): assert add(1, 0)\\n' > tests/test_new.py"


def timed(clock, body="pass"):
    """A test whose case is named by a clock that an agent's call moves on, and no rerun does."""
    clock.write_text("11:59 2020-12-31")
    mark = f"@pytest.mark.parametrize('now', [open({str(clock)!r}).read()])"
    return {"tests/test_time.py": f"import pytest\n{mark}\ndef test_at(now): {body}\n"}


def test_a_test_whose_id_holds_the_time_is_the_same_test(calc, shell_agent, tmp_path):
    write(calc.path, timed(tmp_path / "clock"))
    later = f"printf '00:01 2021-01-01' > '{tmp_path}/clock'"
    status = calc.play(shell_agent(f"{FIX}; {later}; {ADD_TEST}; {CLAIM}"), PYTEST, prove=True)
    assert (status.verified, status.round) == (True, 1)
    assert (status.proof.passed, status.proof.new, status.proof.proven) == (3, 1, 0)


def test_it_stays_tolerated_under_its_next_id(calc, shell_agent, tmp_path):
    write(calc.path, timed(tmp_path / "clock", "assert False"))
    later = f"printf '00:01 2021-01-01' > '{tmp_path}/clock'"
    status = calc.play(shell_agent(f"{FIX}; {later}; {CLAIM}"), PYTEST, tolerateFailing=True)
    assert (status.verified, status.round, status.proof.tolerated_count) == (True, 1, 1)


@pytest.mark.parametrize("case", ["str(datetime.datetime.now())", "random.random()"])
def test_ids_that_differ_in_every_run_prove_nothing(calc, shell_agent, tmp_path, case):
    test = f"import datetime, random, pytest\n@pytest.mark.parametrize('x', [{case}])\n"
    write(calc.path, {"tests/test_old.py": f"{test}def test_old(x): pass\n"})
    write(tmp_path, {"test_new.py": f"{test}def test_new(x): pass\n"})
    agent = shell_agent(f"{FIX}; cp '{tmp_path}/test_new.py' tests; {CLAIM}")
    status = calc.play(agent, PYTEST, prove=True)
    assert (status.verified, status.round) == (True, 1)
    assert (status.proof.passed, status.proof.new, status.proof.proven) == (3, 1, None)
    assert status.proof.goal.new == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("13:45:01 2020-01-02", "13:45:07 2020-01-02"),
        ("01-02-2020 23:59:59", "01-03-2020 00:00:04"),
        ("2020-01-02T13:45:01.000123+00:00", "2020-01-02T13:45:02+00:00"),
        ("Fri, 31 Jan 2020 23:59:59 GMT", "Sat, 01 Feb 2020 00:00:01 GMT"),
        ("1577972701.25", "1577972702.5"),
        ("1577972701250", "1577972702500"),
    ],
)
def test_the_usual_ways_to_write_a_time_are_known(old, new):
    assert pair_by_time([f"t::a[{old}]"], [f"t::a[{new}]"]) == {f"t::a[{new}]": f"t::a[{old}]"}


def test_one_case_cannot_stand_for_two_nor_a_number_for_another():
    old = ["t::a[10:00]", "t::a[11:00]", "t::b[617]"]
    assert pair_by_time(old, ["t::a[12:00]", "t::b[618]"]) == {"t::a[12:00]": "t::a[10:00]"}


def test_the_digits_after_a_decimal_point_are_no_time():
    assert pair_by_time(["t.py::t[0.1234567890123456]"], ["t.py::t[0.2345678901234567]"]) == {}
