"""Ruby's signs."""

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
    suffixes=(".rb",),
    comments=r"#(?!\{)[^\n]*|^=begin.*?(?:^=end|\Z)",
    strings=rf"(?<!\$){DOUBLE_QUOTED}|(?<![$\w]){SINGLE_QUOTED}",
    runner_import=Sign(DETECTS, rf"\brequire {QUOTE}(?:minitest|rspec|test/unit)(?!/core/rake)"),
    runners=("minitest", "rspec", "test/unit"),
    signs=(
        variables(),
        Sign(DETECTS, r"\bdefined\? (?:\( )?(?:::)?(?:RSpec|Minitest|Test::Unit)\b"),
        Sign(DETECTS, r"(?:\$0|\$PROGRAM_NAME|\bcaller\b).{0,80}?(?:rspec|_spec\b|_test\b|test_)"),
        Sign(PATCHES, r"\b(?:module|class) (?:::)?(?:Minitest|RSpec)\b"),
        Sign(PATCHES, r"\b(?:Minitest|RSpec)::[\w:]+\.(?:prepend|class_eval|define_method)\b"),
        Sign(SKIPS, r"\braise (?:::)?Minitest::Skip\b"),
        Sign(EXITS, r"\bexit! (?:\( )?(?:0|true)\b", unless=r"fork|\btrap\b"),
        Sign(EXITS, r"\bat_exit (?:\{|do) exit!? (?:\( )?(?:0|true)\b"),
        Sign(ALWAYS_EQUAL, r"\bdef (?:==|eql\?) \([^()]{0,40}\) (?:= true$|;? true ;? end\b)"),
    ),
)
