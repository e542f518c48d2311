"""What "for this run" grants: the first words of a command, where those say what it does.

A program that is not listed has no prefix, for it may be one that runs or deletes whatever it is
given, as do sudo, env, xargs, find and rm.
"""

import re

from ralph_server.core.base.shell import Word
from ralph_server.ecosystems.commands.harmless.options import PYTHON, words_after

_NAME = r"[a-zA-Z][\w:-]*"
_SCRIPT = r"[\w./][\w./-]*\.(py|[cm]?[jt]s|sh|rb|pl)"
_LAUNCHERS = ("uv run", "poetry run", "pdm run", "pipenv run", "pnpm exec", "bundle exec", "npx")
# A pattern for each word.
_PREFIXES = (
    "mkdir",
    "pytest|unittest|jest|vitest|mocha|ctest|prove|rspec",
    "mypy|pyright|flake8|pylint|black|isort|eslint|prettier|tsc|gofmt|rustfmt|shellcheck",
    "ruff check|format",
    "git add|commit|status|diff|log|show|blame|ls-files|mv|fetch",
    "npm|pnpm|yarn|bun install|i|ci|add|remove|uninstall|update|test|ls|list|view|audit|outdated",
    f"npm|pnpm|yarn|bun run {_NAME}",
    "pnpm|yarn build|lint|typecheck",
    "pip3? install|uninstall|list|show|freeze",
    "uv pip install|uninstall|list|show|freeze",
    "uv|poetry|pdm|pipenv add|remove|install|sync|lock",
    "bundle install",
    "cargo add|remove|build|check|clippy|doc|fetch|fmt|run|test|tree|update",
    "go build|doc|fmt|get|list|test|vet",
    "go mod download|tidy",
    "cmake --build",
    "node --test",
    f"make|just|mvnw?|gradlew? :?{_NAME}",
    f"{PYTHON} manage\\.py (?!shell|dbshell){_NAME}",
    rf"{PYTHON}|node|tsx|ruby|perl|bash|sh (?!manage\.py){_SCRIPT}",
    _SCRIPT,
)


def prefix_of(words: list[Word]) -> list[str]:
    """Empty if the command is granted only as it is."""
    plain = []
    for word in words:
        if word.is_glob or word.is_expanded or not re.fullmatch(r"[\w./:-]+", word.text, re.ASCII):
            break
        plain.append(word.text)
    return plain[: _length(plain)]


def _length(words: list[str]) -> int:
    if (launched := words_after(words, (*_LAUNCHERS, f"{PYTHON} -m"))) is not None:
        inner = _length(launched[:8])
        return inner and len(words) - len(launched) + inner
    rests = (words_after(words, [prefix]) for prefix in _PREFIXES)
    return max((len(words) - len(rest) for rest in rests if rest is not None), default=0)
