"""JavaScript and TypeScript."""

import os

from ralph_server.ecosystems import row
from ralph_server.ecosystems.reports.reporter import Attachment, Reporter
from ralph_server.ecosystems.row import TEST_TASK, lazily, loader, parser, words
from ralph_server.host.sandbox.user_places import DATA, STATE

_PRELOAD = os.path.join(os.path.dirname(__file__), "reporters", "ralph-preload.cjs")
_OPTION = '--require "{}"'.format(_PRELOAD.replace("\\", "\\\\").replace('"', '\\"'))

_SUFFIXES = words(".js .jsx .mjs .mjsx .cjs .cjsx .ts .tsx .mts .mtsx .cts .ctsx")
_TEST_STEMS = words("*[_.]spec *.cy *.e2e *.e2e-spec *.test-d")


def _attach(attachment: Attachment) -> dict[str, str]:
    """Loads reporters/ralph-preload.cjs into every Node program that a check starts."""
    own = attachment.variables.get("NODE_OPTIONS", "")
    return {
        "NODE_OPTIONS": own if _OPTION in own else f"{_OPTION} {own}".rstrip(),
        # A cached task reports no test. And a run that leaves tests out, or tolerates a failure,
        # must not be stored as a pass for the user's own next run.
        "NX_SKIP_NX_CACHE": "true",
        "TURBO_CACHE": "local:,remote:",
        # An old turbo ignores that, and a command's --cache overrides it. So the local cache is a
        # scratch folder, and the remote one has no URL.
        "TURBO_CACHE_DIR": str(attachment.folder / "turbo"),
        "TURBO_API": "off",
        # Otherwise turbo keeps the reporters' variables from its tasks.
        "TURBO_ENV_MODE": "loose",
    }


# A container may be given the variable without the file, and Node's permission model may refuse it.
# turbo refuses TURBO_CACHE beside its older options, such as --no-cache.
_REPORTER = Reporter(
    attach=_attach,
    stopped_it=(
        r"Cannot find module '.*ralph-preload\.cjs'",
        "ERR_ACCESS_DENIED",
        "Cannot set `cache` config",
    ),
)


def _compiles(call: list[str]) -> bool:
    return call[0].endswith("tsc") and "--noEmit" not in call


ECOSYSTEM = row.Ecosystem(
    name="node",
    homes=row.Homes(
        caches={
            "npm": ("${npm_config_cache:-~/.npm}", "$NPM_CONFIG_CACHE"),
            "pnpm": (
                f"{DATA}/pnpm/store",
                "$PNPM_HOME/store",
                "$pnpm_config_store_dir",
                f"{STATE}/pnpm",
            ),
            "yarn": ("~/.yarn/berry", "$YARN_CACHE_FOLDER"),
            "bun": ("~/.bun/install/cache",),
            "deno": ("$DENO_DIR",),
        },
        variables=lazily(__name__, "pnpm_store.variables"),
    ),
    files=row.FileRules(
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
            "package.json": lazily(__name__, "settings.merge_package"),
            "deno.json": lazily(__name__, "settings.merge_deno"),
            "deno.jsonc": lazily(__name__, "settings.merge_deno"),
        },
        source_settings=(
            r"""\b(?:moduleNameMapper|modulePaths|moduleDirectories|paths|baseUrl|rootDir)["']?:"""
            r""" *(?:\{[^{}]{0,999}\}|\[[^\]]{0,999}\]|"[^"]*+"|'[^']*+')""",
            r"""(?<=[{,\s])["'](?=[,\s}])""",
        ),
        manifests=("package.json",),
        caches=words("node_modules/ .eslintcache .turbo/ **/.nx/cache/ **/.nx/workspace-data/"),
        tools_memory=words(".eslintcache .turbo"),
    ),
    programs=row.Programs(
        compiled_caches=("NODE_COMPILE_CACHE={}/node", "BUN_RUNTIME_TRANSPILER_CACHE_PATH={}/bun"),
        harmless=loader(__name__, "commands.RUNNERS"),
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
            words("npm pnpm yarn bun"), lazily(__name__, "settings.read_task")
        ),
    ),
    source=row.SourceReaders(
        signs=loader(__name__, "source.LANGUAGE"),
        assertions=loader(__name__, "source.ASSERTIONS"),
        suppressions=(
            r"(?://|/\*+)[ \t]*+@ts-(?:expect-error|ignore|nocheck)\b",
            r"(?://|/\*)\s*+(?:es|ox|ts)lint[-:]disable[\w-]*(?:[ ,]+(?!--)[\w@/-]+)*",
            r"(?://|/\*)[ \t]*+(?:[cv]8|istanbul|node:coverage) (?:ignore|disable)"
            r"(?! stop)(?: \w+)?",
            r"(?://|/\*)[ \t]*+(?:biome|prettier|deno-lint|deno-coverage)-ignore[\w-]*"
            r"(?: lint[\w/]*)?",
        ),
        find_tests=parser(__name__, "source.LANGUAGE.find_tests"),
        reported_as=lazily(__name__, "commands.reported_as"),
        id_of_printed=lazily(__name__, "commands.id_of_printed"),
    ),
    results=row.ResultReaders(
        reporters=(_REPORTER,),
        test_readers=(
            lazily(__name__, "output.read_mocha"),
            lazily(__name__, "output.read_tap"),
            lazily(__name__, "output.read_spec"),
            lazily(__name__, "output.read_vitest"),
            lazily(__name__, "output.read_jest"),
        ),
        tally=lazily(__name__, "output.tally"),
        lint_readers=(lazily(__name__, "output.read_eslint"),),
        lint_totals=(r"Found (\d{1,9}) errors?(?:\.| in )",),
        read_crash=lazily(__name__, "output.read_crash"),
    ),
    packages=row.Packages(
        edited=lazily(__name__, "packages.edited"),
        strays=lazily(__name__, "packages.strays"),
        # After --package-lock-only, `npm install` may take the old packages to be up to date.
        lock_files={
            "package-lock.json": "npm ci",
            "npm-shrinkwrap.json": "npm ci",
            "pnpm-lock.yaml": "pnpm install",
        },
        behind_lock=lazily(__name__, "packages.behind_lock"),
    ),
    suggestions=row.Suggestions(
        suggest_tests=lazily(__name__, "commands.tests"),
        suggest_linters=lazily(__name__, "commands.linters"),
        single_test=lazily(__name__, "commands.single_test"),
        launchers=("npx", "pnpm exec"),
        test_commands=("jest|vitest|mocha|node --test", f"(?:npm|pnpm|yarn|bun|deno){TEST_TASK}"),
    ),
)
