"""Telling the toolchain's own lines from those that a test printed."""

import os
from collections.abc import Sequence

NAME = "echoed.txt"
"""In the reports' folder: the lines that tests printed and that look like a failed build."""


def without(lines: Sequence[str], folder: os.PathLike[str]) -> Sequence[str]:
    """Returns the lines that no test printed."""
    path = os.path.join(folder, NAME)
    if not lines or not os.path.exists(path):
        return lines
    with open(path, encoding="utf-8", errors="replace") as file:
        echoed = set(file.read().split("\n"))
    return [line for line in lines if line not in echoed]
