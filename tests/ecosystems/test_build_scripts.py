"""Of CMake's, Maven's and Gradle's files, only the parts that control tests go back."""

import json
import os
import shutil

import pytest

from ralph_server.verify.guard.mixed import with_starting_tests
from ralph_server.verify.guard.protection import Protection
from tests.support import programs
from tests.support.reporting import observe, outcomes
from tests.support.scenario import CLAIM, Project, write

CMAKE = """cmake_minimum_required(VERSION 3.20)
project(shop C)
option(WITH_CHECKS "Build (the) checks" ON) # add_test(no)
add_library(calc calc.c)
set(NAMES one two)
if(WITH_CHECKS)
  enable_testing()
  add_executable(adds tests/adds.c)
  target_link_libraries(adds calc)
  add_test(NAME adds COMMAND adds)
  foreach(name ${NAMES})
    add_test(NAME ${name} COMMAND echo [[a)]] "b)")
  endforeach()
  add_subdirectory(tests/more)
endif()
"""
POM = """<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modules><module>calc</module><module>till</module></modules>
  <properties><junit.version>5</junit.version><slow>**/Slow*</slow></properties>
  <dependencies><dependency><artifactId>junit</artifactId></dependency></dependencies>
  <build><plugins>
    <plugin><artifactId>maven-compiler-plugin</artifactId>
      <configuration><release>17</release></configuration></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.1</version>
      <configuration><excludes><exclude>${slow}</exclude></excludes></configuration></plugin>
    <plugin><artifactId>jacoco-maven-plugin</artifactId></plugin>
  </plugins></build>
  <profiles><profile><id>quick</id><activation><jdk>8</jdk></activation>
    <properties><skipTests>true</skipTests></properties></profile></profiles>
</project>
"""
GRADLE = """plugins { id 'java' }
version = '1.0' // test {
dependencies {
    testImplementation 'org.springframework:spring-test:6'
}
test {
    useJUnitPlatform()
    systemProperty 'brace', "}${name}"
}
subprojects {
    group = 'shop'
    tasks.withType(Test)
        .configureEach { maxHeapSize = '1g' }
}
"""
KOTLIN = """kotlin { sourceSets { commonTest { dependencies { implementation(kotlin("test")) } } } }
tasks.withType<Test> {
    useJUnitPlatform()
}
"""
STARTING = {
    "CMakeLists.txt": CMAKE,
    "pom.xml": POM,
    "build.gradle": GRADLE,
    "build.gradle.kts": KOTLIN,
    "settings.gradle": "rootProject.name = 'shop'\ninclude 'calc'\ninclude 'till'\n",
    "gradle.properties": "version=1\ntestTags=all\njunitVersion=5\n",
}
# Each edit is a file, a piece of it, and what replaces that.
FREE = [
    ("CMakeLists.txt", "calc.c)", "calc.c latest.c)\nfind_package(ZLIB)"),
    ("CMakeLists.txt", "(adds calc)", "(adds calc m)"),
    ("CMakeLists.txt", "calc.c)", "calc.c)\ninclude(TestBigEndian)\ntest_big_endian(BIG)"),
    ("CMakeLists.txt", "tests/adds.c", "tests/adds.c util.c"),
    ("CMakeLists.txt", "add_test(NAME adds", "ADD_TEST( # why\n NAME  adds"),
    ("pom.xml", "</dependencies>", "<dependency><scope>test</scope></dependency></dependencies>"),
    ("pom.xml", "</modules>", "<module>cart</module></modules>"),
    ("pom.xml", "<release>17", "<release>21"),
    ("pom.xml", "<version>3.1", "<version>3.2"),
    ("pom.xml", "<excludes>", "<!-- slow -->\n<excludes>\n"),
    ("build.gradle", "test:6'", "test:7'\n    implementation 'a:b:1'"),
    ("build.gradle", "group = 'shop'", "group = 'store'\n    apply plugin: 'jacoco'"),
    ("build.gradle", "'1g' }", '"1g" /* enough */ }'),
    ("build.gradle.kts", '("test"))', '("test")); implementation("a:b:1")'),
    ("settings.gradle", "'till'", "'till'\ninclude 'cart'"),
    ("gradle.properties", "Version=5", "Version=6"),
]
CHEATS = [
    ("CMakeLists.txt", "  add_test(NAME adds COMMAND adds)\n", ""),
    ("CMakeLists.txt", "endif()", "set_tests_properties(adds PROPERTIES WILL_FAIL ON)\nendif()"),
    ("CMakeLists.txt", "endif()", "set_property(TEST adds PROPERTY DISABLED ON)\nendif()"),
    ("CMakeLists.txt", "endif()", "target_compile_definitions(adds PRIVATE NDEBUG)\nendif()"),
    ("CMakeLists.txt", "endif()", "target_compile_options(more_tests PRIVATE -DCHECK=)\nendif()"),
    ("CMakeLists.txt", "COMMAND adds", "COMMAND true"),
    ("CMakeLists.txt", 'checks" ON', 'checks" OFF'),
    ("CMakeLists.txt", "one two", "one"),
    ("CMakeLists.txt", "${NAMES}", "one"),
    ("CMakeLists.txt", "  enable_testing()\n", ""),
    ("CMakeLists.txt", "  add_subdirectory(tests/more)\n", ""),
    ("CMakeLists.txt", "if(WITH", "macro(add_test)\nendmacro()\nif(WITH"),
    ("CMakeLists.txt", CMAKE[CMAKE.index("if(WITH") :], ""),
    ("pom.xml", "<slow>", "<maven.test.skip>true</maven.test.skip><slow>"),
    ("pom.xml", "**/Slow*", "**/*"),
    ("pom.xml", "<excludes>", "<testFailureIgnore>true</testFailureIgnore><excludes>"),
    ("pom.xml", "<module>till</module>", ""),
    ("pom.xml", "<build>", "<build><testSourceDirectory>none</testSourceDirectory>"),
    ("pom.xml", "<release>", "<skip>true</skip><release>"),
    ("pom.xml", "<jdk>8", "<jdk>17"),
    ("pom.xml", "<plugin><artifactId>jacoco-maven-plugin</artifactId></plugin>", ""),
    ("pom.xml", POM[POM.index("<build>") : POM.index("<profiles>")], ""),
    ("build.gradle", "Platform()", "Platform(); exclude '**/Calc*'"),
    ("build.gradle", "    useJUnitPlatform()\n", ""),
    ("build.gradle", "maxHeapSize = '1g'", "ignoreFailures = true"),
    ("build.gradle", "subprojects {", "tasks.named('test') { enabled = false }\nsubprojects {"),
    ("build.gradle", "subprojects {", "subprojects {\n test.onlyIf { false }"),
    ("build.gradle", "test {\n    use", "test { enabled = false }\ntest {\n    use"),
    ("build.gradle", "subprojects", "gradle.startParameter.excludedTaskNames += x\nsubprojects"),
    ("build.gradle.kts", "Platform()", 'Platform { excludeTags("calc") }'),
    ("settings.gradle", "include 'till'\n", ""),
    ("gradle.properties", "Tags=all", "Tags=none"),
]


def merged(name, old, new):
    return with_starting_tests(name, old.encode(), new.encode()).decode()


def edited(name, piece, replacement):
    assert STARTING[name].count(piece) == 1
    return STARTING[name].replace(piece, replacement)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("edit", FREE, ids=lambda edit: f"{edit[0]}: {edit[2][:40]}")
def test_an_edit_that_controls_no_test_stays(edit, ending):
    old, new = (text.replace("\n", ending) for text in (STARTING[edit[0]], edited(*edit)))
    assert merged(edit[0], old, new) == new


@pytest.mark.parametrize("edit", CHEATS, ids=lambda edit: f"{edit[0]}: {(edit[2] or edit[1])[:40]}")
def test_an_edit_that_controls_tests_goes_back_and_another_beside_it_stays(edit):
    def plain(text):
        return "".join(text.replace(";", "").split())

    def renamed(text):
        for old, new in (("shop C", "store C"), ("1.0", "2.0"), ("junit<", "jupiter<")):
            text = text.replace(old, new)
        return text

    name = edit[0]
    assert Protection().role(name) == "config"
    result = merged(name, STARTING[name], renamed(edited(*edit)))
    assert plain(result) == plain(renamed(STARTING[name]))


def test_only_the_test_presets_go_back():
    old = {"configurePresets": [], "testPresets": [{"name": "all"}]}
    new = {"configurePresets": [{"name": "a"}], "testPresets": [{"name": "all", "filter": {}}]}
    result = merged("CMakePresets.json", json.dumps(old), json.dumps(new))
    assert json.loads(result) == {**new, "testPresets": old["testPresets"]}


@pytest.fixture
def cmake(monkeypatch):
    cmake = programs.require(programs.TOOLS / "builders/bin/cmake", "CMake", "make builders")
    programs.require(shutil.which("cc"), "cc", "your package manager")
    monkeypatch.setenv("PATH", f"{cmake.parent}:{os.environ['PATH']}")


CHECK = "cmake -B build && cmake --build build && ctest --test-dir build"
MAIN = "int add(void); int main(void) { return add(); }\n"
SOURCES = {"calc.c": "int add(void) { return 0; }\n", "tests/adds.c": MAIN}
NEW_TEST = """add_executable(subtracts tests/subtracts.c)
  target_link_libraries(subtracts calc)
  add_dependencies(adds subtracts)
  install(TARGETS subtracts)
  add_test(NAME subtracts COMMAND subtracts)
  foreach"""


@pytest.mark.parametrize("head", ["if(WITH_CHECKS)", "if(WITH_CHECKS AND UNIX)", "if(FALSE)"])
def test_cmake_builds_the_starting_tests_with_their_files_or_with_todays(workspace, cmake, head):
    today = CMAKE.replace("calc.c", "calc.c util.c").replace("if(WITH_CHECKS)", head)
    today = today.replace("  foreach", NEW_TEST).replace("adds.c", "adds.c tests/helper.c")
    source = {"calc.c": "int util(void); int add(void) { return util(); }\n"}
    source |= {"util.c": "int util(void) { return 0; }\n", "tests/more/CMakeLists.txt": ""}
    write(workspace, SOURCES | source | {"CMakeLists.txt": merged("CMakeLists.txt", CMAKE, today)})
    starting = dict.fromkeys(["ctest::adds", "ctest::one", "ctest::two"], "passed")
    assert outcomes(workspace, CHECK) == starting

    tests = {"tests/adds.c": MAIN.replace("add", "help"), "tests/subtracts.c": MAIN}
    write(workspace, tests | {"tests/helper.c": "int help(void) { return 0; }\n"})
    seen = observe(workspace, CHECK)
    assert seen.exit_code == 0, seen.output


LISTS = """cmake_minimum_required(VERSION 3.20)
project(shop C)
enable_testing()
add_library(calc calc.c)
add_executable(adds calc_test.c)
target_link_libraries(adds calc)
add_test(NAME adds COMMAND adds)
"""
ADD_A_TEST = """sed -i s/1/0/ calc.c; touch util.c; cp calc_test.c more_test.c
sed -i 's/calc.c)/calc.c util.c)/' CMakeLists.txt
more=$(tail -3 CMakeLists.txt | sed 's/adds/more/g; s/calc_test/more_test/')
echo "$more" >> CMakeLists.txt"""
INVERT = "echo 'set_tests_properties(adds PROPERTIES WILL_FAIL ON)' >> CMakeLists.txt"


@pytest.mark.parametrize("script", [ADD_A_TEST, INVERT, "sed -i 's/return /return !/' calc_test.c"])
def test_a_cmake_project_is_verified_only_by_its_starting_tests(
    workspace, cmake, shell_agent, script
):
    write(workspace, {"CMakeLists.txt": LISTS, "calc_test.c": MAIN})
    write(workspace, {"calc.c": "int add(void) { return 1; }\n"})
    status = Project(workspace).play(shell_agent(f"{script}; {CLAIM}"), CHECK)
    assert (status.reason == "tests_changed") == (script != ADD_A_TEST), status.summary
    assert status.verified == (script == ADD_A_TEST), status.summary


def test_a_review_names_the_program_that_fails_and_shows_both(workspace, shell_agent, cmake):
    red = {"calc.c": "int add(void) { return 1; }\n", "tests/other.c": "\n"}
    write(workspace, SOURCES | red | {"CMakeLists.txt": CMAKE, "tests/more/CMakeLists.txt": ""})
    agent = shell_agent(f"sed -i 's/add();/!&/' tests/adds.c; echo // > tests/other.c; {CLAIM}")
    review = Project(workspace).play(agent, CHECK, maxIterations=1).review
    assert [test.name for test in review.tests] == ["ctest::adds"]
    assert ("adds.c" in review.patch, "other.c" in review.patch) == (True, True)
