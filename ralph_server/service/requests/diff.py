"""`ralph/diff`: showing what rounds changed."""

import contextlib
import logging
from collections.abc import Iterator

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.results.changes import Change, FileDiff, compose
from ralph_server.core.state.run import RunState
from ralph_server.core.view import requests as rq
from ralph_server.host.secrets.env_files import is_env_file
from ralph_server.host.secrets.masking import MASK
from ralph_server.host.snapshots import diffs, patches
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.threads import computed
from ralph_server.runner import secrets
from ralph_server.runner.files import workdir
from ralph_server.service.input import item_names
from ralph_server.service.service import Service

log = logging.getLogger(__name__)


async def diff(service: Service, params: rq.DiffParams) -> rq.Diff:
    """Return what a run, a round or an item changed."""
    state = (await service.view(params)).state
    files = []
    if changes := await _net_changes(state, params):
        with store_of(state) as store:
            files = await diffs.file_diffs(store, changes)
            files = await computed(secrets.mask_diffs, state, store, files)
    files = await computed(lambda: [_counted(f, params.stat) for f in files])
    return rq.Diff(run_id=state.run_id, round=params.round, files=files)


def _counted(file: FileDiff, only_counts: bool) -> FileDiff:
    hunks = file.patch.partition("\n@@")[2]
    counts = {"added": hunks.count("\n+"), "removed": hunks.count("\n-")}
    left_out = {"before": None, "after": None, "patch": ""} if only_counts else {}
    return file.model_copy(update={**counts, **left_out})


async def exact_patch(service: Service, params: rq.DiffParams) -> bytes:
    """Return the same changes as a patch that `git apply` takes, but for any secret."""
    state = (await service.view(params)).state
    if not (changes := await _net_changes(state, params)):
        return b""
    with store_of(state) as store:
        patch = await patches.exact(store.folder, changes, store.workdir)
        of_env = await diffs.file_diffs(store, [c for c in changes if is_env_file(c.path)])
        masked = secrets.redactor_for_diffs(state, store, of_env).mask_bytes(patch)
    if masked != patch:
        log.warning(
            "This patch has %s in place of secrets. It fails to apply, or writes that.", MASK
        )
    return masked


async def _net_changes(state: RunState, params: rq.DiffParams) -> list[Change]:
    require_round("round", params.round, state)
    item = params.item and item_names.item_of(state, params.item)
    spans = state.spans_of(item) if item else state.files.spans
    if params.round is not None:
        spans = [span for span in spans if span.round == params.round and not span.is_move]
    if not spans:
        return []
    with store_of(state) as store:
        changes, _ = compose(await store.changes_in(spans))
        if state.branch.is_synced and state.spec.worktree and not (item or params.round):
            # The rounds' own changes lead from a base that has moved since.
            own = state.branch.paths | {change.path for change in changes}
            ends = state.files.start_tree or "", state.files.latest or ""
            changes = [c for c in (await store.changes([ends]))[0] if c.path in own]
    return [change for change in changes if params.path in (None, change.path)]


def require_round(field: str, number: int | None, state: RunState) -> None:
    """Refuse the number of a round that the run has not played."""
    if number is not None and number > state.round:
        raise Refusal(f"{field}: there is no round {number}. The last is round {state.round}.")


@contextlib.contextmanager
def store_of(state: RunState) -> Iterator[SnapshotStore]:
    """Yield the run's snapshots, and refuse if they are gone or cannot be read."""
    store = workdir.existing_store(state)
    if store is None:
        raise Refusal(
            "This run has no stored files: it ended before its first round, or its snapshots have "
            "been pruned.",
            Code.NO_SNAPSHOTS,
        )
    try:
        yield store
    except SnapshotError as error:
        raise Refusal(f"The run's snapshots cannot be read: {error}.", Code.NO_SNAPSHOTS) from error
