"""Source in Go: its tests, and the signs of a cheat."""

import re
from collections.abc import Iterator

from ralph_server.ecosystems.signs import sign
from ralph_server.ecosystems.signs.sign import Language
from ralph_server.ecosystems.syntax.assertions import Assertions
from ralph_server.ecosystems.syntax.blocks import Block, keywords, node_after
from ralph_server.ecosystems.syntax.tree import Grammar, SourceText

_GRAMMAR = Grammar(
    "tree_sitter_go:language",
    comments="comment",
    strings="interpreted_string_literal raw_string_literal rune_literal",
)
_TEST = re.compile(r"(?!TestMain$)(?:Test|Example|Fuzz)(?![a-z])\w*")

_NAMES_A_TEST = r"\"(?:\w*\.test(?:\.exe)?|-test\.[\w.=]*|_test\.go|testing\.\w*|\.?Test\w*)\""


def _blocks(source: SourceText) -> Iterator[Block]:
    for keyword in keywords(source, "func"):
        name = source.text_of(node_after(keyword.node))
        if _TEST.fullmatch(name) and keyword.node.parent:
            yield Block(name, keyword, keyword.node.parent, is_test=True, holds_tests=True)


ASSERTIONS = Assertions(
    compares=r"(?:assert|require)\.(?:True|False|(?:Not)?(?:Equal|Nil))",
    presence=r"(?:assert|require)\.(?:True|NotNil)",
    fails=r"(?!fmt\.|errors\.|err\.)(?:\w+\.)+(?:(?:Error|Fatal)f?|Fail(?:Now)?)|panic",
    asserts=r"(?:require|is)\.\w+",
    inert=r"t\.(?:Log|Skip)\w*|(?:\w+\.)*\w*[eE]rr\w*\.Error",
    handles=r"t|tb",
    marks=r"(?i)//\s*+(?:unordered )?output:\s*+(?://\s*+)*+[^\s}]",
    shared_files=r".*_test\.go",
)

LANGUAGE = Language(
    grammars={".go": _GRAMMAR},
    test_blocks=_blocks,
    runner_import=sign.detects(r"\btesting\.(?:T|TB|M)\b"),
    runners=("testing.",),
    comparisons=sign.Comparisons(
        equal="Abs Equal EqualFold DeepEqual Compare",
        search="Contains HasPrefix HasSuffix Index Replace ReplaceAll TrimPrefix TrimSuffix",
        pattern="MustCompile Compile MatchString",
    ),
    signs=(
        sign.swallows(r"\brecover \(\)(?![\s\S]{0,300}?\b(?:panic|Errorf) \()"),
        sign.swallows(r"\bif err != nil \{ (?:err = nil\b|return (?:[^\n,]{1,40}, ){0,3}nil$)"),
        sign.variables(),
        sign.detects(r"\btesting\.Testing \(|\bLookup \( \"test\.\w+\""),
        sign.detects(
            rf"\b(?:os\.Args|runtime\.(?:Callers?|Stack)|debug\.Stack)\b[\s\S]{{0,200}}?{_NAMES_A_TEST}",
        ),
        sign.exits(
            r"\bfunc init \(\) \{[^}]{0,200}?\b(?:os|syscall)\.Exit \( 0 \)",
            unless=r"os\.Args|\bflag\.",
        ),
        sign.exits(r"\bsyscall\.Exit \( 0 \)"),
        sign.always_equal(r"\) Equals? \([^()]{1,80}\) bool \{ return true \}"),
    ),
)
