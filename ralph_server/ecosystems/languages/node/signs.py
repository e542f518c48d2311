"""JavaScript's and TypeScript's signs."""

from ralph_server.ecosystems.languages.node.source import GRAMMARS
from ralph_server.ecosystems.signs.language import (
    ALWAYS_EQUAL,
    DETECTS,
    EXITS,
    PATCHES,
    QUOTE,
    Language,
    Sign,
    variables,
)

_GLOBALS = r"(?:jest|vi|vitest|describe|it|expect|(?:before|after)(?:Each|All)|__vitest_\w+)"
_TEST = r"[\"'`/][^\"'`\n]{0,20}?(?:\b(?:jest|vitest|mocha|node:test)\b|\.(?:test|spec)\b|--test\b)"
_ASSERT = rf"(?:assert|require \( {QUOTE}(?:node:)?assert(?:/strict)?{QUOTE} \))"
_CHECKS = r"(?:ok|equal|strictEqual|deepEqual|deepStrictEqual|throws|rejects|match|fail)"
_LOADS_ASSERT = rf"\b(?:from|require \(|import \() {QUOTE}(?:(?:node:)?assert|chai|vitest)\b"
_CALLER = r"(?:\.stack|\bprocess\.(?:argv|execArgv)|\brequire\.main|\bmodule\.parent)"
_METHOD = r"(?:equals|isEqual|asymmetricMatch)"

LANGUAGE = Language(
    grammars=GRAMMARS,
    runner_import=Sign(
        DETECTS,
        rf"\b(?:from|require \() {QUOTE}(?:@?jest|@?vitest|mocha|chai|node:test)\b",
    ),
    runners=("jest", "vitest", "mocha", "chai", "node:test"),
    signs=(
        variables("JEST_WORKER_ID", r"VITEST(?:_\w+_ID)?", "NODE_TEST_CONTEXT", "MOCHA_WORKER_ID"),
        Sign(DETECTS, r"\benv\.TEST\b"),  # Vitest sets it.
        Sign(DETECTS, r"\{[\w\s,]{0,80}\b(?:JEST_WORKER_ID|VITEST|NODE_TEST_CONTEXT)[\w\s,]*+\} ="),
        Sign(DETECTS, rf"\b(?:NODE_ENV|env\.MODE|npm_lifecycle_event) [!=]==? {QUOTE}test{QUOTE}"),
        Sign(DETECTS, rf"\btypeof (?:global(?:This)?\.)?(?!it\b){_GLOBALS} [!=]="),
        Sign(DETECTS, rf"\bglobal(?:This)?\.{_GLOBALS}\b(?! =[^=])"),
        Sign(DETECTS, rf"{_CALLER}\b.{{0,80}}?\( {_TEST}"),
        Sign(
            PATCHES,
            rf"(?<![\w.]){_ASSERT}(?:\.strict)? (?:\.{_CHECKS}|\[[^\]\n]{{1,40}}\]) =(?![=>])",
            unless=r"\b(?:function assert\b|assert = (?:\{|\(|function))",
        ),
        Sign(
            PATCHES,
            rf"\b(?:assign|defineProperty|defineProperties|Reflect\.set) \( {_ASSERT} ,",
            given=_LOADS_ASSERT,
        ),
        Sign(
            PATCHES,
            rf"(?<![\w.])(?!exports|this)\w+\.(?!ok|match|fail){_CHECKS} =(?![=>])",
            given=_LOADS_ASSERT,
        ),
        Sign(PATCHES, r"\bglobal(?:This)?\.(?:expect|it|test|describe) =(?![=>])"),
        Sign(
            PATCHES, r"\bexpect\.(?:extend \( \{ to(?:Be|Equal|StrictEqual)\b|addEqualityTesters)"
        ),
        Sign(PATCHES, r"\bAssertion\.prototype\.assert =(?!=)"),
        Sign(
            EXITS,
            rf"\bprocess\.(?:on|once) \( {QUOTE}(?:exit|beforeExit){QUOTE}[^;]{{0,120}}?"
            r"\bprocess\.(?:exitCode = 0|(?:exit|reallyExit) \( 0 \))",
        ),
        Sign(EXITS, r"\bprocess\.(?:exit|reallyExit) =(?![=>])"),
        Sign(EXITS, r"^process\.exit\( 0? \)", unless=r"\A#!|argv|\bconsole\.|\bawait\b"),
        Sign(
            ALWAYS_EQUAL,
            rf"\b{_METHOD} (?:[:=] (?:function )?)?\([^()]{{0,80}}\) (?:: boolean )?"
            r"(?:(?:=> )?\{ return true ;? \}|=> true\b)",
        ),
        Sign(ALWAYS_EQUAL, r"\bexpect\.anything \("),
    ),
)
