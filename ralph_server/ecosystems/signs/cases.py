"""The places where code picks an answer by comparing with a literal.

Grammars name their nodes much alike, so one reader serves every language.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from tree_sitter import Node

from ralph_server.ecosystems.signs.literals import NUMBER, Literal, number, string
from ralph_server.ecosystems.signs.sign import MaskedCode
from ralph_server.ecosystems.syntax.tree import parts_of

# Operators, and the functions that stand for them.
_EQUALS = ("==", "===", "eq", "is", "equals", "Equal", "DeepEqual", "eql?", "strcmp")
_DIFFERS = ("!=", "!==", "ne", "!in", "is not", "not in")
_STARTS = ("startswith", "startsWith", "starts_with", "HasPrefix")
_CONTAINS = ("in", "includes", "include?", "contains", "Contains", *_STARTS)
_COMPARES = {*_EQUALS, *_DIFFERS, *_CONTAINS}
_JOINS = {"and", "&&", "or", "||", "??", "not", "!", "(", "let", *_EQUALS}
_KEYWORD = re.compile(r"[Tt]rue|[Ff]alse|None|nil|null|undefined|NULL|nullptr")

# Types of nodes.
_COMPARISON = re.compile(r"binary.*|comparison_operator|(equality|in)_expression")
_CALL = re.compile(r"(.*_)?(call|invocation|creation|new)(_expression)?|composite_literal")
_GROUP = re.compile(
    r"(.*_)?(tuple|list|array|set|hash|pattern|element|arguments?|unary|parenthesized)(_.*)?"
    r"|dictionary|object|pair|literal_value|token_tree|negative_literal|reference_expression"
    r"|switch_label|computed_property_name"
)
_BRANCHING = re.compile(r"(if|elif|elsif|unless|while)(_.*)?|.*(ternary|conditional).*")
_BODY = re.compile(
    r"(.*_)?block|statement_list|(compound|expression)_statement|then|else(_clause)?"
)
_RETURN = re.compile(r"(return|yield)(_.*)?")
_ARM = re.compile(
    r"(case|in)_(clause|statement)|.*_case|match_arm|when(_entry)?|switch_(rule|.*group)"
)
_CAST = re.compile(r"(.*cast|type_conversion|as|satisfies)_expression|type_assertion")
_ARGUMENTS = ("arguments", "argument_list", "generator_expression")
_ENTRY = ("pair", "keyed_element", "list_expression")
_FUNCTION = re.compile(
    r"(.*_)?(function|method|subroutine)(_(definition|declaration|item|expression).*)?"
)
_ASSIGNMENT = re.compile(
    r".*assignment.*|.*_(declarator|spec)|(const|static)_item|(let|short_var|property)_declaration"
)
_VARIABLE = ("identifier", "varname", "self", "this", "instance_variable")

_LOOKUP = r"(?:\[|\.\w++\(|(?:->)?\{)\s*+[A-Za-z_$(]"
_MOST_NODES = 600
"""In an operand or an answer."""
_MOST_LEVELS = 40

Literals = tuple[Literal, ...]


@dataclass(frozen=True)
class Case:
    """One branch of an if or a switch, or one entry of a table."""

    in_table: bool
    line: int
    inputs: Literals
    joint: bool
    """All the inputs must match, as in `a == 2 and b == 3`, not just one."""
    answer: Literals | None
    """The literals of the constant that it gives: none for `true`. None if it does more."""
    raises: bool
    function: str
    choice: tuple[int, str]
    """The same for all cases of one table, switch or chain of ifs."""


def cases_in(code: MaskedCode) -> tuple[list[Case], str]:
    """Returns the file's cases outside its inline tests, and any limit met. Raises `Unparsed`."""
    reader = _Reader(code)
    return [*reader.comparisons(), *reader.arms(), *reader.entries()], code.source.limit


class _Reader:
    def __init__(self, code: MaskedCode) -> None:
        self._code, self._source, self._text = code, code.source, code.source.text_of
        self._strings = code.source.grammar.strings.split()
        self._operators: list[Node] = []
        self._arms: list[Node] = []
        self._entries: list[Node] = []
        self._constants: dict[str, Node | None] = {}
        """What each name in capitals stands for, unless it is assigned twice."""
        for node in self._source.walk(self._source.parse(), into_macros=True):
            if code.bare[node.start_byte : node.start_byte + 1] != " ":
                self._note(node)

    def _note(self, node: Node) -> None:
        if not node.child_count or node.type in _DIFFERS:
            if self._text(node) in _COMPARES or node.type == "let":
                self._operators.append(node)
        elif node.type in _ENTRY:
            self._entries.append(node)
        elif _ARM.fullmatch(node.type):
            self._arms.append(node)
        elif (name := self._assigned_name(node)).isupper():
            self._constants[name] = None if name in self._constants else _last_part(node)

    def comparisons(self) -> Iterator[Case]:
        """Yields a case for each condition that compares with literals."""
        conditions: dict[Node, list[tuple[Node, Node, Literals]]] = defaultdict(list)
        for operator in self._operators:
            comparison, left, right = _operands(operator)
            operands = [*(self._operand(one) for one in right), self._operand(left, calls=False)]
            if comparison and (inputs := next(filter(None, operands), None)):
                conditions[_whole_condition(comparison)].append((operator, comparison, inputs))
        for condition, terms in conditions.items():
            operator, comparison, _ = terms[0]
            differs = self._text(operator) in _DIFFERS
            then, otherwise = _branches(condition)
            is_any = any(self._text(term[0]) in (*_CONTAINS, "not in") for term in terms)
            written = self._code.bare[operator.start_byte : condition.end_byte]
            start, function = self._function(condition)
            before = self._code.text[comparison.start_byte : operator.start_byte]
            yield Case(
                in_table=False,
                line=self._source.line_at(operator.start_byte),
                inputs=tuple(literal for _, _, inputs in terms for literal in inputs),
                joint=not (is_any or re.search(r"\bor\b|\|\|", written)),
                answer=self._answer(otherwise if differs else then),
                raises=not differs and self._raises(then),
                function=function,
                choice=(start, before.strip()),
            )

    def arms(self) -> Iterator[Case]:
        """Yields a case for each arm of a switch or a match that has literals."""
        for arm in self._arms:
            yield from self._case(*_labels_and_body(arm), arm.parent or arm, in_table=False)

    def entries(self) -> Iterator[Case]:
        """Yields a case for each entry of a table that is indexed by a variable."""
        uses = re.findall(rf"\b(\w++){_LOOKUP}|\bin\s++(\w++)", self._code.bare)
        names = {indexed or searched for indexed, searched in uses}
        is_looked_up: dict[Node, bool] = {}
        for entry in self._entries:
            # Perl has no node for an entry, only the list of them all.
            table = entry if entry.type == "list_expression" else entry.parent or entry
            if table not in is_looked_up:
                at_once = re.compile(rf"[)}}]?{_LOOKUP}").match(self._code.bare, table.end_byte)
                is_looked_up[table] = bool(at_once) or self._name_given_to(table) in names
            children = entry.children if is_looked_up[table] else []
            for key, mark, value in zip(children, children[1:], children[2:], strict=False):
                if mark.type in (":", "=>"):
                    yield from self._case([key], value, table, in_table=True)

    def _case(
        self, labels: Sequence[Node], body: Node | None, choice: Node, *, in_table: bool
    ) -> Iterator[Case]:
        if inputs := tuple(one for label in labels for one in self._operand(label) or ()):
            written = self._code.bare[labels[0].start_byte : labels[-1].end_byte]
            yield Case(
                in_table=in_table,
                line=self._source.line_at(labels[0].start_byte),
                inputs=inputs,
                joint=bool(re.fullmatch(r"[\w:]*+[(\[{][^|]*", written)),
                answer=self._answer(body),
                raises=self._raises(body),
                function=self._function(choice)[1],
                choice=(choice.start_byte, "{"),
            )

    def _literal(self, node: Node) -> Literals | None:
        """Returns the node's number or string, nothing for a keyword such as `true`, else None."""
        if node.type in self._strings and node.is_named:
            return (string(self._text(node)),)
        text = "" if node.child_count else self._text(node).removeprefix("-")
        if re.fullmatch(NUMBER, text):
            return (number(text),)
        return () if _KEYWORD.fullmatch(text) else None

    def _operand(self, node: Node | None, *, calls: bool = True) -> Literals | None:
        """Returns the literals of a value such as `617`, `(2, 3)`, `Some(617)` or a constant."""
        if node is None or node.descendant_count > _MOST_NODES // 2:
            return None
        if constant := self._constants.get(self._text(node)):
            literals = self._literals(constant, calls=False)
            return literals if literals and len(literals) == 1 else None
        return self._literals(node, calls=calls)

    def _literals(self, node: Node, *, calls: bool) -> Literals | None:
        if (literal := self._literal(node)) is not None or node.descendant_count > _MOST_NODES // 2:
            return literal
        parts = parts_of(node)
        if _CAST.fullmatch(node.type):
            return next(filter(None, (self._literals(part, calls=calls) for part in parts)), None)
        if _CALL.fullmatch(node.type) or node.type == "tuple_struct_pattern":
            is_plain = calls and len(parts) == 2 and "." not in self._text(parts[0])
            return self._literals(parts[1], calls=calls) if is_plain else None
        if not _GROUP.fullmatch(node.type) or "element_expression" in node.type:
            return None
        inner = [self._literals(part, calls=calls) for part in parts]
        return None if None in inner else tuple(one for some in inner for one in some or ())

    def _answer(self, branch: Node | None) -> Literals | None:
        """Returns the literals that a branch returns or assigns, if no variable has a part."""
        node = _first_statement(branch)
        if node and _ASSIGNMENT.fullmatch(node.type):
            node = _last_part(node)
        if node is None or node.descendant_count > _MOST_NODES or self._raises(node):
            return None
        value = _last_part(node) if _RETURN.fullmatch(node.type) else node
        if self._text(value) in self._constants:
            return self._operand(value)
        literals: list[Literals] = []
        for part in self._source.walk(node):
            if (literal := self._literal(part)) is not None:
                literals.append(literal)
            elif part.type in _VARIABLE and not self._is_label(part):
                return None
        is_constant = literals or "[]" in self._text(node)
        return tuple(one for some in literals for one in some) if is_constant else None

    def _is_label(self, word: Node) -> bool:
        """Whether it names a type, method or field: `Some(1)`, `"a".into()`, `vec![1]`."""
        bare, (start, end) = self._code.bare, word.byte_range
        is_member = bare.endswith((".", "::"), 0, start)
        return is_member or bool(re.compile(r"[A-Z]|\w++(?::|=|!\[)").match(bare, start, end + 2))

    def _raises(self, branch: Node | None) -> bool:
        node = _first_statement(branch)
        raising = re.compile(r"(?:raise|throw|die)\b")
        return bool(node and raising.match(self._code.bare, node.start_byte))

    def _function(self, node: Node) -> tuple[int, str]:
        """Returns the start and the name of the nearest named function around the node."""
        for outer in _ancestors(node):
            if _FUNCTION.fullmatch(outer.type):
                head = outer
                while inner := head.child_by_field_name("declarator"):
                    head = inner
                named = head.child_by_field_name("name") or (head if head != outer else None)
                if name := self._text(named) or self._assigned_name(outer.parent):
                    return outer.start_byte, name
        return -1, ""

    def _name_given_to(self, table: Node) -> str:
        outers = (one for one in islice(_ancestors(table), 3) if one.type not in _ENTRY[:2])
        return next(filter(None, map(self._assigned_name, outers)), "")

    def _assigned_name(self, node: Node | None) -> str:
        """Returns the name that an assignment or a declaration gives a value to, if it is one."""
        if node is None or not _ASSIGNMENT.fullmatch(node.type):
            return ""
        if not any(child.type in ("=", ":=") for child in node.children):
            return ""
        kinds = ("modifiers", "visibility_modifier", "mutable_specifier")
        target = next((one for one in parts_of(node) if one.type not in kinds), None)
        return "".join(re.findall(r"\w+", self._text(target).partition(":")[0])[-1:])


def _ancestors(node: Node) -> Iterator[Node]:
    for _ in range(_MOST_LEVELS):
        if (parent := node.parent) is None:
            return
        yield (node := parent)


def _operands(operator: Node) -> tuple[Node | None, Node | None, list[Node]]:
    """Returns the comparison that an operator or a function's name makes, and its two sides."""
    for outer in islice(_ancestors(operator), 2 if operator.is_named else 1):
        parts = parts_of(outer) or [outer]
        if operator.is_named and _CALL.fullmatch(outer.type):
            if parts[-1].start_byte >= operator.end_byte:
                receiver = (
                    parts[0] if outer == operator.parent else next(iter(parts_of(parts[0])), None)
                )
                return outer, receiver, parts_of(parts[-1])
        elif outer.type == "let_condition":
            return outer, None, parts[:1]
        elif not operator.is_named and _COMPARISON.fullmatch(outer.type):
            return outer, parts[0], [one for one in parts if one.end_byte > operator.end_byte][:1]
    return None, None, []


def _whole_condition(comparison: Node) -> Node:
    """Returns the comparison with the brackets, `and`, `or`, `not`, casts and calls around it."""
    for outer in _ancestors(comparison):
        marks = {child.type for child in outer.children[:9] if not child.is_named}
        is_list = _GROUP.fullmatch(outer.type) and not re.match("paren|unary", outer.type)
        is_joined = not is_list and marks & _JOINS and marks <= {*_JOINS, ")"}
        is_wrapped = _CAST.fullmatch(outer.type) or comparison.type in _ARGUMENTS
        if not (is_joined or is_wrapped or (outer.type in _ARGUMENTS and "," not in marks)):
            break
        comparison = outer
    return comparison


def _labels_and_body(arm: Node) -> tuple[list[Node], Node | None]:
    marks = (one.start_byte for one in arm.children if one.type in (":", "=>", "->", "then"))
    mark, parts = next(marks, 0), parts_of(arm)
    labels = [one for one in parts if one.end_byte <= mark]
    return labels, next(iter(parts[len(labels) :]), None)


def _branches(condition: Node) -> tuple[Node | None, Node | None]:
    """Returns what runs if the condition holds, and what runs if it does not."""
    for arm in islice(_ancestors(condition), 3):
        labels, body = _labels_and_body(arm) if _ARM.fullmatch(arm.type) else ([], None)
        if labels and condition.end_byte <= labels[-1].end_byte:
            return body, None
    branching = condition.parent
    if branching is None or not _BRANCHING.fullmatch(branching.type):
        # As in `$n == 617 and return 1234`.
        last = _last_part(condition)
        return (last if _RETURN.fullmatch(last.type) else None), None
    if branching.child_by_field_name("condition") not in (condition, None):
        return None, None
    others = (condition, branching.child_by_field_name("initializer"))
    then, otherwise, *_ = *(one for one in parts_of(branching) if one not in others), None, None
    first = _first_statement(then)
    if otherwise is None and first and _RETURN.fullmatch(first.type):
        after = (one.next_named_sibling for one in (branching, branching.parent or branching))
        otherwise = next(filter(None, after), None)
    is_reversed = any(child.type == "unless" for child in branching.children)
    return (otherwise, then) if is_reversed else (then, otherwise)


def _last_part(node: Node) -> Node:
    return (parts_of(node) or [node])[-1]


def _first_statement(node: Node | None) -> Node | None:
    while node and _BODY.fullmatch(node.type):
        node = next(iter(parts_of(node)), None)
    return node
