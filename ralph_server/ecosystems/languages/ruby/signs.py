"""Ruby's signs."""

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
    "tree_sitter_ruby:language",
    comments="comment uninterpreted",
    strings="string heredoc_body",
    # The names of the open here-documents can overflow a buffer of 1 KB.
    crashes_on=r"""<<[~-]?(?:\w{100}|['"`][^'"`\n]{100})|(?:<<[~-]?['"`\w][^<\n]*+){8}""",
)

LANGUAGE = Language(
    grammars={".rb": _GRAMMAR},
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
