"""Sound files unlike most: with odd text, with a rare filter, or with morphologies only."""

import json

import h5py
import numpy as np
import pytest
from shown import cat, put, table

from support.process import bsbfs

# What os.fsdecode makes of Latin-1, a NUL, half an emoji, and text that only looks like those.
ODD = ["caf\udce9", "a\0b", "a\0c", "\ud83d!\U0001f600", "\\u0000", "\\\udfff;"]
SHOWN = r"\\u0000;\\\udfff\;;a\u0000b;a\u0000c;caf\udce9;\ud83d!" + "\U0001f600"
CELLS = "placement/pyramidal/cells.csv"


def write_odd_text(network):
    from bsb import Storage

    storage = Storage("hdf5", str(network))
    shape = storage.morphologies.load("spare")
    shape.meta["notes"] = ODD
    storage.morphologies.save("odd", shape)
    storage.files.store("text", id="odd", meta={"source": "/data/a\0b", "notes": ODD})
    storage.files.store("text", id="latin", meta={"source": "/caf\udce9/notes.txt"})
    storage.files.store("text", id="plain", meta={"active_config\0": True})


def odd_labels(network):
    with h5py.File(network) as file:
        sets = json.loads(file["placement/pyramidal"].attrs["labelsets"])
    return [
        sorted(labels)
        for labels in sets.values()
        if set(labels) & {*ODD, "a"} or "\ufffd" in str(labels)
    ]


def load_odd_shape(network, name):
    from bsb import Storage

    shape = Storage("hdf5", str(network)).morphologies.load(name)
    return set().union(*shape.labelsets.values()), shape.meta.get("notes")


@pytest.fixture
def odd(bsb7, network):
    bsb7(write_odd_text, network)
    with h5py.File(network, "a") as file:
        for path, name in [
            ("placement/pyramidal", "labelsets"),
            ("morphologies/odd/data", "labels"),
        ]:
            attributes = file[path].attrs
            attributes[name] = json.dumps({**json.loads(attributes[name]), "1": ODD})
    return network


def test_odd_labels_show_whole_and_survive_an_edit(odd):
    before = cat(odd, CELLS)
    assert SHOWN in [row["labels"] for row in table(before)]
    assert set(ODD) <= set(json.loads(cat(odd, "placement/pyramidal/info.json"))["labels"])
    put(odd, CELLS, before)
    assert cat(odd, CELLS) == before
    put(odd, CELLS, "x,y,z,morphology,labels\n1,2,3,tall,fresh\n", "--append")
    assert odd_labels(odd) == [sorted(ODD)]


def test_odd_text_of_a_morphology_survives_a_rewrite(bsb7, odd):
    assert json.loads(cat(odd, "morphologies/odd/meta.json"))["notes"] == ODD
    points = cat(odd, "morphologies/odd/points.csv")
    assert SHOWN in [row["labels"] for row in table(points)]
    put(odd, "morphologies/odd/points.csv", points)
    labels, notes = bsb7(load_odd_shape, odd, "odd")
    assert set(ODD) <= labels and notes == ODD


@pytest.mark.parametrize(
    "path, text",
    [
        ("placement/unplaced/cells.csv", "x,y,z,labels\n1,2,3,{}\n"),
        (
            "morphologies/spare/points.csv",
            "branch,parent_branch,x,y,z,radius,labels\n0,-1,0,0,0,1,{}",
        ),
    ],
)
def test_a_label_that_bsb_cannot_compare_is_not_brought_in(network, sample, path, text):
    assert "lone surrogate" in put(network, path, text.format(r"caf\udce9"), status=1).stderr
    assert network.read_bytes() == sample.read_bytes()
    put(network, path, text.format(r"a\u0000b;c\u00e9"))
    assert table(cat(network, path))[0]["labels"] == r"a\u0000b;c\u00e9"


def test_odd_names_in_the_index_neither_hide_nor_replace_another(network):
    with h5py.File(network, "a") as file:
        index = {**json.loads(file["morphology_meta"][()]), "spare\0old": {}, "\udce9": {"a": 1}}
        file["morphology_meta"][()] = json.dumps(index)
    assert json.loads(cat(network, "morphologies/spare/meta.json"))["name"] == "spare"
    put(network, "morphologies/new.swc", "1 1 0 0 0 1 -1\n")
    with h5py.File(network) as file:
        after = json.loads(file["morphology_meta"][()])
    assert after.pop("new") and after == index


def test_odd_text_of_stored_files_hides_nothing(odd):
    assert cat(odd, "sources/notes.txt") == b"text"
    assert "a" not in bsbfs("ls", odd, "sources").stdout.decode(errors="replace").split()
    assert json.loads(cat(odd, "config.json"))
    put(odd, "files/odd", "other")
    with h5py.File(odd) as file:
        assert json.loads(file["files/odd"].attrs["meta"])["notes"] == ODD
    bsbfs("check", odd)


def test_odd_text_in_the_configuration_hides_no_cell_type(network):
    config = json.loads(cat(network, "config.json"))
    config["name"] = "".join(ODD)
    config["cell_types"] |= {
        name: {"spatial": {}} for name in ("late", "cut\0off", "caf\udce9", "\U0001f600")
    }
    put(network, "config.json", json.dumps(config))
    assert bsbfs("add-set", network, "new", "late", "\U0001f600").stderr == ""
    assert "no cell type 'cut'" in bsbfs("add-set", network, "x", "cut", "late", status=1).stderr
    bsbfs("check", network)


def compress(file, path, filter):
    values, attributes = file[path][()], dict(file[path].attrs)
    del file[path]
    shape = {"chunks": values.shape, "maxshape": (None, *values.shape[1:])}
    dataset = file.create_dataset(
        path, values.shape, values.dtype, compression=filter, allow_unknown_filter=True, **shape
    )
    # Such bytes are as good as any to a reader that lacks the filter.
    dataset.id.write_direct_chunk((0,) * values.ndim, np.ascontiguousarray(values).tobytes())
    dataset.attrs.update(attributes)


@pytest.mark.parametrize("filter, name", [("lzf", "32000 (lzf)"), (32123, "32123")])
@pytest.mark.parametrize(
    "dataset, path",
    [
        ("placement/pyramidal/0/position", CELLS),
        ("placement/pyramidal/0/position", ".bsbfs/hdf5/placement/pyramidal/0/position.npy"),
        ("morphologies/tall/data", "morphologies/tall.swc"),
    ],
)
def test_a_filter_that_is_not_installed_is_named(network, tmp_path, filter, name, dataset, path):
    with h5py.File(network, "a") as file:
        compress(file, dataset, filter)
    env = {"HDF5_PLUGIN_PATH": str(tmp_path / "no plugins")}
    cause = f"/{dataset} needs the HDF5 filter {name}, which is not installed"
    assert cause in bsbfs("cat", network, path, status=1, env=env).stderr
    for flags in ([], ["--repair"]):
        report = json.loads(bsbfs("check", network, "--json", *flags, env=env).stdout)
        assert [one["kind"] for one in report["findings"] if cause in one["found"]] == ["filter"]
        assert report["repaired"] == 0


def test_a_write_that_needs_a_missing_filter_changes_nothing(network, tmp_path):
    with h5py.File(network, "a") as file:
        chunk = file["placement/pyramidal/0"]
        values = chunk.pop("position")[()]
        chunk.create_dataset(
            "position", data=values, compression="lzf", chunks=(4096, 3), maxshape=(None, 3)
        )
    before = network.read_bytes()
    env = {"HDF5_PLUGIN_PATH": str(tmp_path / "no plugins")}
    done = put(network, CELLS, "x,y,z,morphology\n1,2,3,tall\n", "--append", status=1, env=env)
    assert "filter 32000 (lzf)" in done.stderr
    assert network.read_bytes() == before


@pytest.fixture
def repository(sample, tmp_path):
    with h5py.File(sample) as network, h5py.File(tmp_path / "shapes.hdf5", "w") as file:
        for name in ("morphologies", "morphology_meta"):
            network.copy(name, file)
    return tmp_path / "shapes.hdf5"


def count_points(path):
    from bsb import Storage

    return {one.name: len(one.load()) for one in Storage("hdf5", str(path)).morphologies.all()}


def test_a_file_of_morphologies_only_can_be_read(mount, repository, sample, tmp_path):
    assert cat(repository, "morphologies/tall.swc") == cat(sample, "morphologies/tall.swc")
    assert bsbfs("ls", repository, "placement").stdout == b""
    bsbfs("get", repository, "/", tmp_path / "copy")
    folder = mount(repository)
    for path in ("info.json", "chunks.csv", "morphologies/short/points.csv"):
        assert (folder / path).read_bytes() == (tmp_path / "copy" / path).read_bytes()
    assert folder.errors() == ""
    assert json.loads(bsbfs("check", repository, "--json").stdout)["findings"] == []


def test_a_file_of_morphologies_only_can_be_written(judge, repository):
    expected = {**judge(count_points, repository), "new": 2}
    del expected["spare"]
    put(repository, "morphologies/new.swc", "1 1 0 0 0 1 -1\n2 3 0 5 0 1 1\n")
    bsbfs("rm", repository, "morphologies/spare.swc")
    bsbfs("compact", repository)
    assert judge(count_points, repository) == expected
    put(repository, "files/note", "text")
    put(repository, "placement/cell/cells.csv", "chunk,x,y,z,morphology\n0,1,2,3,new\n")
    assert cat(repository, "files/note") == b"text"
    assert table(cat(repository, "placement/cell/cells.csv"))[0]["morphology"] == "new"
    bsbfs("check", repository)
    assert judge(count_points, repository) == expected
