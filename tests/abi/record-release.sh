#!/usr/bin/env bash
# Builds a release from the history, and packs what the tests beside this script compare with, as
# release-VERSION.tar.xz. It installs the Debian packages that the release needs.
# Usage: record-release.sh COMMIT
set -euo pipefail
here=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/source" "$scratch/record"
git -C "$here/../.." archive "${1:?name the commit of a release}" | tar -xC "$scratch/source"

cd "$scratch/source"
contrib/packaging/install-packages.sh contrib/packaging/debian-packages.txt
make -s -j"$(nproc)" CFLAGS='-O0 -g' all examples build/tests/engine/preload_faults.so
build=$PWD/build
PATH=$build:$build/examples:$PATH
cp engine/include/bsbstore.h contrib/examples/cortex.c ../record
abidw --headers-dir engine/include --drop-private-types --exported-interfaces-only --no-architecture \
    --no-corpus-path --no-comp-dir-path --no-elf-needed \
    --out-file ../record/libbsbstore.abi build/libbsbstore.so

cd "$scratch"
cortex cortex.hdf5
bsbfs cat cortex.hdf5 placement/basket/cells.csv connectivity/basket_to_L23/connections.csv \
    >record/cortex.csv

# A network with some of everything, and the tree that the release shows for it.
cd record
put() { bsbfs put network.hdf5 "$1" -; }
bsbfs create network.hdf5 --chunk-size 50,50,50
put config.json <<'END'
{"storage": {"engine": "hdf5"}, "network": {"x": 100, "y": 100, "z": 100, "chunk_size": 50},
 "cell_types": {"pyramidal": {"spatial": {"radius": 2, "count": 4}},
                "básket": {"spatial": {"radius": 1, "count": 2}}},
 "partitions": {}, "placement": {}, "connectivity": {}}
END
printf '1 1 0 0 0 2 -1\n2 3 0 9 0 1 1\n3 3 4 12 0 0.5 2\n4 2 -4 12 1 0.25 2\n' | put morphologies/fork.swc
printf '1 1 0 0 0 2 -1\n2 3 0 9 0 1 1\n' | put morphologies/stick.swc
put placement/pyramidal/cells.csv <<'END'
x,y,z,rot_x,rot_y,rot_z,morphology,labels,depth
10,20,30,0,0,90,fork,deep;left,0.1
11.5,21,31,10,20,30,stick,,0.2
60,20,30,0,45,0,fork,deep,1e-300
-5,-70,3,0,0,0,stick,"zone ""A"", upper",-4
END
printf 'x,y,z\n1,2,3\n51,52,53\n' | put placement/básket/cells.csv
bsbfs add-set network.hdf5 recurrent pyramidal pyramidal
bsbfs add-set network.hdf5 inhibition básket pyramidal
bsbfs add-set network.hdf5 silent pyramidal básket
printf 'pre,pre_branch,pre_point,post,post_branch,post_point\n0,0,1,3,0,0\n2,0,0,1,0,1\n0,0,1,1,0,0\n' |
    put connectivity/recurrent/connections.csv
printf 'pre,post\n1,0\n0,2\n0,2\n' | put connectivity/inhibition/connections.csv
echo 'naïve text' | put files/notes.txt
seq 5000 | tr '\n' '\0' | put files/numbers.bin
bsbfs get network.hdf5 / tree

# The same network, with its writer killed before the last write of a commit, when all the old pages
# have been overwritten. A journal names its host, so the writer gets a host name of its own.
remove_set() {
    cp network.hdf5 killed.hdf5
    unshare --map-root-user --uts sh -c 'hostname elsewhere && env "$@"' - "$@" FAULT_FOLDER="$(pwd -P)" \
        LD_PRELOAD="$build/tests/engine/preload_faults.so" bsbfs rm killed.hdf5 connectivity/recurrent
}
remove_set FAULT_LOG="$scratch/steps"
last_write=$(awk '$1 == "write" { step = NR } END { print step }' "$scratch/steps")
remove_set FAULT_KIND=kill FAULT_STEP="$last_write" || true
test -s killed.hdf5-journal

version=$(bsbfs --version)
tar --sort=name --owner=0 --group=0 --numeric-owner -cJf "$here/release-${version#* }.tar.xz" -- *
