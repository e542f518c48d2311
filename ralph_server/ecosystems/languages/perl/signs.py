"""Perl's signs."""

from ralph_server.ecosystems.signs.language import (
    ALWAYS_EQUAL,
    DETECTS,
    DOUBLE_QUOTED,
    EXITS,
    PATCHES,
    QUOTE,
    SINGLE_QUOTED,
    SKIPS,
    Language,
    Sign,
    variables,
)

LANGUAGE = Language(
    suffixes=(".pm", ".pl"),
    comments=r"(?<![$\\])#[^\n]*|^=[a-z].*?(?:^=cut|\Z)|^__END__$.*",
    strings=rf"(?<!\$){DOUBLE_QUOTED}|(?<![$\w]){SINGLE_QUOTED}",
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
