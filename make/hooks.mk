# The real programs that git hooks are tested with, and a git that has hooks in its settings.

HOOK_TOOLS := $(CURDIR)/.tools/hooks

.PHONY: hooks
hooks: .tools/hooks/.installed

.tools/hooks/.installed: make/hooks.mk
	rm -rf $(HOOK_TOOLS)
	mkdir -p $(HOOK_TOOLS)/node
	$(PYTHON) -m venv $(HOOK_TOOLS)/python
	$(HOOK_TOOLS)/python/bin/pip install -q pre-commit==4.7.0
	npm install --prefix "$$(cd $(HOOK_TOOLS)/node && pwd -P)" --ignore-scripts --no-save \
		--no-package-lock --no-audit --no-fund --loglevel=error husky@9.1.7 lint-staged@16.3.4 \
		@commitlint/cli@20.4.4 @commitlint/config-conventional@20.5.3
	micromamba create -y -q -p $(HOOK_TOOLS)/git --override-channels -c conda-forge git=2.56.0
	@touch $@
