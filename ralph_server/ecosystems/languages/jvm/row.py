"""Java and Kotlin, with Maven and Gradle."""

from collections.abc import Mapping

from ralph_server.ecosystems import row
from ralph_server.ecosystems.reports.reporter import Attachment, Reporter
from ralph_server.ecosystems.row import TEST_TASK, lazily, loader, words

_GRADLE_HOME = "${GRADLE_USER_HOME:-~/.gradle}"
# Without these, one module's failure hides the tests of the modules after it.
_GO_ON = {"MAVEN_ARGS": "--fail-at-end", "GRADLE_OPTS": "-Dorg.gradle.continue=true"}


def _attach(attachment: Attachment) -> Mapping[str, str]:
    wanted = _GO_ON if attachment.wishes.go_on else {}
    return {
        name: f"{own} {option}".strip()
        for name, option in wanted.items()
        if option not in (own := attachment.variables.get(name, ""))
    }


ECOSYSTEM = row.Ecosystem(
    name="jvm",
    homes=row.Homes(
        caches={"mvn": ("~/.m2",), "gradle": (_GRADLE_HOME,), "sbt": ("~/.ivy2", "~/.sbt/boot")},
        settings=(
            "~/.m2/settings.xml",
            *(f"{_GRADLE_HOME}/{name}" for name in ("gradle.properties", "init.d", "init.gradle")),
        ),
    ),
    files=row.FileRules(
        suffixes=words(".java .kt"),
        test_names=words(
            "*Test.java *Tests.java *[a-z0-9]IT.java *Test.kt *Tests.kt *[a-z0-9]IT.kt"
        ),
        # Gradle's other source sets, such as integrationTest, androidTest and testFixtures.
        test_folders=words("**/src/*Test/java/ **/src/*Test/kotlin/ **/src/testFixtures/"),
        settings=words("""
            pom.xml **/.mvn/maven.config **/.mvn/jvm.config ?*.gradle *.gradle.kts gradle.properties
            junit-platform.properties testng.xml
        """),
        mergers={
            "pom.xml": lazily(__name__, "pom.merge"),
            "*.gradle": lazily(__name__, "gradle.merge"),
            "*.gradle.kts": lazily(__name__, "gradle.merge"),
            "gradle.properties": lazily(__name__, "gradle.merge_properties"),
        },
        built=(".class",),
        # Not all of target/ and build/, which hold source in some projects.
        caches=words("""
            **/target/surefire-reports/ **/target/failsafe-reports/ **/target/surefire/
            **/target/classes/ **/target/test-classes/ **/target/maven-status/
            **/target/generated-sources/ **/target/generated-test-sources/ **/target/site/jacoco/
            **/target/*.jar **/target/jacoco*.exec **/target/maven-archiver/ .gradle/ .kotlin/
            **/build/test-results/ **/build/reports/tests/ **/build/reports/problems/
            **/build/reports/jacoco/ **/build/jacoco/*.exec **/build/libs/*.jar
            **/build/kotlin/compile*/ **/build/classes/java/ **/build/classes/kotlin/
            **/build/resources/main/ **/build/resources/test/ **/build/tmp/compile*/
            **/build/tmp/test/ **/build/tmp/jar/
        """),
        reports=("TEST-*.xml",),
    ),
    programs=row.Programs(harmless=loader(__name__, "commands.RUNNERS")),
    builds=row.Builds(
        files=words("pom.xml ?*.gradle *.gradle.kts gradle.properties"),
        variables=lazily(__name__, "cloning.variables"),
        set_up=lazily(__name__, "cloning.set_up"),
    ),
    source=row.SourceReaders(
        signs=loader(__name__, "source.LANGUAGE"),
        assertions=loader(__name__, "source.ASSERTIONS"),
        suppressions=(
            r"@(?:file:)?Suppress(?:Warnings|FBWarnings|Lint)?\([^)]{0,500}\)",
            r"//[ \t]*+(?:NOPMD|NOSONAR|CHECKSTYLE[:.]OFF|noinspection \w+|ktlint-disable)\b",
        ),
    ),
    results=row.ResultReaders(
        reporters=(
            Reporter(
                attach=_attach,
                collect=lazily(__name__, "results.collect"),
                lines=r"> Task :|BUILD [SF]|\[INFO\] BUILD |\[ERROR\] Failed to execute goal ",
            ),
        )
    ),
    suggestions=row.Suggestions(test_commands=(rf"(?:mvn|gradle|\./gradlew|\./mvnw){TEST_TASK}",)),
)
