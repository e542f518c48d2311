"""What the repository's hooks make of a commit: they pass it, fix its files, or reject it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ralph_server.core.base.quantities import show_seconds
from ralph_server.core.results.hooks import RejectedFor, Rejection
from ralph_server.host.hooks import settings
from ralph_server.host.hooks.installed import CHECK_MESSAGE, PRE_COMMIT, PREPARE_MESSAGE
from ralph_server.host.worktrees import branches, repository
from ralph_server.verify.hooks.staging import MESSAGE_FILE, HookRun, Site, Staged

_RUNS_WHILE_FIXING = 3
_CANNOT_START = (126, 127)


@dataclass(frozen=True)
class Draft:
    """A commit that has yet to be made."""

    tree: str
    parent: str
    messages: Sequence[str]
    """The best first. The others are tried if the hooks reject it."""


@dataclass(frozen=True)
class Fixes:
    """What the pre-commit hook has changed."""

    tree: str
    """The commit's tree with the changes. Only the checkout has its objects."""
    paths: Collection[str]
    """From the top."""
    folder: Path
    """The checkout, which has the changed files until its next use."""


@dataclass(frozen=True)
class Outcome:
    """The hooks' answer. With fixes, the message has yet to be tried."""

    message: str = ""
    """As the hooks left it."""
    fixes: Fixes | None = None
    rejection: Rejection | None = None


async def try_commit(
    site: Site, draft: Draft, rules: str | None, fixed: Collection[str] | None = None
) -> Outcome:
    """Run the hooks on a commit, or raise CannotJudge.

    They must also pass it with their settings as the commit `rules` has them. If the tree is one
    that the pre-commit hook made, `fixed` names the files that it changed, and it is not run again.
    """
    staged = await Staged.make(site, draft.tree, draft.parent)
    if fixed is None:
        ran, fixes = await _check_files(staged, draft.tree)
        if ran.exit_code != 0:
            return Outcome(rejection=await _blame(site, draft, ran, fixes))
        if fixes:
            return Outcome(fixes=fixes)
    changed = await _changed_settings(site, draft.tree, rules) if rules else []
    ran, message = await _check_messages(staged, draft.messages)
    if rules and changed and ran.exit_code == 0:
        return await _try_old_settings(site, draft, rules, changed, fixed or ())
    if ran.exit_code != 0:
        return Outcome(rejection=_rejection(site, ran, "broken" if cannot_run(ran) else "message"))
    return Outcome(message)


async def try_without_work(site: Site, commit: str, message: str) -> list[HookRun]:
    """Run the hooks with nothing staged, and return those that fail. Raises CannotJudge."""
    staged = await Staged.make(site, f"{commit}^{{tree}}", commit)
    runs = [await staged.run(PRE_COMMIT)]
    if not cannot_run(runs[0]):
        runs.append((await _check_messages(staged, [message]))[0])
    return [ran for ran in runs if ran.exit_code != 0]


def cannot_run(ran: HookRun) -> bool:
    """Return whether a hook hung, lacks a program or wants a terminal."""
    return ran.exit_code in (None, *_CANNOT_START) or _wants_terminal(ran)


def as_broken(site: Site, ran: HookRun) -> Rejection:
    """Return the rejection by a hook that cannot run here."""
    return _rejection(site, ran, "broken")


async def _check_files(staged: Staged, tree: str) -> tuple[HookRun, Fixes | None]:
    """Run the pre-commit hook. If it fails and has changed files, stage those and run it again, as
    a user would. Of what a passing hook leaves unstaged, only the commit's own files are taken."""
    if PRE_COMMIT not in staged.site.hooks.events:
        return HookRun(PRE_COMMIT, 0, ""), None
    unstaged, now = await staged.differing(), tree
    for _ in range(_RUNS_WHILE_FIXING):
        ran = await staged.run(PRE_COMMIT)
        if cannot_run(ran):
            return ran, None
        rewritten = await staged.differing() - unstaged
        if rewritten and ran.exit_code == 0:
            rewritten &= await staged.differing("--cached")
        before, now = now, await staged.add(rewritten)
        if ran.exit_code == 0:
            break
        if now == before:
            return ran, None
    if now == tree:
        return ran, None
    return ran, Fixes(now, await staged.differing(tree, now), staged.root)


async def _blame(site: Site, draft: Draft, ran: HookRun, fixes: Fixes | None) -> Rejection:
    """Tell a rejection of the work from a hook that fails in the same way without it."""
    if fixes:
        return _rejection(site, ran, "rewrites", fixes.paths)
    if ran.exit_code is None or _wants_terminal(ran):
        return as_broken(site, ran)
    parent = draft.parent
    work = await branches.changed(site.repo.git, parent, draft.tree)
    staged = await Staged.make(site, f"{parent}^{{tree}}", parent, work)
    control = await staged.run(PRE_COMMIT)
    if (control.exit_code, _shape(control.output)) != (ran.exit_code, _shape(ran.output)):
        return _rejection(site, ran, "files")
    return _rejection(site, ran, "broken" if cannot_run(ran) else "old_failure")


async def _check_messages(staged: Staged, messages: Sequence[str]) -> tuple[HookRun, str]:
    """Return the first message that the hooks pass, as they left it, or else the first failure."""
    failures = []
    for message in messages:
        file = staged.root / MESSAGE_FILE
        file.unlink(missing_ok=True)
        file.write_bytes(f"{message.strip()}\n".encode(errors="replace"))
        ran = await staged.run(PREPARE_MESSAGE, MESSAGE_FILE, "message")
        if ran.exit_code == 0:
            ran = await staged.run(CHECK_MESSAGE, MESSAGE_FILE)
        is_plain = file.is_file() and not file.is_symlink()
        left = file.read_bytes().decode(errors="replace").strip() if is_plain else ""
        if ran.exit_code == 0 and left:
            return ran, left
        failures.append(ran if ran.exit_code != 0 else HookRun(ran.hook, 1, "It left no message."))
        if cannot_run(ran):
            return ran, ""
    return failures[0], ""


async def _changed_settings(site: Site, tree: str, rules: str) -> list[str]:
    changed = await branches.changed(site.repo.git, rules, tree)
    return await settings.among(site.repo.git, site.hooks, rules, changed)


async def _try_old_settings(
    site: Site, draft: Draft, rules: str, changed: Sequence[str], fixed: Collection[str]
) -> Outcome:
    """Run the hooks on the rest of the work, with these files as `rules` has them."""
    git = site.repo.git
    rows = [row for row in await git.names("ls-tree", "-rz", rules) if _path_in(row) in changed]
    async with repository.with_index_of(git, draft.tree) as indexed:
        await indexed.update_index(changed, "--force-remove", "--stdin")
        await indexed.update_index(rows, "--index-info")
        tree = await indexed.text("write-tree", "--missing-ok")
    staged = await Staged.make(site, tree, draft.parent, changed)
    ran, fixes = await _check_files(staged, tree)
    if fixes and (spared := sorted({*fixes.paths} - {*fixed, *changed})):
        ran = HookRun(PRE_COMMIT, 1, f"It would rewrite {', '.join(spared[:20])}.")
    message = ""
    if ran.exit_code == 0:
        ran, message = await _check_messages(staged, draft.messages)
    if ran.exit_code != 0:
        return Outcome(rejection=_rejection(site, ran, "settings", changed))
    return Outcome(message)


def _path_in(row: str) -> str:
    return row.partition("\t")[2]


def _rejection(
    site: Site, ran: HookRun, cause: RejectedFor, names: Collection[str] = ()
) -> Rejection:
    how = f"failed (exit {ran.exit_code})"
    if ran.exit_code is None:
        how = f"timed out after {show_seconds(site.seconds)}"
    elif _wants_terminal(ran):
        how = "asks for a terminal, and a run has none"
    files = list(site.repo.from_folder(names))[:100]
    return Rejection(hook=ran.hook, cause=cause, how=how, output=ran.output, files=files)


def _wants_terminal(ran: HookRun) -> bool:
    no_device = re.search(r"(?i)/dev/tty\b.*(no such device|not configured)|not a tty", ran.output)
    return ran.exit_code != 0 and bool(no_device)


def _shape(output: str) -> str:
    """Return an output without the times in it."""
    return re.sub(r"\d+\.\d+|\d+ ?m?s\b|\d\d:\d\d:\d\d", "", output)
