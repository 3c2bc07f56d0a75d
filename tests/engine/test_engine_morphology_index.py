"""The index of the morphologies stays the JSON that BSB expects."""

import json

import h5py
import pytest

STICK = {"points": [[0, 0, 0, 1, 0]], "branches": [[1, -1]]}


def names_in_index(path):
    with h5py.File(path) as file:
        text = file["morphology_meta"][()]
    return [name for name, _ in json.loads(text, object_pairs_hook=list)]


@pytest.mark.parametrize(
    "stored, names",
    [
        (" { } ", ["new"]),
        ('{"old": {"x": [1]}\n}  ', ["old", "new"]),
        ('{"new": {}, "old": {}}', ["new", "old"]),
        ('{"n\\u0065w": {}, "old": {}}', ["new", "old"]),
    ],
)
def test_each_name_is_there_once(empty, stored, names):
    with h5py.File(empty.path, "a") as file:
        file.pop("morphology_meta", None)
        file["morphology_meta"] = stored
    empty.morphology_save(name="new", **STICK)
    assert names_in_index(empty.path) == names


def test_a_scope_keeps_the_order_and_sees_its_own_entries(empty):
    names = [f"m{number}" for number in range(40)]
    empty.morphology_save(name="first", **STICK)
    empty.scope_write()
    for name in names:
        empty.morphology_save(name=name, meta=json.dumps({"mark": name}), **STICK)
    assert json.loads(empty.morphology_meta(name="m0"))["mark"] == "m0"
    empty.scope_end()
    assert names_in_index(empty.path) == ["first", *names]
