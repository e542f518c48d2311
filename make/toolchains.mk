# Real toolchains for the test guard's cargo, go and uv tests.

.PHONY: toolchains
toolchains: .tools/toolchains/.installed

.tools/toolchains/.installed: make/toolchains.mk
	micromamba create -y -q -p $(CURDIR)/.tools/toolchains --override-channels -c conda-forge go-nocgo rust uv
	@touch $@
