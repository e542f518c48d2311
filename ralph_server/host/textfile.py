"""Reading text in the encoding it was saved in, and writing it back the same way."""

import codecs
from dataclasses import dataclass

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class NotText(ValueError):
    pass


@dataclass(frozen=True)
class Decoded:
    text: str
    """Line ends as they were; no byte order mark."""
    encoding: str = "utf-8"
    bom: bytes = b""

    def encode(self, text: str) -> bytes:
        """Raises UnicodeEncodeError if the file's encoding cannot hold `text`."""
        return self.bom + text.encode(self.encoding)


def decode(data: bytes) -> Decoded:
    """`result.encode(result.text)` always gives `data` back."""
    bom, declared = next(((b, name) for b, name in _BOMS if data.startswith(b)), (b"", None))
    for encoding in [declared] if declared else _guesses(data):
        try:
            text = data[len(bom) :].decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return Decoded(text, encoding, bom)
    if declared and declared != "utf-8":
        raise NotText(f"it starts like {declared[:6].upper()} text, but is cut short or damaged")
    if b"\0" in data:
        raise NotText("it is not text: it holds NUL bytes, as binary files do")
    raise NotText("it starts like UTF-8 text, but has bytes of another encoding")


def _guesses(data: bytes) -> list[str]:
    if b"\0" not in data:
        return ["utf-8", "cp1252", "latin-1"]
    # UTF-16 with no mark: mostly Latin text has a zero in every other byte.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if max(even, odd) < len(data) // 4:
        return []
    return ["utf-16-be" if even > odd else "utf-16-le"]
