# `make` builds the program and the library. docs/building.md lists the targets and the variables.

BUILD ?= build
VENVS ?= .venv
PYTHON ?= /usr/bin/python3
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)

# Point these at a cluster's own modules. They expand late, so that `make deps all` works.
HDF5_PACKAGE ?= hdf5-openmpi
MPI_PACKAGE ?= ompi-c
cflags_of = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $1))
libs_of = $(shell $(PKG_CONFIG) --libs $1)
HDF5_CFLAGS ?= $(call cflags_of,$(HDF5_PACKAGE))
HDF5_LIBS ?= $(call libs_of,$(HDF5_PACKAGE))
MPI_CFLAGS ?= $(call cflags_of,$(MPI_PACKAGE))
MPI_LIBS ?= $(call libs_of,$(MPI_PACKAGE))
MPIRUN ?= mpirun

# The files in the folders of $1, and in their folders, that match a pattern of $2.
files_in = $(wildcard $(foreach top,$1,$(addprefix $(top)/*/,$2) $(addprefix $(top)/*/*/,$2)))

VERSION := $(shell sed -n 's/.*BSB_VERSION "\(.*\)"/\1/p' engine/include/bsbstore.h)
SONAME := libbsbstore.so.0
LIBRARY := $(BUILD)/libbsbstore.so
PROGRAM := $(BUILD)/bsbfs

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wno-unused-parameter $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
COMMON = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iengine/include -pthread $(WARNINGS) $(CPPFLAGS)
COMPILE = $(CC) -std=gnu11 $(COMMON) $(SANITIZERS) $(CFLAGS) -MMD -MP
LINK_FLAGS = -pthread -Wl,--as-needed $(SANITIZERS) $(LDFLAGS)

ENGINE_PACKAGES := libcjson libxxhash libmd uuid
ENGINE_FLAGS = -Iengine $(HDF5_CFLAGS) $(MPI_CFLAGS) $(call cflags_of,$(ENGINE_PACKAGES))
ENGINE_LIBS = $(HDF5_LIBS) $(MPI_LIBS) $(call libs_of,$(ENGINE_PACKAGES)) -lunistring -lm
ENGINE_OBJECTS := $(patsubst %.c,$(BUILD)/objects/%.o,$(call files_in,engine,*.c))

FS_PACKAGES := fuse3 glib-2.0 libcjson libxxhash
FS_FLAGS = -Ifs -DFUSE_USE_VERSION=312 $(call cflags_of,$(FS_PACKAGES))
FS_LIBS = $(call libs_of,$(FS_PACKAGES)) -lcsv -lstdc++ -lm
FS_SOURCES := $(call files_in,fs,*.c *.cc)
FS_OBJECTS := $(patsubst %,$(BUILD)/objects/%.o,$(basename $(FS_SOURCES)))

# A program of one source file that uses the library.
CLIENT = $(COMPILE) $(MPI_CFLAGS) $< -o $@ $(LINK_FLAGS) -L$(BUILD) -lbsbstore $(MPI_LIBS) -lm \
	-Wl,-rpath,'$$ORIGIN/..:$$ORIGIN/../..'
EXAMPLES := $(patsubst contrib/%.c,$(BUILD)/%,$(wildcard contrib/examples/*.c))

# With `deps` among the goals, nothing is compiled before it has run.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

.PHONY: all examples demo deps clean
.DELETE_ON_ERROR:

all: $(LIBRARY) $(PROGRAM)
examples: $(EXAMPLES)

$(BUILD)/objects/engine/%.o: engine/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) $(ENGINE_FLAGS) -fPIC -fvisibility=hidden -c $< -o $@

$(BUILD)/objects/fs/%.o: fs/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) $(FS_FLAGS) -c $< -o $@

$(BUILD)/objects/fs/%.o: fs/%.cc | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(COMMON) $(SANITIZERS) $(CXXFLAGS) -MMD -MP -Ifs -c $< -o $@

$(LIBRARY).$(VERSION): $(ENGINE_OBJECTS)
	$(CC) -shared -Wl,-soname,$(SONAME) $(LINK_FLAGS) $^ -o $@ $(ENGINE_LIBS)

$(LIBRARY): $(LIBRARY).$(VERSION)
	ln -sf $(<F) $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

LINK_PROGRAM = $(CC) $(LINK_FLAGS) $(FS_OBJECTS) -L$(BUILD) -lbsbstore $(FS_LIBS)

$(PROGRAM): $(FS_OBJECTS) $(LIBRARY)
	$(LINK_PROGRAM) -o $@ -Wl,-rpath,'$$ORIGIN'

$(BUILD)/examples/%: contrib/examples/%.c $(LIBRARY)
	@mkdir -p $(@D)
	$(CLIENT)

demo: all examples
	@contrib/examples/demo.sh $(BUILD)

# The demo needs no Python, so `make deps demo` leaves out what only the tests use.
deps:
ifeq ($(sort $(MAKECMDGOALS)),demo deps)
	contrib/packaging/install-packages.sh contrib/packaging/debian-packages.txt
else
	contrib/packaging/install-packages.sh contrib/packaging/debian-packages.txt tests/debian-packages.txt
	$(MAKE) venvs
endif

clean:
	rm -rf $(BUILD)

include tests/tests.mk $(wildcard tests/*/*.mk contrib/*/*.mk)
-include $(call files_in,$(BUILD) $(BUILD)/objects/*,*.d)
