"""The parts of pyproject.toml and setup.cfg that control tests."""

import configparser
import io
import re

from ralph_server.ecosystems.manifests import merge_toml

_PYPROJECT = """
    tool.pytest tool.coverage tool.tox tool.ruff tool.mypy tool.pyright tool.black tool.pylint
    tool.poe tool.taskipy tool.pdm.scripts tool.hatch.envs.*.scripts project.entry-points.pytest11
"""
_SETUP_SECTIONS = re.compile(r"tool:pytest|pytest|aliases|flake8|(mypy|coverage|tox|testenv).*")


def merge_pyproject(old: str, new: str) -> str | None:
    """Merges pyproject.toml. See `row.Merger`."""
    return merge_toml(old, new, _PYPROJECT)


def merge_setup(old: str, new: str) -> str | None:
    """Merges setup.cfg. See `row.Merger`."""
    before, after = _sections(old), _sections(new)
    merged = {name: keys for name, keys in after.items() if not _SETUP_SECTIONS.fullmatch(name)}
    merged |= {name: keys for name, keys in before.items() if _SETUP_SECTIONS.fullmatch(name)}
    if merged == after:
        return None
    parser, text = configparser.RawConfigParser(), io.StringIO()
    parser.read_dict(merged)
    parser.write(text)
    return text.getvalue()


def _sections(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.RawConfigParser()
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error.message) from error
    return {name: dict(parser[name]) for name in parser.sections()}
