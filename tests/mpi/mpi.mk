$(BUILD)/tests/mpi/% $(BUILD)/tests/trace/%: private LINK_FLAGS += -Wl,-rpath,'$$ORIGIN/../..'
