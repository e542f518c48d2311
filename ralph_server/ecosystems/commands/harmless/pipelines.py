"""Whether every command of a pipeline is harmless: it only reads, or runs the checks' tests.

No listed option follows a link, reads another file, writes one, runs a program or waits.
"""

import os
import re
from pathlib import Path

from ralph_server.core.base.shell import Word
from ralph_server.ecosystems.commands.harmless.options import (
    COUNT,
    TEXT,
    Arguments,
    KnownOptions,
    parse,
)
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.ecosystems.commands.harmless.testing import Checks, runs_tests

_COLOR = r"--colou?r(=(never|auto|always))?"
_LS = KnownOptions(
    "1aAdFhilnprRsStU",
    f"--all --almost-all --directory --human-readable --recursive {_COLOR}",
)
_ENDS = KnownOptions("qv", r"-\d{1,6} --quiet", {"-n --lines -c --bytes": COUNT})
_GREP = KnownOptions(
    "abcEFGhHiIlLnoPqrsvwx",
    rf"""-\d{{1,3}} --recursive --line-number --ignore-case --invert-match --count --word-regexp
    --extended-regexp --fixed-strings --files-with-matches --files-without-match --only-matching
    --no-filename --with-filename --no-messages --quiet --line-buffered {_COLOR}""",
    {
        "-A -B -C -m --after-context --before-context --max-count": COUNT,
        "-e --regexp --include --exclude --exclude-dir": TEXT,
    },
)
_READERS = {"ls": _LS, "head": _ENDS, "tail": _ENDS, "grep": _GREP}
_CREDENTIAL = (
    rb"(?i)://(?!git@)[^/\s]*@|\[(http|credential)|(token|pass|secret|api-?key)\w{0,99}\s{0,99}="
)

_CHANGES = r"""
    --patch --no-patch --stat(=[\d,]+)? --shortstat --numstat --summary --name-only --name-status
    --raw --check --minimal --patience --histogram -U\d+ --unified=\d+ --word-diff(=\w+)?
    --color(=\w+)? --no-color --no-ext-diff --no-textconv --no-renames --no-prefix --relative
    --ignore-all-space --ignore-space-change --ignore-blank-lines --function-context
    --diff-filter=\w+ -M --find-renames
"""
# %G has gpg check a signature, and %(describe) starts another git.
_FORMAT = r"--(pretty|format)=([^%]|%(?![-+\x20]?[G(]))*"
_GIT = {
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


def is_harmless(stages: list[list[Word]], place: Place, checks: Checks) -> bool:
    """Whether each command only reads the workspace, or runs the tests that the checks run."""
    return all(_passes(words, place, checks, piped=at > 0) for at, words in enumerate(stages))


def _passes(words: list[Word], place: Place, checks: Checks, *, piped: bool) -> bool:
    if place.folder == place.workspace and not piped and words in checks.written:
        return True
    arguments = place.arguments(words)
    if arguments is None or words[0].is_glob:
        return False
    program, *rest = arguments
    if program == "git":
        return _git(rest, place)
    if program not in _READERS:
        return runs_tests(arguments, place, checks)
    given = parse(rest, _READERS[program])
    if given is None:
        return False
    if program == "ls":
        return all(map(place.surely_holds, given.operands or ["."]))
    return _grep(given, place, piped) if program == "grep" else _reads(given.operands, place, piped)


def _grep(given: Arguments, place: Place, piped: bool) -> bool:
    """Whether this call of grep reads only the workspace or its pipe, and no git credential."""
    files = given.operands if given.values("-e", "--regexp") else given.operands[1:]
    if not given.values("-r", "--recursive"):
        return _reads(files, place, piped)
    files = files or ["."]
    return _reads(files, place, piped) and (
        _leaves_out_git(given) or not any(_has_git_credential(place.resolved(f)) for f in files)
    )


def _reads(files: list[str], place: Place, piped: bool) -> bool:
    """Whether it reads only the workspace or its pipe. With neither, it could wait for ever."""
    return bool(files or piped) and all(map(place.surely_holds, files))


def _leaves_out_git(given: Arguments) -> bool:
    # Beside --exclude, --include no longer keeps other files out.
    wanted = [] if given.values("--exclude") else given.values("--include")
    by_suffix = bool(wanted) and all(re.fullmatch(r"\*\.\w+", glob) for glob in wanted)
    return by_suffix or ".git" in given.values("--exclude-dir")


def _has_git_credential(top: Path) -> bool:
    """`grep -r x .` passes through `.git`. Git's settings are what `git log` would not show."""
    for folder, folders, files in os.walk(top):
        if ".git" not in Path(folder).relative_to(top).parts:
            continue
        if "HEAD" in files:
            folders[:] = set(folders) & {"modules", "worktrees"}
        for name in files:
            if "config" in name or "credential" in name:
                try:
                    if re.search(_CREDENTIAL, Path(folder, name).read_bytes()):
                        return True
                except OSError:
                    return True
    return False


def _git(words: list[str], place: Place) -> bool:
    """Whether this call of git only reads the workspace's repository."""
    name, *rest = words[words[:1] == ["--no-pager"] :] or [""]
    given = parse(rest, _GIT[name]) if name in _GIT else None
    # Git takes a folder with such a file for a repository, whose settings can name programs. The
    # agent may write all of that unasked.
    if given is None or any(os.path.lexists(folder / "HEAD") for folder in place.upwards()):
        return False
    # A path outside makes `git diff` compare any two files, as with --no-index.
    named = [".", *given.operands]
    return all(place.surely_holds(name) and not name.startswith(":") for name in named)
