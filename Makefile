# `make` builds the program and the library. docs/building.md lists the targets and the variables.

BUILD ?= $(if $(SERIAL),build/serial,build)
VENVS ?= .venv
PYTHON ?= /usr/bin/python3
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)

# Each library has NAME_CFLAGS and NAME_LIBS, which come from pkg-config unless they are set. They
# expand late, so that `make deps all` works. What is missing is named by requirements.mk.
HDF5_PACKAGE ?= $(if $(SERIAL),hdf5-serial,hdf5-openmpi)
MPI_PACKAGE ?= ompi-c
cflags_of = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $1 2>/dev/null))
libs_of = $(shell $(PKG_CONFIG) --libs $1 2>/dev/null)
ifdef SERIAL
override MPI_CFLAGS :=
override MPI_LIBS :=
endif
ifdef NO_HTTP
override MICROHTTPD_CFLAGS :=
override MICROHTTPD_LIBS :=
endif
HDF5_CFLAGS ?= $(call cflags_of,$(HDF5_PACKAGE))
HDF5_LIBS ?= $(or $(call libs_of,$(HDF5_PACKAGE)),-lhdf5)
MPI_CFLAGS ?= $(call cflags_of,$(MPI_PACKAGE))
MPI_LIBS ?= $(or $(call libs_of,$(MPI_PACKAGE)),-lmpi)
GLIB_CFLAGS ?= $(call cflags_of,glib-2.0)
GLIB_LIBS ?= $(call libs_of,glib-2.0)
FUSE_CFLAGS ?= $(call cflags_of,fuse3)
FUSE_LIBS ?= $(call libs_of,fuse3)
CJSON_CFLAGS ?= $(call cflags_of,libcjson)
CJSON_LIBS ?= $(call libs_of,libcjson)
XXHASH_CFLAGS ?= $(call cflags_of,libxxhash)
XXHASH_LIBS ?= $(or $(call libs_of,libxxhash),-lxxhash)
MICROHTTPD_CFLAGS ?= $(call cflags_of,libmicrohttpd)
MICROHTTPD_LIBS ?= $(or $(call libs_of,libmicrohttpd),-lmicrohttpd)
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

# With SERIAL set, engine/serial takes the place of MPI and of the files that call it.
MPI_SOURCES := engine/lock/ranks.c engine/lock/rank_lock.c engine/parallel/mpi_io.c
ENGINE_FLAGS = -Iengine $(if $(SERIAL),-Iengine/serial) $(HDF5_CFLAGS) $(MPI_CFLAGS) $(XXHASH_CFLAGS)
ENGINE_LIBS = $(HDF5_LIBS) $(MPI_LIBS) $(XXHASH_LIBS) -lm
ENGINE_SOURCES := $(filter-out $(if $(SERIAL),$(MPI_SOURCES),engine/serial/%),$(call files_in,engine,*.c))
ENGINE_OBJECTS := $(ENGINE_SOURCES:%.c=$(BUILD)/objects/%.o)

# The compiler warns of whatever GLib gained after the oldest version that we build with.
FS_FLAGS = -Ifs $(if $(NO_HTTP),-DBSBFS_NO_HTTP) -include fs/base/compat.h \
	-DFUSE_USE_VERSION=312 $(FUSE_CFLAGS) $(GLIB_CFLAGS) \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56 \
	$(CJSON_CFLAGS) $(XXHASH_CFLAGS) $(MICROHTTPD_CFLAGS)
FS_LIBS = $(FUSE_LIBS) $(MICROHTTPD_LIBS) $(GLIB_LIBS) $(CJSON_LIBS) $(XXHASH_LIBS) -lm
FS_SOURCES := $(filter-out $(if $(NO_HTTP),fs/http/%),$(call files_in,fs,*.c *.cc))
FS_OBJECTS := $(patsubst %,$(BUILD)/objects/%.o,$(basename $(FS_SOURCES)))

# A program of one source file that uses the library.
CLIENT = $(COMPILE) $(MPI_CFLAGS) $< -o $@ $(LINK_FLAGS) -L$(BUILD) -lbsbstore $(MPI_LIBS) -lm \
	-Wl,-rpath,'$$ORIGIN/..:$$ORIGIN/../..'
EXAMPLES := $(patsubst contrib/%.c,$(BUILD)/%,$(wildcard contrib/examples/*.c))

# With `deps` among the goals, nothing is compiled before it has run.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

.PHONY: all library examples demo deps clean
.DELETE_ON_ERROR:

all: $(LIBRARY) $(PROGRAM)
library: $(LIBRARY)
examples: $(EXAMPLES)

$(BUILD)/objects/engine/%.o: engine/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(ENGINE_FLAGS) -fPIC -fvisibility=hidden -c $< -o $@

$(BUILD)/objects/fs/%.o: fs/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(FS_FLAGS) -c $< -o $@

$(BUILD)/objects/fs/%.o: fs/%.cc
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(COMMON) $(SANITIZERS) $(CXXFLAGS) -MMD -MP -Ifs -c $< -o $@

$(LIBRARY).$(VERSION): engine/bsbstore.map $(ENGINE_OBJECTS)
	$(CC) -shared -Wl,-soname,$(SONAME),--version-script,$< $(if $(SANITIZE),,-Wl,--no-undefined) \
		$(LINK_FLAGS) $(ENGINE_OBJECTS) -o $@ $(ENGINE_LIBS)

$(LIBRARY): $(LIBRARY).$(VERSION)
	ln -sf $(<F) $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

LINK_PROGRAM = $(CXX) $(LINK_FLAGS) $(FS_OBJECTS) -L$(BUILD) -lbsbstore $(FS_LIBS)

$(PROGRAM): $(FS_OBJECTS) $(LIBRARY)
	$(LINK_PROGRAM) -o $@ -Wl,-rpath,'$$ORIGIN'

$(BUILD)/examples/%: contrib/examples/%.c $(LIBRARY)
	@mkdir -p $(@D)
	$(CLIENT)

demo: all examples
	@contrib/examples/demo.sh $(BUILD)

# `make deps demo` leaves out what only the tests use.
deps:
ifeq ($(sort $(MAKECMDGOALS)),demo deps)
	contrib/packaging/install-packages.sh contrib/packaging/debian-packages.txt
else
	contrib/packaging/install-packages.sh contrib/packaging/debian-packages.txt tests/debian-packages.txt
	$(MAKE) venvs
endif
	$(MAKE) neuroglancer

clean:
	rm -rf $(BUILD)

include $(wildcard tests/tests.mk tests/*/*.mk contrib/*/*.mk)
-include $(call files_in,$(BUILD) $(BUILD)/objects/*,*.d)
