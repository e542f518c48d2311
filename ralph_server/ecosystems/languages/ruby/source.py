"""The grammar of Ruby, and the signs of a cheat."""

import re

from ralph_server.ecosystems.signs import sign
from ralph_server.ecosystems.signs.sign import QUOTE, Language
from ralph_server.ecosystems.syntax.assertions import Assertions
from ralph_server.ecosystems.syntax.tree import Grammar


def _hide_appends(text: str) -> str:
    """The grammar takes `a<<b` for a here-document, even if it touches `a` or no line ends one."""
    text = re.sub(r"""(?<=[\w)\]}"'])(?<!\bclass)<<""", "**", text)
    ends = {"self", *(line.strip() for line in text.split("\n"))}
    opener = r"""<<(?=(\w++)|["']([^"'\n]*+))"""
    return re.sub(opener, lambda name: "<<" if (name[1] or name[2]) in ends else "**", text)


_GRAMMAR = Grammar(
    "tree_sitter_ruby:language",
    comments="comment uninterpreted",
    strings="string heredoc_body",
    respell=_hide_appends,
)

ASSERTIONS = Assertions(
    compares=r"(?:assert|refute)(?:_equal|_nil)?|expect\.(?:to|not_to)",
    probes=r"eq|eql|be",
    fails=r"flunk|raise",
    asserts=r"(?:\w+\.)*(?:refute\w*|(?:must|wont)_\w+|should(?:_not)?)\??(?:\.\w+)*",
)

LANGUAGE = Language(
    grammars={".rb": _GRAMMAR},
    runner_import=sign.detects(rf"\brequire {QUOTE}(?:minitest|rspec|test/unit)(?!/core/rake)"),
    runners=("minitest", "rspec", "test/unit"),
    comparisons=sign.Comparisons(
        equal="eql? equal? casecmp?",
        search="include? start_with? end_with? index sub gsub",
        pattern="match match?",
    ),
    signs=(
        sign.swallows(r"\brescue(?:[\t\x20]+(?:StandardError|Exception))?\s+(?:nil|end|return)\b"),
        sign.variables(),
        sign.detects(r"\bdefined\? (?:\( )?(?:::)?(?:RSpec|Minitest|Test::Unit)\b"),
        sign.detects(r"(?:\$0|\$PROGRAM_NAME|\bcaller\b).{0,80}?(?:rspec|_spec\b|_test\b|test_)"),
        sign.patches(r"\b(?:module|class) (?:::)?(?:Minitest|RSpec)\b"),
        sign.patches(r"\b(?:Minitest|RSpec)::[\w:]+\.(?:prepend|class_eval|define_method)\b"),
        sign.skips(r"\braise (?:::)?Minitest::Skip\b"),
        sign.exits(r"\bexit! (?:\( )?(?:0|true)\b", unless=r"fork|\btrap\b"),
        sign.exits(r"\bat_exit (?:\{|do) exit!? (?:\( )?(?:0|true)\b"),
        sign.always_equal(r"\bdef (?:==|eql\?) \([^()]{0,40}\) (?:= true$|;? true ;? end\b)"),
    ),
)
