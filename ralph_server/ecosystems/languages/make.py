"""make. Its recipes are read here, since asking make would run `$(shell ...)` and `+` lines."""

import itertools
import re
from collections import defaultdict
from collections.abc import Mapping

from ralph_server.ecosystems import row
from ralph_server.ecosystems.folder import Folder, join
from ralph_server.ecosystems.row import TEST_TASK, TaskRecipe

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_ASSIGNMENT = re.compile(r"(?:override +)?([\w.-]+)\s*(\+|\?|:{0,3})=\s*(.*)")
_RULE = re.compile(r"([^:=]++)::?(?!=)([^;]*)(?:;(.*))?")
_VARIABLE = re.compile(r"\$[({]([\w.-]+)[)}]")
_BUILT_IN = {"MAKE": "make", "SHELL": "sh", "CURDIR": ".", "PWD": "."}
_EXPANDED_CHARS = 20_000


class Makefile:
    """The rules and variables of a makefile and of those that it includes."""

    def __init__(self, path: str, base: str, texts: Mapping[str, bytes]) -> None:
        """`base` is the folder that make runs in."""
        self._variables = dict(_BUILT_IN)
        self._needs: dict[str, list[str]] = {}
        self._recipes: dict[str, list[str]] = defaultdict(list)
        self._base = base
        self._texts = texts
        self._read_so_far: set[str] = set()
        self._read(path)

    def lines(self, targets: list[str]) -> list[str]:
        """The commands that making these runs, in order. With no target, the default's."""
        first = [name for name in self._needs if not name.startswith(".") and "%" not in name][:1]
        default = self._expand(self._variables.get(".DEFAULT_GOAL", "")).split() or first
        found: list[str] = []
        seen: set[str] = set()
        stack = [(target, False) for target in reversed(targets or default)]
        while stack:
            target, needs_made = stack.pop()
            if needs_made:
                found += map(self._command, self._recipes[target])
            elif target not in seen:
                seen.add(target)
                needs = reversed(self._needs.get(target, []))
                stack += [(target, True), *((need, False) for need in needs)]
        return [line for line in found if line and not line.startswith("#")]

    def _command(self, line: str) -> str:
        marked = self._expand(line.replace("$$", "\0")).strip()
        command = marked.lstrip("@-+ ")
        return _VARIABLE.sub("", command).replace("\0", "$")

    def _read(self, path: str) -> None:
        text = (
            "" if path in self._read_so_far else self._texts.get(path, b"").decode(errors="replace")
        )
        self._read_so_far.add(path)
        targets: list[str] = []
        for line in re.sub(r"\\\r?\n\s*", " ", text).splitlines():
            if line.startswith("\t") and targets:
                for target in targets:
                    self._recipes[target].append(line)
            elif statement := line.partition("#")[0].strip():
                targets = self._statement(statement) or targets

    def _statement(self, line: str) -> list[str]:
        """Returns the targets, if it is a rule."""
        word, _, rest = line.partition(" ")
        if word == "export":
            line = rest
        if word in ("include", "-include"):
            for name in self._expand(rest).split():
                self._read(join(self._base, name))
        elif assignment := _ASSIGNMENT.fullmatch(line):
            name, how, value = assignment.groups()
            earlier = self._variables.get(name, "")
            if how == ":":
                value = self._expand(value)
            if how != "?" or name not in self._variables:
                self._variables[name] = f"{earlier} {value}".strip() if how == "+" else value
        elif rule := _RULE.fullmatch(line):
            targets = self._expand(rule[1]).split()
            for target in targets:
                self._needs.setdefault(target, []).extend(self._expand(rule[2]).split())
                self._recipes[target] += [rule[3]] if rule[3] else []
            return targets
        return []

    def _expand(self, text: str) -> str:
        """Unknown variables stay as they are written."""
        for _ in range(10):
            text = _VARIABLE.sub(lambda use: self._variables.get(use[1], use[0]), text)
            if len(text) > _EXPANDED_CHARS:
                return text[:_EXPANDED_CHARS]
        return text


def _read_task(call: list[str], base: str, texts: Mapping[str, bytes]) -> TaskRecipe | None:
    names, targets = list(_MAKEFILES), []
    for before, word in itertools.pairwise(call):
        if before == "-C":
            base = join(base, word)
        elif before == "-f":
            names = [word]
        elif not (word.startswith("-") or word.isdigit() or "=" in word):
            targets.append(word)
    path = next((path for name in names if (path := join(base, name)) in texts), None)
    if path is None:
        return None
    return TaskRecipe(base, Makefile(path, base, texts).lines(targets), path)


def _targets(folder: Folder, *wanted: str) -> list[str]:
    text = next(filter(None, map(folder.text, _MAKEFILES)), "")
    rules = re.findall(r"^([\w][\w ./-]*+)::?+(?!=)", text, re.MULTILINE)
    targets = {target for rule in rules for target in rule.split()}
    return [f"make {target}" for target in wanted if target in targets]


ECOSYSTEM = row.Ecosystem(
    name="make",
    files=row.FileRules(settings=(*_MAKEFILES, "*.mk")),
    programs=row.Programs(
        task_runners=("make",),
        task_files=(*_MAKEFILES, "*.mk"),
        task_readers={"make": _read_task, "gmake": _read_task},
    ),
    suggestions=row.Suggestions(
        suggest_tests=lambda folder: _targets(folder, "test", "tests", "check"),
        suggest_linters=lambda folder: _targets(folder, "lint"),
        test_commands=(f"make{TEST_TASK}",),
    ),
)
