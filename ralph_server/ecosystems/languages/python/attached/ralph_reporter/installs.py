"""What installers have recorded in site-packages."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

from .places import Places


def is_as_installed(places: Places, file: str) -> bool:
    """An installer put it there as it is, from a registry or from the project itself."""
    import base64
    import csv
    import hashlib

    installed = places.installed(file)
    if not installed:
        return False
    site, inner = installed
    with open(file, "rb") as opened:
        digest = base64.urlsafe_b64encode(hashlib.sha256(opened.read()).digest())
    wanted = [inner.replace(os.sep, "/"), "sha256=" + digest.decode().rstrip("=")]
    top = inner.split(os.sep)[0]
    # The distribution is usually named like its package, so few records are read.
    likely = top.strip("_")[:5].lower()
    for info in sorted(_distributions(site), key=lambda i: likely not in i[len(site) :].lower()):
        lines = [line for line in _text(info, "RECORD").splitlines() if wanted[1] in line]
        installer = lines and _text(info, "INSTALLER").strip()
        if installer and any(row[:2] == wanted for row in csv.reader(lines)):
            source = _local_source(info)
            # conda's packages name the folder in which they were built.
            if installer == "conda" or source in (None, places.root) or places.source_of(top):
                return True
    return False


def has_a_copy_of_the_project(places: Places) -> bool:
    """As under tox, where the tests see a change only once the project is installed again."""
    sites = [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]
    for info in (info for site in sites for info in _distributions(site)):
        source = _local_source(info)
        is_copy = source and not _origin(info).get("dir_info", {}).get("editable")
        if is_copy and places.is_inside(f"{source}{os.sep}"):
            return True
    return False


def _distributions(site: str) -> list[str]:
    return [os.path.join(site, name) for name in os.listdir(site) if name.endswith(".dist-info")]


def _local_source(info: str) -> str | None:
    url = _origin(info).get("url", "")
    if not url.startswith("file:"):
        return None
    from urllib.parse import unquote, urlsplit

    path = unquote(urlsplit(url).path)
    return os.path.realpath(path.lstrip("/") if os.name == "nt" else path)


def _origin(info: str) -> Any:
    return json.loads(_text(info, "direct_url.json") or "{}")


def _text(info: str, name: str) -> str:
    try:
        with open(os.path.join(info, name), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
