"""The benchmark runs, and its contenders agree. Its times mean nothing here."""

import os
import sys

import pytest

from support.judge import mostly_bsb
from support.mounts import require_fuse
from support.process import BUILD, ROOT, VENVS, run


@mostly_bsb
@pytest.mark.parametrize(
    "cases, without, rows",
    [
        ("Engine: Load (those|each)", "BSB 8", 12),
        ("Questions: (bsbfs info|The inputs)", "^$", 4),
        ("Engine: (Connect from 2|Place with no scope, sync)", "BSB", 5),
        ("Whole networks", "syncing", 4),
        ("Mount: (find, without|cat cells|.*first read)", "BSB", 7),
        ("SONATA: bsbfs get", "^$", 3),
    ],
)
def test_contenders_give_equal_results(tmp_path, cases, without, rows):
    if not cases.startswith("Engine"):
        require_fuse()
    options = {
        "--only": f"^{cases}",
        "--without": without,
        "--scale": 0.01,
        "--repeats": 1,
        "--folder": tmp_path,
        "--build": BUILD,
        "--venvs": VENVS,
        "--mpirun": os.environ.get("MPIRUN", "mpirun"),
    }
    words = [f"{name}={value}" for name, value in options.items()]
    table = run(sys.executable, ROOT / "contrib/bench/run.py", *words, timeout=280).stdout.decode()
    assert len(table.partition("---|\n")[2].splitlines()) == rows
    assert not list(tmp_path.iterdir())
