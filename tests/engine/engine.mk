# The program through which the engine's tests call the library.

DRIVE_SOURCES := $(wildcard tests/engine/drive/*.c)
C_FILES += $(wildcard tests/engine/drive/*)

test-programs: $(BUILD)/tests/engine/drive
lint-c: $(DRIVE_SOURCES:%=$(BUILD)/tidy/%.ok)

$(BUILD)/tests/engine/drive: $(DRIVE_SOURCES) tests/engine/drive/wire.h $(LIBRARY)
	@mkdir -p $(@D)
	$(CLIENT) $(filter-out $<,$(DRIVE_SOURCES)) $(call cflags_of,libcjson) $(call libs_of,libcjson)
