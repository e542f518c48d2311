"""The real go and cargo."""

import os

from tests.support import programs

HOME = programs.TOOLS / "toolchains"
VARIABLES = {
    "CGO_ENABLED": "0",
    "GOCACHE": str(HOME / "go-cache"),
    "GOTOOLCHAIN": "local",
    "CARGO_NET_OFFLINE": "true",
}


def use(monkeypatch, program):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{HOME / 'bin'}")
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)
    return programs.require(HOME / "bin" / program, program, "make toolchains")
