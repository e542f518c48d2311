"""A repository with a plan, and an agent that has a script for each of its items."""

import subprocess

from tests.support.scenario import CLAIM, Project, ShellAgent, commit_all, git, write

# A line "owns X" may be there once, and "needs X" needs the file X. So one item can break another.
SUITE = "sh suite.sh"
_SUITE = """
lines=$(git ls-files -co --exclude-standard | grep txt$ | xargs -r cat)
echo "$lines" | grep ^owns | sort | uniq -d | sed 's/^/two of: /' | grep . && exit 1
echo "$lines" | sed -n 's/^needs //p' | xargs -r ls
"""
ASK = "echo '<blocked>Which colour?</blocked>'"
_WHICH = r"sed -n '/and no other:/,$p' | grep -o -m1 'item-[a-z0-9]*' | head -1 | cut -c6-"


class ItemAgent(ShellAgent):
    """An item's title has `item-NAME`. A list has a script for each call, and repeats the last."""

    def __init__(self, folder, **scripts):
        super().__init__(folder, "true")
        cases = ""
        for name, script in scripts.items():
            *first, last = [script] if isinstance(script, str) else script
            cases += "".join(f"{name}.{n})\n{one}\n;;\n" for n, one in enumerate(first, 1))
            cases += f"{name}.*)\n{last}\n;;\n"
        (folder / "agent.sh").write_text(
            f"prompt=$(cat); ITEM=$(printf %s \"$prompt\" | {_WHICH}); log='{folder}/calls'\n"
            'echo "$ITEM" >> "$log"; call=$ITEM.$(grep -cx "$ITEM" "$log")\n'
            f"printf %s \"$prompt\" > '{folder}'/prompt-$call\n"
            f"case $call in\n{cases}*)\n{adding('$ITEM')}\n;;\nesac\n"
        )

    @property
    def calls(self):
        log = self.folder / "calls"
        return log.read_text().split() if log.exists() else []


def adding(name, text="done"):
    return f"echo {text} > {name}.txt; {CLAIM}"


def meeting(folder, *names):
    """A script that waits until all these items are being worked on."""
    here = " && ".join(f"[ -e '{folder}/at-{name}' ]" for name in names)
    return f"touch '{folder}'/at-$ITEM; until {here}; do sleep 0.02; done"


def after_landing(project, name):
    """A script that waits until an item is on the branch."""
    subjects = f"git -C '{project.path}' log --branches --format=%s"
    return f"until {subjects} | grep -q item-{name}; do sleep 0.05; done"


def planned(folder, *lines, **files):
    """A committed project. A line that is a bare name becomes an item."""
    items = (f"- [ ] item-{line}" if line[0].isalnum() else line for line in lines)
    texts = {f"{name}.txt": text for name, text in files.items()}
    commit_all(write(folder, {"PLAN.md": "\n".join(items) + "\n", "suite.sh": _SUITE, **texts}))
    git(folder, "config", "user.name", "Test")
    git(folder, "config", "user.email", "test@example.invalid")
    return Project(folder)


def landed(project, status):
    """The names of the items on the run's branch, the first first."""
    log = git(project.path, "log", "--reverse", "--format=%s", f"HEAD..{status.branch}")
    return [subject.split()[0].removeprefix("item-") for subject in log.splitlines()]


def on_branch(project, status, name):
    return git(project.path, "show", f"{status.branch}:{name}")


def red_commits(project, status, scratch, check=SUITE):
    """The commits of the branch on which a fresh clone fails."""
    git(project.path, "clone", "-q", "--branch", status.branch, ".", str(scratch))

    def fails(commit):
        git(scratch, "checkout", "-q", commit)
        git(scratch, "clean", "-qfdx")  # Python would reuse what it compiled in the same second.
        return subprocess.run(check, shell=True, cwd=scratch, capture_output=True).returncode

    return list(filter(fails, git(project.path, "rev-list", f"HEAD..{status.branch}").split()))
