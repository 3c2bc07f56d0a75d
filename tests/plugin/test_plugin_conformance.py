import re
from pathlib import Path

import pytest

from support.judge import VERSIONS, mostly_bsb
from support.process import VENVS, mpirun, run

SUITE = Path(__file__).with_name("conformance.py")


@pytest.mark.parametrize("ranks", [1, pytest.param(2, marks=mostly_bsb)])
@pytest.mark.parametrize("venv", VERSIONS)
def test_bsb_conformance_classes_pass(plugged, tmp_path, venv, ranks):
    python = VENVS / venv / "bin/python"
    # The suite has thousands of barriers, and on a busy machine each can cost a time slice.
    env = {**plugged, "MPIEXEC_TIMEOUT": "270", "OMPI_MCA_hwloc_base_binding_policy": "none"}
    options = {"env": env, "cwd": tmp_path, "timeout": 280}
    done = run(python, SUITE, **options) if ranks == 1 else mpirun(2, python, SUITE, **options)
    counts = [int(count) for count in re.findall(r"Ran (\d+) tests", done.stderr)]
    assert len(counts) == ranks and min(counts) >= 40
    assert ranks > 1 or "skipped" not in done.stderr
    assert not list(tmp_path.iterdir())
