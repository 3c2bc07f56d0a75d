import re
from pathlib import Path

import pytest

from support.judge import mostly_bsb
from support.process import VENVS, mpirun, run, share

SUITE = Path(__file__).with_name("conformance.py")


# Each version and each number of ranks once, or with ALL_CASES every pair.
@mostly_bsb
@pytest.mark.parametrize("venv, ranks", share([("bsb7", 1), ("bsb7", 2), ("bsb8", 2), ("bsb8", 1)]))
def test_bsb_conformance_classes_pass(plugged, tmp_path, venv, ranks):
    python = VENVS / venv / "bin/python"
    env = {**plugged, "MPIEXEC_TIMEOUT": "270", "OMPI_MCA_hwloc_base_binding_policy": "none"}
    options = {"env": env, "cwd": tmp_path, "timeout": 280}
    done = run(python, SUITE, **options) if ranks == 1 else mpirun(2, python, SUITE, **options)
    counts = [int(count) for count in re.findall(r"Ran (\d+) tests", done.stderr)]
    assert len(counts) == ranks and min(counts) >= 40
    assert ranks > 1 or "skipped" not in done.stderr
    assert not list(tmp_path.iterdir())
