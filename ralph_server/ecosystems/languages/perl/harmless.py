"""The harmless options of prove."""

from ralph_server.ecosystems.commands.harmless.options import PATH, KnownOptions
from ralph_server.ecosystems.commands.harmless.runners import Runner

RUNNERS = (
    Runner(
        "prove",
        ("prove",),
        KnownOptions(
            "bflqQrv", "--verbose --lib --recurse --quiet --failures --nocolor", {"-I": PATH}
        ),
    ),
)
