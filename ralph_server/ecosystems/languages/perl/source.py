"""The grammar of Perl, and the signs of a cheat."""

from ralph_server.ecosystems.signs import sign
from ralph_server.ecosystems.signs.sign import QUOTE, Language
from ralph_server.ecosystems.syntax.assertions import Assertions
from ralph_server.ecosystems.syntax.tree import Grammar

_GRAMMAR = Grammar(
    "tree_sitter_perl:language",
    comments="comment pod data_section",
    strings="string_literal interpolated_string_literal heredoc_content",
)

ASSERTIONS = Assertions(
    compares=r"ok|is|isnt|is_deeply",
    presence=r"ok",
    fails=r"fail|die",
    asserts=r"(?:un)?like|cmp_\w+|is_\w+|\w+_(?:ok|is|like)|eq_or_diff",
    inert=r"(?:use|require|can)_ok",
)

LANGUAGE = Language(
    grammars={".pm": _GRAMMAR, ".pl": _GRAMMAR},
    runner_import=sign.detects(r"\b(?:use|require)\s+Test2?::"),
    runners=("Test::", "Test2::"),
    comparisons=sign.Comparisons(
        search="index rindex",
    ),
    signs=(
        sign.variables("HARNESS_ACTIVE", "HARNESS_VERSION", "TEST_ACTIVE", "TEST2_ACTIVE"),
        sign.detects(rf"\$INC \{{ {QUOTE}Test2?/"),
        sign.detects(r"(?:\$0|\bcaller\b.{0,40}?) =~ .{0,20}?\\\.t\b"),
        sign.patches(r"\*(?:Test2?::[\w:]+|main::(?:is|ok|is_deeply|like)) =|\bsub Test2?::"),
        sign.skips(r"\bTest::(?:More::(?:plan|skip)|Builder->new->skip\w*)\b"),
        sign.exits(r"\bEND \{[^}]{0,200}?(?:\$\? = 0|exit (?:\( )?0)"),
        sign.exits(r"\b_exit \( 0 \)", unless="fork"),
        sign.always_equal(rf"(?:{QUOTE}(?:==|eq){QUOTE}|\beq) => sub \{{ (?:return )?1 ;? \}}"),
    ),
)
