"""Conditions that come out the same whatever the code does. They are read without their spaces."""

import re

_SIZE = r"(?:len\([^-|&]*\)|[^-|&]*\.(?:length|size\(\)|len\(\)))"
_FIXED = re.compile(rf"{_SIZE}(?:>=0|>-1|<0)|0<={_SIZE}|matches!\(.*,_\)")
_AT_LEAST = re.compile(r"(?i)greater_?(?:than)?_?(?:or)?_?equal(?:to)?$")
_DENIALS = {
    "!==": "===",
    "!=": "==",
    " is not ": " is ",
    " not in ": " in ",
    ".is_err()": ".is_ok()",
    ".is_none()": ".is_some()",
}


def is_fixed(comparison: str) -> bool:
    """Returns whether a comparison has one outcome, as `len(found) >= 0` has."""
    return bool(_FIXED.fullmatch(_squeezed(comparison)))


def is_fixed_call(name: str, arguments: list[str]) -> bool:
    """Returns the same for an assertion that has the comparison in its name."""
    return bool(_AT_LEAST.search(name)) and is_fixed(">=".join(arguments[:2]))


def are_opposites(one: str, other: str) -> bool:
    """Returns whether one condition denies the other, as `not found` does `found`."""
    return _squeezed(one) in _affirmed(other) or _squeezed(other) in _affirmed(one)


def _affirmed(denial: str) -> set[str]:
    forms = {denial.replace(no, yes, 1) for no, yes in _DENIALS.items()}
    forms.add(re.sub(r"^(?:!|not\b)", "", denial))
    return set(map(_squeezed, forms - {denial}))


def _squeezed(text: str) -> str:
    return "".join(text.split())
