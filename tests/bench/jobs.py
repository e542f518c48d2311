"""Several agents at once, against a bash loop and against the wait itself."""

import shlex
import time
from statistics import median

from tests.bench import rig
from tests.support.scenario import CLAIM, commit_all, git, write

SUITE = "sleep 1"
WAIT, LONG_WAIT = 5, 10


def _project(items):
    plan = "".join(f"- [ ] Write part {n}\n" for n in range(items))
    folder = write(rig.scratch("jobs"), {"PLAN.md": plan})
    commit_all(folder)
    git(folder, "config", "user.name", "Bench")
    git(folder, "config", "user.email", "bench@example.invalid")
    return folder


def _agent(wait):
    return f"cat > /dev/null; sleep {wait}; echo done > $(mktemp -p . part-XXXXXX.txt); {CLAIM}"


def _played(folder, script, check, **spec):
    """The seconds from the request to the ending, and the server's peak memory."""
    with rig.server(folder) as editor:
        began = time.time()
        rig.start(editor, script, check, **spec)
        while (status := editor.request("ralph/status"))["state"] == "active":
            time.sleep(0.5)
        assert status["verified"], status["detail"]
        return status["endedAt"] - began, rig.megabytes(editor, "VmHWM")


def _row(what, ours, baseline, target):
    return what, f"{ours:.1f} s", f"{baseline:.1f} s", ours / baseline, target, "x"


def twelve_items():
    loop = f"""for i in $(seq 12); do
        echo Work | sh -c {shlex.quote(_agent(WAIT))}; {SUITE} && git add -A && git commit -qm $i
    done"""
    bash = rig.timed(loop, _project(12))
    for jobs, target in ((4, 0.33), (1, 1.1)):
        terms = {"file": "PLAN.md", "jobs": jobs, "commit": True}
        ours, _ = _played(_project(12), _agent(WAIT), SUITE, **terms)
        yield _row(f"Twelve items, --jobs {jobs}, against a bash loop", ours, bash, target)


def many_jobs():
    ours, memory = _played(_project(200), _agent(LONG_WAIT), "true", file="PLAN.md", jobs=16)
    yield _row("200 items, 16 jobs, against the wait", ours, 200 / 16 * LONG_WAIT, 1.3)
    yield "200 items, 16 jobs: the server's memory", "", "", memory, 200, " MB"


def attempts():
    script = f"cat > /dev/null; sleep $(({WAIT} * ${{RALPH_ATTEMPT:-1}})); touch fixed; {CLAIM}"

    def once(**terms):
        return _played(_project(1), script, f"{SUITE}; [ -e fixed ]", **terms)[0]

    pairs = [(once(attempts=3), once(worktree=True)) for _ in range(3)]
    race, alone = map(median, zip(*pairs, strict=True))
    yield _row("Three attempts, against the winner alone", race, alone, 1.15)


FIGURES = (twelve_items, many_jobs, attempts)
