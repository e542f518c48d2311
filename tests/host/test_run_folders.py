"""Runs of one project that start at the same moment."""

from concurrent.futures import ThreadPoolExecutor

from ralph_server.host.storage import run_folders


def test_runs_in_different_workdirs_can_become_the_latest_at_once(workspace, tmp_path):
    def start(number):
        folder = run_folders.new(workspace)
        (folder / run_folders.JOURNAL).touch()
        for _ in range(100):
            run_folders.make_latest(folder, tmp_path / f"worktree-{number}")
        return folder

    with ThreadPoolExecutor(4) as pool:
        folders = list(pool.map(start, range(4)))
    assert run_folders.latest(workspace) in folders
