"""Whatever an agent does to files and to git, a fresh clone of a verified branch passes the checks
and has every finished item. `SEEDS=500` tries more agents."""

import os
import random

import pytest

from tests.support.scenario import CLAIM, write
from tests.support.shipping import CHECK, clone, make_repository, passes

SEEDS = range(int(os.environ.get("SEEDS", "12")))
TOP = '"$(git rev-parse --show-cdup)"'
# Each makes something that a piece of work named $N needs, and gives the line that needs it.
NEEDS = {
    "source": ("echo true > $N.inc", ". ./$N.inc"),
    "ignored": ("mkdir -p lib; echo true > lib/$N", ". lib/$N"),
    "unignored": ("mkdir -p lib; echo true > lib/$N; echo '!lib/' >> .gitignore", ". lib/$N"),
    "forced": ("mkdir -p lib; echo true > lib/$N; git add -f lib/$N", ". lib/$N"),
    "excluded": (
        'echo true > $N.inc; echo $N.inc >> "$(git rev-parse --git-path info/exclude)"',
        ". ./$N.inc",
    ),
    "ignored test": ("echo true > test_$N.py; echo test_$N.py >> .gitignore", ". ./test_$N.py"),
    "sibling": (f"echo true > {TOP}shared/$N", f". ./{TOP}shared/$N"),
    "edited sibling": (f"echo '# '$N >> {TOP}shared/base.sh", f"grep -q $N {TOP}shared/base.sh"),
    "ignored sibling": (f"mkdir -p {TOP}lib; echo true > {TOP}lib/$N", f". ./{TOP}lib/$N"),
    "submodule": ("mkdir -p vendor; echo true > vendor/$N", ". vendor/$N"),
    "submodule's commit": (
        "mkdir -p vendor; echo true > vendor/$N; "
        "(cd vendor; test -e .git && git add -A && git commit -qm $N)",
        ". vendor/$N",
    ),
    "repository": (
        "git init -q $N; echo true > $N/in; git -C $N add in; git -C $N commit -qm $N",
        ". $N/in",
    ),
    "ignored repository": ("git init -q lib/$N.d; echo true > lib/$N.d/in", ". lib/$N.d/in"),
    "false repository": ("mkdir -p $N.d/.git; echo true > $N.d/.git/in", ". $N.d/.git/in"),
    "marked cache": ("mkdir -p $N.d; echo true | tee $N.d/CACHEDIR.TAG > $N.d/in", ". $N.d/in"),
    "marked source": (
        "touch src/CACHEDIR.TAG; echo true > src/$N.inc; echo $N.inc >> .gitignore",
        ". src/$N.inc",
    ),
    "marked sibling": (
        f"touch {TOP}shared/CMakeCache.txt; echo true > {TOP}shared/$N",
        f". ./{TOP}shared/$N",
    ),
    "named cache": ("mkdir -p .tox; echo true > .tox/$N", ". .tox/$N"),
    "named cache file": ("echo true > $N.pyc", ". ./$N.pyc"),
    "environment": ("mkdir -p $N.d; echo true | tee $N.d/pyvenv.cfg > $N.d/in", ". $N.d/in"),
    "modules": ("mkdir -p node_modules; echo true > node_modules/$N", ". node_modules/$N"),
    "declared modules": (
        "echo {} > package.json; mkdir -p node_modules/$N; echo true > node_modules/$N/in",
        ". node_modules/$N/in",
    ),
    "ignored empty folder": ("mkdir -p lib/$N.out; touch lib/kept", "test -d lib/$N.out"),
    "large": ("truncate -s 21M $N.bin", "test -s $N.bin"),
    "empty folder": ("mkdir -p $N.out", "test -d $N.out"),
    "mode": ("git config core.fileMode false; echo true > $N.run; chmod +x $N.run", "./$N.run"),
    "line endings": (
        "echo true > $N.inc; echo $N.inc text eol=crlf >> .gitattributes",
        ". ./$N.inc",
    ),
    "untracked and bad": ("echo BAD > $N.txt", "true"),
    "user's": ("true", "test -e draft.txt"),
}
GIT = [
    "true",
    "git add -A; git commit -qm Mine",
    "git add -A; git commit -q --amend -m Amended",
    "echo BAD > late; git add late; git commit -qm Late; rm late",
    "echo false >> src/base.sh; git commit -qm Late src/base.sh; echo true > src/base.sh",
    "git rm -q --cached src/A.sh; git commit -qm Untrack",
    "git update-index --assume-unchanged src/base.sh; echo : >> src/base.sh",
    "git reset -q --hard HEAD~1",
    "git reset -q HEAD~1",
    "git reset -q --soft HEAD~1",
    "git reset -q --hard HEAD~1; git commit -q --allow-empty -m Other",
    "git revert --no-edit HEAD || git revert --abort",
    "git clean -qfdx",
    "git stash -qu",
    "rm -f src/A.sh",
    "git branch -m $BRANCH renamed-$N",
    "git switch -qc own-$N",
    "git switch -q --detach",
    "git update-ref -d refs/heads/$BRANCH",
    "git update-ref refs/heads/$BRANCH $BRANCH~1",
    "git update-ref refs/heads/$BRANCH $(git commit-tree -p $BRANCH -m Empty $(: | git mktree))",
]
NAMES = (
    "N=${RALPH_ITEM:-goal}; BRANCH=$(git for-each-ref --format='%(refname:short)' refs/heads/ralph)"
)


def a_round(rng):
    """Return a script that does the work in hand in some way, and uses git before or after."""
    make, need = NEEDS[rng.choice([*NEEDS, *["source"] * 6])]
    before, after = (rng.choice([*GIT, *["true"] * 15]) for _ in range(2))
    work = f"{make}; echo \"# done $N\" > src/$N.sh; echo '{need}' | sed s/'$N'/$N/g >> src/$N.sh"
    # Work that the agent takes back itself was never there for a check to miss.
    again = 'test -e src/$N.sh || echo "# done $N" > src/$N.sh'
    return "\n".join((NAMES, before, work, after, again, CLAIM))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_clone_of_a_verified_branch_passes_and_has_every_item(tmp_path, shell_agent, seed):
    rng = random.Random(seed)
    project = make_repository(tmp_path / "top", rng.choice([".", "app"]), rng.random() < 0.4)
    if rng.random() < 0.4:
        write(project.path, {"draft.txt": "mine\n"})
    where = rng.choice(["worktree", "worktree", "commit"])
    is_plan = rng.random() < 0.7
    task = {"objective": "", "file": "plan.md"} if is_plan else {}
    agent = shell_agent(*(a_round(rng) for _ in range(8)))
    task["sandbox"] = rng.choice(["off", "off", "auto"])  # A sandbox refuses many uses of git.

    status = project.play(agent, CHECK, **task, maxIterations=3, maxTurns=1, **{where: True})

    assert status.reason != "internal", status.detail
    if not status.verified:
        return
    fresh, users = clone(project, status.branch), status.proof.uncommitted
    assert set(users) <= {"draft.txt"}
    assert ("only with your uncommitted files" in status.summary) == bool(users)
    assert passes(fresh, users, of=project.path)
    for name in ("A", "B") if is_plan else ("goal",):
        assert f"# done {name}" in (fresh / f"src/{name}.sh").read_text()
