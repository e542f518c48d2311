"""Which changes to package.json's scripts are changes to the test settings."""

import json

import pytest

from ralph_server.ecosystems.languages.node.settings import merge_package
from ralph_server.verify.guard.mixed import with_starting_tests

PLACEHOLDER = 'echo "Error: no test specified" && exit 1'


@pytest.mark.parametrize(
    ("old", "new", "merged"),
    [
        ({"test": PLACEHOLDER}, {"test": "jest", "pretest": "tsc"}, None),
        ({}, {"test": "jest"}, None),
        ({"test": "jest"}, {"test": "jest", "build": "tsc", "prebuild": "true"}, None),
        ({"test": "jest"}, {"test": "true", "build": "tsc"}, {"test": "jest", "build": "tsc"}),
        ({"test": "jest"}, {"test": "jest", "pretest": "rm -r test"}, {"test": "jest"}),
        ({"test": "jest", "pretest": "tsc"}, {}, {"test": "jest", "pretest": "tsc"}),
    ],
)
def test_only_the_starting_scripts_and_their_hooks_are_put_back(old, new, merged):
    text = merge_package(json.dumps({"scripts": old}), json.dumps({"scripts": new}))
    assert (text and json.loads(text)["scripts"]) == merged


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_a_manifest_in_another_encoding_keeps_the_agents_other_changes(encoding):
    def manifest(version, test):
        fields = {"author": "René Müller", "version": version, "scripts": {"test": test}}
        return json.dumps(fields, ensure_ascii=False).encode(encoding)

    merged = with_starting_tests("package.json", manifest("1", "jest"), manifest("2", "true"))
    assert json.loads(merged.decode(encoding)) == json.loads(manifest("2", "jest").decode(encoding))
