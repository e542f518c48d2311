"""The harmless options of `cargo test`."""

from ralph_server.ecosystems.commands.harmless.options import COUNT, TEXT, KnownOptions
from ralph_server.ecosystems.commands.harmless.runners import NAME, Runner

RUNNERS = (
    Runner(
        "cargo",
        ("cargo test",),
        KnownOptions(
            # What follows `--` is the test program's options, among which is --logfile.
            switches="""-- -q --quiet -vv? --verbose --lib --bins --tests --doc --all-targets --all
            --workspace --no-fail-fast --no-run --offline --locked --no-?capture --show-output
            --exact --list""",
            valued={"-p --package --test --bin": NAME, "--skip": TEXT, "--test-threads": COUNT},
        ),
    ),
)
