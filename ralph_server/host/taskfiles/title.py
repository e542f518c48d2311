"""A plan's own title."""

import re

from ralph_server.core.base.text import one_line

_HEAD_CHARS = 8_000
_NO_TEXT = re.compile(r"(?ms)\A---\n.*?^---$|<!--.*?-->|^(```|~~~).*?^\1")
_HEADING = re.compile(r"(?m)^# +(.+?)[ #]*$|^(\w.*)\n=+ *$")
_FIELD = re.compile(
    r"""(?m)^(?:(?:\{| {1,4}|\t)"|)(?:title|name|project)"?: *["']?([^"\n]*[^"',\s])"""
)
_KIND = re.compile(
    r"(?i)\A(?:(?:implementation )?plan|tasks|to-?do|prd)(?: *[:\u2014\u2013-] +|\Z)"
)


def title_in(name: str, text: str) -> str:
    """Return a plan's top heading, or its `title`, `name` or `project`. Empty if it has none.

    A word that only says what the file is, as in "Tasks: Login", is left out.
    """
    head = text[:_HEAD_CHARS]
    if name.lower().endswith((".json", ".jsonl", ".yaml", ".yml")):
        found = _FIELD.search(head.partition("[")[0])
    else:
        found = _HEADING.search(_NO_TEXT.sub("", head))
    return (
        _KIND.sub("", one_line(found[found.lastindex or 0], 200).replace("**", "")) if found else ""
    )
