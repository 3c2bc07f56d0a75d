# `make bench` runs the benchmark. BENCH_FLAGS=--help lists its options.

.PHONY: bench bench-programs

bench-programs: all $(BUILD)/bench/workload $(BUILD)/bench/python/installed
test-programs: $(BUILD)/bench/workload
test: $(BUILD)/bench/python/installed

$(BUILD)/bench/workload: contrib/bench/workload.c $(LIBRARY)
	@mkdir -p $(@D)
	$(CLIENT)

# The plugin, around this build of the library and outside BSB's environments.
$(BUILD)/bench/python/installed: engine/include/bsbstore.h $(shell find contrib/python -name '*.py') \
		| have-venvs $(PROGRAM)
	BSBSTORE_LIBRARY=$(abspath $(LIBRARY)) $(TOOLS)/pip install --quiet --no-deps --upgrade \
		--target $(@D) contrib/python
	ln -sf $(abspath $(LIBRARY)) $(@D)/bsbstore/libbsbstore.so.0
	ln -sf $(abspath $(PROGRAM)) $(@D)/bsbstore/bsbfs
	touch $@

bench: bench-programs
	$(TOOLS)/python contrib/bench/run.py --build $(BUILD) --venvs $(VENVS) --mpirun $(MPIRUN) $(BENCH_FLAGS)
