"""package.json: the parts that control tests, and the commands behind `npm run`."""

import json
from collections.abc import Mapping

from ralph_server.ecosystems.commands.task import TaskRecipe, join
from ralph_server.ecosystems.manifests import Tree, put_back, table_in

_TEST_KEYS = "config jest vitest mocha ava tap c8 nyc eslintConfig eslintIgnore workspaces nx"
_PLACEHOLDER = 'echo "Error: no test specified" && exit 1'


def merge(old: str, new: str) -> str | None:
    """Merges package.json. See `row.Merger`."""
    start, tree = json.loads(old or "{}"), json.loads(new)
    changed = put_back(start, tree, _TEST_KEYS)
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
