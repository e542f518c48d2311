"""What masking adds to 200 MB of a check's output, with 40 secrets against none."""

import time
from statistics import median

from tests.bench import rig
from tests.support.scenario import commit_all, write
from tests.support.secrets import made_up

SECRETS = {f"SERVICE_{n}_KEY": made_up(n, size=48) for n in range(40)}
LINE = "a line of output from some tool, of no great length"
FLOODS = {
    "that has no secret": f"{LINE}\n",
    "with a secret in every tenth line": f"{LINE}\n" * 9 + f"key {SECRETS['SERVICE_7_KEY']}\n",
}


def once(text, secrets):
    """The seconds that a run with two floods takes, and the server's peak in MB."""
    workspace = write(rig.scratch("masking"), {".gitignore": ".env\n"})
    commit_all(workspace)
    write(workspace, {".env": "".join(f"{name}={value}\n" for name, value in secrets.items())})
    lines = write(rig.scratch("lines"), {"lines": text}) / "lines"
    with rig.server(workspace) as editor:
        rig.start(editor, "echo quiet", "echo quiet; false", maxIterations=1)
        editor.ended()
        quiet, began = rig.megabytes(editor, "VmHWM"), time.perf_counter()
        check = f'yes "$(cat {lines})" | head -c 200000000; false'
        rig.start(editor, "true", check, maxIterations=1)
        editor.ended()
        seconds = time.perf_counter() - began
        assert ("[redacted]" in str(editor.sent("ralph/event"))) == (
            bool(secrets) and "key" in text
        )
        return seconds, quiet, rig.megabytes(editor, "VmHWM")


def masking():
    for shape, text in FLOODS.items():
        pairs = [(once(text, SECRETS), once(text, {})) for _ in range(5)]
        ours, plain = ([*map(median, zip(*runs, strict=True))] for runs in zip(*pairs, strict=True))
        what = f"200 MB of check output {shape}, with 40 secrets against none"
        yield f"Time, {what}", f"{ours[0]:.2f} s", f"{plain[0]:.2f} s", ours[0] / plain[0], 1.2, "x"
        peaks = f"{ours[2]:.1f} MB", f"{ours[1]:.1f} MB"
        yield f"Memory, {what}", *peaks, ours[2] - ours[1], 20, " MB"
    quiet = f"{ours[1]:.1f} MB", f"{plain[1]:.1f} MB"
    yield "Memory that knowing 40 secrets takes", *quiet, ours[1] - plain[1], None, " MB"
