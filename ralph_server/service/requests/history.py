"""Reading a workspace's history: its runs, and their events."""

import itertools
from pathlib import Path

from ralph_server.core.base.errors import Refusal
from ralph_server.core.run import events as ev
from ralph_server.core.view import log_lines
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.host.storage import damage, journal, run_folders
from ralph_server.host.threads import computed
from ralph_server.runner.branch import standing
from ralph_server.service.input import resolve
from ralph_server.service.service import Service
from ralph_server.service.stored_runs import StoredRun, folder_of

LISTED_RUNS = 50
PAGE_EVENTS = 500
PAGE_BYTES = 1024**2


async def runs(service: Service, params: rq.WorkspaceParams) -> rq.Runs:
    """Return a workspace's latest runs, with a warning for each that cannot be read."""
    workspace = resolve.workspace_of(service.frontend, params.workspace)
    await service.moved.follow(workspace)
    recent = run_folders.last_in(workspace)
    found: list[Status] = []
    ids = await computed(run_folders.run_ids, workspace)
    for run_id in reversed(ids[-LISTED_RUNS:]):
        folder = run_folders.of(workspace, run_id)
        try:
            stored = None if folder in recent else await computed(journal.Replay, folder)
            # Only a look through the service tells a run that is going on from one that crashed.
            if stored and stored.state.ending:
                stands = await standing.of(stored.state)
                found.append(StoredRun(stored, service.frontend.front, standing=stands).status())
            else:
                found.append((await service.view(rq.RunParams(run_id=run_id))).status())
        except Refusal as refusal:
            damage.warn_once(str(refusal))
    return rq.Runs(runs=found, total=len(ids))


async def events(service: Service, params: rq.EventsParams) -> rq.Events:
    """Return the next page of a run's events, with their log."""
    view = await service.view(params)
    page = await computed(_page, folder_of(view.state), params.after)
    front = service.frontend.front
    log = await computed(lambda: "".join(log_lines.describe(event, front) for event in page))
    return rq.Events(
        run_id=view.state.run_id,
        events=page,
        log=log,
        more=bool(page) and page[-1].seq < view.state.last.seq,
    )


def _page(folder: Path, after: int) -> list[ev.Event]:
    reader, page, start = journal.Reader(folder), [], None
    for event in itertools.islice(reader.read(after), PAGE_EVENTS):
        page.append(event)
        start = start or reader.offset
        if reader.offset - start > PAGE_BYTES:
            break
    return page
