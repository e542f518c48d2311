"""Getting the text of a user's file, or saying why there is none."""

import os
import re
import stat
from pathlib import Path

from ralph_server.core.base.errors import Code, FileProblem, Refusal
from ralph_server.core.settings.spec import MAX_TEXT_BYTES
from ralph_server.host.fs.textfile import Decoded, NotText, decode

# Western text has an accent here and there. A run of them, or a UTF-8 sequence among them, means
# another code page or a mix of two. So does a byte that Windows-1252 lacks.
_NOT_WESTERN = re.compile(
    rb"[\x80-\x9f\xa1-\xff]{5}|[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\x9e][\x80-\xbf]|[\x81\x8d\x8f\x90\x9d]"
)


def read_text(path: Path) -> str:
    """Return the file's text, with every line ending in a line feed."""
    return text_of(str(path), read_bytes(path))


def text_of(name: str, data: bytes) -> str:
    """Return the text of bytes from elsewhere, such as standard input, as `read_text` would."""
    return normalised(decode_file(name, data).text)


def normalised(text: str) -> str:
    """Return text with plain line feeds, and no mark at its start or end."""
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path) -> bytes:
    """Return a regular file's bytes, up to one more than `decode_file` accepts."""
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise _unreadable(path, "it is a folder. Name a file in it")
        if not stat.S_ISREG(mode):
            raise _unreadable(path, "it is a pipe or a device. Save the text in a regular file")
        with open(path, "rb", opener=_without_waiting) as file:
            return file.read(MAX_TEXT_BYTES + 1) or b""
    except (FileNotFoundError, NotADirectoryError):
        raise _unreadable(path, "there is no such file") from None
    except OSError as error:
        raise _unreadable(path, error.strerror or str(error)) from None
    except ValueError:
        raise _unreadable(ascii(str(path)), "that is not a valid file name") from None


def decode_file(name: str, data: bytes) -> Decoded:
    """Decode a file's bytes, or refuse them as too large or not text."""
    if len(data) > MAX_TEXT_BYTES:
        raise _unreadable(name, "it is larger than 4 MB. Move the bulk to a file that it refers to")
    try:
        decoded = decode(data)
    except NotText as error:
        if error.line:
            raise FileProblem(name, error.line, f"{error}. Save the file as UTF-8.") from None
        raise _unreadable(name, f"{error}. Save it as UTF-8 text") from None
    if not decoded.encoding.startswith("utf") and (odd := _NOT_WESTERN.search(data)):
        line = len(data[: odd.end()].splitlines())
        raise FileProblem(name, line, "the encoding is unknown or mixed. Save the file as UTF-8.")
    return decoded


def _without_waiting(path: str, flags: int) -> int:
    # A pipe could take the file's place after the stat, and opening one waits for a writer.
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _unreadable(name: object, cause: str) -> Refusal:
    return Refusal(f"Cannot read {name}: {cause}.", Code.BAD_FILE)
