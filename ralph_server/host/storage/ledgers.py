"""A run's ledgers, each stored once under its content's name: gzipped JSON Lines."""

import gzip
import hashlib
import io
import itertools
import json
import re
import zlib
from pathlib import Path

from ralph_server.core.results.ledger import Ledger
from ralph_server.host.fs.files import write_atomic
from ralph_server.host.storage import places


def save(run_folder: Path, ledger: Ledger) -> str:
    """Store a ledger, and return its name."""
    digest, packed, rows = hashlib.sha256(), io.BytesIO(), ledger.rows()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1) as file:
        while batch := list(itertools.islice(rows, 1000)):
            data = json.dumps(batch, separators=(",", ":")).encode() + b"\n"
            digest.update(data)
            file.write(data)
    name = digest.hexdigest()[:32]
    write_atomic(places.make_private(run_folder / "ledgers") / name, packed.getvalue(), 0o600)
    return name


def load(run_folder: Path, name: str) -> Ledger | None:
    """Return a stored ledger, or None if it is gone or damaged."""
    if not re.fullmatch("[0-9a-f]{32}", name):
        return None
    try:
        with gzip.open(run_folder / "ledgers" / name) as file:
            return Ledger.from_rows(row for line in file for row in json.loads(line))
    except (OSError, EOFError, ValueError, KeyError, StopIteration, zlib.error):
        return None
