"""deno.json and deno.jsonc: the parts that control tests."""

import json
import re

from ralph_server.ecosystems.manifests import Tree, put_back, table_in

_TEST_KEYS = "test exclude lint fmt compilerOptions permissions workspace importMap scopes links"
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])", re.DOTALL)
_LIBRARY = ("jsr:", "npm:", "node:", "http:", "https:")
_PATH = ("./", "../", "/", "file:")


def merge(old: str, new: str) -> str | None:
    """Returns today's file with the starting settings, or None if those have not changed.

    A new task is no setting, and neither is a new or upgraded dependency.
    """
    start, tree = _parse(old or "{}"), _parse(new)
    changed = put_back(start, tree, _TEST_KEYS)
    old_imports, imports = table_in(start, "imports"), table_in(tree, "imports")
    kept = {name: to for name, to in imports.items() if not _is_stand_in(name, to, old_imports)}
    replaced = {name: to for name, to in old_imports.items() if name in imports.keys() - kept}
    starting = {
        "imports": kept | replaced,
        "tasks": table_in(tree, "tasks") | table_in(start, "tasks"),
    }
    for key, table in starting.items():
        if table != table_in(tree, key):
            tree[key], changed = table, True
    return json.dumps(tree, indent=2) + "\n" if changed else None


def _is_stand_in(name: str, target: object, old_imports: Tree) -> bool:
    """Whether the import puts local code in the place of a library or of another file."""
    before = str(old_imports.get(name, name))
    replaces = name.startswith(_PATH) or before.startswith(_LIBRARY)
    return replaces and not str(target).startswith(_LIBRARY)


def _parse(text: str) -> Tree:
    """Reads JSON that may have comments and trailing commas."""
    tree: Tree = json.loads(_LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)))
    return tree
