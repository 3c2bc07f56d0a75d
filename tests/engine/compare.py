"""Comparisons of networks by their content."""

import contextlib
import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from driver import Refused

from support import networks


def difference(found, expected, where=""):
    """Says where two nests of dicts, lists and arrays first differ. NaN equals NaN."""
    if isinstance(expected, dict):
        if found.keys() != expected.keys():
            return f"{where}: keys {sorted(found)}, not {sorted(expected)}"
        parts = (difference(found[key], expected[key], f"{where}/{key}") for key in expected)
        return next(filter(None, parts), None)
    if isinstance(found, np.ndarray | float) or isinstance(expected, np.ndarray):
        found, expected = np.asarray(found), np.asarray(expected)
        equal = found.size == expected.size == 0 or np.array_equal(
            found, expected, equal_nan=found.dtype.kind == "f"
        )
    else:
        equal = found == expected
    return None if equal else f"{where}: {found!r:.600}, not {expected!r:.600}"


def assert_same(found, expected):
    problem = difference(found, expected)
    assert not problem, problem


@contextlib.contextmanager
def refused(status, words=None):
    with pytest.raises(Refused, match=words) as caught:
        yield
    assert caught.value.status == status, caught.value


@contextlib.contextmanager
def unchanged(path):
    before = Path(path).read_bytes()
    yield
    assert Path(path).read_bytes() == before, "the file has changed"


def arrays_of(meta):
    return {
        key: np.array(value[:-1]) if value and str(value).endswith("'__ndarray__']") else value
        for key, value in meta.items()
    }


def assert_bsb_agrees(judge, engine):
    """The engine and BSB find the same in a network whose columns have no gaps."""
    ours, theirs = engine.dump(), judge(networks.load, engine.path)
    for kind in ("placement", "connectivity", "morphologies", "files"):
        assert ours[kind].keys() == theirs[kind].keys()
    for name, cells in ours["placement"].items():
        cells["count"] = len(cells["position"])
        cells["position"] = cells["position"][~np.isnan(cells["position"][:, 0])]
        cells["morphology"] = cells["morphology"] if any(cells["morphology"]) else None
        if np.isnan(cells["rotation"]).all():
            loaded = theirs["placement"][name]["rotation"]
            assert loaded is None or loaded.size == 0
            cells["rotation"] = theirs["placement"][name]["rotation"] = None
    assert_same(ours["placement"], theirs["placement"])
    for tag, links in theirs["connectivity"].items():
        rows = np.hstack([links.pop("pre_locs"), links.pop("post_locs")])
        assert_same(ours["connectivity"][tag].pop("out"), rows)
        incoming = ours["connectivity"][tag].pop("inc")
        assert_same(incoming[np.lexsort(incoming.T)], rows[np.lexsort(rows.T)])
    assert_same(ours["connectivity"], theirs["connectivity"])
    for shape in ours["morphologies"].values():
        shape["meta"] = arrays_of(shape["meta"])
    assert_same(ours["morphologies"], theirs["morphologies"])
    for name, file in ours["files"].items():
        content = file["content"].rstrip(b"\0")  # as BSB does
        content = content.decode(file["encoding"]) if file["encoding"] else content
        assert content == theirs["files"][name][0]
        assert_same(json.loads(file["meta"]), theirs["files"][name][-1])
    counts = {
        int(id): [stat["placed"], stat["connections"]["inc"], stat["connections"]["out"]]
        for id, stat in theirs["chunks"].items()
    }
    assert ours["chunks"] == {id: row for id, row in counts.items() if any(row)}


def raw(path):
    """Every dataset and attribute, as h5py reads them, except the spare space."""
    found = {}

    def visit(name, item):
        if name.startswith("bsbstore_spare"):
            return
        found.update({f"{name}@{key}": value for key, value in item.attrs.items()})
        found[name] = item[()] if isinstance(item, h5py.Dataset) else None

    with h5py.File(path, "r") as file:
        visit("", file)
        file.visititems(visit)
    return found


def stored(path):
    """What h5py reads, except random numbers, times and the spaces that follow JSON."""
    return {
        name: value.rstrip() if isinstance(value, str | bytes) else value
        for name, value in raw(path).items()
        if not name.endswith(("@etag", "@bsb_provenance"))
    }
