# bubblewrap, and a database server for the test of a check that needs one.

SANDBOX_DEBS := bubblewrap postgresql

.PHONY: sandbox
sandbox:
	@dpkg -s $(SANDBOX_DEBS) >/dev/null 2>&1 || { $(AS_ROOT) apt-get update -qq && $(AS_ROOT) env \
		DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
		$(SANDBOX_DEBS); }
