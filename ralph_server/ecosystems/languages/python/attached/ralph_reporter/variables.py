"""The variables that lead a Python to this package. The server imports this module too."""

import os

FOLDER = "RALPH_REPORTS"
INSIDE = "RALPH_REPORTING"
SITE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
SITE_FOR_NOTHING = SITE + os.sep
"""How SITE is spelled where the user had no PYTHONPATH."""
SHIMS = os.path.join(SITE, "shims", "")


def _quoted(word: str) -> str:
    return "'" + word.replace("'", "'\"'\"'") + "'"


# pytest splits the variable into words, and then the setting.
OVERRIDE = f"pythonpath={_quoted(SITE)}"
_OPTIONS = f"-o {_quoted(OVERRIDE)} -p ralph_reporter.pytest_start"


def with_options(options: str) -> str:
    """Returns PYTEST_ADDOPTS with the reporter's options, once."""
    return f"{without_options(options)} {_OPTIONS}".lstrip()


def without_options(options: str) -> str:
    """Returns PYTEST_ADDOPTS as the user had it."""
    return options.replace(_OPTIONS, "").strip()


def with_site(path: str) -> str:
    """Returns PYTHONPATH with the reporter's folder first."""
    if path.split(os.pathsep)[0] in (SITE, SITE_FOR_NOTHING):
        return path
    return SITE + os.pathsep + path if path else SITE
