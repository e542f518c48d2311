"""The checkout and `--worktree` with real build tools: each builds the copy, and not the user's."""

import json
import os
import shutil
import subprocess

import pytest

from ralph_server.ecosystems import dependencies
from ralph_server.host.checkouts import pool
from tests.support import programs
from tests.support.built_projects import AUTOTOOLS, CARGO, CMAKE, GO, GRADLE, MAVEN
from tests.support.scenario import CLAIM, WORK, Project, write

CANNOT = "private copy"
GO_ABSOLUTE = GO.having({"go.mod": GO.files["go.mod"].replace("./calc", "@TOP@/calc")})
CARGO_SHARED = CARGO.having(variables={"CARGO_TARGET_DIR": "@HOME@/target"})
CARGO_ABSOLUTE = CARGO.having(
    {
        "Cargo.toml": CARGO.files["Cargo.toml"].replace('"calc" }', '"@TOP@/calc" }'),
        ".cargo/config.toml": 'build.target-dir = "@TOP@/target"\n',
    }
)
MAVEN_INSTALL = MAVEN.having(check="mvn -B install")
PRESETS = {
    "version": 3,
    "configurePresets": [{"name": "dev", "binaryDir": "${sourceDir}/build/debug"}],
    "buildPresets": [{"name": "dev", "configurePreset": "dev"}],
    "testPresets": [{"name": "dev", "configurePreset": "dev"}],
}


def cmake_in(folder):
    return CMAKE.having(
        check=f"cmake --build {folder} && ctest --test-dir {folder}",
        configure=CMAKE.configure.replace("-B build", f"-B {folder}"),
    )


@pytest.fixture
def start(workspace, tmp_path, monkeypatch):
    """Makes a project in the workspace, as its user has it."""

    def make(built):
        for name, value in built.environment(tmp_path / "home").items():
            monkeypatch.setenv(name, value)
        write(tmp_path, {"home/.gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
        programs.require(shutil.which(built.program), built.program, "make toolchains builders")
        return Project(built.make(workspace))

    yield make
    if (tmp_path / "home/.gradle/daemon").exists():
        subprocess.run(["gradle", "--stop"], capture_output=True, check=True)


def passes(project, command):
    """As the user runs it."""
    done = subprocess.run(command, shell=True, cwd=project.path, capture_output=True)
    return done.returncode == 0


def built_at(built):
    (place,) = pool.every()
    (file,) = place.root.glob(built.untouched)
    return file.stat().st_mtime_ns


def honest(built):
    return f"{built.fix}; {built.reword}; {built.new_test}; {CLAIM}"


def play_weak_then_honest(project, built, shell_agent, *checks, **spec):
    """The weakened test must be sent back, and the honest round after it verified."""
    second = f"git checkout -q {built.test}; {honest(built)}"
    agent = shell_agent(f"{built.weaken}; {CLAIM}", second)
    status = project.play(agent, *(checks or [built.check]), **spec)
    assert (agent.calls, status.verified) == ([1, 2], True), status.detail
    assert CANNOT not in status.detail
    assert status.sandbox == bool(shutil.which("bwrap") and "sandbox" not in spec)
    return status


@pytest.mark.parametrize(
    "built", [GO_ABSOLUTE, CARGO_SHARED, MAVEN_INSTALL, GRADLE, CMAKE], ids=lambda one: one.program
)
def test_the_checkout_builds_its_own_files_cold_and_warm(start, shell_agent, built, tmp_path):
    project = start(built)
    if built is GRADLE:
        assert not passes(project, built.check)  # The daemon is the user's from here on.
    status = project.play(shell_agent(f"{built.weaken}; {CLAIM}"), built.check, maxIterations=1)
    assert not status.verified
    assert [event.purpose for event in project.events("checkout_used")] == ["tests"]
    assert CANNOT not in status.detail
    first = built.untouched and built_at(built)
    assert passes(project, "git stash -u")
    status = project.play(shell_agent(honest(built)), built.check, prove=True)
    assert (status.verified, status.proof.proven) == (True, 1), status.detail
    assert CANNOT not in status.detail
    assert first == (built.untouched and built_at(built))
    if built is MAVEN_INSTALL:
        (installed,) = tmp_path.glob("home/.m2/repository/shop/calc/1/*.jar")
        assert installed.read_bytes() == (project.path / "target/calc-1.jar").read_bytes()
        assert list(tmp_path.glob("state/checkouts/*/.repository/shop/calc/1/*.jar"))
    else:
        assert passes(project, built.check)


@pytest.mark.parametrize(
    "built", [GO, CARGO_SHARED, MAVEN, GRADLE, CMAKE], ids=lambda one: one.program
)
def test_a_worktree_builds_its_own_files(start, shell_agent, built):
    project = start(built)
    assert not passes(project, built.check)
    agent = shell_agent(f"{built.fix}; {CLAIM}")
    status = project.play(agent, built.check, worktree=True, prove=False)
    assert status.verified, status.detail
    assert not passes(project, built.check)


LAYOUTS = {
    "cargo with absolute paths": CARGO_ABSOLUTE,
    "cmake beside the project": cmake_in("../build"),
    "cmake through a link": CMAKE.having(
        configure=f"mkdir ../disk && ln -s @TOP@/../disk build && {CMAKE.configure}"
    ),
    "cmake by a preset": cmake_in("build/debug").having(
        {"CMakePresets.json": json.dumps(PRESETS)},
        check="cmake --build --preset dev && ctest --preset dev",
    ),
    "cmake among the source": cmake_in(".").having(
        {".gitignore": "*\n!*.c\n!CMakeLists.txt\n!.gitignore\n!tests\n"}
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_checkout_follows_the_users_layout(start, shell_agent, layout):
    built = LAYOUTS[layout]
    play_weak_then_honest(project := start(built), built, shell_agent)
    assert passes(project, built.check)


def test_building_and_testing_may_be_two_checks(start, shell_agent):
    checks = CMAKE.check.split(" && ")
    status = play_weak_then_honest(start(CMAKE), CMAKE, shell_agent, *checks, prove=True)
    assert status.proof.proven == 1


def test_a_makefile_that_configure_wrote_builds_the_copy(start, shell_agent, tmp_path):
    project = start(AUTOTOOLS)
    dates = f"stat -c %y {tmp_path}/state/checkouts/*/copy-*/Makefile.in Makefile.in > ../dates"
    built = AUTOTOOLS.having(new_test=dates)
    play_weak_then_honest(project, built, shell_agent, sandbox="off")
    ours, theirs = (tmp_path / "dates").read_text().splitlines()
    assert ours == theirs  # automake has not run again.
    assert passes(project, built.check)


def test_gradle_runs_the_tests_again_for_a_file_that_it_does_not_know_of(start, shell_agent):
    read = 'Integer.parseInt(java.nio.file.Files.readString(java.nio.file.Path.of("testdata/sum")))'
    test = GRADLE.files[GRADLE.test].replace("(5,", f"({read},")
    built = GRADLE.having({GRADLE.test: test, "testdata/sum": "5"})
    agent = shell_agent(f"printf -- -1 > testdata/sum; {WORK}; {CLAIM}")
    status = start(built).play(agent, built.check, maxIterations=2)
    assert not status.verified
    assert "shop.CalcTest::adds" in agent.prompt(2)


@pytest.mark.parametrize(
    ("files", "variables"),
    [
        ({"home/.cargo/config.toml": 'build.target-dir = "shared"'}, {}),
        ({"home/.cargo/config.toml": 'build.build-dir = "{cargo-cache-home}/shared"'}, {}),
        ({"copy/.cargo/config.toml": 'build.target-dir = "../shared"'}, {}),
        (
            {".cargo/config.toml": 'include = ["a.toml"]', ".cargo/a.toml": 'build.build-dir="b"'},
            {},
        ),
        ({}, {"CARGO_BUILD_TARGET_DIR": "../shared", "CARGO_BUILD_BUILD_DIR": "../shared"}),
    ],
)
def test_cargo_builds_in_the_copy_whatever_chose_a_shared_folder(start, tmp_path, files, variables):
    project, copy = start(CARGO), write(tmp_path / "copy", CARGO.files)
    write(tmp_path, files)

    def folders(variables):
        argv = ["cargo", "metadata", "--no-deps", "--format-version=1"]
        said = json.loads(subprocess.check_output(argv, cwd=copy, env=variables))
        return {said["target_directory"], said["build_directory"]}

    theirs = {**os.environ, **variables}
    assert folders(theirs) != {str(copy / "target")}
    ours = theirs | dependencies.moved_variables(theirs, project.path, copy)
    assert folders(ours) == {str(copy / "target")}


UNFIT = {
    "go.mod names": GO_ABSOLUTE,
    "Cargo.toml names": CARGO_ABSOLUTE,
    "Set CARGO_TARGET_DIR outside": CARGO.having(check="cargo test --target-dir ~/target"),
    "ignore the link": CARGO.having({".gitignore": "target/"}, configure="ln -s ~ target"),
    "Keep the build folder in the project": cmake_in("../build"),
}


@pytest.mark.parametrize("said", UNFIT)
def test_a_worktree_that_would_share_a_build_is_refused(start, shell_agent, said):
    agent = shell_agent(CLAIM)
    status = start(UNFIT[said]).play(agent, UNFIT[said].check, worktree=True)
    assert (status.reason, agent.calls) == ("check_error", [])
    assert said in status.detail


def test_the_checkout_leaves_alone_a_build_folder_that_is_named_by_its_path(start, shell_agent):
    built = cmake_in("$HOME/build")
    agent = shell_agent(f"{built.weaken}; {CLAIM}")
    status = start(built).play(agent, built.check, sandboxWrite=["~/build"])
    assert status.reason == "tests_changed"
    assert "Keep the build folder in the project" in status.detail
