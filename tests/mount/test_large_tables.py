"""Tables of many rows and chunks: the digits are right, and the work is that of the change."""

import os

import numpy as np
import pandas as pd
import pytest
from shown import cat, put, table

from support.process import bsbfs

CELLS = "placement/cell/cells.csv"


@pytest.fixture
def empty(tmp_path):
    bsbfs("create", "--chunk-size", "100", tmp_path / "empty.hdf5")
    return tmp_path / "empty.hdf5"


def test_floats_have_the_digits_that_python_gives_them(mount, empty):
    random = np.random.default_rng(1)
    count = 15_000
    powers = 2.0 ** np.arange(-9, 42)
    rounded = random.integers(1, 10 ** random.integers(1, 16, count)) / 10.0 ** random.integers(
        1, 4, count
    )
    values = np.concatenate(
        [
            random.uniform(1, 2, 6 * count) * random.choice([*powers, *-powers], 6 * count),
            *(np.nextafter(exact, end) for exact in (powers, rounded) for end in (0, np.inf)),
            rounded,
            powers,
        ]
    )
    # A long whole number may be shorter with an exponent, which Python does not take there.
    values = values[(values % 1 != 0) | (abs(values) < 1e5)]
    rows = [",".join(map(repr, row)) for row in np.resize(values, (len(values) // 3, 3)).tolist()]
    # A table this long is measured before it is printed.
    rows *= 3
    put(empty, CELLS, "chunk,x,y,z\n" + "".join(f"0,{row}\n" for row in rows), "--force")
    lines = (mount(empty) / CELLS).read_text().splitlines()[1:]
    assert lines == [f"{id},0,{row},,,,," for id, row in enumerate(rows)]


def test_integers_of_every_length_are_printed_and_measured(mount, empty):
    put(empty, CELLS, "x,y,z\n1,2,3\n")
    numbers = [-1, *(10**power + step for power in range(16) for step in (-1, 0))]
    rows = [f"0,{number},{number},0,{other},{other}" for number in numbers for other in numbers]
    rows *= 170
    path = "connectivity/cell_to_cell/connections.csv"
    put(empty, path, "\n".join(rows), "--append", "--force")
    shown = mount(empty) / path
    assert shown.read_text().splitlines()[1:] == rows
    assert shown.stat().st_size == len(cat(empty, path))


@pytest.mark.parametrize("x, old, new", [(50, "", "1"), (250, "", "1"), (950, "1", "")])
def test_an_append_leaves_no_gap_in_a_key(empty, x, old, new):
    put(empty, CELLS, f"x,y,z,depth\n1,1,1,{old}\n101,1,1,{old}\n")
    put(empty, CELLS, f"x,y,z,depth\n{x},1,1,{new}\n", "--append")
    assert b"note: column" not in bsbfs("check", empty).stdout
    depths = sorted(line.rsplit(",", 1)[1] for line in cat(empty, CELLS).decode().split()[1:])
    assert depths == sorted([old, old, new])


def bytes_read_by(daemon):
    with open(f"/proc/{daemon.process.pid}/io") as counters:
        return int(counters.readline().split()[1])


def test_an_append_does_not_look_at_the_other_chunks(mount, empty):
    chunks = 1500
    put(empty, CELLS, "x,y,z,depth\n" + "".join(f"{i}01,1,1,0.5\n" for i in range(chunks)))
    mounted = mount(empty, "rw", "nosync", "lazy_sizes")
    before = bytes_read_by(mounted)
    with open(mounted / CELLS, "a") as file:
        file.write("x,y,z,depth\n2,2,2,0.25\n")
    # Only the counters are read whole. A look at every chunk would take more than this.
    assert bytes_read_by(mounted) - before < 400 * chunks
    assert [row["depth"] for row in table(mounted / CELLS)[:3]] == ["0.5", "0.25", "0.5"]


def test_a_set_that_several_threads_share_gives_numpys_figures(mount, empty):
    random = np.random.default_rng(2)
    cells, synapses = 3000, 600_000
    positions = random.uniform(0, 300, (cells, 3))
    put(empty, CELLS, pd.DataFrame(positions, columns=[*"xyz"]).to_csv(index=False), "--force")
    links = pd.DataFrame(random.integers(0, cells, (synapses, 2)), columns=["pre", "post"])
    path = "connectivity/cell_to_cell/connections.csv"
    put(empty, path, links.to_csv(index=False), "--append", "--force")
    mounted = mount(empty)
    folder = mounted / "summary/sets/cell_to_cell"

    pairs = links.value_counts().sort_index().rename("synapses").reset_index()
    assert pd.read_parquet(folder / "pairs.parquet").equals(pairs)
    inputs = pd.read_csv(folder / "convergence.csv")
    assert (inputs.partners == np.bincount(pairs.post)).all()
    assert (inputs.synapses == np.bincount(links.post)).all()
    assert pd.read_csv(folder / "compartments.csv").synapses.tolist() == [synapses] * 2

    others = pairs[pairs.pre != pairs.post]
    reciprocal = np.isin(others.pre * cells + others.post, others.post * cells + others.pre)
    assert float(table(mounted / "summary/connectivity.csv")[0]["reciprocity"]) == reciprocal.mean()
    stored = np.load(mounted / "placement/cell/position.npy")
    bins = pd.read_csv(folder / "distance.csv")
    distances = np.linalg.norm(stored[others.pre] - stored[others.post], axis=1)
    assert (bins.connected == np.histogram(distances, [0, *bins.to_um])[0]).all()

    with open(folder / "pairs.parquet", "rb", buffering=0) as opened:
        put(empty, path, "pre,post\n0,1\n", "--append")
        with pytest.raises(OSError, match="Stale"):
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            opened.read()
    assert pd.read_parquet(folder / "pairs.parquet").synapses.sum() == synapses + 1
