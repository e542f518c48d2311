"""Running the test binaries that cargo leaves out once one has failed.

Exiting 0 would make it go on, but would change the check's exit code. So the wrapper of the binary
that failed calls cargo again with --no-fail-fast, and what has run already is passed over.
"""

import contextlib
import os
import zlib
from collections.abc import Sequence

from ralph_server.ecosystems.wrappers import child
from ralph_server.ecosystems.wrappers.report import BinaryReport

_FIRST_CARGO = "RALPH_FIRST_CARGO"


def has_run(report: BinaryReport, argv: Sequence[str]) -> bool:
    """Whether the first call of cargo ran this. If not, notes that it is about to."""
    if not report.survey:
        return False
    cargo = os.environ.get(_FIRST_CARGO) or os.getppid()
    mark = os.path.join(report.folder, f"ran-{cargo}-{zlib.crc32(ascii(argv).encode())}")
    if _FIRST_CARGO in os.environ:
        return os.path.exists(mark)
    with contextlib.suppress(OSError), open(mark, "w"):
        pass
    return False


def run(report: BinaryReport) -> None:
    """Runs the binaries that cargo would now leave out, if a survey is wished for."""
    if not report.survey or _FIRST_CARGO in os.environ:
        return
    with contextlib.suppress(Exception):
        import psutil

        cargo = psutil.Process(os.getppid())
        words = cargo.cmdline()[1:]
        if cargo.name() != "cargo" or "--no-fail-fast" in words:
            return
        words.insert([*words, "--"].index("--"), "--no-fail-fast")
        os.chdir(cargo.cwd())
        child.run([cargo.exe(), *words], {**cargo.environ(), _FIRST_CARGO: str(cargo.pid)}, bytes)
