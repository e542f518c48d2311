"""Maven and Gradle, with their plugins and JUnit from Debian's repository on this disk."""

import pytest
from pathspec import GitIgnoreSpec

from ralph_server.ecosystems import table
from ralph_server.verify.guard.protection import Protection
from tests.support import programs
from tests.support.built_projects import BUILDERS, MAVEN_REPOSITORY, java_environment, pom
from tests.support.reporting import observe
from tests.support.scenario import write

CALC = "package shop;\npublic class Calc { static int add(int a, int b) { return a + b; } }\n"
CALC_TEST = """package shop;
import org.junit.*;
public class CalcTest {
  static int tries;
  @Test public void adds() { Assert.assertEquals(3, Calc.add(1, 2)); }
  @Test public void wrong() { Assert.assertEquals(4, Calc.add(1, 2)); }
  @Test public void flaky() { Assert.assertTrue(tries++ > 0); }
  @Ignore @Test public void later() {}
}
"""
UNREADY_TEST = """package shop;
public class UnreadyTest {
  @org.junit.BeforeClass public static void open() { throw new IllegalStateException("shut"); }
  @org.junit.Test public void sells() {}
}
"""
TILL_TEST = "package shop;\npublic class TillTest { @org.junit.Test public void opens() {} }\n"
SOURCES = {
    "calc/src/main/java/shop/Calc.java": CALC,
    "calc/src/test/java/shop/CalcTest.java": CALC_TEST,
    "calc/src/test/java/shop/UnreadyTest.java": UNREADY_TEST,
    "libs/till/src/test/java/shop/TillTest.java": TILL_TEST,
}
NAMED = "<groupId>shop</groupId><artifactId>{}</artifactId><version>1</version>"
POM = pom(
    "all",
    "<surefire.rerunFailingTestsCount>1</surefire.rerunFailingTestsCount>",
    "<packaging>pom</packaging><modules><module>calc</module><module>libs/till</module></modules>",
)
MODULE = f"""<project><modelVersion>4.0.0</modelVersion><artifactId>{{}}</artifactId>
<parent>{NAMED.format("all")}<relativePath>{{}}</relativePath></parent></project>"""
GRADLE = """subprojects {
  apply plugin: 'java'
  dependencies {
    testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar')
  }
}
"""


@pytest.fixture(autouse=True)
def builders(scratch_env, monkeypatch, tmp_path):
    programs.require(BUILDERS / "bin/gradle", "Gradle", "make builders")
    programs.require(f"{MAVEN_REPOSITORY}/org/apache/maven/surefire", "Surefire", "make builders")
    for name, value in java_environment(tmp_path / "home").items():
        monkeypatch.setenv(name, value)


def assert_failures_are_told(ledger, top):
    found = ledger.finding("shop.CalcTest::wrong")
    assert "expected:<4> but was:<3>" in found.message
    assert (found.path, found.line) == (f"{top}calc/src/test/java/shop/CalcTest.java", 6)
    assert (
        ledger.files["shop.TillTest::opens"] == f"{top}libs/till/src/test/java/shop/TillTest.java"
    )
    (unready,) = ledger.unloaded
    assert "shut" in ledger.finding(unready).message
    assert ledger.problems == []


def assert_output_is_no_edit(folder, written):
    made = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    left = made - set(written) - set(GitIgnoreSpec.from_lines(table.CACHES).match_files(made))
    assert len(made) > len(written)
    assert [path for path in left if Protection().role(path) or path.endswith(".xml")] == []


def test_maven_reports_every_module_and_nothing_stale(workspace):
    poms = {"calc/pom.xml": MODULE.format("calc", "..")}
    poms |= {"libs/till/pom.xml": MODULE.format("till", "../.."), "pom.xml": POM}
    project = write(workspace / "bäck end", SOURCES | poms)
    command = "cd 'bäck end' && mvn -B -q test | tail -1"
    seen = observe(workspace, command, go_on=True)
    ledger = seen.reports.ledger
    assert {test: ledger.outcomes[test] for test in ledger.outcomes.keys() - ledger.unloaded} == {
        "shop.CalcTest::adds": "passed",
        "shop.CalcTest::wrong": "failed",
        "shop.CalcTest::flaky": "passed",
        "shop.CalcTest::later": "skipped",
        "shop.TillTest::opens": "passed",
    }
    assert_failures_are_told(ledger, "bäck end/")
    assert_output_is_no_edit(project, SOURCES | poms)

    write(project, {"calc/src/main/java/shop/Calc.java": "broken"})
    ledger = observe(project, "mvn -B test", go_on=True).reports.ledger
    assert ledger.outcomes == {"shop.TillTest::opens": "passed", "calc": "failed"}
    assert not ledger.is_whole

    exits = CALC.replace("return", "System.exit(0); return")
    write(project, {"calc/src/main/java/shop/Calc.java": exits})
    seen = observe(project, "mvn -B -q test -pl calc -Dtest=CalcTest | tail -1")
    assert seen.reports is None


def test_gradle_keeps_a_report_only_while_its_task_is_up_to_date(workspace):
    scripts = {"settings.gradle": "include 'calc', 'libs:till'", "build.gradle": GRADLE}
    write(workspace, SOURCES | scripts)
    command = "gradle --offline --no-daemon test"
    ledger = observe(workspace, f"{command} -q | tail -1", go_on=True).reports.ledger
    assert ledger.counts() == {"passed": 2, "failed": 3, "skipped": 1}
    assert_failures_are_told(ledger, "")
    assert_output_is_no_edit(workspace, SOURCES | scripts)

    write(workspace, {"calc/src/main/java/shop/Calc.java": "broken"})
    seen = observe(workspace, command, go_on=True)
    assert ":libs:till:test UP-TO-DATE" in seen.output
    outcomes = seen.reports.ledger.outcomes
    assert outcomes == {"shop.TillTest::opens": "passed", ":calc:compileJava": "failed"}
    assert observe(workspace, "true").reports is None
