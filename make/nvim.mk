# The Neovim releases that tests/e2e/nvim drives, and the Lua linters, from conda-forge.

NVIM_VERSIONS := 0.11.7 0.12.2
NVIM_NEWEST := .tools/nvim-$(lastword $(NVIM_VERSIONS))
LUA_LINT := .tools/lua-lint
LUA_LINT_PACKAGES := stylua=2.5.2 lua-language-server=3.17.1
MICROMAMBA ?= micromamba
NVIM_INSTALL = $(MICROMAMBA) create --yes --quiet --override-channels -c conda-forge --prefix

.PHONY: nvim nvim-lint nvim-format nvim-tags
nvim: $(NVIM_VERSIONS:%=.tools/nvim-%/bin/nvim)

.tools/nvim-%/bin/nvim:
	@command -v $(MICROMAMBA) >/dev/null || { echo "make nvim needs micromamba on PATH."; exit 1; }
	$(NVIM_INSTALL) "$(CURDIR)/.tools/nvim-$*" nvim=$*

$(LUA_LINT)/bin/stylua:
	$(NVIM_INSTALL) "$(CURDIR)/$(LUA_LINT)" $(LUA_LINT_PACKAGES)

nvim-lint: $(LUA_LINT)/bin/stylua $(NVIM_NEWEST)/bin/nvim
	$(LUA_LINT)/bin/stylua --search-parent-directories --check ralph_server/nvim
	VIMRUNTIME="$(CURDIR)/$(NVIM_NEWEST)/share/nvim/runtime" $(LUA_LINT)/bin/lua-language-server \
		--check ralph_server/nvim --checklevel Warning \
		--logpath $(LUA_LINT)/log --metapath $(LUA_LINT)/meta

nvim-format: $(LUA_LINT)/bin/stylua
	$(LUA_LINT)/bin/stylua --search-parent-directories ralph_server/nvim

# The tags are committed, because nothing runs :helptags on an installed Python package.
nvim-tags: $(NVIM_NEWEST)/bin/nvim
	$< --clean --headless -c 'helptags ralph_server/nvim/doc' -c quit
