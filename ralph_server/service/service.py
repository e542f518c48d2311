"""Starting, steering and stopping runs. Editors, the terminal and Python all come through here."""

import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, TypeVar

import anyio
from anyio.abc import TaskGroup

from ralph_server.core.base.errors import IN_WORKTREE, Code, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import PAUSED, Ending
from ralph_server.core.run.kind import RunKind
from ralph_server.core.settings.spec import RunSpec
from ralph_server.core.state.run import RunState
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.host.concurrency import task_group
from ralph_server.host.processes.successor import Successor
from ralph_server.host.storage import places, run_folders
from ralph_server.host.storage.inbox import Inbox, Message
from ralph_server.host.storage.lock import WorkspaceLock
from ralph_server.runner import recovery, sandbox, secrets
from ralph_server.runner.agent.preflight import Backends, choose_backends
from ralph_server.runner.authors import saves
from ralph_server.runner.branch import standing
from ralph_server.runner.context import Driver
from ralph_server.runner.drivers.table import driver_for
from ralph_server.runner.run import Run
from ralph_server.service import remote
from ralph_server.service.active_run import PROMPT_IS_CLOSED, ActiveRun
from ralph_server.service.detached import starting
from ralph_server.service.detached.order import WHO
from ralph_server.service.frontend import Frontend, View
from ralph_server.service.input import agent_settings, item_names, resolve, start_event
from ralph_server.service.moved_projects import MovedProjects
from ralph_server.service.notifier import Notifier
from ralph_server.service.requests import acceptance, resumption, settling
from ralph_server.service.stored_runs import StoredRuns, folder_of
from ralph_server.verify.hidden import folder as hidden_folder

Opening = Callable[[RunState], ev.RunResumed]
_SAVE_SECONDS = 0.5
First = TypeVar("First", ev.RunStarted, ev.RunResumed)


class Service:
    """The runs of one front end: those that it drives, and the stored ones that it looks at."""

    def __init__(self, frontend: Frontend, tasks: TaskGroup) -> None:
        self.frontend = frontend
        self._tasks = tasks
        self._active: dict[str, ActiveRun] = {}
        """By run id."""
        self._stored = StoredRuns(frontend, tasks, self._active.__contains__)
        self.moved = MovedProjects(frontend.who)
        self._in_order: defaultdict[Path, anyio.Lock] = defaultdict(anyio.Lock)
        """By workdir."""
        self._saved_meanwhile = saves.PendingSaves()
        self.notifier = Notifier(tasks)
        self._closed = False

    async def start(self, request: Mapping[str, Any], default_turns: int = 1) -> Status:
        """Start the goal or plan that a request describes. Answers before the first round."""
        return await self.begin(await resolve.resolve(self.frontend, request, default_turns))

    async def begin(self, resolved: resolve.Resolved) -> Status:
        """Choose the agent, have the user confirm what needs it, make the branch, and launch."""
        spec = resolved.spec
        with starting.started_early(is_wanted=spec.detach) as early:
            backends = await self.require_startable(resolved)
            with _offering_worktree(resolved):
                await resolve.confirm(self.frontend, resolved)
                await agent_settings.confirm(self.frontend, backends, spec.project, spec.project)
                async with _on_its_branch(
                    start_event.event(resolved, backends.cautions)
                ) as started:
                    active = await self.launch(started, backends, detach=spec.detach, early=early)
        return await self.status_after_start(active)

    async def require_startable(self, resolved: resolve.Resolved) -> Backends:
        """Return a run's agents, or refuse the run before the user is asked anything about it."""
        spec = resolved.spec
        with _offering_worktree(resolved):
            if not spec.worktree:
                self._refuse_if_active(spec.project)
            await self.moved.follow(spec.project)
            return await choose_backends(spec, names_tokens=resolved.names_tokens)

    async def launch(
        self,
        started: ev.RunStarted,
        backends: Backends,
        driver: Driver | None = None,
        *,
        detach: bool = False,
        early: Successor | None = None,
    ) -> ActiveRun:
        """Store a new run and start its outer loop, by default with the driver for its kind.

        With `detach` it is handed over, to `early` if a successor has been started for it."""
        await self.moved.follow(started.spec.project)
        started = await _with_sandbox(started, started.spec)
        async with self._in_order[started.works_in]:
            async with self._locking(started.works_in) as lock:
                run = Run.create(started, self.frontend.front, backends.api_key)
            active = ActiveRun(run, lock, driver or driver_for(run), backends, self.frontend)
            self._activate(active, run.state.started, detach=detach, early=early)
            return active

    def take_over(self, run: Run, lock: WorkspaceLock, backends: Backends) -> None:
        """Start the outer loop of a run that another process has handed to this one."""
        self._activate(ActiveRun(run, lock, driver_for(run), backends, self.frontend), None)

    async def status_after_start(self, active: ActiveRun) -> Status:
        """Return the status of a run that has just been started or resumed, once any detaching
        that was asked for is done."""
        if not active.is_under_way.is_set():
            await active.is_under_way.wait()
        if active.done.is_set():
            return await self.status(rq.RunParams(run_id=active.run.state.run_id))
        return active.run.status()

    async def resume(self, params: rq.ResumeParams) -> Status:
        """Go on with a run that has ended, or with a parked item of one that is active."""
        view = await self.view(params, cleared_too=False)
        resumption.require_resumable(view.state)
        message = None if view.state.ending else settling.resume_message(view.state, params)
        if message and (status := await self._deliver(view, message)):
            return status
        state = (await self.view(params, cleared_too=False)).state if message else view.state
        if not state.spec.worktree:
            return await self._resume(state, params)
        from ralph_server.runner.branch import worktrees

        if worktrees.is_there(state):
            return await self._resume(state, params)
        which = rq.RunParams(run_id=state.run_id)
        async with self.reopened(which) as run:
            await worktrees.reopen(run)
        try:
            return await self._resume(state, params)
        except Refusal:
            with contextlib.suppress(Refusal):
                async with self.reopened(which) as run:
                    await worktrees.close_if_unused(run)
            raise

    async def _resume(self, state: RunState, params: rq.ResumeParams) -> Status:
        async with self._in_order[state.workdir]:
            self._refuse_if_active(state.workdir)
            places.require_folder(state.workdir)
            resumes = state.resumes
            terms = await resumption.terms(self.frontend, state, params)
            spec = secrets.real_spec(state).changed(terms.settings)
            if spec.worktree:
                from ralph_server.runner.branch import worktrees

                worktrees.refuse_workspace_paths(spec, [])
            backends = await choose_backends(spec, names_tokens=terms.names_tokens)
            await agent_settings.confirm(self.frontend, backends, state.project, state.workdir)

            def resumed(now: RunState) -> ev.RunResumed:
                if now.resumes != resumes:  # Or a second answer would become a follow-up.
                    raise Refusal("Another client has just resumed the run.", Code.WRONG_STATE)
                return resumption.resumption(now, params, terms)

            active = await self._reactivate(
                state, backends, resumed, params.message, detach=terms.detach
            )
        return await self.status_after_start(active)

    async def reactivate(self, state: RunState, backends: Backends, opening: Opening) -> ActiveRun:
        """Start the outer loop of a run that has ended, with the event that `opening` returns."""
        async with self._in_order[state.workdir]:
            return await self._reactivate(state, backends, opening)

    async def _reactivate(
        self,
        state: RunState,
        backends: Backends,
        opening: Opening,
        message: str | None = None,
        *,
        detach: bool = False,
    ) -> ActiveRun:
        async with (
            self._locking(state.workdir) as lock,
            contextlib.AsyncExitStack() as on_failure,
        ):
            run = await Run.reopen(folder_of(state), self.frontend.front)
            on_failure.callback(run.close)
            resumed = opening(run.state)
            resumed = await _with_sandbox(resumed, run.state.spec.changed(resumed.settings))
            run_folders.make_latest(run.folder, run.workdir)
            on_failure.pop_all()
        active = ActiveRun(run, lock, driver_for(run), backends, self.frontend)
        self._activate(active, run.record(resumed), detach=detach)
        for path in self._saved_meanwhile.take(run.workdir):
            saves.note(run, path)
        if message and not resumed.answers:
            run.emit(ev.Steered(message=message))
        return active

    async def status(self, params: rq.RunParams) -> Status:
        """Return a run's status, or an idle one if the workspace has no run."""
        try:
            view = await self.view(params, cleared_too=False)
            if isinstance(view, Run):
                view.standing = await standing.of(view.state)
            return view.status()
        except Refusal as refusal:
            if refusal.code != Code.NO_RUN or params.run_id:
                raise
        workspace = resolve.workspace_of(self.frontend, params.workspace)
        places.require_folder(workspace)
        return Status(workspace=str(workspace))

    async def pause(self, params: rq.RunParams) -> Status:
        """Pause a run, and answer once its agent has stopped. An ended run stays as it is."""
        status = await self.status(params)
        if status.holder:
            await self._deliver(await self.view(params), Message("pause"))
            return await self.status(rq.RunParams(run_id=status.run_id))
        active = self._active.get(status.run_id or "")
        return await active.stop(PAUSED) if active else status

    async def detach(self, params: rq.RunParams) -> Status:
        """Have an active run go on when its editor or terminal closes."""
        view = await self.view(params, cleared_too=False)
        if status := await self._deliver(view, Message("detach")):
            return status
        raise Refusal("The run is not active.", Code.WRONG_STATE, hint=Advice.RESUME_DETACHED())

    async def attach(self, params: rq.RunParams) -> Status:
        """Follow a run: its events reach the front end from now on."""
        view = await self.view(params, cleared_too=False)
        remote.refuse_own_agent(view.state, view.status())
        return view.status()

    async def clear(self, params: rq.RunParams) -> Status:
        """Pause a run and put it away. It stays in the history."""
        status = await self.pause(params)
        if status.run_id:
            async with self.reopened(params) as run:
                run.emit(ev.Cleared())
        return Status(workspace=status.workspace)

    async def steer(self, params: rq.SteerParams) -> Status:
        """Leave a message for the agent's next prompt."""
        view = await self.view(params, cleared_too=False)
        if status := await self._deliver(view, Message("steer", params.message)):
            return status
        if view.status().state == "complete":
            message = "Not delivered, as the run is complete. Resume with it for a follow-up."
            raise Refusal(message, Code.WRONG_STATE)
        async with self.reopened(params) as run:
            run.emit(ev.Steered(message=params.message))
        return run.status()

    async def accept(self, params: rq.ItemParams) -> Status:
        """Accept the work, or the item, that needs review."""
        return await self._decide(params, "accept", lambda run: acceptance.accept(run, params.item))

    async def skip(self, params: rq.SkipParams) -> Status:
        """Drop an item of a plan, with the items that depend on it."""
        return await self._decide(params, "skip", lambda run: acceptance.skip(run, params.item))

    async def _decide(
        self,
        params: rq.ItemParams | rq.SkipParams,
        decision: ev.Decision,
        when_ended: Callable[[Run], Awaitable[ev.RunEnded | None]],
    ) -> Status:
        view = await self.view(params)
        remote.refuse_own_agent(view.state, view.status())
        unnamed = acceptance.unnamed_item(view.state) if decision == "accept" else None
        given = params.item or unnamed
        if given and view.state.ending is None:
            message = Message(decision, about=item_names.item_of(view.state, given))
            if status := await self._deliver(view, message):
                return status
        async with self.reopened(params) as run:
            with anyio.CancelScope(shield=True):
                ending = await when_ended(run)
            ended = run.record(ending) if ending else None
        if ended:
            run.announce(ended)
        if ended and run.state.spec.jobs > 1 and not run.state.plan.parked:
            with contextlib.suppress(
                Refusal
            ):  # The status then says to resume, which says why not.
                return await self.resume(resumption.as_before(run.state))
        return run.status()

    async def answer(self, params: rq.AnswerParams) -> Status:
        """Answer a permission prompt, wherever the run was started."""
        message = Message("answer", params.answer, params.id)
        if status := await self._deliver(await self.view(params), message):
            return status
        raise Refusal(PROMPT_IS_CLOSED, Code.WRONG_STATE)

    async def _deliver(self, view: View, message: Message) -> Status | None:
        """Hand a message to whoever drives a run, and return the status. None if nobody does."""
        which = rq.RunParams(run_id=view.state.run_id)
        if active := self._active.get(view.state.run_id):
            await active.take(message)
            return active.run.status()
        is_taken = await remote.send(view.state, message, lambda: self.status(which))
        return await self.status(which) if is_taken else None

    async def will_save(self, path: Path) -> None:
        """Hear that an editor is about to save a file."""
        for active in self._active.values():
            active.announced.note(path)
        await self._tell_detached(Message("will_save", str(path)))

    async def saved(self, path: Path) -> None:
        """Hear that the user saved a file in an editor."""
        for active in self._active.values():
            active.note_save(path)
        if not any(path.is_relative_to(active.run.workdir) for active in self._active.values()):
            self._saved_meanwhile.note(path)
        await self._tell_detached(Message("saved", str(path)))

    async def _tell_detached(self, save: Message) -> None:
        """Pass a save on to the detached run that works in its folder. An editor may be waiting."""
        real = places.real_entry(Path(save.text))
        for view in self._stored.detached():
            if real.is_relative_to(view.state.workdir):
                limit = _SAVE_SECONDS if save.verb == "will_save" else None
                with contextlib.suppress(Refusal, OSError), anyio.move_on_after(limit):
                    await self._deliver(view, save)

    def mask_new_keys(self) -> None:
        """Have active runs mask the keys that have been added to the environment."""
        for active in self._active.values():
            active.run.redact.learn()

    async def leave(self, project: Path, ending: Ending) -> None:
        """Stop the runs of a folder that is no longer open, so that nothing spends unseen."""
        leaving = [one for one in self._active.values() if one.run.state.project == project]
        for active in leaving:
            active.leave(ending)
        for active in leaving:
            await active.done.wait()

    async def finished(self) -> None:
        """Wait until the runs that are active here have ended, or have been handed over."""
        for active in list(self._active.values()):
            await active.done.wait()

    def stop_all(self, ending: Ending) -> None:
        """Stop every run but the detached ones, which are handed over, and start no more."""
        self._closed = True
        for active in self._active.values():
            active.leave(ending)

    async def view(self, params: rq.RunParams, *, cleared_too: bool = True) -> View:
        """The run that a request names. With no id: the active run in place, else the latest."""
        # Without touching the disk: beside a busy thread, each system call waits for its turn.
        named = Path(params.workspace) if params.workspace else self.frontend.default_workspace()
        if active := self._active.get(params.run_id) if params.run_id else self._working_in(named):
            return active.run
        places.require_own_state()
        workspace = resolve.workspace_of(self.frontend, params.workspace)
        if not params.run_id and (active := self._working_in(workspace)):
            return active.run
        await self.moved.follow(workspace)
        folder = run_folders.find(params.run_id) if params.run_id else run_folders.latest(workspace)
        if folder is None and params.run_id:
            raise Refusal(f"runId: there is no run {params.run_id[:40]!r}.", Code.NO_RUN)
        for other in () if params.run_id else set(run_folders.last_in(workspace)) - {folder}:
            with contextlib.suppress(Refusal):  # A look at it puts back what a kill left out.
                here = await self._stored.get(other)
                is_goal = here.state.kind.has_agent
                # With no run of its own, the folder may be a worktree.
                folder = other if is_goal and (here.holder or folder is None) else folder
        stored = await self._stored.get(folder) if folder else None
        if stored is None or (stored.state.cleared and not (cleared_too or params.run_id)):
            raise Refusal(f"There is no run in {workspace}. Start a goal first.", Code.NO_RUN)
        active = self._active.get(stored.state.run_id)
        return active.run if active else stored

    @contextlib.asynccontextmanager
    async def reopened(self, params: rq.RunParams) -> AsyncIterator[Run]:
        """An ended run, open for a few more events."""
        state = (await self.view(params)).state
        async with self._in_order[state.workdir], self._locking(state.workdir) as lock:
            run = await Run.reopen(folder_of(state), self.frontend.front)
            with contextlib.closing(lock), contextlib.closing(run):
                inbox = Inbox(run.folder)
                run.observers += [self.frontend.observe, lambda run, event: inbox.wake_followers()]
                if state.spec.worktree:
                    from ralph_server.runner.branch import worktrees

                    await worktrees.restore_record(run.state)
                yield run
                run.flush()

    @contextlib.asynccontextmanager
    async def _locking(self, workdir: Path) -> AsyncIterator[WorkspaceLock]:
        self._refuse_if_active(workdir)
        try:
            async with recovery.locking(workdir, self.frontend.who) as lock:
                if self._closed:
                    raise Refusal("The server is shutting down.", Code.WRONG_STATE)
                yield lock
        except Refusal as refusal:
            if refusal.code == Code.BUSY:
                with contextlib.suppress(Refusal):  # Looking at the other's run starts the watch.
                    await self.view(rq.RunParams(workspace=str(workdir)))
            raise

    def _activate(
        self,
        active: ActiveRun,
        opening: ev.Event | None,
        *,
        detach: bool = False,
        early: Successor | None = None,
    ) -> None:
        run = active.run
        self._active[run.state.run_id] = active
        run.observers += [
            self._retire,
            active.observe,
            self.notifier.observe,
            self.frontend.observe,
        ]
        if opening:
            run.announce(opening)
        detach &= run.state.can_detach
        if not detach:
            active.is_under_way.set()
        self._tasks.start_soon(self._conduct, active, detach, early)

    async def _conduct(self, active: ActiveRun, detach: bool, early: Successor | None) -> None:
        run = active.run
        try:
            await (active.conduct_detached(early) if detach else active.conduct())
            if run.state.ending is None:  # It goes on in another process, and is followed.
                del self._active[run.state.run_id]
                self._stored.follow(run.replay, WHO)
        finally:
            active.done.set()
            active.is_under_way.set()

    def _retire(self, run: Run, event: ev.Event) -> None:
        if isinstance(event, ev.RunEnded):
            del self._active[run.state.run_id]
            self._stored.keep(run.replay)

    def _working_in(self, workdir: Path) -> ActiveRun | None:
        return next((a for a in self._active.values() if a.run.workdir == workdir), None)

    def _refuse_if_active(self, workdir: Path) -> None:
        if self._working_in(workdir):
            raise Refusal(f"A goal is running in {workdir}. Pause or clear it first.", Code.BUSY)


@contextlib.contextmanager
def _offering_worktree(resolved: resolve.Resolved) -> Iterator[None]:
    """Add a worktree, as the way on, to the refusal of a workspace that is busy."""
    try:
        yield
    except Refusal as refusal:
        if refusal.code == Code.BUSY and not (resolved.spec.worktree or resolved.drafts):
            refusal.mend = IN_WORKTREE
        raise


async def _with_sandbox(opening: First, spec: RunSpec) -> First:
    """Return a start or a resume that records, and says, whether there is a sandbox."""
    is_on, line = await sandbox.choose(spec)
    is_apply = isinstance(opening, ev.RunStarted) and opening.kind is RunKind.APPLY
    if not is_apply and (tests := hidden_folder.announce(spec, has_sandbox=is_on)):
        line += f"\n{tests}"
    return opening.model_copy(update={"sandbox": is_on, "message": f"{opening.message}\n{line}"})


def _on_its_branch(started: ev.RunStarted) -> AbstractAsyncContextManager[ev.RunStarted]:
    if not started.spec.commit:
        return contextlib.nullcontext(started)
    from ralph_server.runner.branch import worktrees

    return worktrees.with_branch(started)


@contextlib.asynccontextmanager
async def open_service(frontend: Frontend) -> AsyncIterator[Service]:
    """Yield a service for the length of a block. Runs that are still active then are paused."""
    async with task_group() as tasks:
        yield Service(frontend, tasks)
        tasks.cancel_scope.cancel()
