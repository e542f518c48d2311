# Maven, Gradle, CMake, automake and prove, for the tests of their reporters and of the checkout.
# Maven's plugins and JUnit come from Debian, whose /usr/share/maven-repo works with no network.

BUILDERS_DIR := .tools/builders
BUILDERS_PACKAGES := openjdk=17 maven=3.9.16 gradle=9.3.1 cmake=4.4.4
BUILDERS_DEBS := perl junit4 libsurefire-java libmaven-compiler-plugin-java \
	libmaven-resources-plugin-java libmaven-jar-plugin-java libmaven-install-plugin-java automake

.PHONY: builders
builders: $(BUILDERS_DIR)/.installed
	@dpkg -s $(BUILDERS_DEBS) >/dev/null 2>&1 || { $(AS_ROOT) apt-get update -qq && $(AS_ROOT) env \
		DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
		$(BUILDERS_DEBS); }

$(BUILDERS_DIR)/.installed: make/builders.mk
	micromamba create -y -q -p $(CURDIR)/$(BUILDERS_DIR) --override-channels -c conda-forge \
		$(BUILDERS_PACKAGES)
	@touch $@
