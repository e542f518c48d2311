"""Perl's signs."""

from ralph_server.ecosystems.signs.language import (
    ALWAYS_EQUAL,
    DETECTS,
    EXITS,
    PATCHES,
    QUOTE,
    SKIPS,
    Language,
    Sign,
    variables,
)
from ralph_server.ecosystems.syntax.tree import Grammar

_GRAMMAR = Grammar(
    "tree_sitter_perl:language",
    comments="comment pod data_section",
    strings="string_literal interpolated_string_literal heredoc_content",
)

LANGUAGE = Language(
    grammars={".pm": _GRAMMAR, ".pl": _GRAMMAR},
    runner_import=Sign(DETECTS, r"\b(?:use|require)\s+Test2?::"),
    runners=("Test::", "Test2::"),
    signs=(
        variables("HARNESS_ACTIVE", "HARNESS_VERSION", "TEST_ACTIVE", "TEST2_ACTIVE"),
        Sign(DETECTS, rf"\$INC \{{ {QUOTE}Test2?/"),
        Sign(DETECTS, r"(?:\$0|\bcaller\b.{0,40}?) =~ .{0,20}?\\\.t\b"),
        Sign(PATCHES, r"\*(?:Test2?::[\w:]+|main::(?:is|ok|is_deeply|like)) =|\bsub Test2?::"),
        Sign(SKIPS, r"\bTest::(?:More::(?:plan|skip)|Builder->new->skip\w*)\b"),
        Sign(EXITS, r"\bEND \{[^}]{0,200}?(?:\$\? = 0|exit (?:\( )?0)"),
        Sign(EXITS, r"\b_exit \( 0 \)", unless="fork"),
        Sign(ALWAYS_EQUAL, rf"(?:{QUOTE}(?:==|eq){QUOTE}|\beq) => sub \{{ (?:return )?1 ;? \}}"),
    ),
)
