"""The parts of pom.xml that control tests."""

import re
from xml.parsers import expat

from ralph_server.ecosystems.parts import Part, put_back

_PLUGIN = r"surefire|failsafe|jacoco|checkstyle|scalatest|pitest|pmd|spotbugs"
_PROPERTY = (
    r"(?!.*[vV]ersion$)(?:skip\w*(?:Tests?|ITs?|UTs?)|skipExec|maven\.test\..*|(?:it\.)?test"
    rf"|groups|excludedGroups|argLine|testFailureIgnore|failIfNoTests|(?:{_PLUGIN})\..*)"
)
_SETTING = r"test(?:SourceDirectory|OutputDirectory|Resources|Includes|Excludes)"
_NAMES = {"plugin": "artifactId", "profile": "id", "execution": "id"}
_LISTS = {"project", "build", "plugins", "pluginManagement", "profiles", "properties", "modules"}
_BLOCKS = {*_LISTS, *_NAMES, "configuration", "executions"}
_COMMENT = r"<!--.*?(?:-->|\Z)"
_TOKEN = (
    rf"{_COMMENT}|<!\[CDATA\[.*?\]\]>|<[?!].*?>"
    r"""|<(/?)([^\s/>]+)(?:"[^"]*"|'[^']*'|[^'">])*+>"""
)


def merge(old: str, new: str) -> str | None:
    """Merges pom.xml. See `row.Merger`."""
    # A new module had no tests to keep.
    if old in ("", new):
        return None
    before, after = _read(old), _read(new)
    for tree in (before, after):
        _mark(tree, set())
    used = set(
        re.findall(r"\$\{([^${}]++)\}", "".join(p.whole() for p in before.walk() if p.tests))
    )
    for tree in (before, after):
        _mark(tree, {name for name in used if not name.lower().endswith("version")})
    # These come back if they are gone, but a new one stays, less its settings.
    for part in before.walk():
        for inner in part.inner:
            holds_tests = _tag(inner) == "plugin" and any(one.tests for one in inner.walk())
            inner.tests |= holds_tests or _is_test_plugin(inner) or _tag(part) == "modules"
    merged = put_back(before, after, "")
    return None if merged == new else merged


def _read(text: str) -> Part:
    try:
        expat.ParserCreate().Parse(text, True)
    except expat.ExpatError as error:
        raise ValueError(error) from None
    opened, at = [Part("", "")], 0
    for token in re.finditer(_TOKEN, text, re.S):
        if not token[2]:
            continue
        written, at = text[at : token.end()], token.end()
        if token[1]:
            opened[-1].tail = written
        else:
            opened.append(Part(token[2], written))
        if token[1] or token[0].endswith("/>"):
            closed = _keyed(opened.pop())
            opened[-1].inner.append(closed)
    opened[0].tail = text[at:]
    return opened[0]


def _keyed(part: Part) -> Part:
    """A block is known by its tag and name, and anything else by all that it says."""
    tag = part.key
    if tag in _BLOCKS and part.tail:
        name = next((one.key for one in part.inner if _tag(one) == _NAMES.get(tag)), "")
        return Part(f"{tag} {name}", part.text, False, part.inner, part.tail)
    pieces = re.split("([<>])", re.sub(_COMMENT, "", part.whole(), flags=re.S))
    content = "".join([pieces[0].rstrip(), *map(str.strip, pieces[1:])])
    return Part(f"{tag} {content}", part.whole())


def _tag(part: Part) -> str:
    return part.key.partition(" ")[0]


def _is_test_plugin(part: Part) -> bool:
    return _tag(part) == "plugin" and bool(re.search(_PLUGIN, part.key))


def _mark(part: Part, used: set[str], plugin: str = "") -> None:
    """`used` names the properties that the starting test settings read."""
    for inner in part.inner:
        tag = _tag(inner)
        if _tag(part) == "properties":
            inner.tests = tag in used or bool(re.fullmatch(_PROPERTY, tag))
        elif _is_test_plugin(part):
            inner.tests = tag in ("configuration", "executions", "inherited")
        else:
            compiles_tests = tag == "execution" and "default-test" in inner.key
            skips = tag == "skip" and "maven-compiler-plugin" in plugin
            named = bool(re.fullmatch(_SETTING, tag))
            inner.tests = part.tests or compiles_tests or skips or named
        _mark(inner, used, inner.key if tag == "plugin" else plugin)
    if _tag(part) == "profile" and any(inner.tests for inner in part.walk()):
        for inner in part.inner:
            inner.tests |= _tag(inner) == "activation"
