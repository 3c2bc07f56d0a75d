#!/bin/bash
# Installs the wheel on a new Debian that has only Python and fusermount3, as a user who is not
# root. There BSB compiles a network with it, and bsbfs lists and mounts that network.
# Usage, as root: try-on-bare-system.sh WHEEL. SUITE and MIRROR go to debootstrap.
set -euo pipefail
wheel=$(realpath "$1")
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

# The mounts that are made in a namespace end with it, whatever fails.
unshare --mount debootstrap --variant=minbase --include=python3-venv,fuse3 \
    "${SUITE:-bookworm}" "$root" ${MIRROR:-} >/dev/null
chroot "$root" useradd --create-home user
home=$root/home/user

version=$(chroot "$root" python3 -c 'import platform; print(platform.python_version())')
"${PYTHON:-python3}" -m pip download --quiet --dest "$home/wheels" --python-version "$version" \
    --only-binary :all: "$wheel[bsb]" bsb-json

cat >"$home/network.json" <<'CONFIGURATION'
{
  "storage": {"engine": "bsbstore", "root": "network.hdf5"},
  "network": {"x": 100, "y": 100, "z": 100},
  "partitions": {"layer": {"thickness": 100}},
  "cell_types": {"granule": {"spatial": {"radius": 2, "count": 20}}},
  "placement": {"all": {"strategy": "bsb.placement.RandomPlacement",
                        "partitions": ["layer"], "cell_types": ["granule"]}},
  "connectivity": {"parallel": {"strategy": "bsb.connectivity.AllToAll",
                                "presynaptic": {"cell_types": ["granule"]},
                                "postsynaptic": {"cell_types": ["granule"]}}}
}
CONFIGURATION

cat >"$home/steps" <<'STEPS'
set -eux
test "$(id -u)" != 0
test -z "$(command -v cc gcc make mpirun)"
test -z "$(/sbin/ldconfig -p | grep -E 'hdf5|libmpi|glib-2|cjson')"
cd
python3 -m venv venv
PATH=$HOME/venv/bin:$PATH
pip install --quiet --no-index --find-links wheels 'bsbstore[bsb]' bsb-json
bsb compile network.json --verbosity 0
bsbfs ls network.hdf5 placement/granule
bsbfs check network.hdf5
mkdir mnt
bsbfs network.hdf5 mnt -o rw
head -n 3 mnt/placement/granule/cells.csv
test "$(wc -l <mnt/placement/granule/cells.csv)" = 21
echo 'through the mount' >mnt/files/note.txt
python -c 'import bsb
network = bsb.from_storage("network.hdf5")
print(network.storage.format, len(network.get_connectivity_set("parallel")), "connections")
assert network.storage.format == "bsbstore" and network.files.load("note.txt")'
fusermount3 -u mnt
test -z "$(ls mnt)"
STEPS

# What booting would give: /proc, /etc/mtab, a /dev/fuse for all, and setuid for fusermount3.
unshare --mount --pid --fork bash -ec '
    mount --bind "$1" "$1" && mount -o remount,bind,suid,dev "$1"
    mount -t proc proc "$1/proc"
    ln -sf ../proc/self/mounts "$1/etc/mtab"
    mknod -m 666 "$1/dev/fuse" c 10 229
    chroot "$1" env -i PATH=/usr/bin HOME=/home/user \
        setpriv --reuid user --regid user --clear-groups sh /home/user/steps' - "$root"
echo "The wheel works on a bare system."
