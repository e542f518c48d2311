"""JavaScript and TypeScript."""

from ralph_server.ecosystems.languages.node.reporting import REPORTER
from ralph_server.ecosystems.row import (
    TEST_TASK,
    Ecosystem,
    FileRules,
    Programs,
    ResultReaders,
    SourceReaders,
    Suggestions,
    lazily,
    loader,
    words,
)

_SUFFIXES = words(".js .jsx .mjs .mjsx .cjs .cjsx .ts .tsx .mts .mtsx .cts .ctsx")
_TEST_STEMS = words("*[_.]spec *.cy *.e2e *.e2e-spec *.test-d")


def _compiles(call: list[str]) -> bool:
    return call[0].endswith("tsc") and "--noEmit" not in call


ECOSYSTEM = Ecosystem(
    name="node",
    files=FileRules(
        suffixes=_SUFFIXES,
        test_names=tuple(stem + suffix for stem in _TEST_STEMS for suffix in _SUFFIXES),
        test_folders=words("__tests__/ __mocks__/ cypress/"),
        test_data=words("__fixtures__/ __snapshots__/ *.snap"),
        settings=words("""
            package.json .npmrc jest.config.* jest.setup.* vitest.config.* vitest.setup.*
            vitest.workspace.* vite.config.* setupTests.* .mocharc* playwright.config.*
            tsconfig*.json eslint.config.* .eslintrc* .eslintignore mocha.opts .taprc ava.config.*
            .c8rc* c8.config.* .nycrc* nyc.config.* jest-preset.* vitest.projects.* node.config.json
            jasmine.json jasmine.mjs karma.conf.* cypress.config.* cypress.json wdio.conf.*
            biome.json biome.jsonc cucumber.js cucumber.[cm]js cucumber.json cucumber.yml
            cucumber.yaml deno.json deno.jsonc bunfig.toml turbo.json turbo.jsonc nx.json
            project.json .nxignore lerna.json
        """),
        mergers={
            "package.json": lazily(__name__, "package.merge"),
            "deno.json": lazily(__name__, "deno.merge"),
            "deno.jsonc": lazily(__name__, "deno.merge"),
        },
        source_settings=(
            r"""\b(?:moduleNameMapper|modulePaths|moduleDirectories|paths|baseUrl|rootDir)["']?:"""
            r""" *(?:\{[^{}]{0,999}\}|\[[^\]]{0,999}\]|"[^"]*+"|'[^']*+')""",
            r"""(?<=[{,\s])["'](?=[,\s}])""",
        ),
        manifests=("package.json",),
        caches=words("node_modules/ .eslintcache .turbo/ **/.nx/cache/ **/.nx/workspace-data/"),
    ),
    programs=Programs(
        harmless=loader(__name__, "harmless.RUNNERS"),
        interpreters=words("node tsx deno bun"),
        shebangs=words("node deno bun"),
        script_suffixes=(".js",),
        wrappers=("npx",),
        wrapper_options=words("--package -p"),
        linters=words("eslint prettier biome tsc"),
        also_builds=_compiles,
        test_tools=words("jest vitest mocha playwright"),
        settings_options=words("-c --config -p --project"),
        task_runners=words("npm pnpm yarn bun deno nx turbo"),
        task_files=("package.json",),
        task_readers=dict.fromkeys(
            words("npm pnpm yarn bun"), lazily(__name__, "package.read_task")
        ),
    ),
    source=SourceReaders(
        signs=loader(__name__, "signs.LANGUAGE"),
        find_tests=lazily(__name__, "source.find_tests"),
        reported_as=lazily(__name__, "source.reported_as"),
        id_of_printed=lazily(__name__, "source.id_of_printed"),
    ),
    results=ResultReaders(
        reporters=(REPORTER,),
        test_readers=(
            lazily(__name__, "runners.read_mocha"),
            lazily(__name__, "builtin.read_tap"),
            lazily(__name__, "builtin.read_spec"),
            lazily(__name__, "runners.read_vitest"),
            lazily(__name__, "runners.read_jest"),
        ),
        tallies=(
            lazily(__name__, "runners.tally_jest_and_vitest"),
            lazily(__name__, "runners.tally_mocha"),
            lazily(__name__, "builtin.tally"),
        ),
        lint_readers=(lazily(__name__, "eslint.read"),),
        lint_totals=(r"Found (\d{1,9}) errors?(?:\.| in )",),
        read_crash=lazily(__name__, "stacks.read_crash"),
    ),
    suggestions=Suggestions(
        suggest_tests=lazily(__name__, "commands.tests"),
        suggest_linters=lazily(__name__, "commands.linters"),
        single_test=lazily(__name__, "commands.single_test"),
        launchers=("npx", "pnpm exec"),
        test_commands=("jest|vitest|mocha|node --test", f"(?:npm|pnpm|yarn|bun|deno){TEST_TASK}"),
    ),
)
