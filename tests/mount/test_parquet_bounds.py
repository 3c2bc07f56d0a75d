"""The statistics of Parquet's row groups are true, and readers skip by them."""

import io
import shutil

import dask.dataframe as dd
import duckdb
import fastparquet
import h5py
import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from shown import cat, edited, put

from support.process import bsbfs

GROUP, CELLS = 32 * 8192, 3000
LINKS = "connectivity/links/connections.parquet"
PAIRS = "summary/sets/links/pairs.parquet"
TABLE = "placement/a/cells.parquet"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Cells in two row groups, and connections in three. Every third cell has no outputs."""
    network = tmp_path_factory.mktemp("bounds") / "large.hdf5"
    bsbfs("create", network, "--chunk-size", 100)
    choose = np.random.default_rng(5)
    for name, count in ("a", GROUP + 9), ("b", CELLS):
        x = np.linspace(-499, 499, count)
        put(
            network,
            f"placement/{name}/cells.csv",
            pl.DataFrame({"x": x, "y": 1, "z": 1}).write_csv(),
        )
    pre, post = choose.integers(0, CELLS, (2, 2 * GROUP + 90_000))
    bsbfs("add-set", network, "links", "b", "b")
    rows = pl.DataFrame({"pre": pre + (pre % 3 == 0), "post": post})
    put(network, "connectivity/links/connections.csv", rows.write_csv())
    return network


def bounded_columns(content):
    """Checks every statistic against the rows."""
    file, bounded = pq.ParquetFile(io.BytesIO(content)), set()
    for group in range(file.num_row_groups):
        rows = file.read_row_group(group)
        for index, name in enumerate(rows.column_names):
            stated = file.metadata.row_group(group).column(index).statistics
            assert stated is None or stated.null_count == rows[name].null_count
            if stated is not None and stated.has_min_max:
                values = rows[name].to_numpy()
                assert (stated.min, stated.max) == (values.min(), values.max())
                bounded.add(name)
    return file.num_row_groups, bounded


def selected(path, name, value):
    """How many rows each reader finds."""
    where = [(name, "==", value)]
    with open(path, "rb") as file:
        kept = fastparquet.ParquetFile(file).to_pandas(filters=where)
    return {
        pq.read_table(path, filters=where).num_rows,
        len(pl.scan_parquet(path).filter(pl.col(name) == value).collect()),
        len(duckdb.sql(f"SELECT * FROM '{path}' WHERE {name} = {value}").fetchall()),
        len(dd.read_parquet(path, filters=where, split_row_groups=True).compute()),
        (kept[name] == value).sum(),
    }


@pytest.mark.parametrize(
    "path, groups, columns", [(TABLE, 2, {"id", "chunk"}), (LINKS, 3, {"pre"}), (PAIRS, 3, {"pre"})]
)
def test_bounds_are_the_least_and_greatest_value(large, path, groups, columns):
    assert bounded_columns(cat(large, path)) == (groups, columns)


def test_statistics_are_true_in_awkward_sets(awkward_tree):
    found = [bounded_columns(path.read_bytes()) for path in awkward_tree.path.glob("*/*/*.parquet")]
    assert {name for _, names in found for name in names} == {"id", "chunk", "pre"}


@pytest.mark.parametrize(
    "path, name", [(TABLE, "id"), (TABLE, "chunk"), (LINKS, "pre"), (PAIRS, "pre")]
)
def test_readers_skip_the_other_row_groups(large, tmp_path, path, name):
    """Those are overwritten, so a reader that looked at them would fail."""
    content = bytearray(cat(large, path))
    values = pq.read_table(io.BytesIO(content))[name].to_numpy()
    metadata = pq.read_metadata(io.BytesIO(content))
    start, end = (metadata.row_group(1).column(0).data_page_offset, len(content) - 8)
    end -= metadata.serialized_size
    content[start:end] = b"\xff" * (end - start)
    (tmp_path / "table.parquet").write_bytes(content)
    wanted = int(values[0])
    assert selected(tmp_path / "table.parquet", name, wanted) == {(values == wanted).sum()}


@pytest.mark.parametrize("stray", [-7, CELLS - 2, 10**12])
def test_no_reader_loses_a_row_that_names_a_cell_outside_its_chunk(large, mount, tmp_path, stray):
    """h5py writes it under an open mount, in a place that no sample covers."""
    network = shutil.copyfile(large, tmp_path / "stray.hdf5")
    path = mount(network, "direct_io") / LINKS
    assert pq.read_metadata(path).row_group(0).column(0).statistics.max < CELLS - 2
    with edited(network) as file:
        file["connectivity/links/out/0/local_locs"][30_000, 0] = stray
    pre = np.load(path.with_name("pre_locs.npy"))[:, 0]
    assert stray in pre[:GROUP]
    assert bounded_columns(path.read_bytes()) == (3, {"pre"})
    assert selected(path, "pre", stray) == {(pre == stray).sum()}


def test_a_set_that_is_too_large_to_look_through_has_no_bounds(large, mount, tmp_path):
    network, rows = shutil.copyfile(large, tmp_path / "vast.hdf5"), 2**25
    with h5py.File(network, "a") as file:
        chunk = file["connectivity/links/out/0"]
        for name in "local_locs", "global_locs":
            del chunk[name]
            chunk.create_dataset(
                name, data=np.zeros((rows, 3), "i1"), chunks=(GROUP, 3), compression=1
            )
    metadata = pq.read_metadata(mount(network) / LINKS)
    assert metadata.num_rows > rows
    assert not metadata.row_group(0).column(0).statistics.has_min_max
