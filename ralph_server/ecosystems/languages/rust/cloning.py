"""Keeping a copy of a project from building into the user's own target folder."""

from collections.abc import Mapping
from pathlib import Path

_TARGET_FOLDERS = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")


def own_variables(variables: Mapping[str, str], root: Path) -> dict[str, str]:
    """Returns the variables that give the copy a target folder of its own. In a shared one, cargo
    takes either project's build for the other's."""
    chosen = {name: Path(variables.get(name, "")) for name in _TARGET_FOLDERS}
    shared = (n for n, path in chosen.items() if path.is_absolute())
    return {name: str(root / "target") for name in shared if not chosen[name].is_relative_to(root)}
