PYTHON ?= python3
BIN := .venv/bin
# The end-to-end suites, those that drive each language's real tools, and the longest scenarios would
# take this past ten minutes. .ci/run has them.
PYTEST_ARGS ?= -n 3 --dist worksteal $(addprefix --ignore ,$(SLOW_TESTS))
in = $(patsubst %,tests/$(1)/test_%.py,$(2))
SLOW_TESTS := tests/e2e tests/ecosystems/reporters tests/guard_cases tests/compat \
	$(call in,cli,commands no_set_up) \
	$(call in,detached,leaving) \
	$(call in,ecosystems,build_scripts cloning) \
	$(call in,hooks,hooks real_tools) \
	$(call in,jobs,answers kept_work landing property) \
	$(call in,lsp,faults) \
	$(call in,merging,sync) \
	$(call in,runner,authorship completion dependencies head hidden_tests tests_first) \
	$(call in,runner,shipping shipping_caches shipping_property) \
	$(call in,sandbox,real_tools) \
	$(call in,secrets,planted) \
	$(call in,service,damaged_state limits night parking plans repositories undo worktrees) \
	$(call in,verify,checkout checkout_builds checkout_installs checkout_limits) \
	$(call in,verify,edits goal guard guard_tables ledger)
# The tests that start few processes, or none.
QUICK_TESTS := tests/core tests/test_imports.py tests/service/test_grammar.py \
	tests/host/taskfiles tests/host/test_config_files.py tests/host/test_lint.py \
	tests/ecosystems/findings tests/ecosystems/test_contract.py tests/ecosystems/test_package_json.py \
	tests/ecosystems/test_test_functions.py

.PHONY: demo test test-quick lint generate schema bench

demo: .venv/.installed
	@$(BIN)/ralph-server demo

test: lint
	$(BIN)/pytest $(PYTEST_ARGS)

test-quick: lint
	$(BIN)/pytest -q $(QUICK_TESTS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Everything that comes from the declarations in ralph_server/core. The extension's part needs npm.
generate: schema
	$(BIN)/python -m ralph_server.cli.references
	$(MAKE) vscode-generate

schema: .venv/.installed
	$(BIN)/python -m ralph_server.lsp.schema > protocol/schema.json

bench: .venv/.dev
	$(BIN)/python -m tests.bench $(BENCH_ARGS)

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@

# Targets that install the real editors and agents into .tools/.
include $(wildcard make/*.mk)
