"""What BSB's conformance classes leave out. Where it works, the stock engine is the judge."""

import hashlib
import json
import shutil
from unittest import mock

import numpy as np
import pytest
from hosting import bsb, chunk, scaffold
from numpy.testing import assert_equal

from support import networks

pytestmark = pytest.mark.usefixtures("host")


def comparable(value):
    """Nested lists and dicts that can be compared."""
    if isinstance(value, bsb.Chunk):
        return ["chunk", value.id]
    if isinstance(value, bsb.Morphology):
        return comparable({**networks.describe_morphology(value), "meta": value.meta})
    if isinstance(value, bsb.MorphologySet):
        return [value.names[index] for index in value.get_indices()]
    if isinstance(value, bsb.RotationSet):
        return np.array(value).tolist()
    if isinstance(value, np.ndarray) and value.dtype != object:
        return [str(value.dtype), value.shape, value.tolist()]
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()}
    if isinstance(value, set):
        return sorted(value)
    if hasattr(value, "__iter__") and not isinstance(value, str | bytes):
        return [comparable(item) for item in value]
    return value


def names_in(model):
    a, b, far = chunk(1, 0, 0), chunk(-1, 0, -2), chunk(9, 9, 9)
    return {
        "model": model,
        "shapes": model.morphologies,
        "cells": model.get_placement_set("pyramidal"),
        "some": model.get_placement_set("pyramidal", [b, a]),
        "deep": model.get_placement_set("pyramidal", [b, a], ["deep"]),
        "axons": model.get_placement_set("pyramidal", [b], morphology_labels=["axon"]),
        "basket": model.get_placement_set("L2-3 básket"),
        "none": model.get_placement_set("unplaced"),
        "links": model.get_connectivity_set("inhibition"),
        "rows": model.get_connectivity_set("inhibition").load_connections(),
        **{"a": a, "b": b, "far": far, "bsb": bsb, "np": np},
    }


@pytest.fixture
def twin(network, tmp_path):
    return shutil.copyfile(network, tmp_path / "twin.hdf5")


READS = """
model.storage.get_chunk_stats()
[(c, c.dimensions) for c in some.get_all_chunks()], some.get_loaded_chunks(), some.get_chunk_stats()
[(len(p), p.load_positions(), p.load_ids()) for p in (cells, some, deep, none)]
[(p.load_rotations(), p.load_morphologies(), p.count_morphologies()) for p in (cells, some, deep)]
some.load_additional(), some.load_additional("axis"), basket.load_additional("absent")
none.load_rotations(), basket.load_morphologies(allow_empty=True), basket.count_morphologies()
len(model.get_placement_set("pyramidal", chunks=[]))
model.get_placement_set("pyramidal", labels=[]).load_positions()
list(axons), list(axons.load_boxes())
[(p.get_labelled(l), p.get_label_mask(l)) for p in (cells, some) for l in (None, [], ["deep"])]
deep.get_labelled(["=1+1"]), deep.get_label_mask(["=1+1"])
[p.get_unique_labels() for p in (cells, some, deep, axons, basket)]
some.convert_to_local([770, 45, 0, 41])
len(links), links.get_chunk_stats(), links.get_local_chunks("inc")
links.get_global_chunks("out", b), links.get_local_chunks("out")
links.get_global_chunks("out", far), links.load_block_connections("inc", far, a)
links.load_block_connections("inc", b, a), links.load_local_connections("inc", a)
links.flat_iter_connections(), links.flat_iter_connections("inc", a)
links.flat_iter_connections("out", [b, far, a], [a, far]), links.flat_iter_connections("out", [])
links.nested_iter_connections(), links.nested_iter_connections("out", [a], [b, far])
links.nested_iter_connections("inc", a), links.nested_iter_connections(None, a)
rows.all(), len(rows), rows.chunk_iter(), list(rows.to(b)), rows.incoming().all()
rows.from_([b, a]).all(), rows.to(a).all(), rows.from_(a).to([b, a]).incoming().all()
rows.from_([a]).as_globals().all(), rows.as_globals().to([a]).all(), rows.to([]).all()
len(rows.from_(far)), rows.incoming().to(a).as_globals().all()
shapes.list(), shapes.get_all_meta(), shapes.load("tall"), "tall" in shapes, "x" in shapes
[m.name for m in shapes.select(bsb.NameSelector(names=["s*", "tall"]))], shapes.select()
shapes.load("tall").translate([1, 2, 3]).set_label_filter(["axon"]).as_filtered()
[model.files.load(id) for id in ("notes.txt", "imported", "blob.bin")]
model.files.get_encoding("notes.txt"), model.files.get_mtime("imported")
"""


def test_reads_equal_those_of_the_stock_engine(network, twin):
    ours, theirs = names_in(scaffold(network)), names_in(scaffold(twin, engine="hdf5"))
    for code in READS.strip().splitlines():
        assert comparable(eval(code, ours)) == comparable(eval(code, theirs)), code


WRITES = """
shapes.save("copy", shapes.load("short").translate([1, 0, 0]))
m = shapes.load("tall"); m.meta.update(grid=np.eye(2), tags=[1, "a"]); shapes.save("rich", m)
shapes.save("spare", shapes.load("tall"), overwrite=True)
shapes.save("late", shapes.load("short"), update_meta=False)
shapes.update_all_meta({"late": {**shapes.get_meta("short"), "name": "late", "note": 1}})
two = bsb.MorphologySet([shapes.preload("rich"), shapes.preload("copy")], [1, 0])
none.append_data(b, np.ones((2, 3)), two, bsb.RotationSet(np.eye(3)[:2]), {"k": np.arange(2.0)})
none.append_additional("more", b, np.ones((2, 4)))
cells.label(["picked"], [0, 770]); cells.remove_labels(["deep"], [3, 45])
links.connect(basket, deep, [[0, -1, -1], [256, -1, -1]], [[233, 0, 1], [5, 1, 0]])
links.connect(basket, axons, [[1, -1, -1], [1, -1, -1]], [[3, 1, 2], [8, -1, -1]])
ends = np.random.default_rng(0).integers(0, 3, (2, 99, 3))
links.connect(basket, some, *ends); model.connect_cells(none, some, *ends % 2, "from_one_chunk")
links.chunk_connect(b, a, np.array([[2, -1, -1]]), np.array([[699, 0, 0]]))
model.require_connectivity_set(none.cell_type, cells.cell_type)
"""


def test_writes_equal_those_of_the_stock_engine(network, twin):
    results = []
    for path, engine in (network, "bsbstore"), (twin, "hdf5"):
        exec(WRITES, names_in(scaffold(path, engine=engine)))
        results.append({**networks.load(path), "files": None})
    assert_equal(*results)


def test_the_stock_engine_carries_on_with_a_new_file(tmp_path):
    path = tmp_path / "network.hdf5"
    for count, engine in enumerate(["bsbstore", "hdf5", "bsbstore"], 1):
        model = scaffold(path, ["a"], engine)
        cells = model.get_placement_set("a")
        cells.append_data(chunk(0, 0, 0), np.ones((1, 3)))
        end = np.array([[count - 1, -1, -1]])
        model.connect_cells(cells, cells, end, end, "loops")
        pre, _ = model.get_connectivity_set("loops").load_connections().all()
        assert pre[:, 0].tolist() == list(range(count))


def test_entities_count_and_connect(network):
    model = scaffold(network)
    inputs, cells = model.get_placement_set("unplaced"), model.get_placement_set("pyramidal")
    model.create_entities(inputs.cell_type, np.int64(5))
    model.connect_cells(inputs, cells, [[4, -1, -1]], [[0, 0, 0]], "drive")
    assert (len(inputs), inputs.load_positions().shape) == (5, (0, 3))
    assert model.get_connectivity_set("drive").load_connections().all()[0].tolist() == [[4, -1, -1]]


def test_a_cell_without_a_morphology_is_not_given_another(network):
    cells = scaffold(network).get_placement_set("pyramidal")
    cells.append_data(chunk(0, 0, 0), [[1, 1, 1]])
    with pytest.raises(bsb.DatasetNotFoundError, match="1 of 775"):
        cells.load_morphologies()


def test_clearing_leaves_exact_counters(network):
    model = scaffold(network)
    model.cell_types.pyramidal.clear()
    stats = model.storage.get_chunk_stats().values()
    assert sum(stat["placed"] for stat in stats) == len(model.get_placement_set("L2-3 básket"))
    assert all(stat["connections"] == {"inc": 0, "out": 0} for stat in stats)
    model.clear_placement()
    model.clear_connectivity()
    assert [len(cells) for cells in model.get_placement_sets()] == [0, 0, 0]
    assert model.get_connectivity_sets() == []


def test_the_chunk_filter_limits_clearing(network):
    names = names_in(scaffold(network))
    cells, some = names["cells"], names["some"]
    some.clear([])
    some.exclude_chunk(names["a"])
    some.include_chunk((0, 0, 0))
    some.clear()
    assert cells.get_chunk_stats() == {"1": 700, "131082": 25}


def test_labels_go_to_the_rows_of_the_filtered_set(network):
    names = names_in(scaffold(network))
    names["deep"].label(["picked"], [0, 234])
    expected = names["deep"].load_ids()[[0, 234]]
    assert_equal(names["cells"].get_labelled(["picked"]), expected)


def test_convert_to_local_gives_rows_and_never_a_mask(network):
    names = names_in(scaffold(network))
    assert names["some"].convert_to_local([5]).shape == (0,)
    assert names["deep"].convert_to_local([42, 43, 45]).tolist() == [0, 1]


def test_refusals_are_the_exceptions_that_bsb_expects(network):
    names = names_in(scaffold(network))
    before = network.read_bytes()
    for code, error in [
        ("model.get_connectivity_set('nope')", bsb.DatasetNotFoundError),
        ("basket.load_rotations()", bsb.DatasetNotFoundError),
        ("model.require_connectivity_set(*[none.cell_type] * 2, 'silent')", ValueError),
        ("links.connect(basket, cells, [[257, -1, -1]], [[0, 0, 0]])", IndexError),
        ("links.clear([a])", NotImplementedError),
        ("shapes.load('nope')", bsb.MissingMorphologyError),
        ("shapes.update_all_meta({'tall': {}, 'nope': {}})", bsb.MissingMorphologyError),
        ("shapes.save('tall', shapes.load('short'))", bsb.MorphologyRepositoryError),
        ("shapes.save('new', bsb.Morphology([], {'a': []}))", bsb.MorphologyRepositoryError),
        ("shapes.remove('tall')", bsb.MorphologyRepositoryError),
        ("model.files.load('nope')", FileNotFoundError),
        ("model.files.remove('nope')", FileNotFoundError),
        ("model.files.get_mtime('nope')", FileNotFoundError),
        ("model.files.store('again', 'notes.txt')", FileExistsError),
    ]:
        with pytest.raises(error):
            eval(code, names)
    assert network.read_bytes() == before


def test_read_only_mode_refuses_writes(network):
    model = scaffold(network)
    names = names_in(model)
    before = network.read_bytes()
    with model.storage.read_only():
        assert len(names["links"]) == 300
        for code in [
            "cells.append_data(a, [[1, 1, 1]])",
            "cells.label(['x'], [0])",
            "cells.clear()",
            "links.chunk_connect(a, a, [[0, 0, 0]], [[0, 0, 0]])",
            "links.clear()",
            "shapes.remove('spare')",
            "model.files.store('x')",
            "model.storage.write_scope()",
            "model.clear()",
        ]:
            with pytest.raises(OSError, match="read-only"):
                eval(code, names)
    assert network.read_bytes() == before
    model.files.store("x")


def test_morphologies_may_be_empty_or_forests_and_leave_no_trace(network):
    shapes = scaffold(network).morphologies
    forest = bsb.Morphology([bsb.Branch(np.eye(3), [1, 2, 3]), bsb.Branch([], [])])
    for name, shape in {"empty": bsb.Morphology.empty(), "forest": forest}.items():
        assert_equal(comparable(shapes.save(name, shape).load()), comparable(shape))
    shapes.remove("empty")
    shapes.set_all_meta({"tall": {"note": np.float32(2)}})
    metas = shapes.get_all_meta()
    assert sorted(metas) == ["forest", "short", "spare", "tall"]
    assert sorted(metas["tall"]) == ["ldc", "mdc", "name", "note"]


def test_generated_morphologies_are_indexed_once(network):
    import h5py

    def index():
        with h5py.File(network) as file:
            return list(json.loads(file["morphology_meta"][()]))

    shapes = scaffold(network).morphologies
    saved = [shapes.save(name, shapes.load("short"), update_meta=False) for name in "ba"]
    shapes.save("spare", shapes.load("tall"), overwrite=True, update_meta=False)
    assert index() == ["tall", "short", "spare"] and shapes.list()[3:] == ["a", "b"]
    assert_equal(shapes.get_meta("spare")["ldc"], shapes.get_meta("tall")["ldc"])
    assert_equal(saved[0].get_meta(), shapes.get_meta("b"))
    shapes.update_all_meta({each.name: each.get_meta() for each in saved})
    assert index() == shapes.list() == ["tall", "short", "spare", "b", "a"]


@pytest.mark.parametrize("content", ["", "naïve\n", b"", b"\0", b"tar\0\0\0"])
def test_a_stored_file_comes_back_as_it_went_in(network, content):
    files = scaffold(network).files
    meta = {"source": "x", "big": 2**70}
    id = files.store(content, meta=meta)
    loaded, stored_meta = files.load(id)
    assert (loaded, type(loaded)) == (content, type(content))
    assert meta == {"source": "x", "big": 2**70} and meta.items() <= stored_meta.items()
    assert stored_meta == files.all()[id] == files.get(id).meta
    assert stored_meta["mtime"] == files.get_mtime(id) > 0
    assert files.find_meta("source", "x").id == id
    files.remove(id)
    assert not files.has(id)


def test_overwriting_a_file_replaces_its_metadata_and_encoding(network):
    files = scaffold(network).files
    files.store(b"\xff", "notes.txt", overwrite=True)
    assert files.load("notes.txt")[0] == b"\xff" and "author" not in files.get_meta("notes.txt")
    files.store("é", {"order": "stock"}, "notes.txt", "latin-1", True)
    content, encoding, meta = networks.load_files(network)["notes.txt"]
    assert (content, encoding, meta["order"]) == ("é", "latin-1", "stock")


def test_the_stored_configuration_names_the_stock_engine(tmp_path):
    storage = bsb.Storage("bsbstore", str(tmp_path / "network.hdf5"))
    with pytest.raises(bsb.MissingActiveConfigError):
        storage.load_active_config()
    model = scaffold(storage.root, ["a"])
    model.cell_types.add("b", spatial={"radius": 1, "count": 1})
    id = model.storage.store_active_config(model.configuration)
    assert list(model.files.all()) == [id]
    assert json.loads(model.files.load(id)[0])["storage"]["engine"] == "hdf5"
    assert model.configuration.storage.engine == "bsbstore"
    assert list(storage.load_active_config().cell_types) == ["a", "b"]


def test_opening_a_network_does_not_write(tmp_path):
    path = tmp_path / "network.hdf5"
    scaffold(path)
    before = path.read_bytes()
    bsb.Storage("bsbstore", str(path)).load()
    assert path.read_bytes() == before


def test_provenance_is_kept_under_bsb_8_only(network, tmp_path):
    model = scaffold(network)
    engine = model.storage._engine
    if not hasattr(model, "state_id"):
        assert engine.metadata == {}
        return
    identity, state = model.storage_id, model.state_id
    meta = model.files.get_meta(model.files.store(b"abc"))
    assert meta["content_sha256"] == hashlib.sha256(b"abc").hexdigest()
    engine._bump_state()
    assert identity and model.state_id == state + 2
    assert scaffold(network, engine="hdf5").storage_id == identity
    assert scaffold(tmp_path / "new.hdf5").storage_id not in (None, identity)


def test_a_copy_stays_behind_and_a_move_is_followed(network, tmp_path):
    model = scaffold(network)
    model.storage.copy(tmp_path / "copy.hdf5")
    model.storage.move(str(tmp_path / "moved.hdf5"))
    model.files.remove("imported")
    assert model.storage.root == str(tmp_path / "moved.hdf5") and not network.exists()
    assert scaffold(tmp_path / "copy.hdf5").files.has("imported")


@pytest.mark.parametrize("variable", ["BSBSTORE_SYNC", "BSBSTORE_TIMEOUT", "BSBSTORE_OPEN_WITH"])
def test_a_bad_setting_is_named(network, variable):
    with mock.patch.dict("os.environ", {variable: "maybe"}), pytest.raises(ValueError) as caught:
        bsb.from_storage(str(network))
        scaffold(network)
    assert variable in str(caught.value)
