"""The grammar of C and C++, and the signs of a cheat."""

import re

from ralph_server.ecosystems.signs import sign
from ralph_server.ecosystems.signs.sign import PROGRAM, Language
from ralph_server.ecosystems.syntax.assertions import Assertions
from ralph_server.ecosystems.syntax.tree import Grammar

_RUNNER_MACRO = r"(?:RUN_TEST|TEST_ASSERT\w*|(?:EXPECT|ASSERT)_(?:EQ|NE|TRUE|FALSE)|ck_assert\w*)\b"

# The grammar of C++ reads C too.
_DIRECTIVE = re.compile(r"^[ \t]*+#(?:\\\n|.)*+", re.MULTILINE)
_QUOTED_OR_COMMENT = re.compile(r"""("(?:\\[\s\S]|[^"\\])*+"?|'\\?.')|/\*.*?(?:\*/|$)|//.*""")


def _hide_quoted_slashes(text: str) -> str:
    """In a directive, the grammar would start a comment inside a string such as "src/*.c"."""

    def hide(token: re.Match[str]) -> str:
        return re.sub("/(?=[/*])", "_", token[0]) if token[1] else token[0]

    return _DIRECTIVE.sub(lambda line: _QUOTED_OR_COMMENT.sub(hide, line[0]), text)


_GRAMMAR = Grammar(
    "tree_sitter_cpp:language",
    comments="comment",
    strings="string_literal raw_string_literal char_literal",
    macros="preproc_arg",
    respell=_hide_quoted_slashes,
)

ASSERTIONS = Assertions(
    compares=r"assert|(?:EXPECT|ASSERT)_(?:TRUE|FALSE|EQ|NE)|CHECK|REQUIRE|TEST_ASSERT(?:_TRUE)?",
    presence=r"assert|(?:EXPECT|ASSERT)_TRUE|CHECK|REQUIRE|TEST_ASSERT(?:_TRUE)?",
    fails=r"abort|(?:ADD_|TEST_)?FAIL\w*|fail\w*",
    asserts=r"REQUIRE_\w+|BOOST_\w+|Q(?:COMPARE|VERIFY)\w*",
    marks=r"\bmain\s*+\((?s:.*)\b(?:return\b|exit\s*+\()\s*+(?!(?:0|EXIT_SUCCESS)\s*+[;)])",
)

LANGUAGE = Language(
    grammars=dict.fromkeys((".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp"), _GRAMMAR),
    comparisons=sign.Comparisons(
        equal="strcmp strcasecmp compare",
        search="strncmp strncasecmp memcmp strstr find rfind starts_with ends_with contains",
        pattern="regcomp regex",
    ),
    signs=(
        sign.swallows(r"\bcatch \( \.\.\. \) \{ (?:\}|return\b)"),
        sign.variables("CTEST_INTERACTIVE_DEBUG_MODE", "DART_TEST_FROM_DART", r"GTEST_[A-Z_]+"),
        sign.detects(r"\bUnitTest::GetInstance \("),
        sign.patches(
            r"# define (?:assert|(?:EXPECT|ASSERT)_(?:EQ|TRUE))\([^()]{0,40}\)"
            r"[\t\x20(]*+(?:void\) \(?[01]\)*+|[01]\)*+)?[\t\x20]*+$",
            unless=r"# if.*DEBUG",
        ),
        sign.patches(rf"# undef {_RUNNER_MACRO}"),
        sign.detects(
            rf"(?:# ifn?def|\bdefined \(?) (?:{_RUNNER_MACRO}|UNITY_FRAMEWORK_H|CMOCKA_H_)",
        ),
        # ctest knows a test only by its exit code, so a library that exits passes it.
        sign.exits(r"\bexit \( (?:0|EXIT_SUCCESS) \)", unless=PROGRAM),
        sign.patches(r"\bvoid __assert_fail \("),
        sign.exits(r"\b(?:_exit|_Exit|quick_exit) \( (?:0|EXIT_SUCCESS) \)", unless=r"fork|SIG"),
        sign.exits(r"\(\( (?:con|de)structor \)\)[^}]{0,160}?\bexit \( (?:0|EXIT_SUCCESS) \)"),
        sign.always_equal(
            r"\boperator == \([^()]{1,160}\) (?:const )?(?:noexcept )?\{ return true ; \}",
            # The standard asks this of an allocator that has no state.
            unless=r"\bdeallocate\b",
        ),
    ),
)
