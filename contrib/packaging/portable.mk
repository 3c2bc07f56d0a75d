# `make minimum`, `make test-shortcuts`, `make wheel` and `make sdist`. All but the last build with
# conda-forge's compilers and libraries, against glibc 2.28.

DIST ?= $(BUILD)/dist
CONDA := $(abspath $(BUILD))/conda
PACKAGING_PYTHON := $(BUILD)/packaging/bin/python

.PHONY: conda-envs minimum test-minimum test-shortcuts sdist wheel test-wheel test-bare

# A wheel's libraries must not look for fusermount3 or for plugins in the folder that made them.
$(CONDA)/wheel/made: CONDA_FLAGS := --relocate-prefix /usr
# conda-forge's oldest libfuse is 3.9, so its headers lose what was added after 3.3.
$(CONDA)/minimum/made: AFTERWARDS = sed -i -E -f contrib/packaging/fuse-3.3.sed $(@D)/include/fuse3/*.h

define conda_create
	@command -v micromamba >/dev/null || \
		{ echo "Missing: micromamba, which fetches this build's compiler and libraries." >&2; exit 1; }
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(@D) --override-channels --channel conda-forge \
		--file $1 $(CONDA_FLAGS)
endef

$(CONDA)/%/made: contrib/packaging/conda-%.txt
	$(call conda_create,$<)
	$(AFTERWARDS)
	@touch $@

# The series of HDF5 with which the shortcuts are allowed. Debian and `make minimum` have 1.10.
HDF5_SERIES := $(filter-out 1.10,$(shell sed -n \
	'/ tested\[\] = /{s/.*= //; s/\([0-9]\+\), \([0-9]\+\)/\1.\2/g; s/[{},;]//gp}' engine/h5/shortcuts.c))

# The wheel's compilers and libraries, with another HDF5.
$(CONDA)/hdf5-%/made: contrib/packaging/conda-wheel.txt
	@mkdir -p $(CONDA)
	sed 's/^hdf5=.*/hdf5=$*=nompi*/' $< >$(@D).txt
	$(call conda_create,$(@D).txt)
	@touch $@

conda-envs: $(patsubst %,$(CONDA)/%/made,minimum wheel $(HDF5_SERIES:%=hdf5-%))

# $(call in_conda,NAME): make's variables for that environment. conda-forge has no cJSON, so it is
# this system's.
in_conda = $(call in_prefix,$(CONDA)/$1) BUILD=$(BUILD)/$1
in_prefix = CC=$1/bin/x86_64-conda-linux-gnu-gcc \
	CXX='$1/bin/x86_64-conda-linux-gnu-g++ -static-libstdc++ -static-libgcc' \
	CPPFLAGS='-isystem $1/include' LDFLAGS='-L$1/lib -Wl,-rpath,$1/lib,-rpath-link,$1/lib' \
	HDF5_CFLAGS= HDF5_LIBS=-lhdf5 MPI_CFLAGS= MPI_LIBS=-lmpi XXHASH_CFLAGS= XXHASH_LIBS=-lxxhash \
	GLIB_CFLAGS='-isystem $1/include/glib-2.0 -isystem $1/lib/glib-2.0/include' GLIB_LIBS=-lglib-2.0 \
	FUSE_CFLAGS='-isystem $1/include/fuse3' FUSE_LIBS=-lfuse3 \
	MICROHTTPD_CFLAGS= MICROHTTPD_LIBS=-lmicrohttpd CJSON_CFLAGS='$(CJSON_CFLAGS)' \
	CJSON_LIBS=$(shell $(PKG_CONFIG) --variable=libdir libcjson)/libcjson.so

minimum: $(CONDA)/minimum/made
	$(MAKE) all $(call in_conda,minimum)

test-minimum: $(CONDA)/minimum/made
	$(MAKE) test $(call in_conda,minimum) MPIRUN=$(CONDA)/minimum/bin/mpirun

SHORTCUT_TESTS := $(patsubst %,tests/engine/test_engine_%.py,shortcuts tables format model space erasing)

test-shortcuts:
	set -e; $(foreach series,$(HDF5_SERIES),$(MAKE) test-hdf5-$(series);)

# Without MPI, so only the programs that these tests need are built.
test-hdf5-%: $(CONDA)/hdf5-%/made
	$(MAKE) all $(addprefix $(BUILD)/hdf5-$*/tests/engine/,drive preload_faults.so) SERIAL=1 \
		$(call in_conda,hdf5-$*)
	$(MAKE) --assume-old=test-programs test SERIAL=1 $(call in_conda,hdf5-$*) \
		TESTS='$(or $(TESTS),$(SHORTCUT_TESTS))'

$(BUILD)/packaging/made: | $(AFTER_DEPS)
	$(PYTHON) -m venv $(@D)
	$(PACKAGING_PYTHON) -m pip install --quiet build wheel 'setuptools>=70.1' cffi
	@touch $@

PYTHON_BUILD = $(PACKAGING_PYTHON) -m build --quiet --no-isolation contrib/python

sdist: $(BUILD)/packaging/made
	$(PYTHON_BUILD) --sdist --outdir $(DIST)

wheel: $(CONDA)/wheel/made $(BUILD)/packaging/made
	$(MAKE) all neuroglancer SERIAL=1 $(call in_conda,wheel)
	rm -rf $(BUILD)/wheel/unbundled
	BSBSTORE_LIBRARY=$(abspath $(BUILD))/wheel/libbsbstore.so \
		$(PYTHON_BUILD) --wheel --outdir $(BUILD)/wheel/unbundled
	$(PACKAGING_PYTHON) contrib/packaging/bundle.py $(BUILD)/wheel/unbundled/*.whl $(CONDA)/wheel $(DIST)

WHEEL = $(abspath $(DIST))/bsbstore-$(VERSION)-py3-none-manylinux_2_28_x86_64.whl

test-wheel: wheel
	WHEEL=$(WHEEL) $(MAKE) test TESTS=tests/shipping/test_wheel.py

test-bare: wheel
	echo debootstrap | contrib/packaging/install-packages.sh -
	PYTHON=$(PACKAGING_PYTHON) contrib/packaging/try-on-bare-system.sh $(WHEEL)
