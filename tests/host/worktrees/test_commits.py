import shutil
import subprocess
import tempfile

import pytest

from ralph_server.core.base.errors import Refusal
from ralph_server.host.worktrees import branches, commits, removal
from ralph_server.host.worktrees.commits import commit, in_submodules
from tests.host.worktrees.helpers import create, script, status, users_side
from tests.support.scenario import commit_all, git, write

pytestmark = pytest.mark.anyio


def subjects(repo, branch):
    return git(repo, "log", "--format=%s", branch).splitlines()


async def commit_a(repo):
    branch = await branches.start(repo, "Fix it")
    return await commit(write(repo, {"a.txt": "new\n"}), branch, ["a.txt"], "Fix", "k")


async def test_a_commit_has_only_its_files_as_git_would_store_them(repo):
    commit_all(write(repo, {".gitattributes": "*.txt text\n*.up filter=up\n"}))
    git(repo, "config", "filter.up.clean", "tr a-z A-Z")
    made = await create(repo)
    root = made.root
    (root / "b.txt").unlink()
    shutil.rmtree(root / "lib")
    (root / "lib").symlink_to(".")
    write(root, {"a.txt": "x\r\n", "b.txt/in": "", ":*.up": "up", ".env": "KEY", "other.up": ""})
    script(root / "run", "true")
    wanted = (":*.up", "a.txt", "b.txt", "b.txt/in", "lib", "lib/c.txt", "run")
    before = users_side(repo)

    done = await commit(root, made.branch, [*wanted, ".env", "never"], "Fix\n\n# Why", "run/1")

    assert (done.paths, done.with_users_edits, done.notes) == (wanted, (), ())
    assert git(repo, "show", f"{done.id}:a.txt", f"{done.id}::*.up") == "x\nUP"
    assert git(repo, "ls-tree", done.id, "run").startswith("100755")
    told = git(repo, "log", "-1", "--format=%an %ce|%B", made.branch)
    assert told == "Ada ada@example.invalid|Fix\n\n# Why\n\nRalph-Key: run/1\n\n"
    assert status(root) == ["?? other.up"]
    assert await branches.uncommitted(root, made.branch) == ("other.up",)
    assert await commit(root, made.branch, wanted, "Again", "run/2") is None
    assert users_side(repo) == before


async def test_a_key_commits_once_and_a_repeat_mends_the_index(repo):
    made = await create(repo)
    root, lock = made.root, repo / ".git/worktrees" / made.root.name / "index.lock"
    lock.touch()
    quoting = "One\n\nRalph-Key: 1"
    first = await commit(write(root, {"a.txt": "1"}), made.branch, ["a.txt"], quoting, "10")
    assert "index was not updated" in first.notes[0]
    lock.unlink()
    await commit(write(root, {"b.txt": "2"}), made.branch, ["b.txt"], "Two", "1")
    again = await commit(write(root, {"a.txt": "3"}), made.branch, ["a.txt"], "One", "10")
    assert (again.id, again.paths) == (first.id, ("a.txt",))
    assert subjects(repo, made.branch) == ["Two", "One", "Start"]
    assert status(root) == [" M a.txt"]


async def test_a_commit_that_lands_meanwhile_stays(repo, tmp_path):
    made = await create(repo)
    race = f"unset GIT_INDEX_FILE; mkdir {tmp_path}/once && git commit -q --allow-empty -m Agent"
    git(repo, "config", "filter.race.clean", str(script(tmp_path / "race", f"{race} >&2; cat")))
    write(made.root, {".gitattributes": "new filter=race", "new": "1"})
    await commit(made.root, made.branch, ["new"], "Ours", "k")
    assert subjects(repo, made.branch) == ["Ours", "Agent", "Start"]


@pytest.mark.parametrize("leave", [("switch", "-qc", "own"), ("switch", "-q", "--detach")])
async def test_the_branch_gets_the_commit_though_the_agent_left_it(repo, leave):
    made = await create(repo)
    git(made.root, *leave)
    git(write(made.root, {"a.txt": "1"}), "commit", "-qam", "Agent")
    done = await commit(made.root, made.branch, ["a.txt"], "Ours", "k")
    assert subjects(repo, made.branch) == ["Ours", "Start"]
    assert "no longer on" in done.notes[0]
    assert status(made.root) == []
    assert bool(await removal.unsaved(made)) == ("--detach" in leave)


async def test_in_place_the_user_may_go_on_and_their_edits_are_named(repo):
    write(repo, {"lib/c.txt": "mine\n", "lib/notes": "mine\n", "b.txt": "hidden\n"})
    git(repo, "update-index", "--assume-unchanged", "b.txt")
    branch = await branches.start(repo / "lib", "Fix it")
    git(repo, "switch", "-qc", "next")
    git(write(repo, {"a.txt": "theirs\n"}), "commit", "-qm", "Theirs", "a.txt")
    write(repo, {"lib/c.txt": "mine\nagent\n", "lib/d.txt": "agent\n"})
    before = users_side(repo)

    done = await commit(repo / "lib", branch, ["c.txt", "d.txt"], "Ours", "1")

    assert (done.paths, done.with_users_edits) == (("c.txt", "d.txt"), ("c.txt",))
    assert await branches.uncommitted(repo / "lib", branch) == ("../a.txt", "../b.txt", "notes")
    assert users_side(repo) == before
    later = await commit(write(repo / "lib", {"c.txt": "more"}), branch, ["c.txt"], "More", "2")
    assert later.with_users_edits == ()
    await branches.drop_if_unused(repo, branch)
    assert subjects(repo, branch) == ["More", "Ours", "Start"]


async def test_a_branch_that_the_user_took_or_deleted_is_not_written(repo):
    git(repo, "switch", "-q", "--detach")
    branch = await branches.start(repo, "Fix it")
    git(repo, "switch", "-q", branch)
    with pytest.raises(Refusal, match="would move your HEAD"):
        await commit(write(repo, {"a.txt": "1"}), branch, ["a.txt"], "Fix", "k")
    git(repo, "switch", "-q", "main")
    await branches.drop_if_unused(repo, branch)
    with pytest.raises(Refusal, match="is gone"):
        await commit(repo, branch, ["a.txt"], "Fix", "k")


async def test_a_missing_identity_is_found_beforehand(repo):
    await branches.require(repo)
    git(repo, "config", "--global", "--unset", "user.email")
    for attempt in (branches.require, commit_a):
        with pytest.raises(Refusal, match=r"user\.email"):
            await attempt(repo)


async def test_moving_the_branch_runs_no_hook(repo, tmp_path):
    git(repo, "config", "core.hooksPath", "hooks")
    for hook in ("pre-commit", "reference-transaction"):
        script(repo / "hooks" / hook, f"touch {tmp_path}/hooked; exit 1")
    assert (await commit_a(repo)).notes == ()
    assert not (tmp_path / "hooked").exists()


@pytest.mark.parametrize("password", ["", "a password"])
@pytest.mark.parametrize("kind", ["ssh-keygen", "gpg"])
async def test_a_commit_is_signed_unless_that_needs_a_prompt(
    repo, tmp_path, monkeypatch, kind, password
):
    if not shutil.which(kind):
        pytest.skip(f"{kind} is not installed")
    prompt = script(tmp_path / "prompt", f"touch {tmp_path}/asked")
    monkeypatch.setenv("SSH_ASKPASS", str(prompt))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    git(repo, "config", "commit.gpgsign", "true")
    with tempfile.TemporaryDirectory() as keys:  # Short, as the path of gpg's socket must be.
        if kind == "gpg":
            monkeypatch.setenv("GNUPGHOME", keys)
            with open(f"{keys}/gpg-agent.conf", "w") as file:
                file.write(f"pinentry-program {prompt}\ns2k-count 65536\n")
            make = ["gpg", "--batch", "--pinentry-mode=loopback", "--passphrase", password]
            subprocess.run([*make, "--quick-gen-key", "Ada <ada@example.invalid>", "ed25519"])
            subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=True)
        else:
            subprocess.run([kind, "-q", "-t", "ed25519", "-N", password, "-f", f"{keys}/key"])
            git(repo, "config", "gpg.format", "ssh")
            git(repo, "config", "user.signingkey", f"{keys}/key")
        done = await commit_a(repo)
    assert ("gpgsig" in git(repo, "cat-file", "commit", done.id)) == (not password)
    assert ["not signed" in note for note in done.notes] == [True] * bool(password)
    assert not (tmp_path / "asked").exists()


async def test_a_signer_that_never_answers_is_given_up(repo, tmp_path, monkeypatch):
    monkeypatch.setattr(commits, "SIGNING_SECONDS", 0.2)
    git(repo, "config", "commit.gpgsign", "true")
    git(repo, "config", "gpg.program", str(script(tmp_path / "signer", "sleep 999")))
    (note,) = (await commit_a(repo)).notes
    assert "gave no answer" in note
    assert f"--gpg-sign {git(repo, 'rev-parse', 'HEAD')[:12]}`" in note


async def test_work_on_no_branch_is_found(repo):
    made = await create(write(repo, {"mine": "untouched", "b.txt": "mine\n"}))
    git(made.root, "switch", "-q", "--detach")
    git(write(made.root, {"a.txt": "1"}), "commit", "-qm", "Detached", "a.txt")
    write(made.root, {"b.txt": "mine\nagent\n", "new": "", "x.log": "", "__pycache__/a.pyc": ""})
    work = await removal.unsaved(made)
    assert (work.paths, work.commit) == (
        ("a.txt", "b.txt", "new"),
        git(made.root, "rev-parse", "HEAD").strip(),
    )


async def test_work_in_a_submodule_is_named_and_never_taken_for_saved(with_submodules):
    made = await create(with_submodules)
    root = write(made.root, {"a.txt": "1", "sub/deep/deep.txt": "2"})
    paths = ["a.txt", "sub/deep/deep.txt"]
    assert (await commit(root, made.branch, paths, "Fix", "k")).paths == ("a.txt",)
    assert await in_submodules(root, paths) == ("sub/deep/deep.txt",)
    assert await branches.uncommitted(root, made.branch) == ("sub/deep/deep.txt",)
    for folder in ("sub/deep", "sub", "."):
        git(root / folder, "commit", "-qam", "Agent")
    assert (await removal.unsaved(made)).paths == ("sub", "sub/deep")
