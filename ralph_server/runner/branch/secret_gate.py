"""Keeping secrets off a run's branch."""

from collections.abc import Collection

import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.results import secrets
from ralph_server.core.results.proof import LISTED
from ralph_server.core.results.secrets import AddedSecret
from ralph_server.core.run import events as ev
from ralph_server.host.secrets import added, committed
from ralph_server.host.worktrees import commits, records, repository
from ralph_server.host.worktrees.commits import Candidate
from ralph_server.runner.run import Run


async def judge(run: Run, candidate: Candidate) -> ev.CommitJudged | None:
    """Return an objection if the commit adds a secret, or one of the agent's own commits does."""
    branch, parent = run.state.started.branch or "", candidate.parent
    async with repository.opened(run.workdir, f"look for secrets on {branch}") as repo:
        found = list(await added.between(repo.git, parent, candidate.tree, run.redact))
        ours = run.state.branch.latest or records.start_of(repo.common, branch).commit
        asked = ("rev-list", "--first-parent", "--no-merges", "--min-parents=1", parent, "--not")
        is_moved = ours and ours != parent
        agents = await repo.git.text(*asked, ours, "--remotes", "--") if is_moved else ""
        for commit in agents.split():
            inside = await added.between(repo.git, f"{commit}^", commit, run.redact)
            inside |= await added.in_message(repo.git, commit, run.redact)
            found += [secret.model_copy(update={"commit": commit}) for secret in inside]
    return _objection(candidate, found) if found else None


async def require_none(run: Run, paths: Collection[str]) -> None:
    """Refuse to commit files that were never judged, as after `accept`, if they add a secret.

    The user may overrule the scanner once they have been told. A known value passes only if they
    have committed it themselves.
    """
    candidate, found = await find(run, paths)
    known = {value for secret, value in found.items() if secret.is_known}
    public = await anyio.to_thread.run_sync(committed.held, run.state.project, "HEAD", known)
    told = run.state.branch.alarms
    left = [
        secret
        for secret, value in found.items()
        if not (value in public if secret.is_known else (secret.path, secret.kind) in told)
    ]
    if left:
        run.emit(_objection(candidate, left))
        run.flush()
        message = f"{secrets.describe(left)}\nTake it out and try again. {secrets.way_on(left)}"
        raise Refusal(message, Code.WRONG_STATE)


async def find(run: Run, paths: Collection[str]) -> tuple[Candidate, added.Found]:
    """Return the commit that these files would make on the run's branch, and its secrets."""
    candidate = await commits.prepare(run.workdir, run.state.started.branch or "", paths)
    async with repository.opened(run.workdir, "look for secrets") as repo:
        return candidate, await added.between(
            repo.git, candidate.parent, candidate.tree, run.redact
        )


def _objection(candidate: Candidate, found: list[AddedSecret]) -> ev.CommitJudged:
    """One finding of each kind in a file is enough, and a long key has many lines."""
    first = {(one.path, one.kind, one.commit): one for one in reversed(found)}
    listed = list(reversed(first.values()))[:LISTED]
    return ev.CommitJudged(
        parent=candidate.parent, tree=candidate.tree, outcome="failed", secrets=listed
    )
