# `make fuzz` runs libFuzzer on the SWC, CSV and JSON readers, each for FUZZ_SECONDS.

FUZZ_SECONDS ?= 60
FUZZERS := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
READER_OBJECTS := $(filter $(BUILD)/objects/fs/format/% $(BUILD)/objects/fs/base/%,$(FS_OBJECTS))

.PHONY: fuzz fuzz-all

fuzz:
	$(MAKE) fuzz-all BUILD=$(BUILD)/fuzz CC=clang CXX=clang++ CFLAGS='-O1 -g' \
		SANITIZE=fuzzer-no-link,address,undefined

fuzz-all: $(addprefix fuzz-,$(FUZZERS))

fuzz-%: $(BUILD)/fuzzers/%
	@mkdir -p $(BUILD)/corpus/$*
	G_SLICE=always-malloc $< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* tests/fuzz/seeds/$*

.PRECIOUS: $(BUILD)/fuzzers/%
$(BUILD)/fuzzers/%: tests/fuzz/%.c $(READER_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(COMPILE) $(FS_FLAGS) -fsanitize=fuzzer $< $(READER_OBJECTS) -o $@ -L$(BUILD) -lbsbstore \
		$(FS_LIBS) -Wl,-rpath,'$$ORIGIN/..'
