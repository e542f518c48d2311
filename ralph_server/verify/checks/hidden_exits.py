"""Exit codes that a check's own shell line would drop.

A shell gives a pipe the exit code of its last program, and a loop that of its last turn. So
`sh suite.sh | tail` cannot fail. `pipefail` is no cure: dash lacks it, and it fails `yes | cmd`.
Instead, each command that decides the check and whose exit code is dropped is made to note it.
"""

import itertools
import posixpath
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ralph_server.core.base import shell
from ralph_server.ecosystems.reports.retries import asks_for_failed_tests

if TYPE_CHECKING:
    from tree_sitter import Node

_FILTERS = "tail|head|tee|cat|sed|cut|sort|uniq|tr|fold|nl|wc|ts|column|more|less|xcpretty"
_ASIDES = rf"echo|printf|date|sleep|cd|popd|rm|rmdir|{_FILTERS}"
"""Programs that print or tidy up after the one that decides."""
_GREPS = ("grep", "egrep", "fgrep")
_LOOP = r"\b(?:for|while\s+(?:IFS=\S*\s+)?read)\s"
"""The start of a loop over a list. Any other loop waits or retries."""
_HIDES = re.compile(rf"(?<!\|)\|&?\s*(?:{_FILTERS})\b|{_LOOP}.{{1,500}}?[\s;]do\b", re.S | re.I)
_OWN_CARE = re.compile(r"pipefail|PIPESTATUS|\bset -[a-z]*e")
_LEAVES_LOOP = re.compile(r"\b(?:break|continue|exit|return)\b")
_JOINED = ("list", "pipeline", "redirected_statement")
_GROUPS = ("program", "subshell", "compound_statement", "do_group")
_LOOPS = ("for_statement", "while_statement")
_NOT_ENTERED = ("if_statement", "case_statement", "function_definition")
_KILLED_BY_PIPE = 141
_DRAIN = "head -c 67108864 >/dev/null"
"""Lets a program write to its end, and still stops one that has none, such as `yes`."""


class HiddenExit(NamedTuple):
    """A command that failed, in a check whose shell exited with 0."""

    command: str
    code: int

    def describe(self) -> str:
        """Return the sentence that ends the check's output."""
        return f"`{self.command}` exited with {self.code}, which fails the check."


@dataclass(frozen=True)
class _Command:
    """A simple or compound command, with its redirections. `start` and `end` count bytes."""

    node: "Node"
    start: int
    end: int

    @property
    def words(self) -> list[str]:
        """A simple command's program, without its folder, and its arguments."""
        name = self.node.child_by_field_name("name") if self.node.type == "command" else None
        if name is None:
            return []
        arguments = map(_text, self.node.children_by_field_name("argument"))
        return [posixpath.basename(_text(name)), *arguments]

    @property
    def program(self) -> str:
        """Empty for a compound command."""
        return next(iter(self.words), "")


_Pipe = list[_Command]
_Chain = list[tuple[str, _Pipe]]
"""Pipes, each with the `&&` or `||` before it."""


class _Wrap(NamedTuple):
    """Text to put around a part of the line. `{}` in it stands for the call that notes the exit."""

    start: int
    end: int
    before: str = "{{ "
    after: str = "; {}; }}"


class WatchedLine:
    """A check's line, and the parts of it whose exit codes must be noted."""

    def __init__(self, line: str) -> None:
        self._source = line.encode(errors="surrogateescape")
        root = _parse(line)
        self.wraps = list(_in_group(root)) if root else []

    def noting_in(self, file: Path) -> str:
        """Return a line that does the same, and writes the parts' exit codes to the file."""
        inserts = []
        for number, wrap in enumerate(self.wraps):
            call = f"ralph_exit {number}"
            # An outer part comes first in the list, so it opens first and closes last.
            inserts.append((wrap.start, number, wrap.before.format(call)))
            inserts.append((wrap.end, -number - 1, wrap.after.format(call)))
        source = self._source
        for at, _, text in sorted(inserts, reverse=True):
            source = source[:at] + text.encode() + source[at:]
        note = f'set -- "$1" "$?"; echo "$1 $2" >>{shlex.quote(str(file))}; return "$2"'
        return f"ralph_exit() {{ {note}; }}; {source.decode(errors='surrogateescape')}"

    def first_failure(self, file: Path) -> HiddenExit | None:
        """Return the first failure that the line noted in the file."""
        noted = file.read_text(errors="replace") if file.is_file() else ""
        for number, code in re.findall(r"(?m)^(\d{1,5}) ([1-9]\d{0,2})$", noted):
            if int(code) != _KILLED_BY_PIPE and int(number) < len(self.wraps):
                wrap = self.wraps[int(number)]
                text = self._source[wrap.start : wrap.end].decode(errors="replace")
                return HiddenExit(text, int(code))
        return None


def cannot_be_watched(line: str) -> bool:
    """Return whether the line has a pipe or a loop that may drop an exit code unseen."""
    if not _HIDES.search(line) or _OWN_CARE.search(line):
        return False
    if (root := _parse(line)) is None:
        return True
    scripts = (
        script
        for words in shell.commands_in(line)
        for option, script in itertools.pairwise(words)
        if re.fullmatch(r"-\w*c", option)
    )
    return any(map(_HIDES.search, [*scripts, *_not_entered(root)]))


def _not_entered(root: "Node") -> Iterator[str]:
    """The text of each statement whose insides are not watched."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type in _NOT_ENTERED:
            yield _text(node)
        else:
            waiting += node.named_children


def _parse(line: str) -> "Node | None":
    """None where nothing can be dropped, or the line cannot safely be added to."""
    if sys.platform == "win32" or not re.search(r"[|;\n]", line):
        return None
    return None if re.search(r"<<|PIPESTATUS|\r", line) else shell.parse_line(line)


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _in_group(group: "Node", *, is_dropped: bool = False) -> Iterator[_Wrap]:
    """A group is decided by its last statement that does more than print or tidy up, and by
    earlier calls of the same program. `is_dropped` says that the group's own exit code is."""
    statements = [
        _chain(node)
        for node in group.named_children
        if node.type != "comment" and not (node.next_sibling and node.next_sibling.type == "&")
    ]
    working = [chain for chain in statements if not _is_aside(chain)]
    for chain in working:
        if chain is working[-1] or _is_repeated(chain, working[-1]):
            if (is_dropped or chain is not statements[-1]) and not _is_condition(chain):
                yield _Wrap(chain[0][1][0].start, chain[-1][1][-1].end)
            yield from _in_chain(chain)


def _is_aside(chain: _Chain) -> bool:
    return all(re.fullmatch(_ASIDES, command.program) for _, pipe in chain for command in pipe)


def _is_repeated(chain: _Chain, last: _Chain) -> bool:
    """As in `sh suite.sh a; sh suite.sh b`."""
    words, last_words = (one[-1][1][0].words for one in (chain, last))
    return bool(words) and words[:2] == last_words[:2] and not asks_for_failed_tests(last_words)


def _is_condition(chain: _Chain) -> bool:
    """As in `[ -f "$name" ] && sh "$name"`, which is false and has not failed."""
    first = chain[0][1][0]
    return len(chain) > 1 and (first.node.type == "test_command" or first.program == "test")


def _in_chain(chain: _Chain) -> Iterator[_Wrap]:
    """What stands before a `||` may fail, unless the `||` only ends the check as failed."""
    rescues = (
        at for at, (operator, pipe) in enumerate(chain) if operator == "||" and not _gives_up(pipe)
    )
    first = max(rescues, default=0)
    for _, pipe in chain[first:]:
        if pipe[0].node.type != "negated_command":
            yield from _in_pipe(pipe, is_last=pipe is chain[-1][1])


def _gives_up(pipe: _Pipe) -> bool:
    return pipe[0].program in ("exit", "false") and pipe[0].words[1:] != ["0"]


def _in_pipe(pipe: _Pipe, *, is_last: bool) -> Iterator[_Wrap]:
    if not _is_filter(pipe[-1]):
        yield from _in_command(pipe[-1])
        return
    working = [c for c in pipe if not (_is_filter(c) or c.program in _GREPS)]
    if not working:
        return
    source = working[-1]
    # A reader that quits early would kill the source, or make it exit with an error.
    quitters = [c for c in pipe if c.start > source.start and c.program in ("head", "sed")]
    if not is_last and any(command.program == "head" for command in quitters):
        return  # It may only wait for a first line, as from a server.
    yield _Wrap(source.start, source.end, "( trap '{}' EXIT; ", " )")
    yield from _in_command(source)
    yield from (_Wrap(c.start, c.end, after=f" && {_DRAIN}; }}}}") for c in quitters)


def _is_filter(command: _Command) -> bool:
    """Whether it passes output on, and does not judge it as `grep -q` does."""
    if command.program in _GREPS:
        options = "".join(word for word in command.words if re.fullmatch(r"-[a-zA-Z]+", word))
        return "v" in options and "q" not in options
    return bool(re.fullmatch(_FILTERS, command.program))


def _in_command(command: _Command) -> Iterator[_Wrap]:
    node = command.node
    if node.type in _GROUPS:
        yield from _in_group(node)
    has_list = node.type in _LOOPS and re.match(_LOOP, _text(node))
    body = node.child_by_field_name("body") if has_list else None
    # A loop that can be left early retries, waits, or sees to its failures itself.
    if body and not _LEAVES_LOOP.search(_text(body)):
        yield from _in_group(body, is_dropped=True)


def _chain(statement: "Node") -> _Chain:
    """The grammar nests `a && b 2>&1 | c` as no shell does, so the parts are grouped anew."""
    chain: _Chain = [("", [])]
    for node in _parts(statement):
        pipe = chain[-1][1]
        if node.type in ("&&", "||"):
            chain.append((node.type, []))
        elif node.type == "file_redirect" and node.prev_sibling:
            pipe[-1] = replace(pipe[-1], end=node.end_byte)
        elif node.is_named and node.type != "comment":
            pipe.append(_Command(node, node.start_byte, node.end_byte))
    return chain


def _parts(statement: "Node") -> Iterator["Node"]:
    waiting = [statement]
    while waiting:
        node = waiting.pop()
        if node.type in _JOINED:
            waiting += reversed(node.children)
        else:
            yield node
