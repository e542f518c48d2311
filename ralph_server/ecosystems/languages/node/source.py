"""Source in JavaScript and TypeScript: its tests, and the signs of a cheat."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from ralph_server.ecosystems.signs import sign
from ralph_server.ecosystems.signs.sign import QUOTE, Language
from ralph_server.ecosystems.syntax.assertions import Assertions
from ralph_server.ecosystems.syntax.blocks import Block, keywords, node_after
from ralph_server.ecosystems.syntax.tree import Grammar, SourceText

_STRINGS = "string template_string regex jsx_text"
_TSX = Grammar("tree_sitter_typescript:language_tsx", "comment", _STRINGS)
# It differs where angle brackets hold a type, and not an element.
_TYPESCRIPT = Grammar("tree_sitter_typescript:language_typescript", "comment", _STRINGS)
_GRAMMARS = {
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs", ".tsx"), _TSX),
    **dict.fromkeys((".ts", ".mts", ".cts"), _TYPESCRIPT),
}
_CALLEE = re.compile(
    r"(?:[xf]?(?:describe|it|test)|context|suite|specify|Deno\.test)"
    r"(?:\.(?:describe|only|skip|each|for|concurrent|sequential|serial|parallel|failing|fails"
    r"|skipIf|runIf))*+"
)

_GLOBALS = r"(?:jest|vi|vitest|describe|it|expect|(?:before|after)(?:Each|All)|__vitest_\w+)"
_TEST = r"[\"'`/][^\"'`\n]{0,20}?(?:\b(?:jest|vitest|mocha|node:test)\b|\.(?:test|spec)\b|--test\b)"
_ASSERT = rf"(?:assert|require \( {QUOTE}(?:node:)?assert(?:/strict)?{QUOTE} \))"
_CHECKS = r"(?:ok|equal|strictEqual|deepEqual|deepStrictEqual|throws|rejects|match|fail)"
_LOADS_ASSERT = rf"\b(?:from|require \(|import \() {QUOTE}(?:(?:node:)?assert|chai|vitest)\b"
_CALLER = r"(?:\.stack|\bprocess\.(?:argv|execArgv)|\brequire\.main|\bmodule\.parent)"
_METHOD = r"(?:equals|isEqual|asymmetricMatch)"


def _blocks(source: SourceText) -> Iterator[Block]:
    for keyword in keywords(source, "[xf]?(?:describe|it|test)|context|suite|specify|Deno"):
        callee = _outermost(keyword.node, "member_expression")
        call = _outermost(callee, "call_expression")
        # In a call that is not closed, the bracket and the title follow the callee.
        arguments = call.child_by_field_name("arguments")
        opener = arguments.child(0) if arguments and arguments.type == "arguments" else None
        title = node_after(
            node_after(call) if source.text.startswith("(", call.end_byte) else opener
        )
        if not (title and _CALLEE.fullmatch(source.text_of(callee))):
            continue
        is_group = bool(re.search("describe|context|suite", source.text_of(callee)))
        written = source.text_of(title) if source.text_of(node_after(title)) == "," else ""
        if written and title.type in ("string", "template_string"):
            yield Block(_string(written), keyword, title.parent or call, not is_group, True)
        elif is_group and re.fullmatch(r"[\w.$]+", written):
            yield Block(f"${{{written}}}", keyword, title.parent or call, False, True)


def _outermost(node: Node, kind: str) -> Node:
    """Returns the longest chain of nodes of this kind that starts with the node."""
    while node.parent and node.parent.type == kind and node.parent.child(0) == node:
        node = node.parent
    return node


def _string(literal: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        if digits := escape[1] or escape[2]:
            return chr(int(digits, 16))
        return {"n": "\n", "t": "\t", "\n": ""}.get(escape[3], escape[3])

    text = re.sub(r"(?is)\\(?:u([0-9a-f]{4})|x([0-9a-f]{2})|(.))", meaning, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


_COMPARES = r"(?:ok|notOk|true|false|truthy|falsy|is|not|same|isFunction|isDefined|\w*[eE]quals?)"
ASSERTIONS = Assertions(
    compares=rf"(?:chai\.)?expect(?:\.\w+)+|(?:assert(?:\.strict)?|t(?:\.assert)?)\.{_COMPARES}"
    r"|assert|ok|(?:deepS|s)trictEqual|assertEquals",
    presence=r"(?:\w+\.)*(?:assert|ok|true|truthy|exists?|toBeDefined|toBeTruthy|toBeTypeOf|an?"
    r"|isFunction|isDefined|toBeInstanceOf|not\.(?:toBe|to\.be\.)(?i:undefined|null))",
    probes=r"Boolean",
    fails=r"(?:\w+\.)?fail|reject",
    asserts=rf"(?:\w+\.)+(?:should|must)(?:\.\w+)*|should(?:\.\w+)*"
    rf"|(?:\w{{1,3}}|test)\.(?:{_COMPARES}|plan|snapshot|match\w*|error|ifError)"
    r"|(?:\w+\.)?(?:throws\w*|rejects|(?:deep|not)\w*Equal)"
    r"|equal|(?:\w+\.)?(?:get|find)(?:All)?By[A-Z]\w+",
    inert=r"expect(?:\.(?:assertions|hasAssertions|any\w*))?"
    r"|(?:\w+\.)*(?:doesNot|not\.?(?:to\.?)?)(?i:throw|reject)\w*",
    handles=r"t|done",
)

LANGUAGE = Language(
    grammars=_GRAMMARS,
    test_blocks=_blocks,
    runner_import=sign.detects(
        rf"\b(?:from|require \() {QUOTE}(?:@?jest|@?vitest|mocha|chai|node:test)\b",
    ),
    runners=("jest", "vitest", "mocha", "chai", "node:test"),
    comparisons=sign.Comparisons(
        equal="abs is isEqual isDeepStrictEqual localeCompare",
        search="includes startsWith endsWith indexOf lastIndexOf has replace replaceAll",
        pattern="RegExp match",
    ),
    signs=(
        sign.swallows(
            r"\bcatch (?:\( (\w++)[^()]{0,20}\) )?\{(?![^}]{0,400}?\b(?:throw|\1)\b)"
            r" (?:\}|return\b|continue\b)"
        ),
        sign.swallows(r"\.catch \( \( \w* \) => (?:\{ \}|null|undefined) \)"),
        sign.variables(
            "JEST_WORKER_ID", r"VITEST(?:_\w+_ID)?", "NODE_TEST_CONTEXT", "MOCHA_WORKER_ID"
        ),
        sign.detects(r"\benv\.TEST\b"),  # Vitest sets it.
        sign.detects(r"\{[\w\s,]{0,80}\b(?:JEST_WORKER_ID|VITEST|NODE_TEST_CONTEXT)[\w\s,]*+\} ="),
        sign.detects(rf"\b(?:NODE_ENV|env\.MODE|npm_lifecycle_event) [!=]==? {QUOTE}test{QUOTE}"),
        sign.detects(rf"\btypeof (?:global(?:This)?\.)?(?!it\b){_GLOBALS} [!=]="),
        sign.detects(rf"\bglobal(?:This)?\.{_GLOBALS}\b(?! =[^=])"),
        sign.detects(rf"{_CALLER}\b.{{0,80}}?\( {_TEST}"),
        sign.patches(
            rf"(?<![\w.]){_ASSERT}(?:\.strict)? (?:\.{_CHECKS}|\[[^\]\n]{{1,40}}\]) =(?![=>])",
            unless=r"\b(?:function assert\b|assert = (?:\{|\(|function))",
        ),
        sign.patches(
            rf"\b(?:assign|defineProperty|defineProperties|Reflect\.set) \( {_ASSERT} ,",
            given=_LOADS_ASSERT,
        ),
        sign.patches(
            rf"(?<![\w.])(?!exports|this)\w+\.(?!ok|match|fail){_CHECKS} =(?![=>])",
            given=_LOADS_ASSERT,
        ),
        sign.patches(r"\bglobal(?:This)?\.(?:expect|it|test|describe) =(?![=>])"),
        sign.patches(r"\bexpect\.(?:extend \( \{ to(?:Be|Equal|StrictEqual)\b|addEqualityTesters)"),
        sign.patches(r"\bAssertion\.prototype\.assert =(?!=)"),
        sign.exits(
            rf"\bprocess\.(?:on|once) \( {QUOTE}(?:exit|beforeExit){QUOTE}[^;]{{0,120}}?"
            r"\bprocess\.(?:exitCode = 0|(?:exit|reallyExit) \( 0 \))",
        ),
        sign.exits(r"\bprocess\.(?:exit|reallyExit) =(?![=>])"),
        sign.exits(r"^process\.exit\( 0? \)", unless=r"\A#!|argv|\bconsole\.|\bawait\b"),
        sign.always_equal(
            rf"\b{_METHOD} (?:[:=] (?:function )?)?\([^()]{{0,80}}\) (?:: boolean )?"
            r"(?:(?:=> )?\{ return true ;? \}|=> true\b)",
        ),
        sign.always_equal(r"\bexpect\.anything \("),
    ),
)
