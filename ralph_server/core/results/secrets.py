"""A secret that a commit would add, and what the agent and the user are told of it."""

from collections.abc import Sequence

from ralph_server.core.base.text import spelled_out
from ralph_server.core.base.wire import Wire

_NAMED = 20
_TO_AGENT = (
    "Take each secret out of the files, and have the code read it from the environment. An env "
    "file must stay where it was, and out of the commit: leave its ignore rule in place, or take "
    "back your edit. For an example or a test, write a plain dummy such as `changeme`."
)
_IN_HISTORY = "Where a commit of yours holds one, take that commit back with `git reset --soft`."
_FALSE_ALARM = "If that is a false alarm, accepting the result commits it."
_NO_SECRET = (
    "If a known value is no secret, commit it on your own branch, as in `.env.example`, "
    "and then accept the result."
)


class AddedSecret(Wire):
    """Where a commit has a secret. The value itself is never recorded."""

    path: str
    """From the top of the repository."""
    line: int
    kind: str
    """The variable that holds the value, or the scanner's rule."""
    is_known: bool = False
    """It is known by value. Otherwise it only looks like a secret."""
    commit: str | None = None
    """The agent's own commit that holds it; null for the commit that was to be made."""


def describe(secrets: Sequence[AddedSecret]) -> str:
    """Return the secrets that stop a commit, one to a line."""
    lines = ["The commit was not made, as the branch would gain a secret:"] if secrets else []
    for secret in secrets[:_NAMED]:
        what = "has a known secret" if secret.is_known else "may have a secret"
        where = f", in the commit {secret.commit[:12]}" if secret.commit else ""
        lines.append(f"- {spelled_out(secret.path)}:{secret.line} {what} ({secret.kind}){where}.")
    if len(secrets) > _NAMED:
        lines.append("- There are more.")
    return "\n".join(lines)


def remedy(secrets: Sequence[AddedSecret]) -> str:
    """Return what the agent is to do about the secrets."""
    in_history = any(secret.commit for secret in secrets)
    return f"{_TO_AGENT} {_IN_HISTORY}" if in_history else _TO_AGENT


def way_on(secrets: Sequence[AddedSecret]) -> str:
    """Return what the user can do if these are no secrets."""
    if not secrets:
        return ""
    return _NO_SECRET if any(one.is_known and not one.commit for one in secrets) else _FALSE_ALARM
