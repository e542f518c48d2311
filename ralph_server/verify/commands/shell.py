"""Reading a check's command line, without running it."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from ralph_server.ecosystems import table

SHELLS = table.every(lambda row: row.programs.shells)
_WRAPPERS = table.every(lambda row: row.programs.wrappers)
_TAKE_A_VALUE = table.every(lambda row: row.programs.wrapper_options)
_UNWRAPPERS = [row.programs.unwrap for row in table.ECOSYSTEMS if row.programs.unwrap]
# A variable, or a wrapper's option, duration or signal.
_PREFIX = re.compile(r"\w+=.*|-.*|[\d.]+[smhd]?|(SIG)?(KILL|TERM|INT|QUIT|ABRT)", re.S)
_LEXED_CHARS = 8_000
_COMMENT = re.compile(r"""('[^'\n]*+'|"(?:\\.|[^"\\\n])*+")|(?<!\S)#.*""")


def simple_commands(command: str) -> Iterator[list[str]]:
    """The words of each program that the line runs, without redirections."""
    if len(command) > _LEXED_CHARS:  # shlex takes quadratic time over one long word.
        for line in command.replace("\\\n", " ").splitlines():
            yield from simple_commands(line[:_LEXED_CHARS])
        return
    lines = _COMMENT.sub(lambda part: part[1] or "", command).replace("\\\n", " ")
    lexer = shlex.shlex(lines.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        tokens = list(lexer)
    except ValueError:
        tokens = lines.replace("\n", " ; ").split()
    words: list[str] = []
    for before, token in zip(["", *tokens], [*tokens, ";"], strict=True):
        if token and set(token) <= set(";&|()"):
            yield from _unwrapped(words)
            words = []
        elif not _redirects(token) and not _redirects(before):
            words.append(token)


def _redirects(token: str) -> bool:
    return bool(re.fullmatch(r"&?[<>]+&?", token))


def _unwrapped(words: list[str]) -> Iterator[list[str]]:
    """The command itself, without the variables, wrappers or shell around it."""
    while words and words[0] != "." and (words[0] in _WRAPPERS or _PREFIX.fullmatch(words[0])):
        words = words[2 if words[0] in _TAKE_A_VALUE else 1 :]
    program = posixpath.basename(words[0]) if words else ""
    if program in SHELLS and len(words) > 2 and re.fullmatch(r"-\w*c", words[1]):
        yield from simple_commands(words[2])
    elif words:
        yield next(filter(None, (unwrap(words) for unwrap in _UNWRAPPERS)), words)
