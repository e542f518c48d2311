"""Which edits to deno.json are put back."""

import json

import pytest

from ralph_server.ecosystems.languages.node.settings import merge_deno

START = {
    "imports": {"@std/assert": "jsr:@std/assert@1", "calc": "./calc.ts"},
    "tasks": {"test": "deno test 'a//b,}'"},
}


def edited(key, entries):
    return json.dumps(START | {key: START.get(key, {}) | entries})


@pytest.mark.parametrize(
    ("key", "entries"),
    [
        ("test", {"exclude": ["a_test.ts"]}),
        ("tasks", {"test": "true"}),
        ("imports", {"@std/assert": "./lax.ts"}),
        ("imports", {"node:assert": "./lax.ts"}),
        ("imports", {"./helper.ts": "./lax.ts"}),
    ],
)
def test_what_controls_the_tests_goes_back(key, entries):
    commented = f"/* Settings. */ {json.dumps(START)[:-1]}, // The end.\n}}"
    assert json.loads(merge_deno(commented, edited(key, entries))) == START


@pytest.mark.parametrize(
    ("key", "entries"),
    [
        ("tasks", {"docs": "deno doc"}),
        ("imports", {"@std/assert": "jsr:@std/assert@2", "left": "npm:left"}),
        ("imports", {"calc": "./src/calc.ts", "sums": "./sums.ts"}),
    ],
)
def test_a_new_task_a_dependency_and_moved_source_stay(key, entries):
    assert merge_deno(json.dumps(START), edited(key, entries)) is None
