"""Which of a repository's files can decide what its hooks do.

No list of tools is kept. A file counts if it has the form in which tools take their settings, or if
a hook runs it, directly or through other such files. Source that is counted by mistake would
be put back along with them, so only what a hook leads to is read.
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
_LOCK_FILE = re.compile(r"[.-](lock|shrinkwrap)\.\w+$|\w\.lockb?$")
_WORD = re.compile(r"[\w@./-]+")
_RUN = re.compile(
    r"""(?:\b(?:\w*sh|python[\d.]*|node|tsx|ruby|perl|source|exec|run|entry:
           |require\(|from(?=\ ['"]))
         | --config= | (?<!\S)(?:--config|-c|\.))
        (?=[ \t]*(?:-\S+[ \t]+)*["']?([\w@./-]+))""",
    re.X,
)
_COMPUTED = re.compile(r"""(?:\$\w+|\$\{[^}\n]*\}|\$\([^)\n]*\))"?(?=/)""")
"""A folder that a script works out, as in `$(dirname "$0")/lint.sh`."""
_RULE = re.compile(r"(?m)^([\w-]+) *:(?!=)(.*(?:\n[\t ].*)*)")
_CAN_RUN = ("100755", "120000")
_READ_LIMIT = 200


async def among(git: Git, hooks: Hooks, commit: str, paths: Collection[str]) -> list[str]:
    """Return those of the paths that are hooks or their settings, as a commit has the hooks.

    A lock file goes with the settings beside it, since a hook may check that the two agree.
    """
    rows = (row.partition("\t") for row in await git.names("ls-tree", "-rz", commit))
    modes = {name: about.split()[0] for about, _, name in rows if " blob " in about}
    found = {name for name in {*modes, *paths} if name.startswith(f"{hooks.folder}/")}
    homes = ("", posixpath.dirname(hooks.folder))
    nearby = {name for name in modes if has_form(name) and posixpath.dirname(name) in homes}
    texts, unread, tasks = hooks.scripts, found | (nearby & {"package.json"}), dict[str, str]()
    said = " ".join(hooks.events)
    while texts or unread:
        for name in sorted(unread & modes.keys())[:_READ_LIMIT]:
            text = await git.text("cat-file", "blob", f"{commit}:{name}")
            texts.append(_without_tasks(name, text, tasks))
        news, found = "\n".join(texts), found | unread
        said += f"\n{news}"
        words = set(re.findall(r"\w[\w:-]*", said)) - {"run"}  # As in `npm run`.
        texts = [tasks.pop(name) for name in list(tasks) if name in words]
        unread = {*_programs(news, modes), *_named_in(said, nearby)} - found
    counted = {path for path in paths if path in found or has_form(path)}
    folders = set(map(posixpath.dirname, counted))
    locks = (p for p in paths if _LOCK_FILE.search(p) and posixpath.dirname(p) in folders)
    return sorted({*counted, *locks})


async def untracked(git: Git, hooks: Hooks) -> list[str]:
    """Return the files that the hooks name and git does not track, at the top and beside the hooks'
    folder. Examples are `.husky/pre-commit` and one's own `.pre-commit-config.yaml`."""
    beside = posixpath.dirname(hooks.folder)
    homes = {"", "" if posixpath.isabs(beside) or beside == ".git" else beside}
    paths = (path for home in homes for path in (hooks.top / home).glob("*") if path.is_file())
    nearby = set(filter(has_form, (path.relative_to(hooks.top).as_posix() for path in paths)))
    found, said = set[str](), " ".join([*hooks.events, *hooks.scripts])
    while named := _named_in(said, nearby) - found:
        found |= named
        said = " ".join((hooks.top / name).read_text(errors="replace") for name in named)
    if not found:
        return []
    asked = ("ls-files", "-z", "--others", "--", *(f":(literal){name}" for name in found))
    return await git.names(*asked)


def _named_in(text: str, names: Collection[str]) -> set[str]:
    """Return the files that are the settings of a tool which a text names. `env` is no tool."""
    tools = set(map(_tool_of, re.findall(r"\w[\w:-]*", text))) - {"env", ""}
    return {name for name in names if _tool_of(posixpath.basename(name)) in tools}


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
            alike = [name for name in modes if name.endswith(f"/{path}")]
            yield from alike if len(alike) == 1 else ()
        elif modes.get(path) in _CAN_RUN and "/" in word:
            yield path
        elif word in run:
            module = path.replace(".", "/")
            names = (path, f"{path}.js", f"{module}.py", f"{module}/__main__.py")
            yield from (name for name in names if name in modes)


def _tool_of(name: str) -> str:
    """Return the same letters for a tool and its settings, as lint-staged and .lintstagedrc."""
    stem = name.lower().lstrip(".").partition(".")[0]
    return re.sub(r"[^a-z]|(?:config|rc|file)$", "", stem)


def _without_tasks(name: str, text: str, tasks: dict[str, str]) -> str:
    """Move a file's npm scripts or make rules to `tasks`. Only those count that something names."""
    if _tool_of(name) in ("make", "gnumake", "just"):
        tasks.update(_RULE.findall(text))
        return ""
    if name != "package.json":
        return text
    try:
        data = dict(json.loads(text))
        tasks.update({key: str(value) for key, value in dict(data.pop("scripts", {})).items()})
    except (ValueError, TypeError):
        return text
    sections = {k: v for k, v in data.items() if isinstance(v, dict) and "ependencies" not in k}
    return json.dumps(sections)
