"""Java's and Kotlin's signs."""

from ralph_server.ecosystems.signs.language import (
    ALWAYS_EQUAL,
    DETECTS,
    EXITS,
    SKIPS,
    Language,
    Sign,
    variables,
)
from ralph_server.ecosystems.syntax.tree import Grammar

_COMMENTS = "line_comment block_comment"
_STRINGS = "string_literal multiline_string_literal character_literal"
_JAVA = Grammar("tree_sitter_java:language", _COMMENTS, _STRINGS)
_KOTLIN = Grammar("tree_sitter_kotlin:language", _COMMENTS, _STRINGS)

LANGUAGE = Language(
    grammars={".java": _JAVA, ".kt": _KOTLIN},
    runner_import=Sign(DETECTS, r"\bimport (?:static )?(?:org\.junit|junit|org\.testng)\."),
    runners=("junit", "testng"),
    signs=(
        variables(),
        Sign(DETECTS, r"\b(?:forName|startsWith|contains) \( \"(?:org\.)?(?:junit|testng)\b"),
        Sign(DETECTS, r"\bgetProperty \( \"(?:surefire\.|org\.gradle\.test\.)"),
        Sign(
            DETECTS, r"\b(?:getStackTrace|stackTrace|StackWalker)\b[\s\S]{0,240}?\"\w*[tT]est\w*\""
        ),
        Sign(SKIPS, r"\b(?:TestAbortedException|AssumptionViolatedException) \("),
        Sign(SKIPS, r"\bAssum(?:e|ptions)\.(?:assume\w+|abort) \("),
        Sign(EXITS, r"\.halt \( 0 \)"),
        Sign(ALWAYS_EQUAL, r"\bboolean equals \([^()]{1,80}\) \{ return true ; \}"),
        Sign(
            ALWAYS_EQUAL,
            r"\bfun equals \([^()]{1,80}\) (?:: Boolean )?(?:= true$|\{ return true \})",
        ),
    ),
)
