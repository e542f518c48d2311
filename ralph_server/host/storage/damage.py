"""Telling the user of a file in the state folder that is damaged, where work can go on."""

import functools
import logging
from pathlib import Path

from ralph_server.core.base.text import inert

log = logging.getLogger(__name__)


def warn(file: Path, consequence: str) -> None:
    """Log that a file is damaged, and what follows from that."""
    warn_once(f"{file} is damaged. {consequence}")


@functools.cache
def warn_once(message: str) -> None:
    """Log a warning, unless this process has done so already."""
    log.warning("%s", inert(message))
