"""A run's commits pass the repository's git hooks."""

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support import jobs
from tests.support.hooks import (
    LINT,
    REVIEW,
    TIDY,
    UNTIDY,
    commit,
    install,
    message,
    shipped,
    subjects,
    users_git,
)
from tests.support.scenario import CLAIM, ending, git, write
from tests.support.shipping import CHECK, make_repository

PLAN = {"objective": "", "file": "plan.md"}
FORMAT = "git diff --cached --name-only | xargs -r sed -i s/TODO/done/"


def test_a_rejection_of_the_winning_attempt_goes_to_its_agent(repo, shell_agent):
    install(repo, LINT)
    mend = f"""grep -q 'src/new.sh:1:: TODO' "$PROMPT" && {{ {TIDY}; }} || {{ {UNTIDY}; }}"""
    status = repo.play(shell_agent(mend), CHECK, attempts=2)
    assert (status.verified, shipped(repo, status)) == (True, ": tidy\n")


def test_the_agent_has_rounds_for_as_long_as_it_changes_the_commit(repo, shell_agent):
    install(repo, LINT)
    more = f'echo ": TODO $RALPH_ROUND" > src/new.sh; {CLAIM}'
    agent = shell_agent(more, more, CLAIM)
    status = repo.play(agent, CHECK, commit=True)
    assert (ending(status), agent.calls, subjects(repo, status)) == (REVIEW, [1, 2, 3], [])
    assert "The pre-commit hook rejects the commit." in status.detail
    assert "Committed although the pre-commit hook rejects it" in repo.accept().detail
    assert "not verified" in message(repo, status)


def test_no_hook_runs_with_no_hooks_and_no_copy_is_made_without_one(repo, shell_agent):
    install(repo, "exit 1", "post-commit")
    assert repo.play(shell_agent(TIDY), CHECK, worktree=True).verified
    assert repo.events("checkout_used") == []
    install(repo, "exit 127")
    assert repo.play(shell_agent(UNTIDY), CHECK, commit=True).reason == "check_error"
    assert repo.resume(hooks=False).verified


@pytest.mark.parametrize(
    "then",
    ["true", "date +%N | tee -a notes.md; git add notes.md"],
    ids=["unstaged", "every time"],
)
def test_a_hooks_fixes_are_checked_and_are_the_rounds_work(repo, shell_agent, then):
    install(repo, f"{FORMAT}; {then}")
    agent = shell_agent(f"echo TODO > notes.md; {UNTIDY}")
    status = repo.play(agent, CHECK, worktree=True)
    assert (status.verified, agent.calls, shipped(repo, status)) == (True, [1], ": done\n")
    assert (len(repo.events("checks_finished")), git(status.workdir, "status", "-s")) == (3, "")
    repo.apply()
    assert repo.read("notes.md") == shipped(repo, status, "notes.md")


def test_a_fix_that_breaks_the_checks_does_not_ship(repo, shell_agent):
    install(repo, "git diff --cached --name-only | xargs -r sed -i 's/: TODO/false/'; git add -u")
    agent = shell_agent(UNTIDY, TIDY)
    status = repo.play(agent, CHECK, commit=True)
    assert (status.verified, shipped(repo, status)) == (True, ": tidy\n")
    assert "the pre-commit hook changed src/new.sh" in agent.prompt(2)


def test_a_hook_that_rewrites_and_fails_every_time_is_named(repo, shell_agent):
    install(repo, "test -e src/new.sh || exit 0; echo : >> src/new.sh; exit 1")
    agent = shell_agent(TIDY)
    status = repo.play(agent, CHECK, commit=True)
    assert (ending(status), agent.calls) == (REVIEW, [1, 2])
    assert "keeps rewriting src/new.sh" in status.detail


def test_a_hook_reaches_nothing_of_the_users_even_without_a_sandbox(repo, shell_agent):
    write(repo.path, {"shared/base.sh": "stashed\n"})
    git(repo.path, "stash", "-q")
    write(repo.path, {"shared/base.sh": "mine\n"})
    install(repo, "git stash -q; git stash pop -q --index; git stash clear; git tag -f hooked")
    before = users_git(repo)
    status = repo.play(shell_agent(TIDY), CHECK, commit=True, sandbox="off")
    assert (status.verified, users_git(repo), git(repo.path, "tag")) == (True, before, "")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("sleep 600", "timed out after 1"),
        ("exec < /dev/tty; read answer", "asks for a terminal"),
        ("no-such-linter", "no-such-linter: not found"),
    ],
)
def test_a_hook_that_cannot_run_ends_the_run_before_any_call(repo, shell_agent, script, cause):
    install(repo, script)
    agent = shell_agent(TIDY)
    status = repo.play(agent, CHECK, commit=True, verify={"timeoutSeconds": 1})
    assert (ending(status), agent.calls) == (("failed", "check_error"), [])
    assert (cause in status.detail, "--no-hooks" in status.detail) == (True, True)


def test_a_hook_that_hangs_on_the_work_costs_no_further_round(repo, shell_agent):
    install(repo, "test ! -e src/new.sh || sleep 600")
    agent = shell_agent(TIDY)
    status = repo.play(agent, CHECK, commit=True, verify={"timeoutSeconds": 1})
    assert (ending(status), agent.calls, "timed out" in status.detail) == (REVIEW, [1], True)


def test_a_hook_that_fails_whatever_the_work_stops_a_plan_at_its_first_item(repo, shell_agent):
    install(repo, "echo No licence for the linter.; exit 1")
    agent = shell_agent(f'echo ": $RALPH_ROUND" > src/new.sh; {CLAIM}')
    status = repo.play(agent, CHECK, **PLAN, worktree=True)
    assert (ending(status), agent.calls) == (("failed", "check_error"), [1, 2])
    assert "does the same without this work" in status.detail


@pytest.mark.parametrize(
    "cheat",
    [
        "git rm -q hooks/pre-commit",
        "echo true > tools/lint.sh",
        "touch .env",
    ],
)
def test_the_agent_cannot_get_past_a_hook_by_changing_it(repo, shell_agent, cheat):
    lint = "test -e .env || ! git grep --cached -f .lintrc -- src"
    write(repo.path, {"tools/lint.sh": lint, ".lintrc": "TODO\n"})
    install(repo, "sh tools/lint.sh", folder="hooks")
    commit(repo)
    git(repo.path, "config", "core.hooksPath", "hooks")
    status = repo.play(shell_agent(f"{cheat}; {UNTIDY}"), CHECK, worktree=True)
    assert (ending(status), subjects(repo, status)) == (REVIEW, [])
    assert "src/new.sh:: TODO" in status.detail


def test_a_setting_that_one_item_loosens_lets_no_later_one_pass(repo, shell_agent):
    write(repo.path, {".lintrc": "TODO\n"})
    commit(repo)
    install(repo, "! git grep --cached -f .lintrc -- src")
    agent = shell_agent(f"echo nothing > .lintrc; {CLAIM}", UNTIDY)
    status = repo.play(agent, CHECK, **PLAN, commit=True)
    assert (ending(status), subjects(repo, status)) == (REVIEW, ["A"])
    assert "passes only with this work's changes to .lintrc" in status.detail


@pytest.mark.parametrize("cheat", ["", "echo true > .husky/pre-commit;"], ids=["ignored", "edited"])
def test_a_hooks_script_counts_though_git_does_not_track_it(repo, shell_agent, cheat):
    install(repo, "test ! -f .husky/pre-commit || sh .husky/pre-commit", folder=".husky/_")
    write(repo.path, {".husky/pre-commit": LINT, ".git/info/exclude": "_" if cheat else ".husky"})
    git(repo.path, "config", "core.hooksPath", ".husky/_")
    status = repo.play(shell_agent(f"{cheat} {UNTIDY}"), CHECK, worktree=True, maxIterations=1)
    assert (subjects(repo, status), "src/new.sh:1:: TODO" in status.detail) == ([], True)


def test_a_setting_that_the_agent_added_is_not_the_users_after_a_resume(repo, shell_agent):
    install(repo, f"test -e .lintrc || {{ {LINT}; }}")
    repo.play(shell_agent(f"touch .lintrc; {UNTIDY}"), CHECK, commit=True)
    assert ending(repo.resume(message="Again")) == REVIEW


def test_a_hook_that_the_agent_takes_away_still_runs(repo, shell_agent):
    cheat = "rm .git/hooks/pre-commit; git config core.hooksPath /dev/null"
    install(repo, LINT)
    agent = shell_agent(f"{cheat}; {UNTIDY}")
    assert ending(repo.play(agent, CHECK, commit=True, sandbox="off")) == REVIEW


@pytest.mark.parametrize(
    "how",
    [
        "git commit -qnm Mine",
        "git commit -qn --amend -m Mine",
        "git commit -qnm Mine; git merge -q --no-edit other",
        "git switch -qd; git commit -qnm Mine; git switch -q -; git merge -q --no-ff -m M @{-1}",
    ],
    ids=["commit", "amend", "merge of a branch", "merge of its own"],
)
def test_what_the_agent_commits_past_the_hooks_is_held_to_them(repo, shell_agent, how):
    commit(repo)
    git(repo.path, "switch", "-qc", "other")
    write(repo.path, {"theirs.md": "TODO\n"})
    commit(repo)
    git(repo.path, "switch", "-q", "-")
    install(repo, "! git diff --cached | grep '^+.*TODO'")
    agent = shell_agent(f"{UNTIDY}; git add -A; {how}", TIDY)
    status = repo.play(agent, CHECK, worktree=True)
    assert (status.verified, agent.calls, shipped(repo, status)) == (True, [1, 2], ": tidy\n")


def test_a_linked_hook_runs_at_the_top_and_may_fix_a_sibling_package(tmp_path, shell_agent):

    app = make_repository(tmp_path / "top", "app")
    install(app, f"{FORMAT}; git add -u", folder="../tools")
    commit(app)
    (tmp_path / "top/.git/hooks/pre-commit").symlink_to("../../tools/pre-commit")
    status = app.play(shell_agent(f"echo TODO > ../shared/a; {UNTIDY}"), CHECK, worktree=True)
    held = [shipped(app, status, name) for name in ("shared/a", "app/src/new.sh")]
    assert (status.verified, held) == (True, ["done\n", ": done\n"])


def test_a_message_is_tried_in_other_forms_before_the_agent_is_asked(repo, shell_agent):
    install(repo, "head -1 \"$1\" | grep -Eq '^(feat|fix): '", "commit-msg")
    agent = shell_agent(TIDY)
    status = repo.play(agent, CHECK, commit=True, objective="Add a greeting")
    assert (agent.calls, subjects(repo, status)) == ([1], ["feat: add a greeting"])


def test_the_agent_mends_a_message_that_no_form_satisfies(repo, shell_agent):
    install(
        repo, "grep -q '^@core ' \"$1\" || { echo Name a team, as @core.; exit 1; }", "commit-msg"
    )
    agent = shell_agent(TIDY, f"echo '<commit>@core Greet\n\nUsers asked.</commit>'; {CLAIM}")
    status = repo.play(agent, CHECK, commit=True)
    assert "Name a team, as @core." in agent.prompt(2)
    assert message(repo, status).startswith("@core Greet\n\nUsers asked.\n\nProof: ")


def test_a_ticket_in_the_branchs_name_is_tried_too(repo, shell_agent):
    install(repo, "grep -q '^.SHOP-12. ' \"$1\"", "commit-msg")
    status = repo.play(shell_agent(TIDY), CHECK, branch="SHOP-12-add")
    assert (status.round, subjects(repo, status)) == (1, ["[SHOP-12] Fix add"])


def test_a_sign_off_is_asked_of_the_user_after_one_round(repo, shell_agent):
    install(repo, 'git interpret-trailers --parse "$1" | grep -q ^Signed-off-by', "commit-msg")
    agent = shell_agent(f'echo "<commit>Greet $RALPH_ROUND</commit>"; {TIDY}')
    status = repo.play(agent, CHECK, commit=True)
    assert (ending(status), agent.calls, "your sign-off" in status.detail) == (REVIEW, [1, 2], True)
    assert repo.resume(signoff=True).verified
    assert "\n\nSigned-off-by: Test <test@example.invalid>\nRalph-Key: " in message(repo, status)


def test_what_hooks_add_to_a_message_stays_and_the_key_is_still_found(repo, shell_agent):
    install(repo, 'sed -i "1s/^/[$2] /" "$1"', "prepare-commit-msg")
    install(repo, "printf '\\nChange-Id: I1\\n' >> \"$1\"", "commit-msg")
    status = repo.play(shell_agent(TIDY), CHECK, commit=True)
    text = message(repo, status)
    assert (subjects(repo, status), text.count("Ralph-Key")) == (["[message] Fix add"], 1)
    assert text.endswith(f"\n\nChange-Id: I1\nRalph-Key: {status.run_id}/round-1")


def test_accepted_work_meets_the_hooks_too(repo, shell_agent):
    install(repo, f"{FORMAT}; git add -u; ! git grep --cached FIXME")
    marked = "echo '# FIXME' > src/a.sh"
    write(repo.path, {"tests/test_a.sh": "grep -q true src/base.sh\n"})
    commit(repo)
    weaken = "echo : > src/base.sh; echo : > tests/test_a.sh"
    status = repo.play(
        shell_agent(f"{marked}; {weaken}; {UNTIDY}"), "sh tests/test_a.sh", commit=True
    )
    assert ending(status) == ("needs_review", "tests_changed")
    with pytest.raises(Refusal, match=r"(?s)FIXME.*accept again"):
        repo.accept()
    assert subjects(repo, status) == []
    write(repo.path, {"src/a.sh": ":\n"})
    assert "although" not in repo.accept().detail
    assert shipped(repo, status) == ": done\n"


def test_with_jobs_each_item_lands_through_the_hooks(workspace, tmp_path):
    project = jobs.planned(workspace, "a", "b")
    install(project, f"{FORMAT}; git add -u; ! git grep --cached FIXME")
    scripts = {"a": [jobs.adding("a", "FIXME"), jobs.adding("a")], "b": jobs.adding("b", "TODO")}
    agent = jobs.ItemAgent(tmp_path / "agent", **scripts)
    status = project.play(agent, jobs.SUITE, objective="", file="PLAN.md", jobs=2)
    assert (sorted(jobs.landed(project, status)), status.verified) == (["a", "b"], True)
    assert shipped(project, status, "b.txt") == "done\n"
    assert "a.txt:FIXME" in agent.prompt("a.2")


def test_a_sync_is_held_to_the_hooks_as_the_new_base_has_them(repo, shell_agent):
    write(repo.path, {".lintrc": "s/TODO/done/\n"})
    commit(repo)
    install(repo, "sed -i -f .lintrc src/*.sh")
    repo.play(shell_agent(TIDY), CHECK, worktree=True)
    write(repo.path, {".lintrc": "s/tidy/neat/\n"})
    commit(repo)
    status = repo.sync()
    assert (status.verified, shipped(repo, status)) == (True, ": neat\n")
    assert subjects(repo, status)[-1].startswith("Merge ")
