"""Reading shell commands with tree-sitter, strictly or leniently.

`read` is strict, for what may run unasked. The grammar finds the operators, and refuses every
construct that is not listed here. The words between the operators are then read character by
character, because the grammar passes over some text that a shell does not, such as an escaped
space. `commands_in` is lenient: it takes any script, and tells as much as it can.
"""

import functools
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_LONGEST = 20_000
_UNDERSTOOD = re.compile(
    r"program|list|pipeline|redirected_statement|(declaration_|unset_)?command|command_name|comment"
    r"|word|number|concatenation|(raw_|ansi_c_|translated_)?string|string_content"
    r"|variable_assignment|(special_)?variable_name|simple_expansion|brace_expression"
)
_COMMAND = re.compile(r"(declaration_|unset_|test_)?command|for_statement|ERROR")
_ARGUMENT = re.compile(
    r"word|number|concatenation|(raw_|ansi_c_|translated_)?string|(simple_)?expansion|test_operator"
    r"|variable_assignment|command_substitution|brace_expression|\[\[?|for|export|declare|unset"
    r"|==|=~|regex|\$"
)
_MOST_PIPES = 1_000
"""The grammar takes quadratic time and memory over a pipeline that does not end."""
_CHUNK = 1024
_PIECE = r"""[^ \t\n\r'"\\;&|<>()`]|\\.|'[^']*+'|"(?:[^"\\]|\\.)*+\""""
_WORD = rf"(?:{_PIECE})++"
# Some commands run a substitution even if it is quoted, as in: printf -v 'a[$(rm x)]' 1
_NEVER = r"`|\$[({\[]|\\\n|[\0\r\ud800-\udfff]"
# What a shell replaces, in a word whose quoted characters are blanked out. zsh also has = and ^.
_EXPANDED = r"[${}]|^[~=^#]|[=:]~"


@dataclass(frozen=True)
class Word:
    """One argument as it is written."""

    text: str
    """Without its quotes."""
    unquoted: str
    """The same, with a space in place of each character that the quotes make plain."""

    @property
    def is_glob(self) -> bool:
        """Whether a shell would look for files that match it."""
        return any(sign in self.unquoted for sign in "*?[")

    @property
    def is_expanded(self) -> bool:
        """Whether a variable, braces or a tilde make the program get something else."""
        return bool(re.search(_EXPANDED, self.unquoted))


@dataclass(frozen=True)
class Pipeline:
    """Commands that are joined by pipes."""

    stages: list[list[Word]]
    """The words of each command, without a closing `2>&1`."""
    folder: Word | None = None
    """From a leading `cd FOLDER &&`."""


def texts(words: list[Word]) -> list[str]:
    """Returns the words without their quotes."""
    return [word.text for word in words]


def may_have_operator(command: str) -> bool:
    """Whether it has the sign of an operator, quoted or not."""
    return not set(command).isdisjoint(";&|<>\n")


def from_windows(command: str) -> str | None:
    """Returns a line of cmd.exe or PowerShell as a POSIX shell would have the same words.

    Those quote in ways of their own, so it is None if it has any sign by which one could run a
    second command, quoted or not. To them a backslash is a plain character.
    """
    alone = command.strip().removesuffix(" 2>&1")
    return None if may_have_operator(alone) or "(" in alone else alone.replace("\\", "\\\\")


def read(command: str) -> Pipeline | None:
    """Returns `[cd FOLDER &&] COMMAND [2>&1] [| COMMAND [2>&1]]...`, and None for all else."""
    command = command.strip(" \t\n")
    if len(command) > _LONGEST or command.count("|") > _MOST_PIPES or re.search(_NEVER, command):
        return None
    alone = command.removesuffix(" 2>&1")
    if not may_have_operator(alone):
        # There is nothing for the grammar to find, and it refuses sound words such as s/a$/b/.
        words = _words(alone)
        return Pipeline([words]) if words else None
    # Shells differ on where a string with an escaped quote ends, and so on what is an operator.
    parts = None if re.search(r"\\['\"]", command) else _split(command.encode())
    return _joined(parts) if parts else None


def commands_in(script: str) -> list[list[str]]:
    """Returns the words of each command in a script, without quotes and redirections.

    The lines of a here-document count too, as they may be given to a shell.
    """
    script = re.sub(r"\\\r?\n", " ", script)
    if not re.search(r"[;&|<>\n#]", script) and (words := _words(script)):
        return [texts(words)]
    commands, documents = _scan(script)
    return commands + [words for document in documents for words in _scan(document)[0]]


def parse_line(command: str) -> "Node | None":
    """Returns the syntax tree of a command line, or None if it is too long or has an error."""
    if len(command) > _LONGEST or command.count("|") > _MOST_PIPES:
        return None
    root = _parse(command.encode(errors="surrogateescape"))
    return None if root.has_error else root


def _scan(script: str) -> tuple[list[list[str]], list[str]]:
    """Returns the script's commands, and the text of its here-documents."""
    pipes = [pipe.start() for pipe in re.finditer(r"(?<!\|)\|(?!\|)", script)]
    end = pipes[_MOST_PIPES] if len(pipes) > _MOST_PIPES else None
    source = script[:end].encode(errors="replace")
    commands, documents = [list[str]()], list[str]()
    # Each node comes with the command that it is an argument of, if any.
    waiting: list[tuple[Node, list[str] | None]] = [(_parse(source), None)]
    while waiting:
        node, words = waiting.pop()
        children = node.children
        if node.type == "heredoc_body":
            documents.append(source[node.start_byte : node.end_byte].decode(errors="replace"))
        elif _COMMAND.fullmatch(node.type):
            commands.append(words := [])
        elif _ARGUMENT.fullmatch(node.type):
            written = source[node.start_byte : min(node.end_byte, node.start_byte + _LONGEST)]
            if words is not None:
                words.append(_word(written.decode(errors="replace")).text)
            children, words = [] if node.type == "string" else children, None
        elif node.type == "file_redirect":
            # The grammar takes the arguments after a redirection for more of its targets.
            children, words = node.children_by_field_name("destination")[1:], commands[-1]
        elif node.type in ("do_group", "herestring_redirect"):
            words = None
        waiting += ((child, words) for child in reversed(children))
    return [words for words in commands if words], documents


def _joined(parts: list[tuple[str, str, str]]) -> Pipeline | None:
    folder, stages = None, list[list[Word]]()
    for before, text, after in parts:
        words = _words(text)
        if words is None:
            return None
        if before == "2>&1":
            if words or after == "&&":
                return None
        elif not words or (after == "2>&1" and not re.fullmatch(rf"(?:{_PIECE}|\s)*[ \t]", text)):
            return None
        elif after != "&&":
            stages.append(words)
        elif not before and len(words) == 2 and words[0].unquoted == "cd":
            folder = words[1]
        else:
            return None
    # The rest of the line is no command.
    if any(word.unquoted.startswith("#") for words in stages[:-1] for word in words):
        return None
    return Pipeline(stages, folder)


def _split(source: bytes) -> list[tuple[str, str, str]] | None:
    """The text between the operators, each with the operator before it and the one after it."""
    root = _parse(source)
    if root.has_error:
        return None
    parts, before, start, waiting = [], "", 0, [root]
    while waiting:
        node = waiting.pop()
        if node.type in ("&&", "|", "file_redirect"):
            operator = source[node.start_byte : node.end_byte].decode()
            if operator not in ("&&", "|", "2>&1"):
                return None
            parts.append((before, source[start : node.start_byte].decode(), operator))
            before, start = operator, node.end_byte
        elif node.is_named and not _UNDERSTOOD.fullmatch(node.type):
            return None
        else:
            waiting += reversed(node.children)
    return [*parts, (before, source[start:].decode(), "")]


def _words(text: str) -> list[Word] | None:
    if not re.fullmatch(rf"(?:[ \t]|{_WORD})*+", text):
        return None
    return [_word(written) for written in re.findall(_WORD, text)]


def _word(written: str) -> Word:
    text = unquoted = ""
    for piece in re.findall(rf"{_PIECE}|[\s\S]", written):
        if len(piece) == 1:
            plain = shown = piece
        elif piece[0] == '"':
            plain = re.sub(r'\\([$"\\])', r"\1", piece[1:-1])
            has_variable = re.search(r'\$[^"\\|) ]', re.sub(r"\\.", " ", piece))
            shown = ("$" if has_variable else " ") * len(plain)
        else:
            plain = piece[1:-1] if piece[0] == "'" else piece[1]
            shown = " " * len(plain)
        text, unquoted = text + plain, unquoted + shown
    return Word(text, unquoted)


def _parse(source: bytes) -> "Node":
    import tree_sitter

    # Other threads get a turn between chunks.
    return tree_sitter.Parser(_bash()).parse(lambda at, _: source[at : at + _CHUNK]).root_node


@functools.cache
def _bash() -> "Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())
