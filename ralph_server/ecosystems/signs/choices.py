"""The places where code chooses by a value: a condition, an arm of a switch, a row of a table.

Each number and string is followed up the syntax tree to the place that uses it, and through the
name that it is given, if any. Grammars name their nodes much alike, so this serves every language.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tree_sitter import Node

from ralph_server.ecosystems.signs.sign import MaskedCode
from ralph_server.ecosystems.signs.values import NUMBER, Value, number, string, strings_in_pattern
from ralph_server.ecosystems.syntax.tree import parts_of

Use = Literal["equal", "search", "table"]
"""A value is compared with a whole value, is sought in one, or is in a table that is looked up."""

_EQUALS = {"==", "===", "!=", "!==", "eq", "ne", "is", "is not"}
_SEARCHES = {"in", "not in", "!in", "=~", "!~"}
_DIFFERS = {"!=", "!==", "ne", "is not", "not in", "!in", "!~"}
_ALTERNATIVES = {"or", "||", "??"}
_JOINS = {"and", "&&", "not", "!", *_ALTERNATIVES}
_ARROWS = (":", "=>", "->", "then")

# Types of nodes.
_OPERATION = re.compile(r"binary.*|(comparison|boolean|not)_operator|(equality|in)_expression")
_CALL = re.compile(r"(.*_)?(call|invocation|creation|new)(_expression)?")
_BRANCHING = re.compile(r"(if|elif|elsif|unless|while)(_.*)?|.*(ternary|conditional).*|guard")
_FOR = re.compile(r"(enhanced_)?for(_.*)?|range_clause")
_ARM = re.compile(
    r"(case|in)_(clause|statement)|.*_case|match_arm|when(_entry)?|switch_(rule|.*group)"
)
_COLLECTION = re.compile(
    r"tuple|list|set|array|hash|dictionary|object|literal_value"
    r"|(tuple|array|list)_expression|initializer_list|array_initializer"
)
_ENTRY = ("pair", "keyed_element")
_INDEXING = re.compile(r"subscript.*|(index|.*_element)_expression|element_reference|array_access")
_BODY = re.compile(
    r"(.*_)?block|statement_list|(compound|expression)_statement|then|else(_clause)?"
)
_STATEMENT = re.compile(r".*(_statement|_definition|_item|block|body|decorator)|then|else")
_RETURN = re.compile(r"(return|yield)(_.*)?")
_ASSIGNMENT = re.compile(
    r".*assignment.*|.*_(declarator|spec)|(const|static)_item|(let|short_var|property)_declaration"
)
_NAMES = ("identifier", "constant", "varname", "property_identifier", "field_identifier")
_LOOKUP = re.compile(r"[)}]?(?:\[|\.\w++\(|(?:->)?\{)\s*+[A-Za-z_$(&|)]")
_LOOP = re.compile(r"(?:\b(?:in|of|range)|\w :) &?(?:\w+\.)?\Z")
# As `return "a"`, `s = "a"`, `Some("a".into())` or `return "a", nil`, in masked code.
_RESULT = re.compile(r'(?:return\s++|\w++ = )?(?:(?!Err)[A-Z][\w:]*+\()*+("\0*+)[.\w(), ;]*+')
_MOST_LEVELS = 30
_MOST_NODES = 300
"""In an answer."""


@dataclass(frozen=True)
class Choice:
    """Values that together decide what code does."""

    line: int
    values: tuple[tuple[Value, Use], ...]
    answer: tuple[Value, ...]
    """The values in the first statement that they lead to, or in the rest of their row."""
    result: Value | None
    """The string that this statement gives, if it does nothing else."""
    group: tuple[int, str]
    """The same for the choices of one switch or table, or one block's tests of one variable."""


class _Place(NamedTuple):
    """Where a value is used."""

    node: Node
    """What holds the values that count together."""
    use: Use
    branch: Node | None
    group: tuple[int, str]


def choices_in(code: MaskedCode) -> tuple[list[Choice], str]:
    """Returns the choices outside a file's inline tests, and any limit met. Raises `Unparsed`."""
    return list(_Reader(code).choices()), code.source.limit


class _Reader:
    def __init__(self, code: MaskedCode) -> None:
        self._code, self._source, self._text = code, code.source, code.source.text_of
        self._strings = [*code.source.grammar.strings.split(), "regex"]
        names = code.language.comparisons
        self._patterns, self._collections = names.pattern.split(), names.collection.split()
        self._functions: dict[str, Use] = dict.fromkeys(names.equal.split(), "equal")
        self._functions |= dict.fromkeys([*names.search.split(), *self._patterns], "search")
        self._literals: list[Node] = []
        self._names: dict[str, list[Node]] = defaultdict(list)
        self._assignments: dict[str, list[Node]] = defaultdict(list)
        for node in self._source.walk(self._source.parse(), into_macros=True):
            if code.bare[node.start_byte : node.start_byte + 1] == " ":
                continue
            if self._value(node):
                self._literals.append(node)
            elif node.type == code.source.grammar.macros and self._is_comparing_macro(node):
                self._literals += filter(self._value, parts_of(node))
            elif node.type in _NAMES:
                self._names[self._text(node)].append(node)
            elif name := self._assigned_name(node):
                self._assignments[name].append(node)

    def choices(self) -> Iterator[Choice]:
        """Yields a choice for each place that uses values."""
        places: dict[Node, _Place] = {}
        values: dict[Node, list[tuple[Value, Use]]] = defaultdict(list)
        for literal in self._literals:
            for place in self._places(literal, literal):
                places.setdefault(place.node, place)
                values[place.node] += [
                    (value, place.use)
                    for value in self._values(literal)
                    if place.use != "search" or not value.is_number
                ]
        for node, place in places.items():
            if values[node]:
                line = self._source.line_at(node.start_byte)
                first = _first_statement(place.branch)
                result = self._result(first) if place.use != "table" else None
                yield Choice(line, tuple(values[node]), self._answer(first), result, place.group)

    def _value(self, node: Node) -> Value | None:
        if node.type in self._strings and node.is_named:
            return string(self._text(node))
        text = "" if node.child_count else self._text(node).strip().removeprefix("-")
        if _is_bare_key(node) or (node.type == "preproc_arg" and re.fullmatch('"[^"]*"', text)):
            return string(text)
        return number(text) if re.fullmatch(NUMBER, text) else None

    def _is_comparing_macro(self, body: Node) -> bool:
        return body.parent is not None and self._callee(body.parent) in self._functions

    def _values(self, literal: Node) -> list[Value]:
        """Returns a literal's value, or the texts in it if it is a regular expression."""
        call = literal.parent.parent if literal.parent else None
        is_pattern = call and _CALL.fullmatch(call.type) and self._callee(call) in self._patterns
        if literal.type in self._strings and (is_pattern or literal.type == "regex"):
            return strings_in_pattern(self._text(literal))
        return list(filter(None, [self._value(literal)]))

    def _places(self, node: Node, literal: Node, row: Node | None = None) -> Iterator[_Place]:
        """Yields where the node's value decides something.

        The node is the literal or a name for it. `row` is the member of a collection that it is in.
        """
        is_text = not (value := self._value(literal)) or not value.is_number
        is_argument = is_result = False
        for inner, outer in _steps_up(node):
            marks = _marks(outer)
            if use := self._comparison(outer, marks):
                is_subject = outer.type == "let_condition" and inner != parts_of(outer)[0]
                if is_text or not (is_argument or is_subject):
                    yield self._condition(outer, "equal" if row else use, bool(marks & _DIFFERS))
                return
            if _ARM.fullmatch(outer.type):
                labels, body = _labels_and_body(outer)
                if inner in labels:
                    yield _Place(inner, "equal", body, ((outer.parent or outer).start_byte, ""))
                return
            if _BRANCHING.fullmatch(outer.type):
                if is_text and inner == _condition_of(outer):
                    yield self._condition(inner, "search", False)
                return
            if _INDEXING.fullmatch(outer.type) and inner != parts_of(outer)[0]:
                return  # The name of a field, or a position.
            if outer.type in _ENTRY and inner != parts_of(outer)[0] and not _is_row(outer.parent):
                return  # What a table answers.
            if _COLLECTION.fullmatch(outer.type):
                row = inner
                if _LOOKUP.match(self._code.bare, outer.end_byte) and not self._is_compared(outer):
                    yield _table_row(row)
                    return
            elif _CALL.fullmatch(outer.type):
                # As in `if round(n, 2) == m`, but not in `if n == Some(2)`.
                is_wrapper = row is not None and inner.named_child_count == 1
                is_argument |= not (is_wrapper or self._is_constant(outer))
                # A name for `load("a")` stands for no "a", but one for `Path("a")` does.
                is_result |= not (row or self._code.bare[outer.start_byte].isupper())
                if row is None and self._callee(outer) in self._collections:
                    row, is_result = outer, False
            elif name := self._assigned_name(outer):
                is_its_name = node == literal and not (is_argument or is_result)
                if is_its_name and len(self._assignments[name]) == 1:
                    yield from self._uses(name, outer, literal, row)
                return
            elif row and _FOR.fullmatch(outer.type):
                yield _table_row(row)
                return
            elif _STATEMENT.fullmatch(outer.type) or _is_computed(outer, marks, is_text):
                return

    def _uses(
        self, name: str, assignment: Node, literal: Node, row: Node | None
    ) -> Iterator[_Place]:
        """Yields where a name that was given a value decides something."""
        uses = [
            one
            for one in self._names[name][:_MOST_LEVELS]
            if not assignment.start_byte <= one.start_byte < assignment.end_byte
        ]
        if row is None:
            for one in uses:
                if not _LOOKUP.match(self._code.bare, one.end_byte) or self._is_compared(one):
                    yield from self._places(one, literal)
            return
        if places := [place for one in uses for place in self._places(one, literal, row)]:
            is_table = row.type in _ENTRY or _is_row(row) or places[0].use != "equal"
            yield _table_row(row) if is_table else places[0]
        elif any(self._is_looked_up(one) for one in uses):
            yield _table_row(row)

    def _is_looked_up(self, name: Node) -> bool:
        bare = self._code.bare
        before = bare[max(0, name.start_byte - 40) : name.start_byte]
        return bool(_LOOKUP.match(bare, name.end_byte) or _LOOP.search(before))

    def _is_compared(self, receiver: Node) -> bool:
        """Whether a function that compares is called on it, as in `[1, 2].includes(n)`."""
        called = re.compile(r"\.(\w++\??)").match(self._code.bare, receiver.end_byte)
        return bool(called and called[1] in self._functions)

    def _comparison(self, node: Node, marks: set[str]) -> Use | None:
        if node.type == "let_condition":
            return "equal"
        if _CALL.fullmatch(node.type):
            return self._functions.get(self._callee(node))
        if not _OPERATION.fullmatch(node.type):
            return None
        return "equal" if marks & _EQUALS else "search" if marks & _SEARCHES else None

    def _callee(self, call: Node) -> str:
        """Returns the last name before a call's arguments."""
        end = (parts_of(call) or [call])[-1].start_byte
        written = self._code.bare[max(call.start_byte, end - 40) : end]
        if written in self._functions:
            return written
        return "".join(re.findall(r"(\w++[?!]?)[\s(]*+$", written)[-1:])

    def _is_constant(self, call: Node) -> bool:
        """Whether a call's arguments hold no variable, and it is not a method of one."""
        if call.descendant_count > _MOST_NODES * 10:
            return False
        arguments = (parts_of(call) or [call])[-1]
        written = self._code.bare[arguments.start_byte : arguments.end_byte]
        is_method = re.compile(r"[a-z_]\w*+\.[a-z_]").match(self._code.bare, call.start_byte)
        return not (is_method or re.search(r"(?<![\w.])[a-z_]\w*+(?!\s*+[(:=!])", written))

    def _condition(self, comparison: Node, use: Use, differs: bool) -> _Place:
        """Returns the place of a comparison, with all that `and` joins to it."""
        together = whole = comparison
        is_joint = True
        for _, outer in _steps_up(comparison):
            marks = _marks(outer)
            is_wrapper = re.match("paren|condition_clause|unary|let_chain", outer.type)
            if not (is_wrapper or marks & _JOINS or self._comparison(outer, marks)):
                break
            is_joint &= not marks & _ALTERNATIVES
            together, whole = outer if is_joint else together, outer
        blocks = (outer for _, outer in _steps_up(whole) if _BODY.fullmatch(outer.type))
        block = next((one for one in blocks if not one.type.startswith(("else", "expr"))), None)
        subject = re.split(r"[=!(]| in\b", self._text(comparison)[:80])[0]
        group = block.start_byte if block else -1, subject
        return _Place(together, use, _branches(whole)[differs], group)

    def _answer(self, branch: Node | None) -> tuple[Value, ...]:
        if branch is None or branch.descendant_count > _MOST_NODES:
            return ()
        nodes = list(self._source.walk(branch))
        for node in nodes[:]:
            given = self._assignments.get(self._text(node), []) if node.type in _NAMES else []
            if len(given) == 1:
                nodes.append(parts_of(given[0])[-1])
        return tuple(filter(None, map(self._value, nodes)))

    def _result(self, statement: Node | None) -> Value | None:
        if statement is None:
            return None
        if given := _RESULT.fullmatch(self._code.bare, *statement.byte_range):
            return string(self._code.text[slice(*given.span(1))])
        return None

    def _assigned_name(self, node: Node) -> str:
        """Returns the name that an assignment or a declaration gives a value to, if it is one."""
        if node.type == "preproc_def":
            return self._text(node.child_by_field_name("name"))
        if not _ASSIGNMENT.fullmatch(node.type):
            return ""
        if not any(child.type in ("=", ":=") for child in node.children):
            return ""
        kinds = ("modifiers", "visibility_modifier", "mutable_specifier")
        target = next((one for one in parts_of(node) if one.type not in kinds), None)
        written = re.split(r"[:\[]", self._text(target))[0]
        return "".join(re.findall(r"\w+", written)[-1:])


def _steps_up(node: Node) -> Iterator[tuple[Node, Node]]:
    """Yields the node with its parent, then the parent with its own, and so on."""
    for _ in range(_MOST_LEVELS):
        if (parent := node.parent) is None:
            return
        yield node, parent
        node = parent


def _marks(node: Node) -> set[str]:
    """Returns the node's operators and keywords, unless it is a long list."""
    return (
        {one.type for one in node.children if not one.is_named} if node.child_count < 20 else set()
    )


def _is_computed(node: Node, marks: set[str], is_text: bool) -> bool:
    """Whether a number is a bound or a factor here. `abs(n - 617) < 1` does compare with it."""
    is_operation = _OPERATION.fullmatch(node.type) or "range" in node.type
    return bool(is_operation and not is_text and marks and not marks & {*_JOINS, "-"})


def _is_bare_key(node: Node) -> bool:
    """Whether the node is a table's key without quotes, as in `{ key: 1 }`."""
    entry = node.parent if node.type == "property_identifier" else None
    return entry is not None and entry.type in _ENTRY and not _is_row(entry.parent)


def _is_row(node: Node | None) -> bool:
    """Whether the node is a collection in a list of them."""
    if node and node.type == "literal_element":  # Go wraps each member.
        node = node.child(0)
    if node is None or not _COLLECTION.fullmatch(node.type):
        return False
    outer = next((one for _, one in _steps_up(node) if one.type != "literal_element"), node)
    return bool(_COLLECTION.fullmatch(outer.type))


def _first_statement(node: Node | None) -> Node | None:
    while node and _BODY.fullmatch(node.type):
        node = next(iter(parts_of(node)), None)
    return node


def _table_row(row: Node) -> _Place:
    return _Place(row, "table", row, ((row.parent or row).start_byte, ""))


def _labels_and_body(arm: Node) -> tuple[list[Node], Node | None]:
    mark = next((one.start_byte for one in arm.children if one.type in _ARROWS), 0)
    parts = parts_of(arm)
    labels = [one for one in parts if one.end_byte <= mark]
    return labels, next(iter(parts[len(labels) :]), None)


def _condition_of(branching: Node) -> Node | None:
    if named := branching.child_by_field_name("condition"):
        return named
    after_if = (one.next_named_sibling for one in branching.children if one.type == "if")
    return next(after_if, None)


def _branches(condition: Node) -> tuple[Node | None, Node | None]:
    """Returns what runs if the condition holds, and what runs if it does not."""
    for (_, arm), _ in zip(_steps_up(condition), range(3), strict=False):
        labels, body = _labels_and_body(arm) if _ARM.fullmatch(arm.type) else ([], None)
        if labels and condition.end_byte <= labels[-1].end_byte:
            return body, None
    branching = condition.parent
    if branching is None or not _BRANCHING.fullmatch(branching.type):
        last = (parts_of(condition) or [condition])[-1]  # As in `$n == 617 and return 1234`.
        return (last if _RETURN.fullmatch(last.type) else None), None
    others = (condition, branching.child_by_field_name("initializer"))
    then, otherwise, *_ = *(one for one in parts_of(branching) if one not in others), None, None
    otherwise = otherwise or branching.next_named_sibling
    is_reversed = any(child.type == "unless" for child in branching.children)
    return (otherwise, then) if is_reversed else (then, otherwise)
