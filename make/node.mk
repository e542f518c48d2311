# The JavaScript programs that the reporters are tested against. These run on Node 20.

NODE_RUNNERS := .tools/node-runners/.installed
NODE_TOOLS := .tools/node-tools/.installed
PNPM := .tools/pnpm/.installed

.PHONY: node-runners
node-runners: $(NODE_RUNNERS) $(NODE_TOOLS) $(PNPM)

$(NODE_RUNNERS): PACKAGES := jest@30.5.2 mocha@11.8.0 vitest@4.1.12
$(NODE_TOOLS): PACKAGES := nx@24.2.1 turbo@2.11.18 deno@2.9.6 bun@1.5.0
$(PNPM): PACKAGES := pnpm@12.31.0

$(NODE_RUNNERS) $(NODE_TOOLS) $(PNPM): make/node.mk
	mkdir -p $(@D)
	npm install --prefix "$$(cd $(@D) && pwd -P)" --ignore-scripts --no-save \
		--no-package-lock --no-audit --no-fund --loglevel=error $(PACKAGES)
	@touch $@
