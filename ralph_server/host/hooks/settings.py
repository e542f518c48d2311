"""Which of a repository's files can decide what its hooks do.

No list of tools is kept. A file counts if it has the form in which tools take their settings, or if
a hook runs it, directly or through other such files. Counting one too many costs only a further
run of the hooks.
"""

import json
import posixpath
import re
from collections.abc import Collection, Iterator

from ralph_server.host.hooks.installed import Hooks
from ralph_server.host.snapshots.git import Git

_SETTINGS = re.compile(
    r"""(^|/)\.                                   # A hidden file, or one in a hidden folder
      | [.-](config|conf|rc)\.\w+$ | \.(toml|ini|cfg|mk)$ | (^|/)[a-z]+rc$
      | (^|/)(package|[jt]sconfig[\w.-]*)\.json$
      | (^|/)((gnu)?makefile|justfile|rakefile|noxfile\.py)$
      | ^[^/]+\.(ya?ml|json[c5]?|xml|neon)(\.dist)?$  # Data at the top
    """,
    re.I | re.X,
)
_LOCK_FILE = re.compile(r"[.-](lock|shrinkwrap)\.\w+$")
_WORD = re.compile(r"[\w@./-]+")
_RUN = re.compile(
    r"""(?:\b(?:\w*sh|python[\d.]*|node|tsx|ruby|perl|source|exec|run|entry:|require\(|from)
         | --config= | (?<!\S)(?:--config|-c|\.))
        (?=[ \t]*(?:-\S+[ \t]+)*["']?([\w@./-]+))""",
    re.X,
)
_COMPUTED = re.compile(r"""(?:\$\w+|\$\{[^}\n]*\}|\$\([^)\n]*\))"?(?=/)""")
"""A folder that a script works out, as in `$(dirname "$0")/lint.sh`."""
_CAN_RUN = ("100755", "120000")
_READ_LIMIT = 200


async def among(git: Git, hooks: Hooks, commit: str, paths: Collection[str]) -> list[str]:
    """Return those of the paths that are hooks or their settings, as a commit has the hooks."""
    rows = (row.partition("\t") for row in await git.names("ls-tree", "-rz", commit))
    modes = {name: about.split()[0] for about, _, name in rows if " blob " in about}
    found = {name for name in {*modes, *paths} if name.startswith(f"{hooks.folder}/")}
    texts = hooks.scripts
    # Those at the top may name further programs. Workflows and the like in hidden folders do not.
    homes = ("", posixpath.dirname(hooks.folder))
    unread = found | {n for n in modes if has_form(n) and posixpath.dirname(n) in homes}
    scripts: dict[str, str] = {}
    while texts or unread:
        for name in sorted(unread & modes.keys())[:_READ_LIMIT]:
            text = await git.text("cat-file", "blob", f"{commit}:{name}")
            texts.append(_without_scripts(text, scripts) if name == "package.json" else text)
        whole, found = "\n".join(texts), found | unread
        words = {word.rpartition(":")[2] for word in re.findall(r"[\w:-]+", whole)}
        texts = [scripts.pop(name) for name in list(scripts) if name.rpartition(":")[2] in words]
        unread = set(_programs(whole, modes)) - found
    return sorted(path for path in paths if path in found or has_form(path))


def has_form(path: str) -> bool:
    """Return whether a path is one at which tools look for their settings."""
    return bool(_SETTINGS.search(path)) and not _LOCK_FILE.search(path)


def _programs(text: str, modes: dict[str, str]) -> Iterator[str]:
    """Yield the files that a text runs or loads. One that it only hands to a tool is work."""
    text = _COMPUTED.sub("...", text)
    run = set(_RUN.findall(text))
    for word in set(_WORD.findall(text)):
        path = re.sub(r"^(\.*/)+", "", word)
        if word.startswith(".../") and path not in modes:
            yield from (name for name in modes if name.endswith(f"/{path}"))
        elif modes.get(path) in _CAN_RUN and "/" in word:
            yield path
        elif word in run:
            module = path.replace(".", "/")
            names = (path, f"{path}.js", f"{module}.py", f"{module}/__main__.py")
            yield from (name for name in names if name in modes)


def _without_scripts(manifest: str, scripts: dict[str, str]) -> str:
    """Move the scripts of a package.json to `scripts`, as only those count that something names."""
    try:
        data = dict(json.loads(manifest))
        scripts.update({name: str(text) for name, text in dict(data.pop("scripts", {})).items()})
    except (ValueError, TypeError):
        return manifest
    return json.dumps([value for value in data.values() if isinstance(value, dict)])
