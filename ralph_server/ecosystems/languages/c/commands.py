"""The harmless options of ctest."""

from ralph_server.ecosystems.commands.harmless.options import NAME, PATH, TEXT, Runner

RUNNERS = (
    Runner(
        name="ctest",
        calls=("ctest",),
        switches=r"""-VV? --verbose -Q --quiet -N --output-on-failure --rerun-failed
        --stop-on-failure -j\d{1,2}""",
        valued={
            "-R --tests-regex -E --exclude-regex -L --label-regex -LE": TEXT,
            "-C": NAME,
            "-j": r"\d{1,2}",
            "--test-dir": PATH,
        },
        takes=lambda operands, _: not operands,
    ),
)
