"""The seeded model of staged writes. ALL_CASES=1 SEQUENCES=100000 makes it long."""

import os
import sys

import pytest
from shown import put

from support.process import ROOT, bsbfs, run, share

SEQUENCES = int(os.environ.get("SEQUENCES", 300))
BATCH = min(SEQUENCES // 2, 500)


@pytest.mark.parametrize("first", share(range(0, SEQUENCES, BATCH)))
def test_random_sequences_store_what_the_model_says(mount, tmp_path, first):
    network = tmp_path / "network.hdf5"
    bsbfs("create", network, "--chunk-size", "100")
    put(network, "placement/cell/cells.csv", "x,y,z\n")
    put(network, "placement/target/cells.csv", "x,y,z\n" + "1,1,1\n" * 100 + "101,1,1\n" * 20)
    bsbfs("add-set", network, "links", "target", "target")
    mounted = mount(network, "rw", "nosync", "timeout_ms=15")
    script = ROOT / "tests/mount/staging_model.py"
    env = {"PYTHONPATH": str(ROOT / "tests")}
    run(sys.executable, script, network, mounted, first, BATCH, env=env, timeout=280)
    mounted.close()
    assert mounted.losses() == []
    bsbfs("check", network)
    network.unlink()
