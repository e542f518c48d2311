# Tries the lowest version of each direct dependency that pyproject.toml allows.

LOWEST := .venv/lowest
LOWEST_UV := .tools/toolchains/bin/uv
# The quick tests that use those libraries.
LOWEST_TESTS := \
	tests/agents/builtin/test_session.py \
	tests/agents/builtin/test_tools.py \
	tests/cli/test_patches.py \
	tests/core \
	tests/ecosystems/reporters/test_junit.py \
	tests/ecosystems/test_suggest.py \
	tests/ecosystems/test_test_functions.py \
	tests/host/taskfiles \
	tests/host/test_config_files.py \
	tests/lsp/test_protocol.py \
	tests/runner/permissions/test_harmless.py \
	tests/runner/permissions/test_words.py \
	tests/secrets/test_values.py \
	tests/verify/test_flags.py

.PHONY: test-lowest
test-lowest: toolchains
	$(LOWEST_UV) venv -q --clear --python $(PYTHON) $(LOWEST)
	$(LOWEST_UV) pip install -q --python $(LOWEST) --resolution lowest-direct --compile-bytecode -e .
	grep -E '^(hypothesis|jsonschema|pytest[a-z-]*)==' constraints.txt \
		| $(LOWEST_UV) pip install -q --python $(LOWEST) -r -
	$(LOWEST)/bin/ralph-server demo < /dev/null
	@# The schema is generated with the pinned pydantic. Older ones leave out some descriptions.
	$(LOWEST)/bin/pytest -q $(LOWEST_TESTS) -k 'not test_the_schema_has_not_drifted'
