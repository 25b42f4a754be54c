# `make prove-permissions`: docs/permissions.md. A slice that has passed is not run again until the
# program or its tests change.
.PHONY: prove-permissions

PERMISSIONS = $(BUILD)/permissions
PERMISSION_TESTS = tests/e2e/test_permissions.py
PERMISSION_INPUTS = $(BUILD)/unstall $(PERMISSION_TESTS) tests/e2e/harness_users.py
PERMISSION_SLICES = $(addprefix $(PERMISSIONS)/,here yama-1 yama-2 yama-3 cgroup-v2)
# Emulation is slow enough without several tests at a time.
IN_GUEST = scripts/in-guest $(PERMISSIONS)/kernel env UNSTALL_BUILD=$(BUILD) \
    UNSTALL_TEST_ENVS=$(UNSTALL_TEST_ENVS)
GUEST_PYTEST = $(TOOLS)/pytest -q -ra --tb=short --color=no -p no:cacheprovider

prove-permissions: venv all
	@[ "$$(id -u)" = 0 ] || { echo "Only root can become the other users." >&2; exit 1; }
	@scripts/install-packages guest
	@mkdir -p $(PERMISSIONS)
	@$(MAKE) $(PERMISSION_SLICES)

$(PERMISSIONS)/here: $(PERMISSION_INPUTS)
	UNSTALL_BUILD=$(BUILD) UNSTALL_TEST_HEALTHY=all $(PYTEST) $(PERMISSION_TESTS)
	@touch $@

# Scope 2 is where a user's watcher has only /proc, so all the healthy jobs run there.
$(PERMISSIONS)/yama-%: $(PERMISSION_INPUTS)
	$(IN_GUEST) UNSTALL_TEST_HEALTHY=$(if $(filter 2,$*),all) \
	    sh -c 'sysctl kernel.yama.ptrace_scope=$* && $(GUEST_PYTEST) $(PERMISSION_TESTS)'
	@touch $@

$(PERMISSIONS)/cgroup-v2: $(PERMISSION_INPUTS)
	$(IN_GUEST) $(GUEST_PYTEST) tests/e2e/test_jobs.py -k 'test_run and oom_'
	@touch $@
