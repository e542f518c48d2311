"""The harmless options of prove."""

from ralph_server.ecosystems.commands.harmless.options import PATH, Runner

RUNNERS = (
    Runner(
        name="prove",
        calls=("prove",),
        letters="bflqQrv",
        switches="--verbose --lib --recurse --quiet --failures --nocolor",
        valued={"-I": PATH},
    ),
)
