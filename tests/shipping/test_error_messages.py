"""Each message in docs/errors.md is one that a user really gets."""

import re
import shutil

import pytest

from support import manual, mounts

CELLS = "placement/basket/cells.csv"
CONNECTIONS = "connectivity/L4_to_L23/connections.csv"
MOUNT = "bsbfs cortex.hdf5 mnt"


def put(rows, flag="--append", path=CELLS, network="cortex.hdf5"):
    return f"printf '{rows}\\n' | bsbfs put {flag} {network} {path} -"


# The start of each message, and how a user comes by it.
MISTAKES = {
    "cannot mount": "bsbfs cortex.hdf5 absent",
    "not an HDF5": "gzip -1 cortex.hdf5; bsbfs ls cortex.hdf5.gz",
    "truncated": "truncate -s 100000 cortex.hdf5; bsbfs ls cortex.hdf5",
    "busy": "flock cortex.hdf5 bsbfs ls -o timeout_ms=1 cortex.hdf5",
    "no such file": "bsbfs ls cortex.hdf5 placement/golgi",
    "this cannot": put("1", "", "placement/basket/position.npy"),
    "line ...: ... in column": put(r"x,y,z,note\n1,2,3,new"),
    "line ...: ... fields": put(r"x,y,z\n1,2"),
    "not UTF-8": put(r"x,y,z,labels\n1,2,3,caf\xe9"),
    "there is no morphology": put(r"x,y,z,morphology\n1,2,3,golgi"),
    "a cell needs": put(r"id,labels\n1,deep", "--replace"),
    "cells would": put(r"x,y,z\n1,2,3", "--replace"),
    "pre is": put(r"pre,post\n720,0", path=CONNECTIONS),
    "the chunk size": "bsbfs create new.hdf5; " + put(r"x,y,z\n1,2,3", "", network="new.hdf5"),
    "cells of type": "bsbfs rm cortex.hdf5 morphologies/stellate.swc",
    "the set was made": """
        echo 0 | bsbfs extract cortex.hdf5 lesion.hdf5 --drop basket=-
        bsbfs get lesion.hdf5 connectivity/basket_to_L23 links
        bsbfs put cortex.hdf5 connectivity/basket_to_L23 links""",
    "the connectivity set": "bsbfs rm cortex.hdf5 placement/basket",
    "BSB would give": put(r"x,y,z\n1,2,3"),
    "BSB would not find": put(r"id,x\n0,350", "--update"),
    "a synapse": put(r"pre,pre_branch,post\n0,99,0", path=CONNECTIONS),
    "BSB would not load": "bsbfs mv cortex.hdf5 placement/basket placement/golgi",
    "BSB could not": put("{}", "", "config.json"),
    "the configuration has no": put(r"x,y,z\n1,2,3", path="placement/baskte/cells.csv"),
    "this would replace": put("pre,post", "", CONNECTIONS),
    "the id is": put(r"id,x,y,z\n7001,1,2,3"),
    "no cell has": put(r"id,source_id\n0,1", "--update")
    + ";"
    + put(r"pre_source_id,post\n2,0", path="connectivity/basket_to_L23/connections.csv"),
    "would be rounded": put(r"id,root\n0,864691135474648897", "--update"),
    "the column 'X'": put(r"X,id\n1,0", "--update"),
    "SWC cannot": put(
        r"branch,parent_branch,x,y,z,radius,labels\n0,-1,0,0,0,1,spiny",
        "",
        "morphologies/a/points.csv",
    )
    + "; echo 1 1 0 0 0 2 -1 > a.swc; bsbfs put cortex.hdf5 morphologies/a.swc a.swc",
    "Operation not": f"{MOUNT} -o rw; rm mnt/config.json",
    "Read-only": f"{MOUNT}; touch mnt/files/new",
    "Invalid argument": f"{MOUNT} -o rw; echo text > a.swc; cp a.swc mnt/morphologies/",
    "Device or": f"{MOUNT} -o rw; rm mnt/morphologies/stellate.swc",
    # A small file is read whole, and so stays readable.
    "Stale": f"""
        head -c 3000000 /dev/zero > zeros; bsbfs put cortex.hdf5 files/big zeros
        {MOUNT}; exec 3< mnt/files/big
        echo other | bsbfs put --replace cortex.hdf5 files/big -; wc -l <&3""",
    "Input/output": f"""
        python -c "import h5py; del h5py.File('cortex.hdf5', 'a')['morphologies/stellate/graph']"
        {MOUNT}; cat mnt/morphologies/stellate.swc""",
    "Transport": f"""
        {MOUNT} -f & until mountpoint -q mnt; do kill -0 $!; done
        kill -9 $!; wait $! || ls mnt""",
    # The mark of an unfinished commit. The tests of crashes get this message from real ones.
    "bad superblock": r"""
        printf '\xffbsb' | dd of=cortex.hdf5 bs=1 seek=8 conv=notrunc
        python -c "import h5py; h5py.File('cortex.hdf5')" """,
}
MESSAGES = re.findall(r"(?m)^\| `(.*?)` \|", manual.page("docs/errors.md"))


@pytest.fixture(scope="module")
def cortex(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cortex")
    manual.shell("cortex cortex.hdf5", folder)
    return folder / "cortex.hdf5"


@pytest.mark.parametrize("message", MESSAGES)
def test_the_mistake_gives_the_message(message, cortex, tmp_path):
    [script] = [script for start, script in MISTAKES.items() if message.startswith(start)]
    if "mnt" in script or "mount" in message:
        mounts.require_fuse()
    shutil.copy(cortex, tmp_path)
    (tmp_path / "mnt").mkdir()
    try:
        manual.expect(f"...{message}...", manual.shell(script, tmp_path, status=None), script)
    finally:
        mounts.unmount(tmp_path / "mnt")
