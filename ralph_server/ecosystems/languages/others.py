"""Languages and tools that are known only by name. One that needs more gets its own row."""

from ralph_server.ecosystems import row
from ralph_server.ecosystems.row import TEST_TASK, in_any_case, words

# A .NET or Xcode project keeps its tests in a folder such as Shop.Tests or ShopUITests.
_TEST_PROJECTS = (
    *in_any_case("*.test/ *.tests/ *.tests.*/ *.specs/"),
    *words("*UnitTests/ *IntegrationTests/ *FunctionalTests/ *AcceptanceTests/ *E2ETests/"),
    *words("*UITests/ **/*[a-z0-9]Tests/**/*.swift"),
)

ECOSYSTEM = row.Ecosystem(
    name="others",
    files=row.FileRules(
        suffixes=words(".cs .php .lua .swift .ex .exs"),
        test_names=words(
            "*Tests.cs *Tests.fs *Tests.vb *Tests.swift *Test.php *Cest.php *.[Tt]ests.ps1"
        ),
        test_folders=(*_TEST_PROJECTS, "**/features/bootstrap/*.php"),
        settings=words("""
            [Jj]ustfile .justfile [Tt]askfile.yml [Tt]askfile.yaml phpunit.xml* phpunit.dist.xml
            behat.yml* codeception.yml *.runsettings xunit.runner.json *.xctestplan
        """),
    ),
    programs=row.Programs(shebangs=words("php lua"), task_runners=("just",)),
    suggestions=row.Suggestions(
        test_commands=("phpunit", f"(?:just|task|dotnet|swift|mix){TEST_TASK}")
    ),
)
