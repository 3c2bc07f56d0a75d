"""The benchmark runs, and its contenders agree. Its times mean nothing here."""

import sys

import pytest

from support.judge import mostly_bsb
from support.mounts import require_fuse
from support.process import BUILD, ROOT, SANITIZED, VENVS, run


@mostly_bsb
@pytest.mark.parametrize(
    "cases, rows",
    [
        ("Place a|Save", 4),
        ("bsbfs (?!view)", 5),
        ("`cat`|`cp`", 5),
        ("one cell", 2),
        ("summary/sets", 3),
        ("sshfs", 1),
        ("over HTTP|bsb://", 6),
        ("first view|picked cell", 3),
        ("spikes", 5),
    ],
)
def test_contenders_give_equal_results(tmp_path, cases, rows):
    require_fuse()
    if SANITIZED and cases == "sshfs":
        pytest.skip("the benchmark does not preload the sanitizer for the plugin")
    options = {
        "--only": cases,
        "--scale": 0.01,
        "--repeats": 1,
        "--folder": tmp_path,
        "--build": BUILD,
        "--venvs": VENVS,
    }
    words = [f"{name}={value}" for name, value in options.items()]
    output = run(sys.executable, ROOT / "contrib/bench/run.py", *words, timeout=280).stdout.decode()
    table, _, notes = output.partition("--:|\n")[2].partition("\n\n")
    assert len(table.splitlines()) == rows
    assert ("other requests for each of its" in notes) == (cases == "sshfs")
    assert not list(tmp_path.iterdir())
