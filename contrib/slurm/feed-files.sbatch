#!/bin/bash
#SBATCH --job-name=bsbfs-feed
#SBATCH --ntasks=4
#SBATCH --time=00:10:00
#
# Gives a network's stored files to a tool that reads an ordinary directory:
#
#     sbatch feed-files.sbatch NETWORK TOOL [ARGUMENT...]
#
# The directory is the tool's last argument, and the tool's exit status is the job's. If there is no
# NETWORK yet, the job's ranks first build the example. BSBFS and CORTEX name the two programs.
set -euo pipefail

if (($# < 2)); then
    echo "usage: sbatch feed-files.sbatch NETWORK TOOL [ARGUMENT...]" >&2
    exit 2
fi
network=$(realpath -m -- "$1")
shift
bsbfs=${BSBFS:-bsbfs}

[[ -e $network ]] || srun "${CORTEX:-cortex}" --mpi "$network"

# A mount is seen on this node only, so it belongs in the node's own scratch space.
view=$(mktemp -d -t bsbfs.XXXXXX)
# Slurm ends a job with SIGTERM, and a mount that is left behind would outlast it.
trap 'exit 143' TERM

if [[ -r /dev/fuse && -w /dev/fuse ]] && "$bsbfs" "$network" "$view"; then
    trap 'fusermount3 -u -z "$view"; rmdir "$view"' EXIT
else
    # Many clusters allow no FUSE. A copy is read in one scope, so it is of one state of the file.
    trap 'rm -rf "$view"' EXIT
    "$bsbfs" get "$network" files "$view/files"
fi

"$@" "$view/files"
