"""Loading reporters/ralph-preload.cjs into every Node program that a check starts."""

import os

from ralph_server.ecosystems.reports.reporter import Attachment, Reporter

_PRELOAD = os.path.join(os.path.dirname(__file__), "reporters", "ralph-preload.cjs")
_OPTION = '--require "{}"'.format(_PRELOAD.replace("\\", "\\\\").replace('"', '\\"'))


def _attach(attachment: Attachment) -> dict[str, str]:
    own = attachment.variables.get("NODE_OPTIONS", "")
    return {
        "NODE_OPTIONS": own if _OPTION in own else f"{_OPTION} {own}".rstrip(),
        # A cached task reports no test. And a run that leaves tests out, or tolerates a failure,
        # must not be stored as a pass for the user's own next run.
        "NX_SKIP_NX_CACHE": "true",
        "TURBO_CACHE": "local:,remote:",
        # An old turbo ignores that, and a command's --cache overrides it. So the local cache is a
        # scratch folder, and the remote one has no URL.
        "TURBO_CACHE_DIR": str(attachment.folder / "turbo"),
        "TURBO_API": "off",
        # Otherwise turbo keeps the reporters' variables from its tasks.
        "TURBO_ENV_MODE": "loose",
    }


# A container may be given the variable without the file, and Node's permission model may refuse it.
# turbo refuses TURBO_CACHE beside its older options, such as --no-cache.
REPORTER = Reporter(
    attach=_attach,
    stopped_it=(
        r"Cannot find module '.*ralph-preload\.cjs'",
        "ERR_ACCESS_DENIED",
        "Cannot set `cache` config",
    ),
)
