#!/bin/sh
# Builds a small program against one requirement, and says what to install if that fails.
# Usage: try-requirement.sh NAME LOG COMPILER...
set -eu
name=$1 log=$2
shift 2

case $name in
MPI)
    what='MPI 3' debian=libopenmpi-dev rhel=openmpi-devel
    otherwise='set MPI_PACKAGE, or MPI_CFLAGS and MPI_LIBS; SERIAL=1 builds without MPI'
    header=mpi.h condition='MPI_VERSION >= 3' call='MPI_Finalize()' ;;
HDF5)
    what='parallel HDF5 1.10.5' debian=libhdf5-openmpi-dev rhel=hdf5-openmpi-devel
    otherwise='set HDF5_PACKAGE, or HDF5_CFLAGS and HDF5_LIBS; SERIAL=1 builds on serial HDF5'
    header=hdf5.h condition='H5_VERSION_GE(1, 10, 5) && defined H5_HAVE_PARALLEL' call='H5open()' ;;
SERIAL_HDF5)
    what='serial HDF5 1.10.5' debian=libhdf5-dev rhel=hdf5-devel
    otherwise='set HDF5_PACKAGE, or HDF5_CFLAGS and HDF5_LIBS'
    header=hdf5.h condition='H5_VERSION_GE(1, 10, 5) && !defined H5_HAVE_PARALLEL' call='H5open()' ;;
GLIB)
    what='GLib 2.56' debian=libglib2.0-dev rhel=glib2-devel
    header=glib.h condition='GLIB_CHECK_VERSION(2, 56, 0)' call='g_get_real_time()' ;;
CJSON)
    what='cJSON 1.7.13' debian=libcjson-dev rhel=cjson-devel
    header=cJSON.h condition='CJSON_VERSION_MINOR > 7 || CJSON_VERSION_PATCH >= 13'
    call='cJSON_ParseWithLength("", 0)' ;;
XXHASH)
    what='xxHash 0.8' debian=libxxhash-dev rhel=xxhash-devel
    header=xxhash.h condition='XXH_VERSION_NUMBER >= 800' call='XXH3_64bits("", 0)' ;;
FUSE)
    what='libfuse 3.3' debian=libfuse3-dev rhel=fuse3-devel
    otherwise="set FUSE_CFLAGS and FUSE_LIBS; 'make library' builds without it"
    header=fuse_lowlevel.h condition='FUSE_VERSION >= FUSE_MAKE_VERSION(3, 3)' call='fuse_version()' ;;
MICROHTTPD)
    what='libmicrohttpd 0.9.75' debian=libmicrohttpd-dev rhel=libmicrohttpd-devel
    otherwise="set MICROHTTPD_CFLAGS and MICROHTTPD_LIBS; NO_HTTP=1 builds without 'serve' and 'view'"
    header=microhttpd.h condition='MHD_VERSION >= 0x00097500' call='MHD_get_version()' ;;
CXX)
    what='g++ 11' debian=g++ rhel='gcc-c++, on RHEL 8 gcc-toolset-12'
    otherwise="load a newer compiler module, or set CC and CXX"
    header=charconv condition=1 call='std::to_chars((char *)0, (char *)0, 0.5).ptr' ;;
esac

trap 'rm -f "$log.program"' EXIT
echo "Trying $what: $*" >>"$log"
"$@" -o "$log.program" >>"$log" 2>&1 <<PROGRAM && exit 0
#define FUSE_USE_VERSION 32
#include <$header>
#if !($condition)
#error "this is not $what or later"
#endif
int main(void) { return !$call; }
PROGRAM
cat >&2 <<MESSAGE
Missing: $what or later (Debian and Ubuntu: $debian; RHEL: $rhel).
  Or ${otherwise:-set ${name}_CFLAGS and ${name}_LIBS}.
MESSAGE
exit 1
