"""Git hooks for a test's repository, and what a run's branch then holds."""

from tests.support.scenario import CLAIM, git, write

LINT = "if git grep --cached -n 'TO[D]O' -- src; then exit 1; fi"
UNTIDY = f"echo ': TODO' > src/new.sh; {CLAIM}"
TIDY = f"echo ': tidy' > src/new.sh; {CLAIM}"
REVIEW = ("needs_review", "commit_unverified")


def install(project, script, name="pre-commit", folder=".git/hooks"):
    """Write a shell script that can be run."""
    write(project.path, {f"{folder}/{name}": f"#!/bin/sh\n{script}\n"})
    (project.path / folder / name).chmod(0o755)


def commit(project, subject="Set up"):
    """Commit all files, past the hooks."""
    git(project.path, "add", "-A")
    git(project.path, "-c", "core.hooksPath=/dev/null", "commit", "-qm", subject, "--allow-empty")


def subjects(project, status):
    """The subjects of the commits on a run's branch, the first first."""
    return git(project.path, "log", "--reverse", "--format=%s", f"..{status.branch}").splitlines()


def message(project, status):
    return git(project.path, "log", "-1", "--format=%B", status.branch).strip()


def shipped(project, status, name="src/new.sh"):
    return git(project.path, "show", f"{status.branch}:{name}")


def users_git(project):
    """What no hook of a run may change."""
    asked = (("rev-parse", "HEAD"), ("ls-files", "--stage"), ("stash", "list"), ("diff",))
    return [git(project.path, *words) for words in asked]
