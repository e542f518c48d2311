"""Python."""

import posixpath

from ralph_server.ecosystems import row
from ralph_server.ecosystems.languages.python import environment
from ralph_server.ecosystems.row import lazily, loader, parser, words
from ralph_server.host.sandbox.user_places import DATA, STATE


def _module_run(call: list[str]) -> list[str] | None:
    runs_module = posixpath.basename(call[0]).startswith("python") and "-m" in call[1:-1]
    return call[call.index("-m") + 1 :] if runs_module else None


ECOSYSTEM = row.Ecosystem(
    name="python",
    homes=row.Homes(
        caches={
            "python3": ("$PIP_CACHE_DIR", "$PYTHONPYCACHEPREFIX", "$PRE_COMMIT_HOME"),
            "uv": ("$UV_CACHE_DIR", "$UV_PYTHON_INSTALL_DIR", f"{DATA}/uv/python"),
            "virtualenv": (f"{DATA}/virtualenv",),
            "hatch": (f"{DATA}/hatch/env",),
            "pdm": (f"{STATE}/pdm",),
        }
    ),
    files=row.FileRules(
        suffixes=(".py",),
        # unittest discovers a wider pattern, which would otherwise take in modules like testing.py.
        test_folders=words("**/features/steps/*.py **/features/environment.py"),
        discovered={"unittest": "test*.py"},
        scaffolding=("__init__.py",),
        settings=words("""
            conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py
            pyproject.toml setup.cfg .coveragerc ruff.toml .ruff.toml mypy.ini .mypy.ini .flake8
            pyrightconfig.json sitecustomize.py usercustomize.py behave.ini .behaverc
            /pytest.py /pytest/ /unittest.py /unittest/
        """),
        source_settings=(
            r"(?m)^(?:pythonpath|mypy_path|src) *=(?: *\[[^\]]{0,999}\])?.*\n?(?:[ \t].*\n?)*+",
            r"(?m)^\[(?:tool[.:])?pytest[\w.]*+\]\s*+(?=\[|\Z)",
            r"\bPYTHONPATH=\S+ ",
        ),
        manifests=words("pyproject.toml setup.cfg setup.py"),
        fixture_settings=("conftest.py",),
        mergers={
            "pyproject.toml": lazily(__name__, "settings.merge_pyproject"),
            "setup.cfg": lazily(__name__, "settings.merge_setup"),
        },
        caches=words("""
            __pycache__/ *.pyc .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .tox/ .nox/
            .venv/ .coverage
        """),
        tools_memory=words(".pytest_cache .mypy_cache .ruff_cache .hypothesis .coverage"),
        cache_marks=("pyvenv.cfg",),
        always_kept=words("conftest.py pytest.ini test_*.py *_test.py"),
    ),
    programs=row.Programs(
        compiled_caches=("PYTHONPYCACHEPREFIX=",),
        harmless=loader(__name__, "commands.RUNNERS"),
        variables=environment.own_environment,
        forget_compiled=environment.drop_bytecode,
        interpreters=(r"python[\d.]*",),
        shebangs=(r"python[\d.]*", "uv"),
        script_suffixes=(".py",),
        activators=("bin/activate",),
        wrappers=words("uvx uv poetry pdm pipenv hatch run"),
        wrapper_options=words("""
            --extra --group --only-group --with --from --package --python -p --project --env-file
        """),
        unwrap=_module_run,
        linters=words("ruff flake8 black isort pylint mypy pyright"),
        test_tools=words("pytest tox coverage"),
        settings_options=words("-c --config --config-file --rcfile --cov-config -p"),
        task_runners=words("tox nox"),
    ),
    source=row.SourceReaders(
        signs=loader(__name__, "source.LANGUAGE"),
        assertions=loader(__name__, "source.ASSERTIONS"),
        suppressions=(
            r"#[ \t]*+(?:(?:ruff|flake8): ?)?(?i:noqa)\b(?:: ?[A-Z]+\d+(?:[, ]+[A-Z]+\d+)*)?",
            r"#[ \t]*+(?:type|pyright|ty|pyrefly|ruff): ?(?:ignore|disable)\b(?:\[[^\]\n]*\])?",
            r"#[ \t]*+(?i:pragma:? ?no ?(?:cover|branch))\b",
            r"#[ \t]*+(?:pylint|mypy|pytype): ?(?:disable|skip-file|ignore-errors)[\w=, -]*",
            r"#[ \t]*+(?:nosec|pyre-(?:ignore|fixme)|fmt: ?(?:off|skip)|isort: ?(?:off|skip\w*))\b",
            r"@(?:typing\.)?no_type_check\b",
        ),
        inline_tests=parser(__name__, "doctests.inline_tests"),
        restore_inline=parser(__name__, "doctests.restore_inline"),
        find_tests=parser(__name__, "source.LANGUAGE.find_tests"),
        reported_as=lazily(__name__, "commands.reported_as"),
        id_of_printed=lazily(__name__, "commands.id_of_printed"),
    ),
    results=row.ResultReaders(
        reporters=(environment.REPORTER,),
        test_readers=(
            lazily(__name__, "output.read_pytest"),
            lazily(__name__, "output.read_unittest"),
        ),
        captures_output=True,
        tally=lazily(__name__, "output.tally"),
        lint_totals=(
            r"Found (\d{1,9}) errors?(?:\.| in )",
            r"Found \d+ errors? \(\d+ fixed, (\d{1,9}) remaining",
            r"(\d{1,9}) files? would be reformatted|All checks passed!|Success: no issues found",
        ),
        read_crash=lazily(__name__, "output.read_crash"),
    ),
    packages=row.Packages(
        edited=lazily(__name__, "packages.edited"),
        strays=lazily(__name__, "packages.strays"),
        lock_files={
            "uv.lock": "uv sync",
            "poetry.lock": "poetry sync",
            "pdm.lock": "pdm sync --clean",
            "requirements*.txt": "pip install -r",
        },
        behind_lock=lazily(__name__, "packages.behind_lock"),
    ),
    suggestions=row.Suggestions(
        suggest_tests=lazily(__name__, "commands.tests"),
        suggest_linters=lazily(__name__, "commands.linters"),
        single_test=lazily(__name__, "commands.single_test"),
        launchers=("(?:uv|poetry|pdm|pipenv|hatch) run",),
        test_commands=("(?:python3? -m )?(?:pytest|unittest|tox|nox)", r"python3? manage\.py test"),
    ),
)
