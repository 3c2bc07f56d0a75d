#!/bin/sh
# Builds a small network, mounts it, looks around, and unmounts. Usage: demo.sh BUILD_DIRECTORY
set -eu

build=$(cd "$1" && pwd)
PATH=$build:$build/examples:$PATH
folder=$(mktemp -d)
trap 'cd /; fusermount3 -uq "$folder/mnt" || true; rm -rf --one-file-system "$folder"' EXIT
trap 'exit 1' INT TERM
cd "$folder"
mkdir mnt

show() {
    printf '$ %s\n' "$1"
    sh -c "$1"
}

show 'cortex cortex.hdf5'
show 'bsbfs cortex.hdf5 mnt'
show 'ls mnt mnt/placement mnt/connectivity'
show 'cat mnt/info.json'
show 'head -n 3 mnt/placement/L5_pyramidal/cells.csv'
show 'wc -l mnt/connectivity/*/connections.csv'
show 'fusermount3 -u mnt'
