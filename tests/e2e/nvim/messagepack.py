"""As much of MessagePack as Neovim's RPC uses."""

import struct

_CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
_NUMBERS = dict(zip(range(0xCA, 0xD4), "fdBHIQbhiq", strict=True))
_SIZED = {
    first + offset: (kind, code)
    for kind, first, codes in [
        ("text", 0xC4, "BHI"),
        ("handle", 0xC7, "BHI"),
        ("text", 0xD9, "BHI"),
        ("list", 0xDC, "HI"),
        ("map", 0xDE, "HI"),
    ]
    for offset, code in enumerate(codes)
}


def pack(value):
    match value:
        case None | bool():
            return bytes([{None: 0xC0, False: 0xC2, True: 0xC3}[value]])
        case int():
            return struct.pack(">Bq", 0xD3, value)
        case str():
            return struct.pack(">BI", 0xDB, len(value.encode())) + value.encode()
        case dict():
            pairs = (pack(key) + pack(inner) for key, inner in value.items())
            return struct.pack(">BI", 0xDF, len(value)) + b"".join(pairs)
        case list() | tuple():
            return struct.pack(">BI", 0xDD, len(value)) + b"".join(map(pack, value))
    raise TypeError(f"cannot pack {value!r}")


def unpack(stream):
    """The next value of a blocking binary stream. Raises EOFError at its end."""
    tag = _number(stream, "B")
    if tag in _CONSTANTS:
        return _CONSTANTS[tag]
    if tag in _NUMBERS:
        return _number(stream, _NUMBERS[tag])
    if tag < 0x80 or tag >= 0xE0:
        return tag if tag < 0x80 else tag - 0x100
    if tag in _SIZED:
        kind, size = _SIZED[tag][0], _number(stream, _SIZED[tag][1])
    elif tag >= 0xD4:
        kind, size = "handle", 1 << (tag - 0xD4)
    elif tag >= 0xA0:
        kind, size = "text", tag - 0xA0
    else:
        kind, size = ("list" if tag >= 0x90 else "map"), tag & 0x0F
    match kind:
        case "text":
            return stream.read(size).decode(errors="replace")
        case "list":
            return [unpack(stream) for _ in range(size)]
        case "map":
            return {unpack(stream): unpack(stream) for _ in range(size)}
    stream.read(1)  # Whether it is a buffer, a window or a tab page; its number follows.
    return unpack(stream)


def _number(stream, code):
    data = stream.read(struct.calcsize(code))
    if not data:
        raise EOFError
    return struct.unpack(f">{code}", data)[0]
