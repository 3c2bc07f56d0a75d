# The program through which the engine's tests call the library.

DRIVE_SOURCES := $(wildcard tests/engine/drive/*.c)

test-programs: $(BUILD)/tests/engine/drive

$(BUILD)/tests/engine/drive: $(DRIVE_SOURCES) tests/engine/drive/wire.h $(LIBRARY)
	@mkdir -p $(@D)
	$(CLIENT) $(filter-out $<,$(DRIVE_SOURCES)) $(CJSON_CFLAGS) $(CJSON_LIBS)
