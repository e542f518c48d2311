"""Shell scripts, and the small programs that any command line has."""

from ralph_server.ecosystems.row import Ecosystem, FileRules, Programs, words

ECOSYSTEM = Ecosystem(
    name="shell",
    files=FileRules(suffixes=words(".sh .bats"), settings=words("check*.sh verify*.sh")),
    programs=Programs(
        shells=words("sh bash zsh dash source . pwsh powershell"),
        inert=words("echo printf true exit export set sleep tee tail head cat"),
        file_tools=words("[ test ls grep rg diff cmp wc false"),
        wrappers=words("env time exec command nice ionice nohup stdbuf timeout xvfb-run !"),
        wrapper_options=("-u",),
        linters=("shellcheck",),
    ),
)
