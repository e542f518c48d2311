"""`ralph/review`: work that needs the user's judgement, as it is now."""

from collections.abc import Collection

import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.results.changes import Change, FileDiff
from ralph_server.core.state.run import RunState
from ralph_server.core.view import markdown
from ralph_server.core.view import requests as rq
from ralph_server.core.view.needs import Need, needs_of
from ralph_server.core.view.status import Status
from ralph_server.ecosystems.output.findings import located
from ralph_server.host.snapshots import diffs
from ralph_server.host.snapshots.contents import UNSTORABLE, SnapshotError, entry_at
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.threads import computed
from ralph_server.runner import secrets
from ralph_server.runner.files import workdir
from ralph_server.service.input import item_names
from ralph_server.service.requests import rounds
from ralph_server.service.service import Service
from ralph_server.verify.guard import hunks


async def review(service: Service, params: rq.ItemParams) -> rq.Reviewing:
    """Return the work that needs review, with its files as they are now."""
    view = await service.view(params)
    state = view.state
    need = _need(state, view.status(), params.item and item_names.item_of(state, params.item))
    found = need.review
    objections = rounds.objections(found.tests, found.flags) if found else []
    places = await computed(located, state.workdir, " ; ".join(state.work.commands), objections)
    paths = {*found.files, *(flag.path for flag in found.flags)} if found else set()
    aside = state.plan.aside.get(need.item or "")
    on_disk = not (aside or state.branch.removed)
    files: list[FileDiff] = []
    edited, note = False, ""
    try:
        files, edited = await _files(state, paths, aside)
    except SnapshotError as error:
        note = f"The files cannot be shown: {error}."
    if found and edited:
        note = "These files have changed since they were judged. The hunks show them as they are."
        patch = await computed(hunks.patch, files, found.tests, found.flags)
        need = need.model_copy(update={"review": found.model_copy(update={"patch": patch})})
    return rq.Reviewing(
        run_id=state.run_id,
        item=need.item,
        markdown=await computed(markdown.review, need, note),
        places=places,
        files=files,
        on_disk=on_disk,
        workdir=str(state.workdir),
        steps=[step for step in need.steps if step.request],
    )


def _need(state: RunState, status: Status, item: str | None) -> Need:
    for need in needs_of(state, "editor"):
        if need.kind == "review" and item in (None, need.item):
            parked = state.plan.parked.get(need.item or "")
            return need.model_copy(update={"review": parked.review}) if parked else need
    what = "The run is still working" if status.state == "active" else "Nothing there needs review"
    raise Refusal(f"{what}: {status.summary}.", Code.WRONG_STATE)


async def _files(
    state: RunState, paths: Collection[str], aside: list[Change] | None
) -> tuple[list[FileDiff], bool]:
    """The files, and whether any has changed since it was judged."""
    store, start = workdir.existing_store(state), state.work.start.tree
    if not (store and start and state.files.tree):
        raise SnapshotError("the run has no stored files")
    if aside:
        return await _masked_diffs(state, store, [c for c in aside if c.path in paths]), False
    (judged,) = await store.changes([(start, state.files.tree)])
    then = [change for change in judged if change.path in paths]
    now = then if state.branch.removed else [await _as_on_disk(store, state, c) for c in then]
    return await _masked_diffs(state, store, [c for c in now if c.before != c.after]), now != then


async def _masked_diffs(
    state: RunState, store: SnapshotStore, changes: list[Change]
) -> list[FileDiff]:
    return await computed(secrets.mask_diffs, state, store, await diffs.file_diffs(store, changes))


async def _as_on_disk(store: SnapshotStore, state: RunState, change: Change) -> Change:
    """The user may have saved the file since it was judged."""
    path = state.workdir / change.path
    entry = await computed(entry_at, path)
    if entry == UNSTORABLE or path.is_symlink():
        return change
    if entry and entry != change.after:
        blob = await store.write(await anyio.to_thread.run_sync(path.read_bytes))
        entry = entry.model_copy(update={"blob": blob})
    return change.model_copy(update={"after": entry})
