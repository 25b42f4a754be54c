# CMake does the building; this file gives each task a short name.

BUILD ?= build
BUILD_JOBS ?= $(shell nproc)
# Live tests mostly wait, so more of them run at a time than there are cores.
TEST_JOBS ?= 8
UNSTALL_TEST_ENVS ?= $(HOME)/.cache/unstall-test
export UNSTALL_TEST_ENVS

TOOLS = $(UNSTALL_TEST_ENVS)/venv/bin
PYTEST = $(TOOLS)/pytest -q -ra -n $(TEST_JOBS) --maxschedchunk 1 $(PYTEST_FLAGS)
C_FILES = $(shell find src tests -name '*.[ch]')
TIDY_FILES = $(shell find src tests/unit tests/tools tests/fuzz -name '*.c')
SHELL_FILES = $(shell grep -rlE '^.!.*\b(ba)?sh$$' .ci data examples scripts tests)

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all deps demo test test-full test-all test-frameworks lint sanitize fuzz format clean
.PHONY: manual soak bench bench-pod bench-recovery bench-logs venv conda-envs heavy-envs
.PHONY: prove-right prove-trainers prove-quiet

# $(call compile,FOLDER,CMAKE OPTIONS[,TARGETS])
define compile
	@scripts/check-toolchain
	@cmake -S . -B $(1) --log-level=WARNING $(2) >/dev/null
	@cmake --build $(1) --parallel $(BUILD_JOBS) $(3:%=--target %)
endef

all:
	$(call compile,$(BUILD))

deps:
	@scripts/install-packages build

demo: deps all
	@scripts/install-packages demo
	@scripts/demo $(BUILD)/unstall

venv:
	@scripts/install-packages build test
	@scripts/make-venv $(UNSTALL_TEST_ENVS)/venv scripts/requirements.txt

conda-envs:
	@scripts/make-conda-envs $(UNSTALL_TEST_ENVS)

test: venv
	$(call compile,$(BUILD),-DUNSTALL_TESTS=ON)
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error
	UNSTALL_BUILD=$(BUILD) $(PYTEST) -m 'not full and not heavy and not install'

# Only the tests that `test` leaves out.
test-full: venv conda-envs
	$(call compile,$(BUILD),-DUNSTALL_TESTS=ON)
	UNSTALL_BUILD=$(BUILD) $(PYTEST) -m full

test-all: test test-full

heavy-envs:
	@scripts/make-conda-envs $(UNSTALL_TEST_ENVS) frameworks tensorflow
	@scripts/make-venv $(UNSTALL_TEST_ENVS)/trainers scripts/requirements-trainers.txt

# About 16 GB of environments. Each job is several processes that import a large framework.
test-frameworks: TEST_JOBS = 2
test-frameworks: venv heavy-envs
	$(call compile,$(BUILD),-DUNSTALL_TESTS=ON)
	@scripts/make-venv $(UNSTALL_TEST_ENVS)/xla scripts/requirements-xla.txt
	UNSTALL_BUILD=$(BUILD) $(PYTEST) -m heavy

# 20 faults for each of two real jobs. test-all has a short version.
SEED ?= 1
soak: venv all
	@scripts/make-conda-envs $(UNSTALL_TEST_ENVS) frameworks
	UNSTALL_BUILD=$(BUILD) $(TOOLS)/python tests/e2e/soak.py --seed $(SEED)

# Each call is a slice of at most 30 minutes, and goes on from the last.
prove-right: venv all
	@scripts/make-conda-envs $(UNSTALL_TEST_ENVS) frameworks
	UNSTALL_BUILD=$(BUILD) $(TOOLS)/python tests/e2e/prove_right.py --seed $(SEED)

prove-trainers prove-quiet: prove-%: venv all heavy-envs
	UNSTALL_BUILD=$(BUILD) $(TOOLS)/python tests/e2e/prove_$*.py --seed $(SEED)

# The trials of docs/harm.md. Results are kept in $(BUILD)/proof; run it again until it ends with 0.
.PHONY: prove-harm
prove-harm: venv
	$(call compile,$(BUILD),-DUNSTALL_TESTS=ON,unstall job_endurance native_dump wrap_old_kernel)
	@scripts/make-conda-envs $(UNSTALL_TEST_ENVS) frameworks
	UNSTALL_BUILD=$(BUILD) $(TOOLS)/python tests/e2e/prove_harm.py

lint: venv
	@scripts/install-packages lint
	clang-format --dry-run --Werror $(C_FILES)
	$(TOOLS)/ruff format --check
	$(TOOLS)/ruff check
	$(TOOLS)/mypy python $(wildcard scripts/*.py scripts/manual/*.py scripts/layers/*.py bench/*.py)
	shellcheck $(SHELL_FILES) share/bash-completion/completions/unstall
	$(call compile,$(BUILD)-lint,-DUNSTALL_TESTS=ON -DUNSTALL_WERROR=ON)
	$(TOOLS)/python -B scripts/layers/check.py $(BUILD)-lint
	@echo clang-tidy
	@echo $(TIDY_FILES) | xargs -n 1 -P $(BUILD_JOBS) \
	    clang-tidy --quiet --extra-arg=-fno-caret-diagnostics -p $(BUILD)-lint

sanitize: venv
	$(call compile,$(BUILD)-asan,-DUNSTALL_TESTS=ON -DUNSTALL_SANITIZE=ON)
	ctest --test-dir $(BUILD)-asan --output-on-failure --no-tests=error
	@# A sanitizer's usual status, 1, is also that of `why` with a finding.
	ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
	    UNSTALL_BUILD=$(BUILD)-asan $(PYTEST) -m 'not full and not heavy' -k 'test_replay or every_recording'

# Each call is a slice of at most 30 minutes, and goes on from the last. See docs/fuzzing.md.
FUZZ_BUILD = -DCMAKE_C_COMPILER=clang -DUNSTALL_SANITIZE=ON -DUNSTALL_FUZZ=ON \
    -DCMAKE_BUILD_TYPE=Fuzz "-DCMAKE_C_FLAGS=-O1 -gline-tables-only"
fuzz:
	@scripts/install-packages build demo fuzz
	$(call compile,$(BUILD)-fuzz,$(FUZZ_BUILD),fuzzers)
	python3 scripts/fuzz.py $(BUILD)-fuzz $(TARGETS) --jobs $(BUILD_JOBS) $(FUZZ_FLAGS)

# Side by side with py-spy and pystack. Every table is printed, even after a target is missed.
PEERS = $(UNSTALL_TEST_ENVS)/peers
TORCH_PYTHON = $(UNSTALL_TEST_ENVS)/frameworks/bin/python
bench: all
	@scripts/make-conda-envs $(UNSTALL_TEST_ENVS) frameworks
	@scripts/make-venv $(PEERS) scripts/requirements-peers.txt
	@missed=0; \
	for script in versus stop_time watch_cost; do \
	    $(TORCH_PYTHON) bench/$$script.py $(BUILD)/unstall $(PEERS)/bin || missed=1; echo; \
	done; \
	$(TORCH_PYTHON) bench/overhead.py $(BUILD)/unstall && exit $$missed

bench-pod: venv
	$(call compile,$(BUILD),-DUNSTALL_TESTS=ON)
	UNSTALL_BUILD=$(BUILD) $(TOOLS)/python bench/pod_scale.py
	UNSTALL_BUILD=$(BUILD) $(TOOLS)/python bench/check_time.py

bench-logs: all
	@scripts/install-packages bench
	python3 bench/logs_speed.py $(BUILD)/unstall

# The longest wait for a recovery, in seconds.
CAP ?= 480
bench-recovery: venv all
	@scripts/make-conda-envs $(UNSTALL_TEST_ENVS) frameworks
	UNSTALL_BUILD=$(BUILD) $(TOOLS)/python bench/recovery_time.py --cap $(CAP)

# The manual page, the completions and docs/causes.md, after a change to a --help or data/causes.
manual: all
	python3 -B scripts/manual/generate.py $(BUILD)/unstall .

format: venv
	@scripts/install-packages lint
	clang-format -i $(C_FILES)
	$(TOOLS)/ruff check --select I --fix
	$(TOOLS)/ruff format

clean:
	rm -rf $(BUILD) $(BUILD)-lint $(BUILD)-asan $(BUILD)-aarch64 $(BUILD)-fuzz dist
	rm -rf .pytest_cache .mypy_cache .ruff_cache

include scripts/packages.mk
include scripts/permissions.mk
