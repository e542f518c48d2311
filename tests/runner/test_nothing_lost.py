"""A user, a formatting check, an agent, undos and kills, in a seeded order.

Each writer puts a numbered word into a slot of its own. The agent and the check stop at gates, and
there and between runs the user saves, commits, pulls, stashes or switches, or writes and commits
from a terminal. No undo may take a word of the user's or a teammate's out of the files, and at the
end every one of them must still exist.
"""

import random
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.editor import ErrorReply
from tests.support.scenario import CLAIM, commit_all, git, is_alive, until, write

FILES = ["code.py", "more.py", "tests/test_a.py"]
SLOTS = 200
RUNS = 2
GATE = """echo {1} > "{0}/../gate"; mv "{0}/../gate" "{0}/$$"
while [ -e "{0}/$$" ]; do sleep 0.01; done"""


def words(text, *writers):
    return set(re.findall(rf"(?:{'|'.join(writers)})-\d+;", text))


def fill(text, slot, writer):
    """The user leaves a trailing space for the formatter, as the agent does."""
    return text.replace(f"slot-{slot};", f"user-{slot}; " if writer == "user" else f"mate-{slot};")


class Desk:
    def __init__(self, workspace, open_editor, shell_agent, seed):
        self.workspace, self.open_editor, self.chance = workspace, open_editor, random.Random(seed)
        self.gates, self.mate = workspace.parent / "gates", workspace.parent / "mate"
        self.gates.mkdir()
        self.slots = iter(self.chance.sample(range(SLOTS), SLOTS))
        self.written, self.history, self.taken_back = set(), [], set()
        self.restored = set()
        self._make_repositories()
        before, after, gate = (GATE.format(self.gates, at) for at in ("call", "edited", "check"))
        self.script = workspace.parent / "edits.sh"
        self.agent = shell_agent(f"{before}; sh {self.script}; {after}; {CLAIM}")
        self.check = f"sed -i 's/ *$//' {' '.join(FILES)}; {gate}; test -e done.py"
        self.editor = open_editor()

    def _make_repositories(self):
        write(Path.home(), {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
        text = "".join(f"# slot-{n};\n# after {n}\n" for n in range(SLOTS))
        commit_all(write(self.mate, dict.fromkeys(FILES, text)))
        git(self.mate, "branch", "-M", "main")
        git(self.mate, "switch", "-qc", "other")
        self._commit_as_teammate()
        git(self.mate, "switch", "-q", "main")
        git(self.workspace, "clone", "-q", str(self.mate), ".")
        git(self.workspace, "branch", "-q", "other", "origin/other")

    def _commit_as_teammate(self):
        path, slot = self.mate / self.chance.choice(FILES), next(self.slots)
        path.write_text(fill(path.read_text(), slot, "mate"))
        git(self.mate, "commit", "-qam", "More")

    def on_disk(self, *writers):
        paths = (path for path in self.workspace.rglob("*.py") if ".git" not in path.parts)
        return words("".join(path.read_text() for path in paths), *writers)

    def try_git(self, *arguments):
        """Git refuses what would lose an edit, and the user then leaves it."""
        done = subprocess.run(["git", *arguments], cwd=self.workspace, capture_output=True)
        return done.returncode == 0

    def save(self):
        return self._write(self.editor.save if self.editor else Path.write_text)

    def commit_unreported(self):
        self._write(Path.write_text)
        git(self.workspace, "add", "-A")
        git(self.workspace, "commit", "-qm", "Typed")

    def _write(self, save):
        slot = next(self.slots)
        path = self.workspace / self.chance.choice([*FILES, f"mine_{slot}.py"])
        text = fill(path.read_text() if path.exists() else f"# slot-{slot};\n", slot, "user")
        save(path, text)
        self.written.add(f"user-{slot};")
        self.history.append(f"{path.stem}:{slot}")
        return f"user-{slot};"

    def commit(self):
        self.try_git("commit", "-qam", "Mine")

    def pull(self):
        self._commit_as_teammate()
        assert self.try_git("pull", "-q", "--rebase", "--autostash")

    def stash(self):
        verb = "pop" if git(self.workspace, "stash", "list") else "push"
        self.history.append(verb)
        self.try_git("stash", verb)

    def switch(self):
        is_main = git(self.workspace, "branch", "--show-current") == "main\n"
        self.try_git("switch", "-q", "--merge", "other" if is_main else "main")
        git(self.workspace, "reset", "-q")

    def act(self):
        actions = [self.save, self.commit, self.pull, self.stash, self.switch, None]
        (action,) = self.chance.choices([*actions, self.commit_unreported], [6, 2, 2, 3, 1, 3, 3])
        if action:
            self.history.append(action.__name__)
            action()

    def plan_edits(self):
        edits = [
            f"sed -i 's/slot-{slot};/agent-{slot}; /' {name}"
            for name in self.chance.sample(FILES, 2)
            for slot in [next(self.slots)]
        ]
        if self.chance.random() < 0.3:
            edits.append("touch done.py")
        self.script.write_text("\n".join(edits))

    def kill(self):
        self.history.append("kill")
        self.editor.process.kill()
        self.editor.close()
        for gate in self.gates.iterdir():
            until(lambda gate=gate: not is_alive(gate.name))
            gate.unlink()
        self.editor = None

    def follow(self, which):
        """Act at each gate until the run has ended, or has been killed at one."""

        def has_ended():
            return self.editor.request("ralph/status", which)["state"] != "active"

        while (gates := until(lambda: list(self.gates.iterdir()) or has_ended())) is not True:
            self.history.append(f"[{gates[0].read_text().strip()}]")
            self.act()
            if self.chance.random() < 0.08:
                self.kill()
                self.act()
                self.editor = self.open_editor()
                return
            self.plan_edits()
            gates[0].unlink()

    def repository(self):
        asked = (["for-each-ref"], ["ls-files", "--stage"], ["branch", "--show-current"])
        return [git(self.workspace, *arguments) for arguments in asked]

    def undo(self, params):
        self.history.append(f"undo({params.get('toRound', '')})")
        on_disk, agents = self.on_disk("user", "mate"), self.on_disk("agent")
        theirs = on_disk - self.restored
        repository, request = self.repository(), self.editor.begin("ralph/undo", params)
        if self.chance.random() < 0.3:
            began = len(self.editor.messages)
            until(lambda: self.editor.is_answered(request) or self.editor.messages[began:])
            self.kill()
            if all((self.workspace / name).exists() for name in FILES):
                word = self.save()
                on_disk.add(word), theirs.add(word)
            self.editor = self.open_editor()
            self.editor.request("ralph/status", {"runId": params["runId"]})
        else:
            try:
                if blocking := self.editor.result(request)["blocking"]:
                    assert self.on_disk("agent") == agents, " ".join(self.history)
                    self.editor.request("ralph/undo", params | {"keep": blocking})
            except ErrorReply as refusal:
                assert "no stored files" in str(refusal), refusal  # noqa: PT017
        assert theirs - self.on_disk("user", "mate") == set(), " ".join(self.history)
        assert self.repository() == repository, " ".join(self.history)
        # The next undo may take this one back, and with it what a round had stashed.
        self.restored |= self.on_disk("user", "mate") - on_disk
        self.taken_back |= agents - self.on_disk("agent")

    def play(self):
        self.history.append("start")
        self.restored = set()
        (self.workspace / "done.py").unlink(missing_ok=True)
        started = self.editor.start(self.agent, self.check, maxIterations=2)
        which = {"runId": started["runId"]}
        self.follow(which)
        last = self.editor.request("ralph/status", which)["round"]
        for target in ({"toRound": max(last - 1, 0)}, {}, {"toRound": 0}):
            self.act()
            self.undo(which | target)


@pytest.mark.parametrize("seed", [5, 14, 20])
def test_nothing_of_the_users_is_lost_or_reverted(workspace, open_editor, shell_agent, seed):
    desk = Desk(workspace, open_editor, shell_agent, seed)
    for _ in range(RUNS):
        desk.play()
    in_git = git(workspace, "log", "--all", "-p", "-m")
    lost = desk.written - desk.on_disk("user") - words(in_git, "user")
    assert lost == set(), " ".join(desk.history)
    assert desk.taken_back, "no undo took anything back, so this seed shows nothing"
