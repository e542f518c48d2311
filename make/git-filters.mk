# git-crypt and Git LFS, for the tests of repositories that use them.

GIT_FILTERS_DEBS := git-crypt git-lfs

.PHONY: git-filters
git-filters:
	@dpkg -s $(GIT_FILTERS_DEBS) >/dev/null 2>&1 || { $(AS_ROOT) apt-get update -qq && $(AS_ROOT) env \
		DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
		$(GIT_FILTERS_DEBS); }
