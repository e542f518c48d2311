"""Reading text in the encoding it was saved in, and writing it back the same way."""

import codecs
from dataclasses import dataclass

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-16-le", "utf-16-be"]
# Latin-1 holds any byte, so source with comments in another code page can be edited around them.
_ENCODINGS = ["ascii", *_UNICODE, "cp1252", "iso-8859-1"]
_MARK = "\ufeff"
# Pasted terminal output and a DOS end-of-file mark are text, but chardet counts them as binary.
_BLANKED = bytes.maketrans(b"\a\b\x1b\x1a", b"    ")


class NotText(ValueError):
    """Bytes that are no text. `line` is where they stop fitting the encoding."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


@dataclass(frozen=True)
class Decoded:
    """A file's text, and how it was encoded."""

    text: str
    """Line ends as they were; no byte order mark."""
    encoding: str = "utf-8"
    bom: bytes = b""

    def encode(self, text: str) -> bytes:
        """Encode text as the file was. Raises UnicodeEncodeError if its encoding cannot hold it."""
        return self.bom + text.encode(self.encoding)


def decode(data: bytes) -> Decoded:
    """Decode bytes so that `result.encode(result.text)` gives them back. Raises NotText."""
    import chardet

    guess = chardet.detect(
        data.translate(_BLANKED),
        max_bytes=len(data) or 1,
        include_encodings=_ENCODINGS,
        prefer_superset=True,
    )
    if guess["encoding"] is None:
        raise NotText("it is a binary file")
    encoding = _for_writing(codecs.lookup(guess["encoding"]).name, data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
        raise NotText("the encoding is unknown or mixed, or the text is cut short", line) from None
    if "\0" in text:
        raise NotText("it holds NUL bytes, as binary files do")
    bom = _MARK.encode(encoding) if text.startswith(_MARK) else b""
    return Decoded(text.removeprefix(_MARK), encoding, bom)


def _for_writing(codec: str, data: bytes) -> str:
    """The codec that adds no mark of its own, keeps the byte order, and lets ASCII grow."""
    if codec in ("utf-16", "utf-32"):
        return f"{codec}-le" if data.startswith(codecs.BOM_LE) else f"{codec}-be"
    if codec == "utf-8-sig" or (codec in ("ascii", "cp1252") and data.isascii()):
        return "utf-8"
    return codec
