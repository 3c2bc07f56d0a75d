"""The example under mpirun."""

import numpy as np
from jobs import LIMIT

from support import networks
from support.process import BUILD, mpirun, run

CORTEX = BUILD / "examples/cortex"


def load(judge, path):
    found = judge(networks.load, path)
    for tag, links in found["connectivity"].items():
        rows = np.hstack([links["pre_locs"], links["post_locs"]])
        found["connectivity"][tag] = rows[np.lexsort(rows.T)]
    found["files"] = sorted(file[0] for file in found["files"].values())
    return found


def test_ranks_build_the_same_cortex_as_one_process(bsb7, tmp_path):
    run(CORTEX, tmp_path / "alone.hdf5")
    mpirun(4, CORTEX, "--mpi", tmp_path / "together.hdf5", env=LIMIT, timeout=220)
    found = load(bsb7, tmp_path / "together.hdf5")
    assert len(found["connectivity"]["L4_to_L23"]) > 1000
    np.testing.assert_equal(found, load(bsb7, tmp_path / "alone.hdf5"))
