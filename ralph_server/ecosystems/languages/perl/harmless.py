"""The harmless options of prove."""

from ralph_server.ecosystems.commands.harmless.options import PATH, Options
from ralph_server.ecosystems.commands.harmless.runners import Runner

RUNNERS = (
    Runner(
        "prove",
        ("prove",),
        Options("bflqQrv", "--verbose --lib --recurse --quiet --failures --nocolor", {"-I": PATH}),
    ),
)
