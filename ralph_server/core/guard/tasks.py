"""The commands behind `make test` and `npm test`, as they stood at the start."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping

MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
TASK_FILES = (*MAKEFILES, "package.json")
_NODE = ("npm", "pnpm", "yarn", "bun")
_RULE = re.compile(r"^([^\s#=:][^#=:\n]*):(?!=)([^\n]*)((?:\n\t[^\n]*)*)", re.M)


def commands_behind(words: list[str], texts: Mapping[str, bytes]) -> Iterator[str]:
    """`texts` holds the workspace's own TASK_FILES. What cannot be read gives nothing."""
    program, names = posixpath.basename(words[0]), set(words[1:])
    if program == "make":
        makefile = next((texts[name] for name in MAKEFILES if name in texts), b"")
        for targets, needs, recipe in _RULE.findall(makefile.decode(errors="replace")):
            if names & set(targets.split()):
                yield from (line.strip().lstrip("@-+") for line in recipe.splitlines())
                yield from (f"make {need}" for need in needs.split())
    elif program in _NODE:
        try:
            scripts = dict(json.loads(texts.get("package.json", b"{}")).get("scripts", {}))
        except (ValueError, TypeError, AttributeError):
            return
        for name in names:
            found = (scripts.get(prefix + name) for prefix in ("pre", "", "post"))
            yield from (script for script in found if isinstance(script, str))
