"""Labels are Python strings, also those that UTF-8 text cannot hold."""

import json

import h5py
import pytest
from hosting import bsbstore

from support import networks

pytestmark = pytest.mark.usefixtures("binding_host")


def test_labels_with_nul_are_the_same_in_the_binding_and_in_bsb(network):
    labels = ["a\0b", "a\0c", "a", "\U0001f600\n\x1f"]
    cells = bsbstore.Network(network).cells("pyramidal")
    for row, label in enumerate(labels):
        cells.label([label], [row])
    theirs = networks.load(network)["placement"]["pyramidal"]["labels"]
    labelsets = cells.labelsets()
    assert [sorted(labelsets[key]) for key in cells.labels()] == theirs
    for row, label in enumerate(labels):
        assert label in theirs[row]
        assert list(bsbstore.Network(network).cells("pyramidal", labels=[label]).ids()) == [row]


def test_lone_surrogates_are_read_and_kept_but_not_brought_in(network):
    odd = {"caf\udce9", "\ud83d", "\udcc0\udc80", "\udced\udca0\udc80"}
    cells = bsbstore.Network(network).cells("pyramidal")
    with pytest.raises(bsbstore.InvalidError, match="lone surrogate"):
        cells.label(odd, [0])
    with h5py.File(network, "a") as file:
        attributes = file["placement/pyramidal"].attrs
        attributes["labelsets"] = json.dumps({**json.loads(attributes["labelsets"]), "1": [*odd]})
    assert cells.labelsets()[1] == odd
    cells.label(["fresh"], [list(cells.labels()).index(1)])
    with h5py.File(network) as file:
        stored = json.loads(file["placement/pyramidal"].attrs["labelsets"])
    assert sorted(odd | {"fresh"}) in map(sorted, stored.values())
