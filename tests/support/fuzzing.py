"""Damaged versions of real inputs, for the parsers that this project wrote."""

import contextlib
import json
import re
import tempfile
from pathlib import Path

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.shell import commands_in
from ralph_server.ecosystems.output.findings import read_findings, read_tally
from ralph_server.ecosystems.reports import junit
from ralph_server.ecosystems.reports.reader import Reports
from ralph_server.ecosystems.reports.reporter import BadReport, Wishes
from ralph_server.ecosystems.signs.choices import choices_in
from ralph_server.ecosystems.syntax.tree import Unparsed
from ralph_server.host.taskfiles.task_file import parse_plan
from ralph_server.service.input import grammar
from ralph_server.verify.cheats.flags import language_of
from ralph_server.verify.check_command import Tree

CAPTURES = sorted((Path(__file__).parents[1] / "ecosystems/findings/captures").iterdir())
RECORDS = [
    {"kind": "start", "runner": "pytest", "rerun": {"argv": ["pytest"], "cwd": ".", "env": {}}},
    {"kind": "test", "id": "t.py::a[0x123456]", "outcome": "listed", "file": "t.py"},
    {"kind": "test", "id": "t.py::b", "outcome": "failed", "message": "no", "path": "a", "line": 3},
    {"kind": "test", "id": "u.py", "outcome": "skipped", "path": "calc.py", "unloaded": True},
    {"kind": "outside", "paths": ["/other/calc.py"]},
    {"kind": "doubt", "message": "Edited."},
    {"kind": "end"},
]
STORIES = [
    {"id": "a", "title": "A", "passes": False, "priority": 1, "dependsOn": []},
    {"title": "B"},
]
CHECKLIST = "# Plan\n\n- [ ] One `x`\n  verify: `make`\n- [x] Two\n\n### Task 3: C\n- [~] Three\n"
MAKEFILE = (
    "A := $(B) x\ninclude b.mk\ntest: unit\n\t@cd . && \\\n\t$(A) sh ci.sh # all\nunit: ; a\n"
)
JUNIT = """<?xml version="1.0" encoding="ISO-8859-1"?>
<testsuites><testsuite name="calc" file="t.py"><properties><property name="a"/></properties>
<testcase classname="t.T" name="adds" time="0.1"/>
<testcase classname="t.T" name="subtracts &amp; more" file="t.py">
<failure message="no" type="E"><![CDATA[at run (t.py:3)
File "t.py", line 4]]></failure><system-out>said</system-out></testcase>
<testcase name="waits" status="notrun"><skipped message="later"/></testcase>
<testcase name="flakes"><rerunFailure message="once"/></testcase>
<error message="collection failure">trace</error></testsuite></testsuites>
"""
SOURCES = {
    "test_a.py": "@mark(\n    'a')\nclass TestA(B):\n    def test_a(self):  # it\n"
    '        """Doc"""\n        assert f([1], {2: "x\\""})\n',
    "a.test.js": "describe('a', () => { // it\n"
    '  it.each([1])(`b ${c}`, () => f(/x[)]/, "y"))\n})\n',
    "a_test.go": "package a\n/* c */\nfunc TestA(t *testing.T) {\n\tf(`x`, \"y\", 'z')\n}\n",
    "lib.rs": '#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() { f(r#"x"#, "y", \'z\'); }\n}\n',
}
BRANCHES = [
    "A = {1: 'a'}\nif n == 2 and s in ('a', B): return A[n]\nelif s.equals('b'): x = 3\n",
    "fn f() { if let Some(2) = n { m!(3) } else { match n { 4 | 5 => 'a', _ => 6 } } }\n",
    'int f() { switch (n) { case 2: return 3; } return !strcmp(s, "a") ? 4 : 5; }\n',
    "my %h = (2 => 3);\nreturn <<E unless $n == 4;\n$h{$n}\nE\n",
]
PIECES = [
    "\n",
    " ",
    "\t",
    '"',
    "'",
    "\\",
    "[",
    "{",
    "(",
    ":",
    "-",
    "0",
    "9" * 30,
    "null",
    "\0",
    "é",
]


def _report(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "1-1.jsonl").write_text(text)
        reports = Reports(Wishes(folder, 0), str)
        reports.read_folder(Path(folder))
        json.dumps(list(reports.ledger.rows()))


def _junit(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "junit.xml").write_text(text)
        files = [(f"{folder}/junit.xml", junit.PrintedPaths(folder))]
        records = []
        # Not through `Reports.read`, which would take a crash for a damaged report.
        with contextlib.suppress(BadReport):
            records.extend(junit.report("junit", folder, files))
        json.dumps(records)


def _sources(text):
    for name in SOURCES:
        language_of(name).find_tests(name, text)


def _cases(text):
    for suffix in ("py", "js", "go", "rs", "c", "java", "kt", "rb", "pm"):
        language = language_of(f"a.{suffix}")
        with contextlib.suppress(Unparsed):
            choices_in(language.mask(language.source(f"a.{suffix}", text)))


def _command(text):
    commands_in(text)  # The time that a worker takes is not this process's.
    files = {"Makefile": text.encode(), "ci.sh": text.encode()}
    Tree("/project", files, files).read("make test && sh ci.sh")


PARSERS = {
    "output": (
        lambda text: (read_findings(text), read_tally(text)),
        [c.read_text() for c in CAPTURES],
    ),
    "reports": (_report, ["".join(json.dumps(record) + "\n" for record in RECORDS)]),
    "JUnit XML": (_junit, [JUNIT]),
    "tests in source": (_sources, list(SOURCES.values())),
    "cases in source": (_cases, BRANCHES),
    "checklists": (lambda text: parse_plan("PLAN.md", text), [CHECKLIST]),
    "prd.json": (lambda text: parse_plan("prd.json", text), [json.dumps({"userStories": STORIES})]),
    "/goal": (
        grammar.parse,
        ['/goal fix "it" --verify "pytest -q" --hours 90m', "resume -m “a b”"],
    ),
    "checks": (_command, [MAKEFILE]),
}


def read(parser, text):
    """A refusal is an answer. Any other exception is a crash."""
    with contextlib.suppress(Refusal):
        PARSERS[parser][0](text)


def damaged(parser, chance):
    words = re.findall(r"\w+|\s+|.", chance.choice(PARSERS[parser][1]))
    for _ in range(chance.randint(1, 6)):
        at = chance.randint(0, len(words))
        more = chance.choice(
            [[], [chance.choice(PIECES)], chance.sample(words, min(3, len(words)))]
        )
        words[at : at + chance.choice([0, 1, 1, 5])] = more
    return "".join(words)


def growing(parser, chance):
    """A function from a size to a damaged input in which one piece is repeated to that size."""
    text = damaged(parser, chance)
    at = chance.randint(0, len(text))
    piece = text[at : at + chance.choice([1, 2, 5, 40])] or chance.choice(PIECES)
    return lambda size: text[:at] + piece * (size // len(piece)) + text[at:]


def crashes(parser, texts):
    found = []
    for text in texts:
        try:
            read(parser, text)
        except Exception as error:
            found.append(f"{error!r:.100} on {text!r:.300}")
    return found
