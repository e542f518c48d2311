"""Putting the starting test settings back into a manifest, and leaving the rest of it."""

import tomllib
from typing import Any

Tree = dict[str, Any]


def put_back(old: Tree, new: Tree, keys: str) -> bool:
    """Gives `new` the old values of these dotted keys. Returns whether any changed."""
    # A list, so that every key is put back and not only those up to the first that differs.
    changed = [_put_back_key(old, new, key.split(".")) for key in keys.split()]
    return any(changed)


def _put_back_key(old: Any, new: Any, path: list[str]) -> bool:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        raise ValueError("not a table")
    changed = False
    for key in old.keys() | new.keys() if path[0] == "*" else path[:1]:
        if old.get(key) == new.get(key):
            continue
        if path[1:]:
            inner = new.get(key, {})
            if _put_back_key(old.get(key, {}), inner, path[1:]):
                new[key], changed = inner, True
        elif key in old:
            new[key], changed = old[key], True
        else:
            del new[key]
            changed = True
    return changed


def table_in(tree: Tree, key: str) -> Tree:
    """Returns the table under this key, which may be absent. Raises ValueError if it is none."""
    table = tree.get(key) or {}
    if not isinstance(table, dict):
        raise ValueError("not a table")
    return table


def merge_toml(old: str, new: str, keys: str) -> str | None:
    """Merges a TOML file whose test settings are these keys. See `row.Merger`."""
    import tomlkit

    tree = tomllib.loads(new)
    return tomlkit.dumps(tree) if put_back(tomllib.loads(old), tree, keys) else None
