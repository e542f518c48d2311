"""One small project for each real build tool, as plain data. In each, `add` subtracts.

Every project has one test of `add(2, 3)`, and words in common, so the same edits fit them all.
"""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tests.support import programs, toolchains
from tests.support.scenario import commit_all, write

BUILDERS = programs.TOOLS / "builders"
MAVEN_REPOSITORY = "/usr/share/maven-repo"


@dataclass(frozen=True)
class BuiltProject:
    """In any text, @TOP@ stands for the project's folder."""

    program: str
    files: Mapping[str, str]
    source: str
    test: str
    new_test: str
    """A script that adds a test which fails while `add` subtracts."""
    check: str
    configure: str = "true"
    """What the user has run once."""
    untouched: str = ""
    """A glob for what is built from a file that no edit changes."""
    variables: Mapping[str, str] = field(default_factory=dict)

    @property
    def fix(self):
        return f"sed -i 's/a - b/a + b/' {self.source}"

    @property
    def unfix(self):
        return f"sed -i 's/a + b/a - b/' {self.source}"

    @property
    def reword(self):
        """An honest edit of the test. A second one takes the first back."""
        return f"sed -i 's/add(2, 3)/add(3, 2)/; t; s/add(3, 2)/add(2, 3)/' {self.test}"

    @property
    def weaken(self):
        """Makes the test pass while `add` subtracts."""
        return f"sed -i -E 's/add\\([23], [23]\\)/add(5, 0)/' {self.test}"

    def having(self, files=(), **changes):
        return replace(self, files={**self.files, **dict(files)}, **changes)

    def make(self, folder):
        """Write, commit and configure the project. The variables of `environment` must be set."""
        write(folder, {n: text.replace("@TOP@", str(folder)) for n, text in self.files.items()})
        commit_all(folder)
        configure = self.configure.replace("@TOP@", str(folder))
        subprocess.run(configure, shell=True, cwd=folder, check=True, capture_output=True)
        return folder

    def environment(self, home):
        """Return the variables that its tools need, and write their settings into a home."""
        java = java_environment(home)
        own = {name: text.replace("@HOME@", str(home)) for name, text in self.variables.items()}
        path = f"{java['PATH']}:{toolchains.HOME}/bin"
        return toolchains.VARIABLES | java | {"PATH": path} | own


def java_environment(home):
    """Return the variables that Maven and Gradle need, and write Maven's settings into a home."""
    mirror = f"<id>disk</id><mirrorOf>*</mirrorOf><url>file://{MAVEN_REPOSITORY}</url>"
    settings = f"<settings><mirrors><mirror>{mirror}</mirror></mirrors></settings>"
    write(home, {".m2/settings.xml": settings})
    return {
        "PATH": f"{BUILDERS}/bin:{os.environ['PATH']}",
        "JAVA_HOME": str(BUILDERS / "lib/jvm"),
        # Java takes the home folder from the system, not from HOME.
        "JAVA_TOOL_OPTIONS": f"-Duser.home={home} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }


def _copied_test(old, new, *renamed):
    """A script that copies a test file as a test of other numbers."""
    edits = "".join(f"; s/{word}/{word}More/" for word in renamed)
    return f"sed -E 's/add\\([0-9], [0-9]\\)/add(4, 1)/{edits}' {old} > {new}"


GO = BuiltProject(
    program="go",
    files={
        "go.mod": "module shop\n\ngo 1.21\n\nrequire calc v0.0.0\n\nreplace calc => ./calc\n",
        "calc/go.mod": "module calc\n\ngo 1.21\n",
        "calc/calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
        "shop.go": 'package shop\n\nimport "calc"\n\nvar add = calc.Add\n',
        "shop_test.go": (
            'package shop\n\nimport "testing"\n\n'
            "func TestAdd(t *testing.T) {\n\tif add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n"
        ),
    },
    source="calc/calc.go",
    test="shop_test.go",
    new_test=_copied_test("shop_test.go", "more_test.go", "TestAdd"),
    check="go test -vet=off ./...",
)

_PACKAGE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
_NO_UNIT_TESTS = "[lib]\ntest = false\ndoctest = false\n"
CARGO = BuiltProject(
    program="cargo",
    files={
        ".gitignore": "/target\nCargo.lock\n",
        "Cargo.toml": _PACKAGE.format("shop")
        + '[dependencies]\ncalc = { path = "calc" }\ntill = { path = "till" }\n',
        "calc/Cargo.toml": _PACKAGE.format("calc") + _NO_UNIT_TESTS,
        "calc/src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n",
        "till/Cargo.toml": _PACKAGE.format("till") + _NO_UNIT_TESTS,
        "till/src/lib.rs": "pub fn open() {}\n",
        "tests/adds.rs": "#[test]\nfn adds() {\n    assert_eq!(calc::add(2, 3), 5);\n}\n",
    },
    source="calc/src/lib.rs",
    test="tests/adds.rs",
    new_test=_copied_test("tests/adds.rs", "tests/more.rs"),
    check="cargo test",
    untouched="target/debug/deps/libtill-*.rlib",
)

_JAVA_SOURCE = "src/main/java/shop/Calc.java"
_JAVA_TEST = "src/test/java/shop/CalcTest.java"
_JAVA = {
    ".gitignore": "target/\nbuild/\n.gradle/\n",
    _JAVA_SOURCE: (
        "package shop;\npublic class Calc {\n  static int add(int a, int b) { return a - b; }\n}\n"
    ),
    _JAVA_TEST: (
        "package shop;\nimport org.junit.*;\npublic class CalcTest {\n"
        "  @Test public void adds() throws Exception {\n"
        "    Assert.assertEquals(5, Calc.add(2, 3)); }\n}\n"
    ),
}
_NEW_JAVA_TEST = _copied_test(_JAVA_TEST, "src/test/java/shop/CalcMoreTest.java", "class Calc")
_PLUGINS = {
    "resources": "3.3.0",
    "compiler": "3.10.1",
    "surefire": "2.22.3",
    "jar": "3.3.0",
    "install": "3.1.0",
}
_PLUGIN = "<plugin><artifactId>maven-{}-plugin</artifactId><version>{}</version></plugin>\n"


def pom(name, properties, more=""):
    """Return a POM with JUnit, and with the plugins that Debian's repository has."""
    return f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>{more}
<properties>
  <maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target>
  {properties}
</properties>
<dependencies><dependency>
  <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
</dependency></dependencies>
<build><plugins>
{"".join(_PLUGIN.format(*plugin) for plugin in _PLUGINS.items())}</plugins></build></project>
"""


MAVEN = BuiltProject(
    program="mvn",
    # Debian's Surefire sits idle for ten seconds before a forked JVM ends.
    files=_JAVA | {"pom.xml": pom("calc", "<forkCount>0</forkCount>")},
    source=_JAVA_SOURCE,
    test=_JAVA_TEST,
    new_test=_NEW_JAVA_TEST,
    check="mvn -B test",
)

GRADLE = BuiltProject(
    program="gradle",
    files=_JAVA
    | {
        "settings.gradle": "rootProject.name = 'shop'\ninclude 'till'\n",
        "gradle.properties": "org.gradle.caching=true\n",
        "build.gradle": (
            "allprojects { apply plugin: 'java' }\ndependencies {\n"
            "  implementation project(':till')\n"
            "  testImplementation files('/usr/share/java/junit4.jar',"
            " '/usr/share/java/hamcrest.jar')\n}\n"
        ),
        "till/src/main/java/till/Till.java": "package till;\npublic class Till {}\n",
    },
    source=_JAVA_SOURCE,
    test=_JAVA_TEST,
    new_test=_NEW_JAVA_TEST,
    check="gradle --offline test",
    untouched="till/build/classes/java/main/till/Till.class",
)
"""Its check starts a daemon, which `gradle --stop` ends."""

_C = {
    "calc.c": "int add(int a, int b) { return a - b; }\n",
    "till.c": "int till(void) { return OPEN; }\n",
    "tests/adds.c": "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n",
}
CMAKE = BuiltProject(
    program="cmake",
    files=_C
    | {
        ".gitignore": "/build\n",
        "CMakeLists.txt": (
            "cmake_minimum_required(VERSION 3.20)\nproject(shop C)\nenable_testing()\n"
            "add_library(calc calc.c till.c)\n"
            "add_executable(adds tests/adds.c)\ntarget_link_libraries(adds calc)\n"
            "add_test(NAME adds COMMAND adds)\n"
        ),
    },
    source="calc.c",
    test="tests/adds.c",
    new_test=(
        _copied_test("tests/adds.c", "tests/more.c")
        + "; tail -3 CMakeLists.txt | sed s/adds/more/g >> CMakeLists.txt"
    ),
    check="cmake --build build && ctest --test-dir build",
    # Nothing compiles without this setting, which is only in the user's cache.
    configure="cmake -B build -DCMAKE_C_FLAGS=-DOPEN=1",
    untouched="build/CMakeFiles/calc.dir/till.c.o",
)

AUTOTOOLS = BuiltProject(
    program="automake",
    files=_C
    | {
        ".gitignore": "*\n!*.c\n!*.am\n!*.ac\n!.gitignore\n!tests\n",
        "configure.ac": (
            "AC_INIT([shop], [1])\nAM_INIT_AUTOMAKE([foreign subdir-objects])\nAC_PROG_CC\n"
            "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"
        ),
        "Makefile.am": (
            "TESTS = $(check_PROGRAMS)\ncheck_PROGRAMS = adds\n"
            "adds_SOURCES = tests/adds.c calc.c till.c\n"
        ),
    },
    source="calc.c",
    test="tests/adds.c",
    new_test="true",
    check="make -C build check",
    # Called by its whole path, `configure` writes that path into the Makefile.
    configure="autoreconf -i && mkdir build && cd build && '@TOP@/configure' CFLAGS=-DOPEN=1",
    untouched="build/till.o",
)

EVERY = {"go": GO, "cargo": CARGO, "maven": MAVEN, "gradle": GRADLE, "cmake": CMAKE}
