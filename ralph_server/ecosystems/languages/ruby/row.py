"""Ruby, with RSpec, Minitest and rake."""

from ralph_server.ecosystems.row import (
    TEST_TASK,
    Ecosystem,
    FileRules,
    Programs,
    SourceReaders,
    Suggestions,
    loader,
    words,
)

ECOSYSTEM = Ecosystem(
    name="ruby",
    files=FileRules(
        suffixes=(".rb",),
        test_names=("*[_.]spec.rb",),
        test_folders=("**/features/support/*.rb",),
        settings=words("[Rr]akefile .rspec .rspec-local"),
    ),
    programs=Programs(interpreters=("ruby",), shebangs=("ruby",)),
    source=SourceReaders(signs=loader(__name__, "signs.LANGUAGE")),
    suggestions=Suggestions(launchers=("bundle exec",), test_commands=(f"rspec|rake{TEST_TASK}",)),
)
