"""Following the workdir's HEAD. Commits from elsewhere move the start, and a switch pauses."""

import contextlib
from dataclasses import dataclass, field, replace

import anyio.to_thread

from ralph_server.core.results.changes import LISTED_FILES, Change
from ralph_server.core.results.head import Head, History
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.host.snapshots import incoming, trees
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.snapshots.head import HeadReader
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.authors import agent_git, returning_work
from ralph_server.runner.run import Run


@dataclass(frozen=True)
class Movement:
    """What has become of HEAD since the run last recorded it."""

    events: list[ev.Event] = field(default_factory=list)
    """To be recorded once the files are."""
    incoming: list[Change] = field(default_factory=list)
    """What commits from elsewhere changed."""
    edited: set[str] | None = None
    """If git has put other files in place: the only ones that can hold a round's work."""
    pause: Ending | None = None
    committed: list[Change] = field(default_factory=list)
    """What the user's commits changed."""
    commits_in_doubt: bool = False
    """Some of those may be the agent's."""


class HeadWatch:
    """Compares the workdir's HEAD with the one that the run works on."""

    def __init__(self, run: Run, store: SnapshotStore) -> None:
        self._run = run
        self._store = store
        self._reader = HeadReader(run.workdir)
        self.pause: Ending | None = None
        """Why the run cannot go on, as of the latest movement that was recorded."""

    def has_changed(self) -> bool:
        """Return whether HEAD may have moved since the latest look. It starts no process."""
        return self._reader.has_changed()

    def stash(self) -> list[str]:
        """Return the commits in the stash, for a run in the folder where the user works."""
        return [] if self._run.state.spec.worktree else self._reader.stash()

    async def follow(self) -> Ending | None:
        """Record where HEAD is as a run starts or resumes, and return why it must pause, if so.

        A resume after such a pause is the user's word to go on, on a branch that allows it. A
        recheck goes on only at the same commit, or it would credit the run with that branch's work.
        """
        state = self._run.state
        was_told = state.resumed_from is not None and state.resumed_from.reason == "head_moved"
        self.record(await self._movement(may_switch=was_told and not state.recheck))
        return self.pause

    async def look(self) -> Movement:
        """Return how HEAD has moved while the run was active. Nothing is recorded."""
        state, movement = self._run.state, await self._movement(may_switch=False)
        if (movement.events or movement.pause) and not (self.pause or state.spec.worktree):
            with contextlib.suppress(SnapshotError):
                return await self._with_users_commits(movement)
        return movement

    def record(self, movement: Movement) -> None:
        """Put a movement in the journal."""
        self.pause = movement.pause
        for event in movement.events:
            self._run.emit(event)
        agent_git.forget(self._run)

    async def _with_users_commits(self, movement: Movement) -> Movement:
        """The commits are the user's if the agent made none, and in doubt if it made too few.
        Those of another branch belong to whoever merged them."""
        files, now = self._run.state.files, await self._reader.read()
        if not (files.tree and files.head and now and now.commit):
            return movement
        ends = files.head.commit, now.commit
        found = await incoming.commits_since(self._run.workdir, *ends, files.history)
        if found is None:
            steps, is_in_doubt = [ends], True
        else:
            agent = await anyio.to_thread.run_sync(agent_git.activity, self._run)
            made = [] if agent.commits >= len(found.made) + found.left else found.made
            steps = made if agent.has_merged else [*found.merged, *made]
            is_in_doubt = bool(made and agent.commits)
        changes = []
        for old, new in steps:
            changes += await incoming.committed(self._store, files.tree, old, new)
        return replace(movement, committed=changes, commits_in_doubt=is_in_doubt)

    async def _movement(self, *, may_switch: bool) -> Movement:
        state = self._run.state
        if state.ending or not state.kind.has_agent:
            return Movement()
        then, now = state.files.head, await self._reader.read()
        if now is None or now == then:
            return Movement()
        workdir, known = self._run.workdir, state.files.history
        if not (then and then.commit and known) or _is_finishing(then, now):
            known = await incoming.history(workdir) if now.commit else None
            return Movement([ev.HeadSeen(head=now, history=known)])
        if state.spec.worktree:  # Nobody but the agent works there.
            if now.operation == "merge":  # The start moves once the merge is committed.
                merging = now.model_copy(update={"commit": "MERGE_HEAD"})
                return Movement(incoming=(await self._advance(then, merging, known)).incoming)
            if now.operation or not now.commit:
                return Movement()
            if now.branch != then.branch:
                return Movement([ev.HeadSeen(head=now)])
            return await self._advance(then, now, known)
        try:
            return await self._in_workspace(then, now, known, may_switch=may_switch)
        except SnapshotError:  # One of the two commits is gone, or there is none.
            return Movement(edited=set(), pause=_pause(then, now, can_stay=False))

    async def _in_workspace(
        self, then: Head, now: Head, known: History, *, may_switch: bool
    ) -> Movement:
        workdir, old, new = self._run.workdir, then.commit or "", now.commit or ""
        is_switch = now.branch != then.branch or not new
        if not (is_switch or now.branch):
            is_switch = await incoming.has_switched(workdir, old)
        if now.operation or (is_switch and not await incoming.contains(workdir, new, old)):
            edited = await self._edited(then, now)
            return Movement(edited=edited, pause=_pause(then, now, can_stay=False))
        movement = await self._advance(then, now, known)
        if may_switch or not is_switch or (self._run.state.recheck and new == old):
            return movement
        return Movement(incoming=movement.incoming, pause=_pause(then, now, can_stay=True))

    async def _advance(self, then: Head, now: Head, known: History) -> Movement:
        state, store, seen = self._run.state, self._store, ev.HeadSeen(head=now)
        own = (then.branch, state.started.branch)
        starts = state.starting_tests.trees(state.work)
        if not (starts and state.files.tree):
            return Movement([seen])
        old, new = then.commit or "", now.commit or ""
        try:
            came = await incoming.between(store, state.files.tree, old, new, known, own)
            if not came.changes:
                return Movement([seen])
            theirs = await returning_work.without_it(state, store, came.changes, came.made_here)
            moved = {tree: (await trees.merged(store, tree, theirs))[0] for tree in starts}
        except SnapshotError as error:
            message = (
                f"HEAD has moved, and the start stays, as its commits cannot be read: {error}."
            )
            return Movement(
                [ev.Notice(message=message), seen], edited=await self._edited(then, now)
            )
        files = sorted({change.path for change in came.changes})
        event = ev.StartMoved(
            commits=came.commits, files=files[:LISTED_FILES], file_count=len(files), trees=moved
        )
        return Movement([event, seen], came.changes)

    async def _edited(self, then: Head, now: Head) -> set[str]:
        try:
            return await incoming.edited(self._run.workdir, then.commit or "", now.commit or "")
        except SnapshotError:
            return set()


def _is_finishing(then: Head, now: Head) -> bool:
    """A run that began in a merge or a rebase is there to finish it. A rebase has no branch."""
    return then.operation is not None and then.branch in (None, now.branch)


def _pause(then: Head, now: Head, *, can_stay: bool) -> Ending:
    if now.operation:
        what = f"A {now.operation} is in progress in the workspace."
        return Ending.of("paused", "head_moved", f"{what} Finish or abort it, then resume.")
    what = f"The workspace was switched from {_name(then)} to {_name(now)}."
    if can_stay:
        way_on = f"Resume to go on there, or first switch back to {_name(then)}."
    else:
        way_on = f"Switch back to {_name(then)} and resume, or start a new run here."
    return Ending.of("paused", "head_moved", f"{what} {way_on}")


def _name(head: Head) -> str:
    return head.branch or (f"commit {head.commit[:10]}" if head.commit else "an empty branch")
