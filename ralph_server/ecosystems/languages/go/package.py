"""What a Go test binary holds, learnt without running it: -test.list would run TestMain again."""

import glob
import os
import re
from collections.abc import Mapping


class Package:
    """The package that a test binary was built from."""

    def __init__(self, binary: str) -> None:
        """Raises OSError unless `go test` built the binary. It runs in the package's folder."""
        main = _text(os.path.join(os.path.dirname(binary), "_testmain.go"))
        self.path: str = re.findall(r'testdeps\.ImportPath = "(.*)"', main)[0]
        self.tests: list[str] = re.findall(r'(?m)^\t\{"((?:Test|Example|Fuzz)\w*)", ', main)
        self.places: dict[str, tuple[str, int]] = {}
        self.may_decline = False
        """Its TestMain has a way out of its own, as for tests that need a database."""
        for file in sorted(glob.glob("*_test.go")):
            text, line, at = _text(file), 1, 0
            for found in re.finditer(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\(", text):
                line, at = line + text.count("\n", at, found.start()), found.start()
                self.places.setdefault(found[1], (os.path.abspath(file), line))
            if own := re.search(r"(?ms)^func TestMain\(.*?(?:\.Run\(\)|^\})", text):
                self.may_decline |= bool(re.search(r"os\.Exit\(0\)|\breturn\n", own[0]))

    def file(self, name: str) -> str | None:
        """Returns the file that holds this test or subtest."""
        return self.places.get(name.partition("/")[0], (None,))[0]

    def selected(self, flags: Mapping[str, str]) -> list[str]:
        """The top-level tests that -run and -skip leave; none if that cannot be told."""
        run, skip = flags.get("run", ""), flags.get("skip", "")
        try:
            wanted = [re.compile(parts[0]) for parts in _alternatives(run)]
            unwanted = [re.compile(p[0]) for p in _alternatives(skip) if skip and len(p) == 1]
        except re.error:
            return []
        return [
            name
            for name in self.tests
            if any(p.search(name) for p in wanted) and not any(p.search(name) for p in unwanted)
        ]


def _alternatives(pattern: str) -> list[list[str]]:
    """Go splits a pattern at each | and / outside brackets."""
    found, depth = [[""]], 0
    for token in re.findall(r"\\.|\[[^]]{0,999}]|.", pattern):
        depth += (token == "(") - (token == ")")
        if token == "|" and not depth:
            found.append([""])
        elif token == "/" and not depth:
            found[-1].append("")
        else:
            found[-1][-1] += token
    return found


def _text(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
