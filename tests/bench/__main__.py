"""Usage: python -m tests.bench [figure ...]. Linux only."""

import os
import platform
import sys
import tempfile

from tests.bench import checkouts, large
from tests.bench.figures import FIGURES

GROUPS = {"large": [figure.__name__ for figure in large.FIGURES], "warm_checkout": checkouts.WARM}
wanted = [name for word in sys.argv[1:] for name in GROUPS.get(word, [word])]
if unknown := set(wanted) - FIGURES.keys():
    sys.exit(f"There is no figure {unknown.pop()}. Known: {', '.join([*FIGURES, *GROUPS])}.")

with tempfile.TemporaryDirectory() as scratch:
    os.mkdir(home := f"{scratch}/home")
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(HOME=home, PATH=path, LANG="C.UTF-8")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Figure | Ours | Baseline | Result | Target |\n|---|---|---|---|---|")
    for name in wanted or FIGURES:
        for what, ours, baseline, value, target, unit in FIGURES[name]():
            result = f"{value:.3g}{unit}" + ", **missed**" * (target is not None and value > target)
            aim = "" if target is None else f"{target}{unit}"
            print(f"| {what} | {ours} | {baseline} | {result} | {aim} |", flush=True)
