# The program in docs/mpi.md.

test-programs: $(BUILD)/tests/mpi/documented

$(BUILD)/tests/mpi/documented.c: docs/mpi.md
	@mkdir -p $(@D)
	sed -n '/^```c$$/,/^```$$/{/^```/!p}' $< >$@

$(BUILD)/tests/mpi/documented: $(BUILD)/tests/mpi/documented.c $(LIBRARY)
	$(CLIENT)
