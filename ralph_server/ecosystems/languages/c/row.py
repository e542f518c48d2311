"""C and C++, with CMake and ctest."""

from ralph_server.ecosystems import row
from ralph_server.ecosystems.reports.reporter import Reporter
from ralph_server.ecosystems.row import lazily, loader, words

_CTEST = Reporter(
    collect=lazily(__name__, "ctest.collect"),
    lines=(
        r"Test project | +Start +\d+: | *(?:\d+/\d+ +)?Test +#\d+: "
        r"|Output from these tests are in: "
    ),
)

ECOSYSTEM = row.Ecosystem(
    name="c",
    homes=row.Homes(caches={"ccache": ("$CCACHE_DIR",)}),
    files=row.FileRules(
        suffixes=words(".c .cc .cpp"),
        settings=words(
            "CMakeLists.txt *.cmake CMakePresets.json CMakeUserPresets.json CTestCustom.*"
        ),
        mergers={
            "CMakeLists.txt": lazily(__name__, "cmake.merge"),
            # All of this one is about tests.
            "CTestCustom.cmake": lambda old, new: None if old == new else old,
            "*.cmake": lazily(__name__, "cmake.merge"),
            "CMake*Presets.json": lazily(__name__, "cmake.merge_presets"),
        },
        built=words(".o .obj .a .so .dylib .exe"),
        caches=words("CMakeFiles/ CTestTestfile.cmake **/Testing/Temporary/"),
        cache_marks=("CMakeCache.txt",),
    ),
    programs=row.Programs(
        compiled_caches=("CCACHE_DIR={}/ccache",), harmless=loader(__name__, "commands.RUNNERS")
    ),
    builds=row.Builds(
        # From config.status on, they are what `configure` and the compiler write.
        files=words("""
            CMakeLists.txt CMake*Presets.json config.status Makefile libtool *.la *.Po *.Plo
        """),
        objects=words("*.o *.lo CMakeCache.txt cmake_install.cmake build.ninja .ninja_*"),
        set_up=lazily(__name__, "cloning.set_up"),
    ),
    source=row.SourceReaders(
        signs=loader(__name__, "source.LANGUAGE"),
        assertions=loader(__name__, "source.ASSERTIONS"),
        suppressions=(
            r"\bNOLINT(?:NEXTLINE|BEGIN)?\b(?:\([^)\n]*\))?",
            r"\b(?:LCOV|GCOVR?)_EXCL_(?:BR_)?(?:LINE|START)\b|\bcppcheck-suppress[\w-]*(?: \w+)?",
            r"#[ \t]*+pragma (?:(?:GCC|clang) diagnostic ignored"
            r"|warning ?\( ?(?:disable|suppress)).*",
        ),
    ),
    results=row.ResultReaders(reporters=(_CTEST,)),
    suggestions=row.Suggestions(test_commands=("ctest",)),
)
