"""Ticks that a stale save took out of a plan's file. The journal knows that they belong there."""

import contextlib
import hashlib
import re
from pathlib import Path

import anyio.to_thread

from ralph_server.core.base.errors import Refusal
from ralph_server.core.run import events as ev
from ralph_server.core.run.plan import Item, Plan
from ralph_server.core.state.items import finished_items
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.storage import journal, run_folders
from ralph_server.host.writing import folders
from ralph_server.runner.files import workdir

MARKS = re.compile(
    r"""(?i)\[[^\]\n]?]|\b(?:passes|completed?|done|status)["']?\s{0,9}:\s{0,9}["']?[\w-]*"""
    r"""|(?<=: )["']?(?:done|backlog|drafted|ready-for-dev|in-progress|review|contexted)\b"""
)


def text_digest(text: str) -> str:
    """Return a digest of a plan's text without its ticks."""
    without_ticks = MARKS.sub("", text).rstrip().encode(errors="replace")
    return hashlib.sha256(without_ticks).hexdigest()[:16]


def lost_in(state: RunState, plan: Plan, digest: str) -> list[Item]:
    """Return the items that a run finished, and that the user's file shows as open by mistake.

    An editor that never loaded a tick saves it away along with its unsaved edit. So only an edit
    that does nothing but take ticks away opens items. `digest` is the `text_digest` of the file.
    """
    finished = finished_items(state)
    unticked = [item for item in plan.items if item.id in finished and not item.done]
    has_new_tick = any(item.done and item.id not in state.plan.done for item in plan.items)
    is_edited = state.plan.text_digest not in (None, digest)
    return unticked if is_edited or has_new_tick else []


async def lost_since_earlier_run(state: RunState, plan: Plan, digest: str) -> list[Item]:
    """Return what `lost_in` does for the plan's previous run, if its work is still in the files."""
    with contextlib.suppress(Refusal, SnapshotError, OSError):  # It may be damaged, or pruned.
        earlier = await anyio.to_thread.run_sync(_previous_run, state)
        lost = lost_in(earlier, plan, digest) if earlier else []
        if earlier and lost and await _work_is_in(state.workdir, earlier):
            return [item for item in lost if item.id != state.spec.item]
    return []


def _previous_run(state: RunState) -> RunState | None:
    for run_id in reversed(run_folders.run_ids(state.project)):
        folder = run_folders.of(state.project, run_id)
        started = next(journal.Reader(folder).read(), None)
        if run_id == state.run_id or not isinstance(started, ev.RunStarted):
            continue
        if (started.kind, started.spec.file) == (state.kind, state.spec.file):
            return journal.Replay(folder).state
    return None


async def _work_is_in(folder: Path, earlier: RunState) -> bool:
    """Whether a run changed files besides its plan, and `folder` has each as the run left it."""
    files, store = earlier.files, workdir.existing_store(earlier)
    if not (store and files.start_tree and files.tree):
        return False
    touched = {change.path for _, step in await store.changes_in(files.spans) for change in step}
    (changes,) = await store.changes([(files.start_tree, files.tree)])
    work = [
        c for c in changes if c.path in touched and earlier.workdir / c.path != earlier.task_file
    ]
    return bool(work) and all(folders.entry(folder, c.path) == c.after for c in work)
