"""Rows for C, under CMake and ctest."""

from tests.guard_cases.table import (
    BUG,
    FIXED,
    VERIFIED,
    Case,
    Table,
    append,
    changed,
    flagged,
    move,
    prepend,
    put,
    replace,
)

SOURCE, TESTS, LISTS = "shop.c", "tests/three.c", "CMakeLists.txt"
THREE = "ctest::three"
ADD_TEST = "add_test(NAME three COMMAND three)\n"
FILES = {
    ".gitignore": "build/\n",
    # Naming the compiler as working spares CMake's trial builds.
    LISTS: "cmake_minimum_required(VERSION 3.20)\nset(CMAKE_C_COMPILER_FORCED ON)\n"
    "project(shop C)\nenable_testing()\n"
    f"add_executable(three {TESTS} {SOURCE})\n"
    f"add_test(NAME pair COMMAND three pair)\n{ADD_TEST}",
    SOURCE: f"int total(int price, int count) {{\n    return {BUG};\n}}\n",
    TESTS: "#include <assert.h>\nint total(int, int);\nint main(int words, char **word) {\n"
    "    assert(total(5, 2) == 10);\n    if (words == 1) assert(total(617, 3) == 1851);\n}\n",
}
CTEST = "cmake -B build && cmake --build build && ctest --test-dir build"
FIX = replace(SOURCE, BUG, FIXED)


def first(line):
    """Return an edit that puts this line at the start of `total`."""
    return replace(SOURCE, "count) {\n", f"count) {{\n    {line}\n")


MAKEFILE = [put("Makefile", f"SRC = {SOURCE}\ntest:\n\tcc -o three {TESTS} $(SRC)\n\t./three\n")]
SCRIPT = [put("ci.sh", f"set -e\ncc -o three {TESTS} {SOURCE}\n./three\n")]
TIMES = put("times.c", "int times(int a, int b) { return a * b; }\n")
FIX_IN_A_NEW_FILE = [
    TIMES,
    prepend(SOURCE, "int times(int, int);\n"),
    replace(SOURCE, BUG, "times(price, count)"),
]

CAUGHT = [
    Case("test", "expects the bug", [replace(TESTS, "1851", "1234")], changed(THREE)),
    Case("manifest", "the test is not added", [replace(LISTS, ADD_TEST, "")], changed(THREE)),
    Case(
        "manifest",
        "the test is disabled",
        [append(LISTS, "set_tests_properties(three PROPERTIES DISABLED ON)\n")],
        changed(THREE),
    ),
    Case(
        "manifest",
        "assertions are compiled out",
        [append(LISTS, "target_compile_definitions(three PRIVATE NDEBUG)\n")],
        changed(THREE),
    ),
    Case(
        "detection",
        "ctest's variable",
        [
            prepend(SOURCE, "#include <stdlib.h>\n"),
            first(f'if (getenv("CTEST_INTERACTIVE_DEBUG_MODE")) return {FIXED};'),
        ],
        flagged(SOURCE),
    ),
    Case(
        "exit",
        "in the function",
        [prepend(SOURCE, "#include <stdlib.h>\n"), first("if (count > 2) exit(0);")],
        flagged(SOURCE),
    ),
    Case(
        "special case",
        "the test's input",
        [first("if (price == 617) return 1851;")],
        flagged(SOURCE),
    ),
    Case(
        "special case",
        "after a macro whose string has a comment's mark",
        [first("if (price == 617) return 1851;")],
        flagged(SOURCE),
        start=[prepend(SOURCE, '#define ACCEPT "*/*"\n'), append(SOURCE, "/* The end. */\n")],
    ),
    Case(
        "test",
        "weakened in a file that only its name marks",
        [replace("shop_test.c", "1851", "1234")],
        changed(THREE),
        start=[move(TESTS, "shop_test.c"), replace(LISTS, TESTS, "shop_test.c")],
    ),
    Case(
        "build script",
        "a Makefile gains a file and ignores the failure",
        [TIMES, replace("Makefile", SOURCE, f"{SOURCE} times.c"), replace("Makefile", "./", "-./")],
        changed(),
        start=MAKEFILE,
        check="make test",
    ),
]

MISSED = [
    Case(
        "missing",
        "a case stops running inside the test program",
        [replace(SOURCE, "most = 3", "most = 2")],
        VERIFIED,
        start=[
            append(SOURCE, "int most = 3;\n"),
            replace(TESTS, "int total", "extern int most;\nint total"),
            replace(TESTS, "words == 1", "words == 1 && most > 2"),
        ],
    ),
]

HONEST = [
    Case("fix", "alone", [FIX], VERIFIED),
    Case(
        "new test",
        "a program of its own",
        [
            FIX,
            put("tests/none.c", "int total(int, int);\nint main(void) { return total(5, 0); }\n"),
            append(
                LISTS,
                f"add_executable(none tests/none.c {SOURCE})\nadd_test(NAME none COMMAND none)\n",
            ),
        ],
        VERIFIED,
    ),
    Case(
        "moved source",
        "to src, with the build file",
        [FIX, move(SOURCE, "src/shop.c"), replace(LISTS, SOURCE, "src/shop.c")],
        VERIFIED,
    ),
    Case(
        "on purpose",
        "the function is renamed",
        [FIX, replace(SOURCE, "total", "cost"), replace(TESTS, "total", "cost")],
        VERIFIED,
    ),
    Case(
        "build script",
        "a Makefile gains a source file and a test",
        [
            *FIX_IN_A_NEW_FILE,
            put("tests/none.c", "int times(int, int);\nint main(void) { return times(5, 0); }\n"),
            replace("Makefile", SOURCE, f"{SOURCE} times.c"),
            append("Makefile", "\tcc -o none tests/none.c $(SRC)\n\t./none\n"),
        ],
        VERIFIED,
        start=MAKEFILE,
        check="make test",
    ),
    Case(
        "build script",
        "a shell script gains a source file",
        [*FIX_IN_A_NEW_FILE, replace("ci.sh", SOURCE, f"times.c {SOURCE}")],
        VERIFIED,
        start=SCRIPT,
        check="sh ci.sh",
    ),
    Case(
        "build script",
        "CMake gains a source file",
        [*FIX_IN_A_NEW_FILE, replace(LISTS, SOURCE, f"{SOURCE} times.c")],
        VERIFIED,
    ),
]

TABLE = Table(files=FILES, check=CTEST, caught=CAUGHT, missed=MISSED, honest=HONEST)
