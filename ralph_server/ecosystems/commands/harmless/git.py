"""git status, diff and log. No listed option writes a file, reads one or runs a program."""

import os

from ralph_server.ecosystems.commands.harmless.options import COUNT, TEXT, KnownOptions, parse
from ralph_server.ecosystems.commands.harmless.place import Place

_CHANGES = r"""
    --patch --no-patch --stat(=[\d,]+)? --shortstat --numstat --summary --name-only --name-status
    --raw --check --minimal --patience --histogram -U\d+ --unified=\d+ --word-diff(=\w+)?
    --color(=\w+)? --no-color --no-ext-diff --no-textconv --no-renames --no-prefix --relative
    --ignore-all-space --ignore-space-change --ignore-blank-lines --function-context
    --diff-filter=\w+ -M --find-renames
"""
# %G has gpg check a signature, and %(describe) starts another git.
_FORMAT = r"--(pretty|format)=([^%]|%(?![-+\x20]?[G(]))*"
_COMMANDS = {
    "status": KnownOptions(
        "sbvz",
        r"""--short --branch --long --verbose --porcelain(=v?[12])? --ignored -u(no|normal|all)?
        --untracked-files(=\w+)?""",
    ),
    "diff": KnownOptions(
        "bpuwzW", f"{_CHANGES} --cached --staged --quiet --exit-code --merge-base"
    ),
    "log": KnownOptions(
        "bipuwzW",
        rf"""{_CHANGES} {_FORMAT} -\d+ --oneline --graph --all --decorate(=\w+)? --no-decorate
        --abbrev-commit --reverse --follow --first-parent --merges --no-merges --date=[\w-]+""",
        {"-n --max-count --skip": COUNT, "-S -G --grep --author --since --until": TEXT},
    ),
}


def git(words: list[str], place: Place, piped: bool) -> bool:
    """Whether this call of git only reads the workspace's repository."""
    name, *rest = words[words[:1] == ["--no-pager"] :] or [""]
    given = parse(rest, _COMMANDS[name]) if name in _COMMANDS else None
    # Git takes a folder with such a file for a repository, whose settings can name programs. The
    # agent may write all of that unasked.
    if given is None or any(os.path.lexists(folder / "HEAD") for folder in place.upwards()):
        return False
    # A path outside makes `git diff` compare any two files, as with --no-index.
    named = [".", *given.operands]
    return all(place.surely_holds(name) and not name.startswith(":") for name in named)
