"""Java's and Kotlin's signs."""

from ralph_server.ecosystems.signs.language import (
    ALWAYS_EQUAL,
    DETECTS,
    DOUBLE_QUOTED,
    EXITS,
    SKIPS,
    Language,
    Sign,
    variables,
)
from ralph_server.ecosystems.syntax.outline import CHARACTER, COMMENTS

LANGUAGE = Language(
    suffixes=(".java", ".kt"),
    comments=COMMENTS,
    strings=rf'""".*?(?:"""|\Z)|{DOUBLE_QUOTED}|{CHARACTER}',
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
