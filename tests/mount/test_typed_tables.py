"""pyarrow, DuckDB, polars and fastparquet read the Parquet and CSV files with the right types."""

import errno
import io
import os
import random

import duckdb
import fastparquet
import h5py
import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from shown import cat, edited, put, refused, table, text_of

from support.process import bsbfs


def by_arrow(table):
    return [(field.name, str(field.type), table[field.name].to_pylist()) for field in table.schema]


def by_duckdb(path):
    rows = duckdb.read_parquet(str(path), hive_partitioning=False)
    types = [
        {"BIGINT": "int64", "DOUBLE": "double", "VARCHAR": "string"}[str(t)] for t in rows.types
    ]
    values = [*map(list, zip(*rows.fetchall(), strict=True))] or [[]] * len(types)
    return list(zip(rows.columns, types, values, strict=True))


def by_polars(path):
    frame = pl.read_parquet(path, glob=False)
    types = {pl.Int64: "int64", pl.Float64: "double", pl.String: "string"}
    return [(column.name, types[column.dtype], column.to_list()) for column in frame]


def by_fastparquet(path):
    with open(path, "rb") as file:
        frame = fastparquet.ParquetFile(file).to_pandas()
    types = {"i": "int64", "f": "double", "O": "string"}
    return [
        (name, types[column.dtype.kind], column.astype(object).where(column.notna(), None).tolist())
        for name, column in frame.items()
    ]


def assert_same_as_csv(path):
    text = path.with_suffix(".csv").read_bytes()
    rows = table(text)
    names = table(text.split(b"\n")[0] + b"\n,")[0]
    integers = {"id", "chunk"} if path.stem == "cells" else names
    kinds = {
        name: int if name in integers else text_of if name in ("morphology", "labels") else float
        for name in names
    }
    types = {int: "int64", float: "double", text_of: "string"}
    expected = [
        (text_of(name), types[kind], [kind(row[name]) if row[name] else None for row in rows])
        for name, kind in kinds.items()
    ]
    assert by_arrow(pq.ParquetFile(path).read()) == expected
    assert by_duckdb(path) == expected
    assert by_polars(path) == expected
    assert by_fastparquet(path) == expected


def test_parquet_has_the_rows_of_the_csv_file(awkward_tree):
    paths = [*awkward_tree.path.glob("*/*/*.parquet")]
    assert len(paths) == 11
    for path in paths:
        assert_same_as_csv(path)


def test_parquet_with_gaps_many_words_and_several_row_groups(mount, tmp_path):
    """Pages that are full, empty and anything between, and codes of two bytes."""
    network, count = tmp_path / "new.hdf5", 32 * 8192 + 8193
    bsbfs("create", network, "--chunk-size", 1000)
    choose = random.Random(3)
    lines = ["x,y,z,labels,=gap,additional/x"]
    for row in range(count):
        present = [0, 1, 0.5, 0.001, 0.999][row // 8192 % 5] > choose.random()
        labels, value = (f"l{choose.randrange(300)}", row) if present else ("", "")
        lines.append(f"{row // 50000 * 1000},0.5,{row % 1000},{labels},{value},-inf")
    put(network, "placement/many/cells.csv", "\n".join(lines))
    path = mount(network) / "placement/many/cells.parquet"
    assert_same_as_csv(path)
    assert pq.read_metadata(path).num_row_groups == 2
    [(mean,)] = duckdb.sql(f"""SELECT avg("=gap") FROM '{path}'""").fetchall()
    assert mean == pytest.approx(np.nanmean(np.load(path.parent / "additional/=gap.npy")))
    whole = cat(network, "placement/many/cells.parquet")
    with open(mount(network, "direct_io") / "placement/many/cells.parquet", "rb") as file:
        for _ in range(30):
            offset, size = choose.randrange(len(whole)), choose.randrange(1, 200000)
            assert os.pread(file.fileno(), size, offset) == whole[offset : offset + size]


def test_parquet_is_laid_out_without_a_pass_over_the_rows(mount, tmp_path):
    """A label key in the middle is damaged, which only its own page shows."""
    network = tmp_path / "new.hdf5"
    bsbfs("create", network, "--chunk-size", 10)
    put(network, "placement/a/cells.csv", "x,y,z,labels\n" + "1,2,3,deep\n" * 100_000)
    with h5py.File(network, "a") as file:
        file["placement/a/0/labels"][20_000] = 77
    path = mount(network) / "placement/a/cells.parquet"
    assert pq.read_table(path, columns=["z"])["z"].to_pylist() == [3] * 100_000
    with pytest.raises(OSError):
        path.read_bytes()


def test_coordinates_rotations_and_radii_have_a_decimal_point(network):
    rows = "0,100000,-0,1e22,1e-7,inf,3\n" + "1,2,3,4,5,6,7\n" * 30_000 + "22.7,0,0,0,0,0,1\n"
    put(network, "placement/whole/cells.csv", "x,y,z,rot_x,rot_y,rot_z,rank\n" + rows)
    text = cat(network, "placement/whole/cells.csv")
    assert b",0.0,1.0e+05,-0.0,1.0e+22,1.0e-07,inf,,,3\n" in text
    path = network.with_name("cells.csv")
    path.write_bytes(text)
    assert duckdb.sql(f"SELECT max(x) FROM '{path}'").fetchall() == [(22.7,)]
    assert pl.read_csv(path)["x"].max() == 22.7
    put(network, "morphologies/whole.swc", "1 1 0 0 0 5 -1\n2 3 0 -4 0 1 1\n")
    points = cat(network, "morphologies/whole/points.csv")
    assert points.splitlines()[1] == b"0,0,-1,0.0,0.0,0.0,5.0,soma,1"
    assert pl.read_csv(io.BytesIO(points))["radius"].dtype == pl.Float64


def store_key(network, values):
    """As the key `depth` of the first pyramidal cells of the last chunk. All others have 7."""
    with h5py.File(network, "a") as file:
        for chunk in file["placement/pyramidal"].values():
            chunk["additional/depth"][:] = 7
        file["placement/pyramidal/281466386841599/additional/depth"][: len(values)] = values


@pytest.mark.parametrize(
    ("values", "seven", "shown"),
    [
        ([1e5, -3e15, -0.0, np.nan], "7", ["100000", "-3000000000000000", "-0", ""]),
        ([2.0**60, 1024 - 2.0**63], "7", ["1152921504606846976", "-9223372036854774784"]),
        ([0.4, 1, np.nan], "7.0", ["0.4", "1.0", ""]),
        ([1e-7], "7.0", ["1.0e-07"]),
        ([-np.inf], "7.0", ["-inf"]),
        ([1e22], "7.0", ["1.0e+22"]),
    ],
)
def test_a_key_is_whole_throughout_or_has_a_point_throughout(mount, network, values, seven, shown):
    store_key(network, values)
    folder = mount(network) / "placement/pyramidal"
    column = [row["depth"] for row in table(folder / "cells.csv")]
    assert column == [seven] * 765 + shown + [seven] * (9 - len(shown))
    assert {row["depth"] for row in table(folder / "chunks/0/cells.csv")} == {seven}
    assert (folder / "cells.csv").stat().st_size == len((folder / "cells.csv").read_bytes())
    kind = duckdb.read_csv(str(folder / "cells.csv"))["depth"].types[0]
    assert str(kind) == ("BIGINT" if seven == "7" else "DOUBLE")


@pytest.mark.parametrize(
    ("last", "first", "shown"),
    [(1e5, "1", "100000"), (0.5, "1.0", "0.5"), (np.nan, "1.0", "nan")],
)
def test_so_is_a_property(network, last, first, shown):
    with h5py.File(network, "a") as file:
        file["morphologies/short/data"][-1, 5] = last
    tags = [row["tags"] for row in table(cat(network, "morphologies/short/points.csv"))]
    assert (tags[0], tags[-1]) == (first, shown)


def test_one_fraction_that_h5py_writes_changes_the_whole_column(mount, network):
    """It lies between the samples, in a table that is measured without being printed."""
    count = 200_000
    with h5py.File(network, "a") as file:
        cells = file["placement/unplaced"]
        cells.attrs["additional_keys"] = ["gain"]
        for chunk, rows in (("0", 3), ("1", count)):
            cells[f"{chunk}/position"] = np.full((rows, 3), 50.0 * int(chunk))
            cells[f"{chunk}/additional/gain"] = np.full(rows, 1e6)
    folder = mount(network, "direct_io") / "placement/unplaced"
    paths = [folder / "cells.csv", folder / "chunks/0/cells.csv"]
    for path in paths:
        assert path.stat().st_size == len(path.read_bytes())
        assert path.read_bytes().endswith(b",1000000\n")
    with open(paths[0], "rb", buffering=0) as opened:
        opened.read(100)
        with edited(network) as file:
            file["placement/unplaced/1/additional/gain"][30_000] = 0.4
        with refused(errno.ESTALE):
            opened.read(100)
    for path in paths:
        assert path.read_bytes().endswith(b",1.0e+06\n")
        assert path.stat().st_size == len(path.read_bytes())
    assert duckdb.sql(f"SELECT min(gain) FROM '{paths[0]}'").fetchall() == [(0.4,)]


def test_a_damaged_key_leaves_the_other_chunks_readable(network):
    store_key(network, [])
    with h5py.File(network, "a") as file:
        del file["placement/pyramidal/1/additional/depth"]
        file["placement/pyramidal/1/additional/depth"] = np.zeros((700, 2))
    assert table(cat(network, "placement/pyramidal/chunks/0/cells.csv"))[0]["depth"] == "7.0"
