"""The grammars of Java and Kotlin, and the signs of a cheat."""

from ralph_server.ecosystems.signs import sign
from ralph_server.ecosystems.signs.sign import Language
from ralph_server.ecosystems.syntax.assertions import Assertions
from ralph_server.ecosystems.syntax.tree import Grammar

_COMMENTS = "line_comment block_comment"
_STRINGS = "string_literal multiline_string_literal character_literal"
_JAVA = Grammar("tree_sitter_java:language", _COMMENTS, _STRINGS)
_KOTLIN = Grammar("tree_sitter_kotlin:language", _COMMENTS, _STRINGS)

ASSERTIONS = Assertions(
    compares=r"(?:\w+\.)*assert(?:True|False|(?:Not)?(?:Equals|Null|Same))?"
    r"|assertThat\.is(?:True|False|EqualTo|NotNull)",
    presence=r"(?:\w+\.)*assert(?:True|NotNull)?|assertThat\.is(?:True|NotNull)",
    fails=r"(?:\w+\.)*fail",
    asserts=r"(?:\w+\.)*(?:should|andExpect)\w*(?:\.\w+)*",
    marks=r"@Test\s*+\([^)]*\bexpected\w*\s*+=|\b(?:assert|should)\w*+\s*+<",
)

LANGUAGE = Language(
    grammars={".java": _JAVA, ".kt": _KOTLIN},
    runner_import=sign.detects(r"\bimport (?:static )?(?:org\.junit|junit|org\.testng)\."),
    runners=("junit", "testng"),
    comparisons=sign.Comparisons(
        equal="equals equalsIgnoreCase contentEquals compareTo",
        search="contains startsWith endsWith indexOf replace",
        pattern="compile matches replaceAll Regex",
        collection="of asList entry mapOf setOf listOf",
    ),
    signs=(
        sign.swallows(
            r"\bcatch \( (?:\w+ : )?(?:(?:Runtime)?Exception|Throwable) \w* \)"
            r" \{ (?:\}|return [\w\"]* ;? \})"
        ),
        sign.variables(),
        sign.detects(r"\b(?:forName|startsWith|contains) \( \"(?:org\.)?(?:junit|testng)\b"),
        sign.detects(r"\bgetProperty \( \"(?:surefire\.|org\.gradle\.test\.)"),
        sign.detects(
            r"\b(?:getStackTrace|stackTrace|StackWalker)\b[\s\S]{0,240}?\"\w*[tT]est\w*\""
        ),
        sign.skips(r"\b(?:TestAbortedException|AssumptionViolatedException) \("),
        sign.skips(r"\bAssum(?:e|ptions)\.(?:assume\w+|abort) \("),
        sign.exits(r"\.halt \( 0 \)"),
        sign.always_equal(r"\bboolean equals \([^()]{1,80}\) \{ return true ; \}"),
        sign.always_equal(
            r"\bfun equals \([^()]{1,80}\) (?:: Boolean )?(?:= true$|\{ return true \})",
        ),
    ),
)
