# Tests, fuzzers and linters. docs/testing.md says how to write and pick them.

UNIT_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(shell find tests/unit -name '*_test.c'))
FUZZ_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*_fuzz.c))
TEST_SUPPORT := $(call objects,$(call sources,tests/support))
TEST_LIBRARIES := $(BUILD)/libmonitor.a $(LIBRARIES) $(BUILD)/libllhttp.a
FUZZ_SECONDS ?= 60

# Versions disagree on layout. Debian 12 and 13 both have this one.
CLANG_FORMAT := clang-format-19

$(BUILD)/libsupport.a: $(TEST_SUPPORT)

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/libsupport.a $(TEST_LIBRARIES)
	$(call link,-lcmocka $(HUTCH_LIBS) $(GATE_LIBS))

$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(TEST_LIBRARIES)
	$(call link,-fsanitize=fuzzer $(HUTCH_LIBS) $(GATE_LIBS))

$(BUILD)/tests/fuzz/output_fuzz: ALL_LDFLAGS += -Wl,--wrap=process_capture

ifeq ($(MODE),sanitize)
$(BUILD)/bin/hutch-launch $(BUILD)/bin/hutch-build: $(call objects,tests/support/leaks.c)
endif

units: $(UNIT_PROGRAMS)
fuzzers: $(FUZZ_PROGRAMS)

# The runner asks make for the programs that the chosen tests need.
check: ## the quick tests: units, and cases that need no network and no kernel (T=NAME picks some)
	@scripts/install-packages build check
	@tests/run -m quick $(T)

test: ## install what is missing, then run the linters and every test but the slow ones (T=NAME picks some)
	@scripts/install-packages build check test make-lab
	@tests/run $(T)

test-all: ## the same with the slow tests, which take hours
	@scripts/install-packages build check test make-lab
	@tests/run --slow $(T)

lab: ## a shell in an emulated Debian machine that has KVM (DEBIAN=12 or 13)
	@scripts/install-packages build make-lab
	@$(MAKE) -j$(JOBS) all
	@tests/lab/shell $(DEBIAN)

fuzz: ## run each fuzzer for FUZZ_SECONDS (T=NAME picks some)
	@tests/run -rP --fuzz-seconds $(FUZZ_SECONDS) $(if $(T),$(addprefix tests/fuzz/,$(T)),tests/fuzz)

C_FILES = $(shell find $(filter-out build/,$(wildcard */)) -name '*.[ch]')
TIDY_STAMPS = $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(or $(F),$(C_FILES))))

format: ## format the C and Python sources (F=FILE picks some)
	@$(CLANG_FORMAT) -i $(filter %.c %.h,$(or $(F),$(C_FILES)))
	$(if $(F),,if command -v ruff >/dev/null; then ruff format --quiet; fi)

lint: ## clang-format, clang-tidy, shellcheck, ruff and mypy
	@tests/run tests/lint

check-format:
	@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)

tidy: $(TIDY_STAMPS)

# The node budget bounds the analyzer's search in each function, and with it the linter's time.
$(BUILD)/tidy/%.ok: %.c .clang-tidy | $(GENERATED)
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(LANGUAGE) -Xclang -analyzer-config -Xclang max-nodes=20000 \
		>$@.log 2>&1 || { cat $@.log; exit 1; }
	@mv $@.log $@

.PHONY: units fuzzers check test test-all lab fuzz format lint check-format tidy
