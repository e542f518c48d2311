"""JUnit XML that the user names with --verify-report."""

import os
import sys
import time
import tracemalloc
from os.path import getctime as changed

import pytest

from tests.support.reporting import observe
from tests.support.scenario import until, write

ONE = '<testsuite><testcase classname="Cart" name="{}"/></testsuite>'
SHOP = """<?xml version="1.0"?>
<!DOCTYPE testsuites SYSTEM "absent.dtd">
<testsuites><testsuite name="shop"><testsuite name="cart" file="checks/cart.rb">
  <testcase name="adds"/>
  <testcase name="adds"><failure>\x1b[31mexpected 3, got 4\x1b[0m
    /usr/lib/absent.rb:1 checks/cart.rb:7:in `adds'</failure></testcase>
</testsuite>
  <testcase classname="Till" name="flaky"><flakyFailure message="once"/></testcase>
  <testcase classname="Till" name="always"><failure message="no"/><rerunFailure/></testcase>
  <testcase classname="Till" name="retried"><rerunError/></testcase>
  <testcase classname="Till" name="crashes"><skipped/><error message="boom"/></testcase>
  <testcase classname="Till" name="later"><skipped/></testcase>
  <testcase classname="Till" name="off" status="notrun" file="absent.rb"/>
  <testcase classname="Till" name="talks"><system-out><![CDATA[<failure/>]]></system-out></testcase>
  <error message="teardown"/>
</testsuite></testsuites>
"""
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


def read(workspace, **files):
    write(workspace, {f"made/{name}.xml": text for name, text in files.items()})
    return observe(workspace, "cp -r made out", ["out/*.xml"]).reports.ledger


def test_every_kind_of_result_is_read(workspace):
    ledger = read(write(workspace, {"checks/cart.rb": ""}), shop=SHOP)
    assert ledger.outcomes == {
        "shop > cart::adds": "passed",
        "shop > cart::adds #2": "failed",
        "Till::flaky": "passed",
        "Till::always": "failed",
        "Till::retried": "failed",
        "Till::crashes": "failed",
        "Till::later": "skipped",
        "Till::off": "skipped",
        "Till::talks": "passed",
        "shop::": "failed",
    }
    found = ledger.finding("shop > cart::adds #2")
    assert (found.path, found.line) == ("checks/cart.rb", 7)
    assert found.message.startswith("expected 3, got 4\n")
    assert set(ledger.files.values()) == {"checks/cart.rb"}
    assert (ledger.unloaded, ledger.problems) == ({"shop::"}, [])


def test_pytests_own_xml_is_read_from_anywhere(calc, workspace, tmp_path):
    command = f"env -i {sys.executable} -m pytest --junitxml={tmp_path}/out/a/r.xml | tail -1"
    ledger = observe(workspace, command, [f"{tmp_path}/out/**"]).reports.ledger
    (failed,) = ledger.having("failed")
    found = ledger.finding(failed)
    assert "assert" in found.message
    assert (workspace / found.path).read_text().splitlines()[found.line - 1].count("assert")


def test_only_what_this_run_wrote_counts(workspace):
    write(workspace, {f"{name}.xml": ONE.format(name) for name in ("old", "soon", "future")})
    os.utime(workspace / "old.xml", (0, time.time() - 1))
    os.utime(workspace / "future.xml", (0, time.time() + 3600))
    os.utime(workspace / "soon.xml", (0, time.time() + 30))
    (workspace / "loop").symlink_to(".")
    until(lambda: changed(write(workspace, {"now": "."}) / "now") > changed(workspace / "soon.xml"))
    assert observe(workspace, "mkfifo pipe.xml; chmod +w future.xml", ["**/*.xml"]).reports is None
    seen = observe(workspace, "sed s/old/new/ old.xml > new.xml", ["**/*.xml", "loop/new.xml"])
    assert seen.reports.ledger.outcomes == {"Cart::new": "passed"}
    assert "--verify-report a**b" in observe(workspace, "true", ["a**b"]).reports.ledger.problems[0]


def test_any_encoding_gives_the_same_names(workspace):
    names = {"utf-8-sig": "é1", "utf-16": "é2", "utf-32": "é3", "cp1252": "€", "shift_jis": "合計"}
    files = {
        code: f'<?xml version="1.0" encoding="{code}"?>\r\n{ONE.format(name)}'.encode(code)
        for code, name in names.items()
    }
    ledger = read(
        workspace, **files, net=f'<?xml version="1.0" encoding="utf-16"?>{ONE.format("ü")}'
    )
    assert ledger.outcomes == {f"Cart::{name}": "passed" for name in [*names.values(), "ü"]}


BAD = {
    "is empty": "\n",
    "is cut off": SHOP[:300],
    "is not well-formed": "<testsuite><a></testsuite>",
    "is not JUnit XML": "<html/>",
    "has a DOCTYPE that": f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]>{ONE.format("&e12;")}',
    "has a DOCTYPE": f'<!DOCTYPE a [<!ENTITY e SYSTEM "good.xml">]>{ONE.format("&e;")}',
    "is in an unknown encoding": '<?xml version="1.0" encoding="hex"?><testsuite/>',
    "has more tags, or deeper": "<testsuite>" * 1000,
    "has a tag over": ONE.format("x" * 9 * 1024**2),
    "has too many kinds": "<testsuite>" + "".join(f"<a{n}/>" for n in range(20_000)),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_file_is_named_and_hides_no_other(workspace, fault):
    ledger = read(workspace, bad=BAD[fault], good=ONE.format("adds"))
    (problem,) = ledger.problems
    assert problem.startswith(f"The test report out/bad.xml {fault}")
    assert ledger.outcomes["Cart::adds"] == "passed"


def test_a_huge_file_is_refused_unread(workspace):
    ledger = observe(workspace, "truncate -s 1G r.xml", ["r.xml"]).reports.ledger
    assert ledger.problems == ["The test report r.xml is over the limit of 256 MB."]


def test_twenty_thousand_talkative_tests_take_little_memory(workspace):
    case = (
        '<testcase classname="shop.CartTest" name="adds[{}]"><system-out>{}</system-out></testcase>'
    )
    cases = "".join(case.format(n, "x" * 400) for n in range(20_000))
    write(workspace, {"made": f"<testsuite>{cases}</testsuite>"})
    # While this one is held, the next adds nothing to Python's table of interned strings.
    # What that table takes to grow depends on the tests that ran before.
    first = observe(workspace, "cp made first.xml", ["first.xml"]).reports.ledger
    tracemalloc.start()
    try:
        ledger = observe(workspace, "cp made r.xml", ["r.xml"]).reports.ledger
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert ledger.counts() == first.counts() == {"passed": 20_000}
    assert peak < 5 * 1024**2, "the file is 10 MB"
