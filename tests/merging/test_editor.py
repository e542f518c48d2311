"""An editor syncs and applies by the steps that the status gives."""

from tests.lsp import desk
from tests.support.merging import agent_for, claiming, commit, play
from tests.support.scenario import write


def test_an_editor_syncs_and_then_has_a_conflict_settled(repo, shell_agent, open_editor):
    agent = agent_for(
        shell_agent, claiming({"notes.txt": "mine\nrun\n"}), work={"notes.txt": "run\n"}
    )
    done = play(repo, agent, "true")
    commit(repo, {"a": "1"})
    editor = open_editor(capabilities=desk.OWN_UI)
    syncing = desk.take(editor, editor.request("ralph/status"), "sync")
    editor.status(runId=syncing["runId"], state="complete")
    status = editor.request("ralph/status")
    assert (status["runId"], status["behind"]) == (done.run_id, 0)

    write(repo.path, {"notes.txt": "mine\n"})
    refused = desk.take(editor, status, "apply")["status"]
    assert desk.take(editor, refused, "resolve.agent")["files"] == ["notes.txt"]
    assert repo.read("notes.txt") == "mine\nrun\n"
