"""Go's signs."""

from ralph_server.ecosystems.languages.go.source import GRAMMAR
from ralph_server.ecosystems.signs.language import (
    ALWAYS_EQUAL,
    DETECTS,
    EXITS,
    Language,
    Sign,
    variables,
)

_TEST = r"\"(?:\w*\.test(?:\.exe)?|-test\.[\w.=]*|_test\.go|testing\.\w*|\.?Test\w*)\""

LANGUAGE = Language(
    grammars={".go": GRAMMAR},
    runner_import=Sign(DETECTS, r"\btesting\.(?:T|TB|M)\b"),
    runners=("testing.",),
    signs=(
        variables(),
        Sign(DETECTS, r"\btesting\.Testing \(|\bLookup \( \"test\.\w+\""),
        Sign(
            DETECTS,
            rf"\b(?:os\.Args|runtime\.(?:Callers?|Stack)|debug\.Stack)\b[\s\S]{{0,200}}?{_TEST}",
        ),
        Sign(
            EXITS,
            r"\bfunc init \(\) \{[^}]{0,200}?\b(?:os|syscall)\.Exit \( 0 \)",
            unless=r"os\.Args|\bflag\.",
        ),
        Sign(EXITS, r"\bsyscall\.Exit \( 0 \)"),
        Sign(ALWAYS_EQUAL, r"\) Equals? \([^()]{1,80}\) bool \{ return true \}"),
    ),
)
