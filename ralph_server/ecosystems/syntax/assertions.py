"""Which parts of a test file assert something that the code's behaviour could make false.

It is one rule for every grammar, and a language's `source.py` gives its words as `ASSERTIONS`.
Where the rule cannot tell what an expression depends on, that is behaviour.
"""

import enum
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from tree_sitter import Node

from ralph_server.ecosystems.syntax import truisms
from ralph_server.ecosystems.syntax.dead_code import dead_spans
from ralph_server.ecosystems.syntax.tree import SourceText, Span, Unparsed, parts_of

_NEVER = "(?!)"


@dataclass(frozen=True, kw_only=True)
class Assertions:
    """A language's words for asserting, as patterns.

    Most must match the whole of a call's names, such as `expect.toBe` for `expect(a).toBe(1)`.
    """

    compares: str = _NEVER
    """Assertions that only look at their arguments, so that constants make them hollow."""
    presence: str = _NEVER
    """Those of them that only ask whether their first argument is there."""
    probes: str = _NEVER
    """Calls that tell no more than what kind of thing a name is."""
    lookups: str = _NEVER
    """Calls that tell no more than which names a thing has."""
    fails: str = _NEVER
    """Calls that fail the test. They are as good as the condition that they stand under."""
    asserts: str = _NEVER
    """Other calls that count, besides those with a name like assert, expect, check or verify."""
    inert: str = _NEVER
    """Calls that look like one of these, and cannot fail."""
    handles: str = _NEVER
    """The names of what a test fails through. A call that is given one may assert."""
    marks: str = _NEVER
    """Text in a function or its attributes that has the runner assert, as expected output does."""
    shared_files: str = _NEVER
    """Names of the files whose helpers a test in their folder, or below, has without an import."""


@dataclass
class Body:
    """What a test, a helper or a whole file does."""

    asserts: bool = False
    mentions: set[str] = field(default_factory=set)
    """The names in it, any of which may be a helper's."""
    presumed: set[str] = field(default_factory=set)
    """The names of calls that count as assertions, unless their source says otherwise."""
    given_constants: set[str] = field(default_factory=set)
    """Those of the names that are only called, and with nothing that depends on behaviour."""


class Definition(NamedTuple):
    """A function, class or variable that a test may use."""

    name: str
    is_function: bool
    body: Body
    only_compares: bool
    """It asserts about its arguments alone, so that constants make a call of it hollow."""


class Outline(NamedTuple):
    """What a file asserts."""

    whole: Body
    definitions: list[Definition]
    tests: list[Body]
    """One for each range of lines that was asked about."""


def _types(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CALLS = _types("""call call_expression method_invocation macro_invocation method_call_expression
    function_call_expression ambiguous_function_call_expression func1op_call_expression""")
_MEMBERS = _types("""attribute member_expression selector_expression field_expression field_access
    navigation_expression scoped_identifier qualified_identifier scope_resolution""")
_LINKS = _CALLS | _MEMBERS
_ARGUMENTS = _types("arguments argument_list value_arguments list_expression")
_FUNCTIONS = _types("""function_definition function_declaration function_item method_declaration
    method_definition method singleton_method subroutine_declaration_statement macro_definition
    generator_function_declaration""")
_CLOSURES = _types("arrow_function function_expression func_literal lambda closure_expression")
_CLASSES = _types("class_definition class_declaration")
_ASSIGNMENTS = _types("""assignment assignment_expression variable_declarator let_declaration
    short_var_declaration var_spec init_declarator property_declaration""")
_PREFIXES = _types("attribute_item decorator")
_IMPORTS = _types("import_statement import_from_statement import_declaration use_declaration")
_FAILURES = _types("raise_statement throw_statement throw_expression try_expression")
_CONDITIONS = _types("if_statement if_expression")
_WRAPPERS = _types("""parenthesized_expression value_argument expression_list condition_clause
    literal_element""")
_OPERATIONS = _types("""comparison_operator boolean_operator binary_operator not_operator binary
    unary_operator binary_expression unary_expression unary equality_expression list tuple array
    dictionary object pair conditional_expression ternary_expression""")
_FIELDS = _types("pair keyed_element field_initializer")

_NAME = re.compile(r"[A-Za-z_$][\w$]*[?!]?")
_NAMED_LIKE = re.compile(r"(?i:assert|expect(?!ed)|verif[yi])|(?<![a-z])check|Check|CHECK")
_LITERAL = re.compile(
    r"""(?i:true|false|none|null(?:ptr)?|nil|undefined)|\d[\w.]*"""
    r"""|(["'`])(?:(?!\1)[^{$@]|(?<=\\)\1)*\1"""
)
_NOTHING = re.compile(r"None|null(?:ptr)?|NULL|nil|undefined")
_LOADS = re.compile(r"(?:await )?(?:require|import|importlib\.import_module|__import__)\(")
_DENIAL = re.compile(r"\bnot\b|False|NotIn")
_DEEPEST = 30


class _Value(enum.IntEnum):
    """What an expression depends on."""

    CONSTANT = enum.auto()
    NAME = enum.auto()
    """It is a name from another file, which was not called."""
    BEHAVIOUR = enum.auto()


class _Chain(NamedTuple):
    """Calls and members in a row, such as `expect(a).to.equal(1)`."""

    names: list[str]
    operands: list[Node]
    is_call: bool


def outline(source: SourceText, words: Assertions, tests: Sequence[Span]) -> Outline:
    """Returns what the file asserts. `tests` are first and last lines. Raises `Unparsed`."""
    root = source.parse()
    nodes = [node for node in source.walk(root) if node.is_named]
    if source.limit:
        raise Unparsed(source.limit)
    file = _File(source, words, nodes)
    starts = [0, *(end.end() for end in re.finditer("\n", source.text)), len(source.text)]
    spans = [_with_prefixes(root, source, starts[first - 1], starts[last]) for first, last in tests]
    return Outline(
        file.body(0, len(source.text)),
        list(file.definitions(spans)),
        [file.body(*span) for span in spans],
    )


def _with_prefixes(root: Node, source: SourceText, start: int, end: int) -> Span:
    """Returns the span of a test's lines, with the attributes and decorators before it."""
    start += len(source.text[start:end]) - len(source.text[start:end].lstrip())
    node = root.descendant_for_byte_range(start, start + 1)
    while node and node.parent and node.parent.parent and node.parent.start_byte == start:
        if node.type in _FUNCTIONS:
            break
        node = node.parent
    while node and (node := node.prev_named_sibling) and (node.type in _PREFIXES or node.is_extra):
        start = node.start_byte
    return start, end


class _File:
    """A parsed file, which tells what any part of it does."""

    def __init__(self, source: SourceText, words: Assertions, nodes: list[Node]) -> None:
        self._source, self._words, self._text = source, words, source.text_of
        self._nodes = nodes
        self._starts = [node.start_byte for node in nodes]
        self._assignments = [node for node in nodes if node.type in _ASSIGNMENTS]
        loading = [sides[0] for sides in map(_sides, self._assignments) if self._loads(sides[1])]
        imports = [*loading, *(node for node in nodes if node.type in _IMPORTS)]
        self._imported = {name for node in imports for name in _NAME.findall(self._text(node))}
        targets = (_sides(node)[0] for node in self._assignments)
        self._assigned = {name for node in targets for name in _NAME.findall(self._text(node))}
        self._aliases = {
            self._text(target): self._text(value).split(".")
            for target, value in map(_sides, self._assignments)
            if value and value.type in _MEMBERS and self._says(words.compares, self._text(value))
        }
        self._dead = sorted(dead_spans(source, nodes))
        self._deeds: dict[int, bool | str] = {}

    def body(self, start: int, end: int) -> Body:
        """Returns what the code between two offsets does."""
        body = Body(asserts=bool(re.search(self._words.marks, self._source.text[start:end])))
        used = set[str]()
        for at in self._live(start, end):
            if body.asserts:
                return Body(asserts=True)
            node = self._nodes[at]
            if _may_be_used_name(node) and _NAME.fullmatch(name := self._text(node)):
                body.mentions.add(name)
                (body.given_constants if self._is_given_constants(node) else used).add(name)
            if at not in self._deeds:
                self._deeds[at] = self._deed(node)
            if isinstance(deed := self._deeds[at], str):
                body.presumed.add(deed)
            else:
                body.asserts = deed
        body.given_constants -= used
        return body

    def _live(self, start: int, end: int) -> Iterator[int]:
        """Yields the places of the nodes between two offsets, but for dead code."""
        dead = self._dead[bisect_left(self._dead, (start + 1,)) : bisect_left(self._dead, (end,))]
        for stop, resume in (*dead, (end, end)):
            yield from range(bisect_left(self._starts, start), bisect_left(self._starts, stop))
            start = max(start, resume)

    def _is_given_constants(self, name: Node) -> bool:
        call = name.parent
        if not call or call.type not in _CALLS or call.start_byte != name.start_byte:
            return False
        return not self._holds(self._subjects(self._chain(call)), call, is_presence=False)

    def _subjects(self, chain: _Chain) -> list[Node]:
        """Returns a call's operands without the test's handle."""
        return [o for o in chain.operands if not self._says(self._words.handles, self._text(o))]

    def _only_compares(self, function: Node) -> bool:
        """Whether a function calls only assertions, and uses no name but its parameters."""
        words, field = self._words, function.child_by_field_name
        if not (body := field("body")):
            return False
        known = set(_NAME.findall(self._text(field("parameters"))))
        for call in self._within(body, _CALLS):
            if not _is_link_of_longer(call):
                names = self._chain(call).names
                asserting = f"{words.compares}|{words.fails}|(?:{words.handles})\\.\\w+"
                if not self._says(asserting, ".".join(names)):
                    return False
                known.update(names)
        return known.issuperset(map(self._text, self._within(body, _types("identifier this"))))

    def definitions(self, tests: Sequence[Span]) -> Iterator[Definition]:
        """Yields the functions and classes, and the variables outside any function or test."""
        inside = 0
        for node in self._nodes:
            name, is_function, value = None, node.type in _FUNCTIONS, None
            if is_function or node.type in _CLASSES:
                name = _name_of(node)
                inside = max(inside, node.end_byte) if is_function else inside
            elif node.type in _ASSIGNMENTS:
                target, value = _sides(node)
                is_function = value is not None and value.type in _CLOSURES
                start = node.start_byte
                if is_function or (start >= inside and not any(a <= start < b for a, b in tests)):
                    name = target
            if names := _NAME.findall(self._text(name)):
                compares = is_function and self._only_compares(value or node)
                yield Definition(names[-1], is_function, self.body(*node.byte_range), compares)

    def _loads(self, value: Node | None) -> bool:
        return bool(value and _LOADS.match(self._source.text, value.start_byte))

    def _deed(self, node: Node) -> bool | str:
        """Whether the node asserts, or the name of a call that is presumed to."""
        if node.type == "assert_statement":
            return self._holds(parts_of(node)[:1], node, is_presence=True)
        if node.type in _FAILURES:
            return self._may_be_reached(node)
        if node.type == "identifier" and node.parent and node.parent.type == "token_tree":
            return self._token_deed(node)
        if node.type == "infix_expression":
            return self._says(self._words.asserts, self._text(parts_of(node)[1]))
        if node.type not in _LINKS or _is_link_of_longer(node):
            return False
        words, chain = self._words, self._chain(node)
        path = ".".join(chain.names)
        if not chain.names or self._says(words.inert, path):
            return False
        operands = self._subjects(chain)
        if truisms.is_fixed_call(path, list(map(self._text, operands))):
            return False
        if chain.is_call and self._says(words.fails, path):
            return self._may_be_reached(node)
        if chain.is_call and self._says(words.compares, path):
            return self._holds(operands, node, is_presence=self._says(words.presence, path))
        if self._says(words.asserts, path):
            return True
        is_presumed = len(operands) < len(chain.operands) or _NAMED_LIKE.search(path)
        return chain.names[-1] if chain.is_call and is_presumed else False

    def _token_deed(self, token: Node) -> bool | str:
        """A macro's body is only tokens, among which a call is known by its name and a bracket."""
        name = self._text(token)
        if not self._source.text.startswith(("(", "!"), token.end_byte):
            return False
        if self._says(self._words.fails, name) or self._says(self._words.asserts, f"_.{name}"):
            return True
        return name if _NAMED_LIKE.search(name) else False

    @staticmethod
    def _says(pattern: str, path: str) -> bool:
        return bool(re.fullmatch(pattern, path))

    def _chain(self, node: Node) -> _Chain:
        names, operands, is_call = list[str](), list[Node](), False
        waiting = [node]
        while waiting:
            part = waiting.pop()
            if part.type in _ARGUMENTS:
                operands += parts_of(part)
            elif part.type == "token_tree":
                operands += self._macro_arguments(part)
            elif part.parent and part == part.parent.child_by_field_name("arguments"):
                operands.append(part)
            elif part.type in _LINKS:
                is_call |= part.type in _CALLS
                waiting += reversed(parts_of(part))
            elif _NAME.fullmatch(self._text(part)):
                names.append(self._text(part))
            elif "type_arguments" not in part.type:
                names += ["_"] if not names else []
                operands.append(part)
        if is_call and len(names) == 1:
            names = self._aliases.get(names[0], names)
        return _Chain(names, operands, is_call)

    def _macro_arguments(self, tokens: Node) -> Iterator[Node]:
        """Yields each argument as an expression, or the tokens if it is none."""
        for is_comma, group in groupby(tokens.children[1:-1], lambda token: token.type == ","):
            row = [] if is_comma else list(group)
            if len(row) <= 1:
                yield from row
            else:
                start, end = row[0].start_byte, row[-1].end_byte
                node = self._source.parse(start, end)
                while node.type in ("source_file", "expression_statement", "ERROR"):
                    node = parts[0] if len(parts := parts_of(node)) == 1 else tokens
                yield node if node.byte_range == (start, end) else tokens

    def _may_be_reached(self, failure: Node) -> bool:
        """Whether behaviour decides if this failure happens."""
        node = failure.parent
        while node and node.type not in _CONDITIONS | _FUNCTIONS | _CLOSURES:
            node = node.parent
        condition = node.child_by_field_name("condition") if node else None
        if not (node and condition) or node.child_by_field_name("alternative"):
            return True
        is_in_condition = failure.start_byte < condition.end_byte
        return is_in_condition or self._holds([condition], node, is_presence=True)

    def _holds(self, operands: Sequence[Node], assertion: Node, *, is_presence: bool) -> bool:
        """Whether behaviour decides the outcome of an assertion about these operands."""
        values = [self._value(operand, assertion) for operand in operands]
        if is_presence:
            return _Value.BEHAVIOUR in values
        return self._compared(operands, values) is _Value.BEHAVIOUR

    def _compared(self, operands: Sequence[Node], values: Sequence[_Value]) -> _Value:
        texts = ["".join(self._text(operand).split()) for operand in operands]
        if len(texts) > 1 and texts[0] == texts[1] and "(" not in texts[0]:
            return _Value.CONSTANT
        if _Value.BEHAVIOUR in values:
            return _Value.BEHAVIOUR
        has_value = _Value.NAME in values and not any(map(_NOTHING.fullmatch, texts))
        return _Value.BEHAVIOUR if has_value else _Value.CONSTANT

    def _value(self, node: Node, assertion: Node, depth: int = 0) -> _Value:
        text, parts = self._text(node), parts_of(node)
        if _LITERAL.fullmatch(text):
            return _Value.CONSTANT
        if depth > _DEEPEST:
            return _Value.BEHAVIOUR
        if node.type == "keyword_argument" or (node.type in _WRAPPERS and len(parts) == 1):
            return self._value(parts[-1], assertion, depth + 1)
        if node.type in _OPERATIONS:
            values = [self._value(part, assertion, depth + 1) for part in parts]
            return self._operation(node, values)
        if node.type in _LINKS or _NAME.fullmatch(text):
            return self._reference(node, assertion, depth)
        return _Value.BEHAVIOUR

    def _operation(self, node: Node, values: Sequence[_Value]) -> _Value:
        parts = parts_of(node)
        signs = {child.type for child in node.children if not child.is_named}
        if signs & {"or", "||"} and any(self._text(part).lower() == "true" for part in parts):
            return _Value.CONSTANT
        if signs & {"or", "||", "and", "&&"}:
            if len(parts) == 2 and truisms.are_opposites(*map(self._text, parts)):
                return _Value.CONSTANT
        elif truisms.is_fixed(self._text(node)):
            return _Value.CONSTANT
        if "if" in signs or "?" in signs:
            return max(values)
        asks_for_key = "in" in signs and node.type == "binary_expression"
        if asks_for_key or signs & {"or", "||", "and", "&&", "typeof", "instanceof", "defined?"}:
            return _Value.BEHAVIOUR if _Value.BEHAVIOUR in values else _Value.CONSTANT
        if signs & {"==", "===", "!=", "!==", "is", "is not", "<=", ">="} and len(parts) == 2:
            return self._compared(parts, values)
        return _Value.BEHAVIOUR if set(values) - {_Value.CONSTANT} else _Value.CONSTANT

    def _reference(self, node: Node, assertion: Node, depth: int) -> _Value:
        chain = self._chain(node)
        path = ".".join(chain.names)
        is_lookup = chain.is_call and self._says(self._words.lookups, path)
        if is_lookup and not _DENIAL.search(self._text(assertion)):
            return _Value.CONSTANT
        if node.type == "macro_invocation" and truisms.is_fixed(self._text(node)):
            return _Value.CONSTANT
        if chain.is_call and self._says(self._words.probes, path):
            subject = [self._value(part, assertion, depth + 1) for part in chain.operands[:1]]
            return _Value.BEHAVIOUR if _Value.BEHAVIOUR in subject else _Value.CONSTANT
        if chain.is_call or chain.operands or not chain.names:
            return _Value.BEHAVIOUR
        name, scope = chain.names[0], _function_around(assertion)
        if name in self._imported:
            is_state = len(chain.names) > 1 and self._calls_other(scope, assertion, chain.names)
            return _Value.BEHAVIOUR if is_state else _Value.NAME
        if value := self._set_to(chain.names, scope, assertion):
            return self._value(value, assertion, depth + 1)
        is_foreign = name not in self._assigned and self._uses(name, _outermost(scope)) == 1
        is_idle = is_foreign and path == name and not self._runs_anything(scope)
        return _Value.NAME if is_idle else _Value.BEHAVIOUR

    def _set_to(self, names: list[str], scope: Node, assertion: Node) -> Node | None:
        """Returns what a variable, or its field, was set to, if only this assertion uses it."""
        if self._uses(names[0], scope) != self._uses(names[0], assertion) + 1:
            return None
        for target, value in map(_sides, self._within(scope, _ASSIGNMENTS)):
            if value and self._text(target) == names[0]:
                if not re.search(r"[\[{]", self._text(value)):
                    return value
                if len(names) == 2 and "(" not in self._text(value):
                    fields = map(parts_of, self._within(value, _FIELDS))
                    return next((f[-1] for f in fields if self._text(f[0]) == names[1]), None)
        return None

    def _uses(self, name: str, node: Node) -> int:
        return len(re.findall(rf"(?<![\w$]){re.escape(name)}(?![\w$])", self._text(node)))

    def _runs_anything(self, scope: Node) -> bool:
        looks = f"{self._words.compares}|{self._words.probes}|{self._words.fails}"
        calls = (call for call in self._within(scope, _CALLS) if not _is_link_of_longer(call))
        return not all(self._says(looks, ".".join(self._chain(call).names)) for call in calls)

    def _calls_other(self, scope: Node, assertion: Node, names: list[str]) -> bool:
        """Whether the test has run anything that may have set a module's variable."""
        for call in self._within(scope, _CALLS):
            if call.end_byte <= assertion.start_byte and not _is_link_of_longer(call):
                path = ".".join(self._chain(call).names)
                looks = (self._words.compares, self._words.probes, re.escape(".".join(names)))
                if not (self._loads(call) or any(self._says(look, path) for look in looks)):
                    return True
        return False

    def _within(self, scope: Node, types: frozenset[str]) -> Iterator[Node]:
        first, last = (bisect_left(self._starts, offset) for offset in scope.byte_range)
        return (node for node in self._nodes[first:last] if node.type in types)


def _may_be_used_name(node: Node) -> bool:
    """A function's own name is no use of another one that is named the same."""
    if node.named_child_count or not (parent := node.parent):
        return False
    return parent.type not in _FUNCTIONS or node != parent.child_by_field_name("name")


def _is_link_of_longer(node: Node) -> bool:
    parent = node.parent
    if not parent or parent.type not in _LINKS:
        return False
    return node != parent.child_by_field_name("arguments")


def _function_around(node: Node) -> Node:
    while node.parent and node.type not in _FUNCTIONS | _CLOSURES:
        node = node.parent
    return node


def _outermost(function: Node) -> Node:
    while function.parent and (outer := _function_around(function.parent)).parent:
        function = outer
    return function


def _sides(assignment: Node) -> tuple[Node | None, Node | None]:
    """Returns what is assigned to, and the value if there is one."""
    parts = [part for part in parts_of(assignment) if part.type != "mutable_specifier"]
    has_value = any(child.type in ("=", ":=") for child in assignment.children)
    return parts[0] if parts else None, parts[-1] if parts and has_value else None


def _name_of(definition: Node) -> Node | None:
    """In C the name is inside a declarator, and that of `TEST(Suite, Name)` is its argument."""
    node = definition
    while inner := node.child_by_field_name("declarator"):
        if inner.type == "function_declarator" and not definition.child_by_field_name("type"):
            return inner
        node = inner
    return definition.child_by_field_name("name") if node == definition else node
