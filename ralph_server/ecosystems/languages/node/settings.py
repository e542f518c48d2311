"""The parts of package.json and deno.json that control tests, and what `npm run` runs."""

import json
import re
from collections.abc import Mapping

from ralph_server.ecosystems.folder import join
from ralph_server.ecosystems.manifests import Tree, put_back, table_in
from ralph_server.ecosystems.row import TaskRecipe

_PACKAGE_KEYS = "config jest vitest mocha ava tap c8 nyc eslintConfig eslintIgnore workspaces nx"
_PLACEHOLDER = 'echo "Error: no test specified" && exit 1'

_DENO_KEYS = "test exclude lint fmt compilerOptions permissions workspace importMap scopes links"
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])", re.DOTALL)
_LIBRARY = ("jsr:", "npm:", "node:", "http:", "https:")
_PATH = ("./", "../", "/", "file:")


def merge_package(old: str, new: str) -> str | None:
    """Merges package.json. See `row.Merger`."""
    start, tree = json.loads(old or "{}"), json.loads(new)
    changed = put_back(start, tree, _PACKAGE_KEYS)
    scripts = _with_starting_scripts(table_in(start, "scripts"), table_in(tree, "scripts"))
    if scripts != table_in(tree, "scripts"):
        tree["scripts"], changed = scripts, True
    return json.dumps(tree, indent=2) + "\n" if changed else None


def _with_starting_scripts(old: Tree, new: Tree) -> Tree:
    """A new script is no setting, unless npm runs it before or after one that was there."""
    settings = {name: script for name, script in old.items() if script != _PLACEHOLDER}
    hooks = {when + name for name in settings for when in ("pre", "post")}
    return {name: script for name, script in new.items() if name not in hooks} | settings


def read_task(call: list[str], base: str, texts: Mapping[str, bytes]) -> TaskRecipe | None:
    """Returns the scripts that the call runs, with their `pre` and `post` scripts."""
    try:
        scripts = dict(json.loads(texts[join(base, "package.json")])["scripts"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    names = [word for word in call[1:] if word != "run"]
    found = [scripts.get(prefix + name) for name in names for prefix in ("pre", "", "post")]
    commands = [script for script in found if isinstance(script, str)]
    return TaskRecipe(base, commands, join(base, "package.json")) if commands else None


def merge_deno(old: str, new: str) -> str | None:
    """Returns today's deno.json with the starting settings, or None if those have not changed.

    A new task is no setting, and neither is a new or upgraded dependency.
    """
    start, tree = _parse(old or "{}"), _parse(new)
    changed = put_back(start, tree, _DENO_KEYS)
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
