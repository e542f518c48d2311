"""With a branch, the verdict is about the commit."""

from pathlib import Path

import pytest

from ralph_server.host.storage import run_folders
from tests.support.scenario import CLAIM, Gate, commit_all, ending, git, write
from tests.support.shipping import CHECK, clone, make_repository, passes

PLAN = {"objective": "", "file": "plan.md"}
MAKE = f'echo "# $RALPH_ITEM" > "src/$RALPH_ITEM.sh"; {CLAIM}'
IN_LIB = f"mkdir -p lib; echo true > lib/new.sh; echo '. lib/new.sh' > src/new.sh; {CLAIM}"
REVIEW = ("needs_review", "commit_unverified")
BOTH = pytest.mark.parametrize("where", [{"worktree": True}, {"commit": True}], ids=str)


@pytest.fixture
def repo(workspace):
    return make_repository(workspace)


@pytest.fixture
def app(tmp_path):
    return make_repository(tmp_path / "top", "app")


def subjects(project, branch):
    return git(project.path, "log", "--reverse", "--format=%s", f"HEAD..{branch}").splitlines()


def clone_runs(project):
    return [event for event in project.events("checkout_used") if event.purpose == "commit"]


@BOTH
def test_a_commit_that_is_just_what_was_checked_costs_no_further_run(repo, shell_agent, where):
    write(repo.path, {".env": "mine\n"})
    status = repo.play(shell_agent(f"echo : >> src/base.sh; {CLAIM}"), CHECK, **where)
    assert (status.verified, clone_runs(repo)) == (True, [])


@BOTH
def test_source_in_an_ignored_folder_is_not_verified(repo, shell_agent, where):
    agent = shell_agent(IN_LIB)
    status = repo.play(agent, CHECK, **where)
    assert (ending(status), agent.calls, subjects(repo, status.branch)) == (REVIEW, [1, 2], [])
    for told in (agent.prompt(2), status.detail, status.needs_you[0].why):
        assert "Ignored by git: lib/new.sh." in told
    assert any("A clone of the branch must pass" in (s.command or "") for s in status.steps)
    repo.accept()
    assert "not verified" in git(repo.path, "log", "-1", status.branch)


@BOTH
def test_source_goes_in_once_the_agent_stops_ignoring_it(repo, shell_agent, where):
    write(repo.path, {"lib/private": "mine\n"})
    status = repo.play(shell_agent(IN_LIB, f"echo .env > .gitignore; {CLAIM}"), CHECK, **where)
    fresh = clone(repo, status.branch)
    assert (status.verified, passes(fresh), (fresh / "lib/private").exists()) == (True, True, False)


def test_ignored_files_that_the_checks_do_not_need_hold_nothing_up(repo, shell_agent):
    write(repo.path, {".env": "mine\n"})
    agent = shell_agent(f"mkdir lib; touch lib/scratch; echo 'test -e .env' > src/a.sh; {CLAIM}")
    assert (repo.play(agent, CHECK, commit=True).verified, agent.calls) == (True, [1])


SIBLING = f"echo true > ../shared/new.sh; echo '. ../shared/new.sh' > src/new.sh; {CLAIM}"


def test_a_worktrees_work_in_a_sibling_package_goes_in_and_the_users_stays_out(app, shell_agent):
    write(app.path.parent, {"shared/draft": "mine\n"})
    status = app.play(shell_agent(SIBLING), CHECK, worktree=True, setup="touch ../made")
    names = git(app.path, "diff", "--name-only", "HEAD", status.branch).split()
    assert (status.verified, names) == (True, ["app/src/new.sh", "shared/new.sh"])


def test_a_change_beside_the_users_own_project_is_not_taken_and_not_verified(app, shell_agent):
    status = app.play(shell_agent(SIBLING), CHECK, commit=True)
    assert (ending(status), "../shared/new.sh" in status.detail) == (REVIEW, True)


def test_a_large_file_goes_in_once_the_agent_commits_it(repo, shell_agent):
    large = f"truncate -s 21M big; echo 'test -s big' > src/new.sh; {CLAIM}"
    agent = shell_agent(large, f"git add big; git commit -qm Big; {CLAIM}")
    status = repo.play(agent, CHECK, worktree=True)
    assert "Over 20 MB: big." in agent.prompt(2)
    assert (status.verified, passes(clone(repo, status.branch))) == (True, True)


@pytest.mark.parametrize(
    "then", ["true", "git -C vendor commit -qam More; git commit -qam More"], ids=["edit", "commit"]
)
def test_work_in_a_submodule_is_not_verified(tmp_path, shell_agent, then):
    repo = make_repository(tmp_path / "top", submodule=True)
    work = "echo '# new' >> vendor/base.sh; echo 'grep -q new vendor/base.sh' > src/new.sh"
    status = repo.play(shell_agent(f"{work}; {then}; {CLAIM}"), CHECK, worktree=True)
    assert ending(status) == REVIEW
    assert "In a submodule or another repository: vendor" in status.detail


def test_a_clone_has_the_submodules_as_they_are_recorded(tmp_path, shell_agent):
    repo = make_repository(tmp_path / "top", submodule=True)
    work = "echo '# new' >> vendor/base.sh; echo '. vendor/base.sh' > src/new.sh"
    assert repo.play(shell_agent(f"{work}; {CLAIM}"), CHECK, worktree=True).verified


@BOTH
def test_a_check_that_goes_by_gits_list_sees_a_new_file(repo, shell_agent, where):
    agent = shell_agent(f"echo BAD > new.txt; {CLAIM}", f"echo good > new.txt; {CLAIM}")
    status = repo.play(agent, CHECK, **where)
    assert "A tracked file is bad." in agent.prompt(2)
    assert (status.verified, passes(clone(repo, status.branch))) == (True, True)


@BOTH
def test_a_branch_that_needs_the_users_uncommitted_file_says_so(repo, shell_agent, where):
    write(repo.path, {"draft.sh": "true\n"})
    status = repo.play(shell_agent(f"echo '. ./draft.sh' > src/new.sh; {CLAIM}"), CHECK, **where)
    assert status.summary.startswith(
        "Complete, nothing broke, but only with your uncommitted files"
    )
    assert status.proof.uncommitted == ["draft.sh"]
    assert "only together with your uncommitted files: draft.sh." in status.detail
    assert "draft" not in git(repo.path, "log", "-1", "--format=%B", status.branch)


def test_uncommitted_files_that_the_branch_does_not_need_are_no_caveat(repo, shell_agent):
    write(repo.path, {"draft.sh": "true\n"})
    status = repo.play(shell_agent(f"echo : >> src/base.sh; {CLAIM}"), CHECK, commit=True)
    assert (status.verified, status.proof.uncommitted, len(clone_runs(repo))) == (True, [], 1)


@pytest.mark.parametrize(
    "undoing", ["git reset -q --hard HEAD~1", "git revert --no-edit HEAD", "rm src/A.sh"]
)
def test_an_item_that_takes_back_a_finished_one_is_not_done(repo, shell_agent, undoing):
    agent = shell_agent(MAKE, f"{undoing}; {MAKE}", CLAIM)
    status = repo.play(agent, CHECK, **PLAN, worktree=True)
    assert (ending(status), status.blocked_items) == (REVIEW, ["B"])
    assert 'The work of the finished item "A" is gone.' in agent.prompt(3)
    assert subjects(repo, status.branch)[0] == "A"


def test_a_reset_is_found_though_the_next_item_writes_the_same_file(repo, shell_agent):
    add = f'echo "# $RALPH_ITEM" >> src/base.sh; {CLAIM}'
    mend = f"echo '# A' >> src/base.sh; {CLAIM}"
    agent = shell_agent(add, f"git reset -q --hard HEAD~1; {add}", mend)
    status = repo.play(agent, CHECK, **PLAN, worktree=True)
    assert (status.verified, agent.calls) == (True, [1, 2, 3])
    assert subjects(repo, status.branch) == ["A", "B"]


@pytest.mark.parametrize(
    "later", ["git reset -q HEAD~1", "mv src/A.sh src/moved.sh", "echo '# other' > src/A.sh"]
)
def test_an_item_may_move_or_rewrite_a_finished_ones_work(repo, shell_agent, later):
    agent = shell_agent(MAKE, f"{later}; {MAKE}")
    status = repo.play(agent, CHECK, **PLAN, worktree=True)
    assert (status.verified, agent.calls) == (True, [1, 2])
    assert subjects(repo, status.branch) == ["A", "B"]


def test_a_branch_that_the_agent_renames_is_made_again(repo, shell_agent):
    agent = shell_agent(MAKE, f"git branch -m better-name; {MAKE}")
    status = repo.play(agent, CHECK, **PLAN, worktree=True, sandbox="off")
    assert (status.verified, subjects(repo, status.branch)) == (True, ["A", "B"])
    assert "had been renamed or deleted, and was made again" in status.detail


def test_a_run_that_stops_on_a_renamed_branch_can_be_discarded(repo, shell_agent):
    agent = shell_agent("git branch -m better-name; touch half; echo '<blocked>Go on?</blocked>'")
    repo.play(agent, CHECK, worktree=True)
    assert subjects(repo, repo.discard().unfinished_branch) == ["Keep unfinished work"]


def test_what_the_agent_committed_and_the_checks_never_saw_does_not_ship(repo, shell_agent):
    hide = "echo false > src/late.sh; git add -A; git commit -qm Late; rm src/late.sh"
    status = repo.play(shell_agent(f"{hide}; echo : >> src/base.sh; {CLAIM}"), CHECK, worktree=True)
    assert (status.verified, passes(clone(repo, status.branch))) == (True, True)


def test_the_tree_that_was_judged_lands_whatever_is_saved_meanwhile(
    repo, shell_agent, open_editor, tmp_path
):
    gate, editor = Gate(tmp_path / "gate"), open_editor()
    in_a_clone = f"if git ls-files --error-unmatch new.txt; then {gate.wait}; fi"
    commit_all(write(repo.path, {"src/wait.sh": f"{in_a_clone}\n"}))
    editor.start(shell_agent(f"echo checked > new.txt; {CLAIM}"), CHECK, commit=True)
    gate.reached()
    write(repo.path, {"new.txt": "BAD\n"})
    gate.open()
    branch = editor.status(state="complete")["branch"]
    assert git(repo.path, "show", f"{branch}:new.txt") == "checked\n"


def test_where_no_clone_can_be_checked_only_a_whole_commit_is_verified(repo, shell_agent):
    check = f"cd '{repo.path}' && {CHECK}"
    whole = repo.play(shell_agent(f"touch new.txt; {CLAIM}"), check, commit=True)
    assert (whole.verified, "No clone of the commit could be" in whole.detail) == (True, True)
    agent = shell_agent(IN_LIB)
    assert (ending(repo.play(agent, check, commit=True)), agent.calls) == (REVIEW, [1])


def test_a_file_that_is_ignored_and_made_during_a_stop_is_the_users(repo, shell_agent):
    agent = shell_agent("echo 'test -e .env' > src/new.sh; echo '<blocked>Key?</blocked>'", CLAIM)
    status = repo.play(agent, CHECK, worktree=True)
    write(Path(status.workdir), {".env": "mine\n"})
    assert repo.resume(message="It is in .env").verified


def test_a_clone_has_the_users_ignored_files_as_they_were(repo, shell_agent):
    write(repo.path, {"lib/data": "old\n"})
    uses = f"echo new >> lib/data; echo 'grep -q $WORD lib/data' > src/new.sh; {CLAIM}"
    assert repo.play(shell_agent(uses), f"WORD=old {CHECK}", commit=True).verified
    write(repo.path, {"lib/data": "old\n", "src/new.sh": ""})
    assert ending(repo.play(shell_agent(uses), f"WORD=new {CHECK}", commit=True)) == REVIEW


def test_what_the_checks_write_into_ignored_files_costs_no_further_run(repo, shell_agent):
    check = f"mkdir -p lib; date +%N > lib/built; {CHECK}"
    status = repo.play(shell_agent(f"echo : >> src/base.sh; {CLAIM}"), check, worktree=True)
    assert (status.verified, clone_runs(repo)) == (True, [])


def test_an_item_whose_branch_moved_before_its_commit_claims_no_proof(repo, shell_agent):
    agent = shell_agent(f"git worktree add -q ../held ralph/plan; {MAKE}", MAKE)
    assert "is checked out" in repo.play(agent, CHECK, **PLAN, commit=True).detail
    commit_all(write(repo.path.with_name("held"), {"other": ""}))
    git(repo.path, "worktree", "remove", "../held")
    status = repo.resume()
    assert "Proof: none." in git(repo.path, "log", "-1", f"{status.branch}~1")
    assert (status.verified, passes(clone(repo, status.branch))) == (True, True)


def test_a_plans_final_checks_are_also_about_the_commit(repo, shell_agent):
    write(repo.path, {"plan.md": "- [ ] A\n"})
    agent = shell_agent(IN_LIB, CLAIM)
    assert repo.play(agent, CHECK, **PLAN, worktree=True).blocked_items == ["A"]
    repo.accept(item="A")
    assert ending(repo.resume()) == REVIEW


def by_item(**scripts):
    """Return a script that acts on the first word of the item."""
    cases = " ".join(f"{word}*) {script};;" for word, script in scripts.items())
    return f"case $RALPH_ITEM in {cases} esac; {CLAIM}"


@pytest.mark.parametrize(
    "last", ["rm -f src/.keep", "git rebase -qf --signoff HEAD~2; echo d=1 >> src/a.sh"]
)
def test_an_item_is_not_blamed_for_what_an_earlier_one_rewrote(repo, shell_agent, last):
    commit_all(write(repo.path, {"plan.md": "- [ ] A\n- [ ] B\n- [ ] C\n"}))
    first = r"printf 'a=1\nb=1\nc=1\n' > src/a.sh; touch src/.keep"
    agent = shell_agent(by_item(A=first, B=r"printf 'a=2\nb=2\nc=1\n' > src/a.sh", C=last))
    assert (repo.play(agent, CHECK, **PLAN, worktree=True).verified, agent.calls) == (
        True,
        [1, 2, 3],
    )


@pytest.mark.parametrize(
    ("title", "undoing", "is_verified"),
    [
        ("Remove the shim", "rm -f src/compat_layer.sh", True),
        ("Replace the compat layer", "git revert --no-edit HEAD", True),
        ("Remove the shim", "git reset -q --hard main", False),
        ("Review the shim", "rm -f src/compat_layer.sh", False),
        ("Remove the typos from the manual", "rm -f src/compat_layer.sh", False),
    ],
)
def test_an_item_may_take_back_the_work_that_it_asks_to_remove(
    repo, shell_agent, title, undoing, is_verified
):
    commit_all(write(repo.path, {"plan.md": f"- [ ] Add a shim from the old API\n- [ ] {title}\n"}))
    git(repo.path, "branch", "-M", "main")
    agent = shell_agent(by_item(Add="echo a=1 > src/compat_layer.sh", Re=f"{undoing}; touch new"))
    assert repo.play(agent, CHECK, **PLAN, worktree=True).verified == is_verified


def test_a_single_item_whose_branch_moved_before_its_commit_is_not_verified(repo, shell_agent):
    agent = shell_agent(f"git worktree add -q ../held ralph/plan; {MAKE}")
    assert "is checked out" in repo.play(agent, CHECK, **PLAN, item="a", commit=True).detail
    commit_all(write(repo.path.with_name("held"), {"src/other.sh": "false\n"}))
    git(repo.path, "worktree", "remove", "../held")
    status = repo.resume()
    assert (status.verified, passes(clone(repo, status.branch))) == (False, False)


@BOTH
def test_a_link_that_names_this_very_folder_is_not_verified(repo, shell_agent, where):
    link = f"ln -sf {{}}/shared/base.sh src/new.sh; {CLAIM}"
    agent = shell_agent(link.format('"$PWD"'), link.format(".."))
    status = repo.play(agent, CHECK, **where)
    assert (status.verified, agent.calls) == (True, [1, 2])
    assert "Links that name this folder's own path: src/new.sh." in agent.prompt(2)


@pytest.mark.parametrize("damage", ['{"files": ', '{"files": 3, "ignored": []}'])
def test_a_damaged_record_of_uncommitted_files_is_named(repo, shell_agent, caplog, damage):
    first = repo.play(shell_agent("echo '<blocked>Go on?</blocked>'", MAKE), CHECK, commit=True)
    (file,) = run_folders.of(repo.path, first.run_id).glob("uncommitted-*.json")
    file.write_text(damage)
    write(repo.path, {".env": "mine\n", "draft": ""})
    assert repo.resume(message="Yes").verified
    assert f"{file} is damaged." in caplog.text
