"""Files that are lists of extents, and directories whose entries are found but not listed."""

import random

import numpy as np
import pytest

from support.process import BUILD, bsbfs, run

COUNT, GROUP = 23_000, 5000


@pytest.fixture(scope="module")
def show(tmp_path_factory):
    network = tmp_path_factory.mktemp("view") / "network.hdf5"
    bsbfs("create", network)
    rows = "".join(f"0,{id}.5,{7 * id},0\n" for id in range(COUNT))
    bsbfs("put", network, "placement/cell/cells.csv", "-", input=f"chunk,x,y,z\n{rows}".encode())
    return lambda *words, **options: run(BUILD / "tests/view/own_tree", network, *words, **options)


def test_any_range_of_a_file_of_many_extents_reads_as_the_whole_does(show):
    whole, seams = b"", []
    for first in range(0, COUNT, GROUP):
        ids = np.arange(first, min(first + GROUP, COUNT))
        text = "".join(f"{id}={7 * id};" for id in ids).encode()
        for part in (b"<%d>" % first, (ids + 0.5).tobytes(), text, bytes(7)):
            whole += part
            seams.append(len(whole))
    assert show("columns").stdout == show("columns", 0, 10**9).stdout == whole
    choose = random.Random(1)
    starts = [seam - back for seam in seams for back in (0, 1, 3)]
    starts += choose.sample(range(len(whole)), 50)
    ranges = [(start, choose.choice([1, 2, 9, 100_000])) for start in starts]
    expected = b"".join(whole[start : start + size] for start, size in ranges)
    assert show("columns", *np.ravel(ranges)).stdout == expected


def test_entries_are_found_by_name_and_never_listed(show):
    assert show("/").stdout == b"columns\n"
    assert show("248.d/key").stdout == b"248"
    for name in ("13.d", "248", ".d"):
        assert "no such file" in show(name, status=1).stderr
