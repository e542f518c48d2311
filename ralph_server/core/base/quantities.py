"""Amounts as people type and read them: 500k, 90m, $15."""

import re

_GROUPED = r"[1-9]\d{0,2}(?:[,_]\d{3}){1,4}(?:\.\d+)?"
_NUMBER = rf"\+?({_GROUPED}|(?:\d{{1,15}}(?:\.\d*)?|\.\d+)(?:e[-+]?0?\d)?)"
_TOKEN_UNITS = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6}


def _scaled(text: str, units: dict[str, float], examples: str) -> float:
    match = re.fullmatch(rf"{_NUMBER}\s*([a-z$%]*)", text.strip().lower())
    if not match or match[2] not in units:
        raise ValueError(f"{text[:40]!r} is not an amount of 0 or more. Write it like {examples}.")
    return float(re.sub("[,_]", "", match[1])) * units[match[2]]


def parse_tokens(text: str) -> int:
    """Read a count of tokens, such as 500k."""
    count = _scaled(text, {"": 1, **_TOKEN_UNITS}, "20000, 500k or 10m")
    if 0 < count < 1:
        raise ValueError(f"{text!r} is less than one token. For millions, write {text}m.")
    return round(count)


def parse_millions(text: str) -> int:
    """Read a count of tokens that is in millions, unless it names a unit."""
    count = _scaled(text, {"": 1e6, **_TOKEN_UNITS}, "10, or 0.5 for half a million")
    if count >= 1e9 and not text.strip()[-1].isalpha():
        raise ValueError(
            f"this is in MILLIONS of output tokens, so {text} is almost surely a unit mistake. "
            f"For {count / 1e6:,.0f} tokens, write {count / 1e12:g}."
        )
    if 0 < count < 1:
        raise ValueError(f"{text[:40]!r} is less than one token.")
    return round(count)


def parse_fraction(text: str) -> float:
    """Read a fraction, such as 0.1 or 10%."""
    return _scaled(text, {"": 1, "%": 0.01}, "0.1 or 10%")


def parse_hours(text: str) -> float:
    """Read a length of time as hours, such as 2, 90m or 1h30m."""
    units = dict.fromkeys(("", "h", "hr", "hrs", "hour", "hours"), 1.0)
    units |= dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 1 / 60)
    units |= dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1 / 3600)
    units |= dict.fromkeys(("d", "day", "days"), 24.0)
    parts = re.split(r"(?<=[a-zA-Z])(?<!\d[eE])\s*(?=\d)", text.strip())
    if len(parts) > 1 and parts[-1][-1].isdigit():
        raise ValueError(f"{text[:40]!r} ends without a unit. Write it like 1h30m.")
    return sum(_scaled(part, units, "2, 1.5 or 90m") for part in parts)


def parse_dollars(text: str) -> float:
    """Read an amount of dollars, such as 15 or $2.50."""
    units = dict.fromkeys(("", "$", "usd", "dollar", "dollars"), 1.0)
    return _scaled(text.strip().removeprefix("$"), units, "15 or $2.50")


def show_tokens(count: int) -> str:
    """Return a count in short, such as 1.5k."""
    for size, unit in ((1_000_000, "m"), (1_000, "k")):
        if count >= size:
            return f"{count / size:.1f}".removesuffix(".0") + unit
    return str(count)


def show_dollars(amount: float) -> str:
    """Return an amount with its sign, and with more decimals if it is under a cent."""
    if 0 < amount < 0.01:
        return f"${amount:.4f}"
    return f"${amount:.2f}".removesuffix(".00")


def show_seconds(seconds: float) -> str:
    """Return a length of time in seconds, minutes or hours."""
    if seconds < 90:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{round(seconds / 3600, 1):g} h"
