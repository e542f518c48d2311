"""What the agent and the user are told of a commit that was judged."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.base.text import listing, one_line, quoted
from ralph_server.core.results import failure_list, secrets
from ralph_server.core.results.checks import all_pass
from ralph_server.core.results.hooks import RejectedFor, Rejection
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending

_NAMED = 20
_WHY: dict[ev.MissedFor, str] = {
    "ignored": "Ignored by git",
    "cached": "In what counts as a cache, or among the dependencies and from no manifest",
    "nested": "In a submodule or another repository",
    "large": "Over 20 MB",
    "unseen": "Changed where the run takes no snapshot, as outside its folder",
    "empty": "Empty folders, which git does not keep",
    "converted": "Written otherwise by git, as with other line endings or another mode",
    "committed": "Committed to the branch otherwise than they are here",
    "late": "Changed since the checks began",
    "linked": "Links that name this folder's own path",
}
_REMEDIES: dict[ev.MissedFor, str] = {
    "ignored": "If you wrote an ignored file that belongs in the repository, mend the ignore rule "
    "or move the file.",
    "cached": "Move source out of such a folder, and declare a package that you installed.",
    "nested": "A submodule's changes reach no clone, so do the work outside it.",
    "empty": "Put a file in a folder that is needed.",
    "linked": "Make a link within the repository relative.",
}
_REJECTED: dict[RejectedFor, str] = {
    "files": "The {hook} hook rejects the commit. It {how}.",
    "message": "The {hook} hook rejects the commit's message. It {how}.",
    "settings": "The {hook} hook passes only with this work's changes to {files}. With those as "
    "they were, it {how}.",
    "rewrites": "The {hook} hook keeps rewriting {files}. It {how}.",
    "old_failure": "The {hook} hook rejects the commit, and does the same without this work. "
    "It {how}.",
    "broken": "The {hook} hook {how}.",
}
_HOOK_REMEDIES: dict[RejectedFor, str] = {
    "message": "Put a message that it takes in your answer, as <commit>the subject, a blank line "
    "and the body</commit>. Make up no ticket, and sign for nobody unless you were told to. If you "
    "lack what the hook asks for, say so: the user will review it.",
    "settings": "Make the work pass the hooks as they were. If the task needs that change, keep it "
    "and say why: the user will review it.",
}
_MEND_FILES = (
    "Mend what it names, and leave the hooks and their settings as they are. If you cannot, change "
    "nothing and explain why: the user will review it."
)
_MEND_HOOK = "Mend that, then resume. If git tracks the hook, commit your change and start again."
_MEND_MESSAGE = (
    "If it wants a ticket, resume with a message that gives it. For your sign-off, resume with the "
    "setting signoff."
)
_COMMIT_IT = "If a large file belongs in the repository, commit it yourself."
_REMOVING = {"remove", "delete", "drop", "revert", "undo", "replace", "rewrite", "split", "inline"}
_FILLERS = {"the", "and", "for", "from", "with", "into", "that", "all", "its", "add", "new", "file"}


def asks_to_remove(title: str, earlier: str, paths: Iterable[str]) -> bool:
    """Return whether an item's title asks that an earlier item's work go, as "Remove the shim".

    It must say so, and name that work by a word of the `earlier` title or of a file's name."""
    words = _words(title)
    names = _words(" ".join([earlier, *(PurePosixPath(path).stem for path in paths)]))
    return bool(words & _REMOVING and (words & names) - _REMOVING - _FILLERS)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{3,}", text.lower()))


def rejected(rejection: Rejection) -> str:
    """Return why a git hook does not let a commit be made, with what it printed."""
    files = listing(rejection.files, _NAMED)
    lead = _REJECTED[rejection.cause].format(hook=rejection.hook, how=rejection.how, files=files)
    return "\n".join(filter(None, (lead, quoted(rejection.output))))


def hook_error(rejection: Rejection) -> Ending:
    """Return the ending of a run in which no commit could pass a hook."""
    way_on = Fact(_MEND_HOOK, Advice.NO_HOOKS())
    return Ending.of("failed", "check_error", rejected(rejection), way_on)


def is_repeated(judged: ev.CommitJudged, earlier: ev.CommitJudged | None) -> bool:
    """Return whether a hook rejects a commit again, and another round would be of no use."""
    now, before = judged.rejection, earlier and earlier.rejection
    if not (now and earlier and before and (now.hook, now.cause) == (before.hook, before.cause)):
        return False
    return now.cause != "files" or judged.tree == earlier.tree


def objection(judged: ev.CommitJudged) -> str:
    """Return why a commit is not verified, though the checks pass in place."""
    if rejection := judged.rejection:
        return rejected(rejection) + (f"\n{_MEND_MESSAGE}" if rejection.cause == "message" else "")
    if judged.secrets:
        return f"{secrets.describe(judged.secrets)}\n{secrets.way_on(judged.secrets)}"
    lines = [
        f'The work of the finished item "{one_line(title)}" is gone. Its commit is {commit[:12]}.'
        for commit, title in judged.lost.items()
    ]
    if not all_pass(judged.results):
        lines.append("The checks pass here, and fail in a clone of the commit.")
    lines.append(judged.note)
    if judged.missed:
        lines.append("A clone does not have these as they are here.")
    for why, words in _WHY.items():
        if paths := [path for path, cause in judged.missed.items() if cause == why]:
            lines.append(f"{words}: {listing(paths, _NAMED)}.")
    if judged.unlisted:
        names = listing(judged.unlisted, _NAMED)
        lines.append(f"Tracked by git only in a clone, or only here: {names}.")
    lines.append(failure_list.describe_failures(judged.results))
    return "\n".join(filter(None, lines))


def repair(judged: ev.CommitJudged, *, in_worktree: bool) -> str:
    """Return what the agent is told of a commit that is not verified."""
    if rejection := judged.rejection:
        cause = rejection.cause
        parts = (
            "Your work is committed for you when it is done, and must pass the git hooks.",
            rejected(rejection),
            f"The message was:\n{quoted(judged.message)}" if cause == "message" else "",
            _HOOK_REMEDIES.get(cause, _MEND_FILES),
        )
        return "\n\n".join(filter(None, parts))
    if judged.secrets:
        return f"{secrets.describe(judged.secrets)}\n\n{secrets.remedy(judged.secrets)}"
    causes = set(judged.missed.values())
    remedies = [words for why, words in _REMEDIES.items() if why in causes]
    if in_worktree and "large" in causes:
        remedies.append(_COMMIT_IT)
    if judged.lost:
        remedies.append(
            "Unless your own item asks that it go, bring that work back into the files: "
            "`git show` has it."
        )
    return "\n\n".join(
        (
            "Your work is committed for you when it is done. A fresh clone of that commit must "
            "pass the checks and have every finished item.",
            objection(judged),
            " ".join([*remedies, "If you cannot mend that, explain why: the user will review it."]),
        )
    )


def caveat(judged: ev.CommitJudged | None) -> str:
    """Return what a verified commit's checks do not show."""
    if judged is None or judged.outcome != "with_users_files":
        return judged.note if judged else ""
    names = listing(judged.users, _NAMED)
    if judged.note:
        return f"{judged.note} The checks also saw your uncommitted files: {names}."
    return (
        "A clone of the branch fails the checks. They pass only together with your uncommitted "
        f"files: {names}."
    )
