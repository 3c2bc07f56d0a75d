"""Reads the tree as a user's program would, and compares it with what BSB loads."""

import csv
import errno
import fcntl
import io
import json
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.process import bsbfs, run, wait_until

# Without the last part, vim makes no backup of a file under /tmp.
VIM = "vim -u NONE -N -e -s -c 'set backupskip=' "


def strict_json(path):
    def refuse(word):
        raise AssertionError(f"{word} in {path}")

    return json.loads(Path(path).read_bytes(), parse_constant=refuse)


def table(path):
    text = path.decode() if isinstance(path, bytes) else path.read_bytes().decode()
    return list(csv.DictReader(io.StringIO(text, newline="")))


def column(rows, *names):
    values = [[float(row[name] or "nan") for name in names] for row in rows]
    return np.array(values).reshape(len(rows), len(names))


def text_of(field):
    return field.removeprefix("'")


def labels_of(rows):
    return [text_of(row["labels"]).split(";") if row["labels"] else [] for row in rows]


def cat(network, path):
    return bsbfs("cat", network, path).stdout


def put(network, path, content, *flags, **options):
    """From a file, which has an end."""
    with tempfile.TemporaryFile() as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.seek(0)
        return bsbfs("put", "-o", "nosync", *flags, network, path, "-", stdin=file, **options)


def shell(command, folder, **options):
    return run("bash", "-o", "pipefail", "-ec", command, cwd=folder, **options)


@contextmanager
def refused(code):
    with pytest.raises(OSError) as caught:
        yield
    assert errno.errorcode[caught.value.errno] == errno.errorcode[code]


@contextmanager
def locked(network, shared=False):
    with open(network) as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


def is_free(network):
    with open(network) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@contextmanager
def edited(network):
    """Writes as another program would, at a moment when the mount has let go."""
    wait_until(lambda: is_free(network))
    with h5py.File(network, "a") as file:
        yield file


def is_waiting(process):
    """For an answer of the daemon."""
    return "request_wait" in Path(f"/proc/{process.pid}/wchan").read_text()


def contents(folder):
    """Everything below a folder but .bsbfs: bytes for files, targets for links."""
    found = {}
    for here, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".bsbfs"]
        for path in (Path(here, name) for name in folders + files):
            key = str(path.relative_to(folder))
            if path.is_symlink():
                found[key] = os.readlink(path)
            else:
                found[key] = path.read_bytes() if path.is_file() else None
    return found


def assert_cells(folder, cells):
    count = cells["count"]
    rows = table(folder / "cells.csv")
    assert [int(row["id"]) for row in rows] == list(range(count))
    assert strict_json(folder / "info.json")["cells"] == count
    for name, axes in [("position", "x y z"), ("rotation", "rot_x rot_y rot_z")]:
        values = cells[name]
        if values is None or not len(values):
            values = np.full((count, 3), np.nan)
        assert_array_equal(np.load(folder / f"{name}.npy"), values, strict=True)
        assert_array_equal(column(rows, *axes.split()), values)
    assert [text_of(row["morphology"]) for row in rows] == (cells["morphology"] or [""] * count)
    assert labels_of(rows) == cells["labels"]
    assert sorted(os.listdir(folder / "additional")) == sorted(
        f"{key}.npy" for key in cells["additional"]
    )
    for key, values in cells["additional"].items():
        assert_array_equal(np.load(folder / "additional" / f"{key}.npy"), values, strict=True)
        if values.ndim == 1:
            assert_array_equal(column(rows, key)[:, 0], values)

    first = 0
    listed = [(int(row["chunk"]), int(row["cells"])) for row in table(folder / "chunks.csv")]
    assert listed == sorted(cells["chunks"].items())
    for chunk, size in sorted(cells["chunks"].items()):
        part = folder / "chunks" / str(chunk)
        assert strict_json(part / "info.json")["first_id"] == first
        assert table(part / "cells.csv") == rows[first : first + size]
        assert {row["chunk"] for row in rows[first : first + size]} <= {str(chunk)}
        for name in ("position.npy", "rotation.npy"):
            assert_array_equal(np.load(part / name), np.load(folder / name)[first : first + size])
        first += size


def connections_in(folder):
    both = np.hstack([np.load(folder / "pre_locs.npy"), np.load(folder / "post_locs.npy")])
    names = "pre,pre_branch,pre_point,post,post_branch,post_point"
    lines = (folder / "connections.csv").read_text().split("\n")
    assert lines == [names, *(",".join(map(str, row)) for row in both.tolist()), ""]
    return both


def assert_connections(folder, links):
    both = connections_in(folder)
    expected = np.hstack([links["pre_locs"], links["post_locs"]]).astype(np.int64)
    assert_array_equal(both, expected, strict=True)
    assert strict_json(folder / "info.json")["connections"] == len(both)
    for direction, end, at in [("out", "pre", 0), ("inc", "post", 3)]:
        assert os.readlink(folder / end) == f"../../placement/{links[end]}"
        chunk_of = np.array([int(row["chunk"]) for row in table(folder / end / "cells.csv")])
        found = []
        for chunk in table(folder / "chunks.csv"):
            rows = connections_in(folder / direction / chunk["chunk"])
            assert len(rows) == int(chunk[direction])
            assert set(chunk_of[rows[:, at]]) <= {int(chunk["chunk"])}
            found += rows.tolist()
        assert sorted(found) == sorted(both.tolist())


def assert_points(rows, shape):
    rows = [row for row in rows if row["point"]]
    places = [
        (branch, point, parent)
        for branch, (length, parent) in enumerate(
            zip(shape["lengths"], shape["parents"], strict=True)
        )
        for point in range(length)
    ]
    assert [tuple(row) for row in column(rows, "branch", "point", "parent_branch")] == places
    assert_array_equal(column(rows, "x", "y", "z"), shape["points"])
    assert_array_equal(column(rows, "radius")[:, 0], shape["radii"])
    assert labels_of(rows) == shape["labels"]
    for key, values in shape["properties"].items():
        assert_array_equal(column(rows, key)[:, 0], values)


def assert_morphology(folder, shape):
    assert_points(table(folder / "points.csv"), shape)
    assert_array_equal(np.load(folder / "data.npy")[:, :3], shape["points"])
    graph = np.column_stack([np.cumsum(shape["lengths"]), shape["parents"]])
    assert_array_equal(np.load(folder / "graph.npy"), graph)
    meta = strict_json(folder / "meta.json")
    assert meta.keys() == shape["meta"].keys()
    assert_array_equal(np.array(meta["ldc"], dtype=float), shape["meta"]["ldc"])


def assert_network(root, loaded):
    for name in ("placement", "connectivity", "files"):
        assert sorted(os.listdir(root / name)) == sorted(loaded[name])
    for name, cells in loaded["placement"].items():
        assert_cells(root / "placement" / name, cells)
    for tag, links in loaded["connectivity"].items():
        assert_connections(root / "connectivity" / tag, links)
    assert sorted(os.listdir(root / "morphologies")) == sorted(
        name + suffix for name in loaded["morphologies"] for suffix in ("", ".swc")
    )
    for name, shape in loaded["morphologies"].items():
        assert_morphology(root / "morphologies" / name, shape)
    for name, (content, encoding, meta) in loaded["files"].items():
        path = root / "files" / name
        assert path.read_bytes() == (content.encode(encoding) if encoding else content)
        assert json.loads(os.getxattr(path, "user.bsb.meta")) == meta
        assert path.stat().st_mtime == int(meta["mtime"])
        if meta.get("active_config"):
            assert (root / "config.json").read_bytes() == path.read_bytes()
    chunks = {
        row["chunk"]: {
            "placed": int(row["placed"]),
            "connections": {"inc": int(row["inc"]), "out": int(row["out"])},
        }
        for row in table(root / "chunks.csv")
    }
    assert chunks == loaded["chunks"]
