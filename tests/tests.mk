# The tests and the linters. A C file in a folder of tests/ is a program that uses the library, or,
# if its name starts with preload_, a library for LD_PRELOAD.

TOOLS := $(VENVS)/bsb7/bin
PYTEST_FLAGS ?= -n 3
TEST_SOURCES := $(filter-out tests/fuzz/%,$(wildcard tests/*/*.c))
PRELOAD_SOURCES := $(wildcard tests/*/preload_*.c)
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(filter-out $(PRELOAD_SOURCES),$(TEST_SOURCES))) \
	$(patsubst %.c,$(BUILD)/%.so,$(PRELOAD_SOURCES))

.PHONY: venvs have-venvs test-programs test lint lint-format lint-python lint-c

$(BUILD)/tests/%: tests/%.c $(LIBRARY)
	@mkdir -p $(@D)
	$(CLIENT) -ldl

$(BUILD)/tests/%.so: tests/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(COMMON) $(CFLAGS) -MMD -MP -shared -fPIC $< -o $@ -ldl

venvs: $(VENVS)/bsb7/installed $(VENVS)/bsb8/installed

$(VENVS)/%/installed: tests/requirements-%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --upgrade --requirement $<
	touch $@

have-venvs: | $(AFTER_DEPS)
	@test -f $(VENVS)/bsb7/installed -a -f $(VENVS)/bsb8/installed || \
		{ echo "BSB is not installed in $(VENVS): run 'make deps' first" >&2; exit 1; }

test-programs: all examples $(TEST_PROGRAMS)

test: have-venvs test-programs
	BUILD=$(abspath $(BUILD)) VENVS=$(abspath $(VENVS)) SANITIZE=$(SANITIZE) MPIRUN=$(MPIRUN) \
		MPI_FLAGS='$(CPPFLAGS) $(MPI_CFLAGS) $(LDFLAGS) $(MPI_LIBS)' \
		$(TOOLS)/pytest $(PYTEST_FLAGS) $(or $(TESTS),tests)

C_FILES := $(call files_in,engine fs tests contrib,*.c *.cc *.h)
# The first flag drops the count of warnings in system headers. The second stands in for a slow check.
# The others end the analyzer's search of a function sooner, as it otherwise takes as long as the tests.
TIDY_FLAGS := -fno-caret-diagnostics -Wreserved-identifier -Xclang -analyzer-config -Xclang max-nodes=15000
TIDY := clang-tidy --quiet $(addprefix --extra-arg=,$(TIDY_FLAGS))

lint: lint-format lint-python lint-c

lint-format: | $(AFTER_DEPS)
	clang-format --dry-run --Werror $(C_FILES)

lint-python: have-venvs
	$(TOOLS)/ruff check
	$(TOOLS)/ruff format --check
	$(if $(shell find contrib -name '*.py'),$(TOOLS)/mypy --config-file .mypy.ini)

lint-c: $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c %.cc,$(C_FILES)))

$(BUILD)/tidy/%.c.ok: %.c .clang-tidy | $(AFTER_DEPS)
	@$(TIDY) $< -- -std=gnu11 $(COMMON) $(if $(filter fs/% tests/fuzz/% tests/view/%,$<),$(FS_FLAGS),$(ENGINE_FLAGS) $(CJSON_CFLAGS))
	@mkdir -p $(@D) && touch $@

$(BUILD)/tidy/%.cc.ok: %.cc .clang-tidy | $(AFTER_DEPS)
	@$(TIDY) $< -- -std=c++17 $(COMMON) -Ifs
	@mkdir -p $(@D) && touch $@
