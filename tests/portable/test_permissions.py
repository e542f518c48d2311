import os
import shlex

from ralph_server.agents.codex.approvals import action_of
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.runner.agent.permissions.commands import CommandRules, question_about
from tests.portable.parts import on_windows

UTF8 = "try { [Console]::OutputEncoding=[System.Text.Encoding]::UTF8 } catch {}\n"
PWSH = r"{PROGRAMFILES}\PowerShell\7\pwsh.exe"
POWERSHELL = r"{SYSTEMROOT}\System32\WindowsPowerShell\v1.0\powershell.exe"


@on_windows
def test_allow_entries_hold_inside_the_powershell_that_codex_starts(workspace):
    terms = CommandRules(
        ["pytest -q"], ["npm run", r"tools\lint"], frozenset(), Place(workspace, workspace)
    )

    def passes(shell, *words):
        command = shlex.join([shell.format(**os.environ), *words])
        action = action_of({"type": "commandExecution", "command": command})
        return question_about(action.subject, terms) is None

    assert passes(PWSH, "-Command", "pytest -q")
    assert passes(POWERSHELL, "-NoProfile", "-Command", f"{UTF8}npm run build 2>&1")
    assert passes("pwsh", "-Command", r"tools\lint src\cart.py")
    assert not passes(r".\pwsh.exe", "-Command", "pytest -q")
    assert not passes(PWSH, "-File", "other.ps1", "-Command", "pytest -q")
    for script in (
        "npm run build; del x",
        "npm run 'a & del x'",
        r"npm run \(del x\)",
        'npm run "a” (del x) “b"',
        r"n\pm run build",
        "toolslint",
    ):
        assert not passes(PWSH, "-Command", script), script
