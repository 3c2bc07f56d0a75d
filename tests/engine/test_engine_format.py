"""The corners of the format: other layouts, old files, limits, bad input, and space."""

import io
import json
import os
import tarfile

import h5py
import numpy as np
import pytest
from compare import assert_same, raw, refused, unchanged
from driver import FORCE, OVERWRITE, Refused, chunk_id, decode

from support.process import run

CELL, LINKS = {"type": "pyramidal"}, {"tag": "recurrent"}
POINT = {"points": [1, 2, 3, 4, 0], "branches": [1, -1]}
ONE, LOC = [[1.0, 2, 3]], [[0, -1, -1]]


def rewrite_tables(path, options):
    """Stores every numeric dataset of the sets anew, with `options(values)` for h5py."""
    with h5py.File(path, "a") as file:
        for name, values in raw_tables(file):
            del file[name]
            file.create_dataset(name, data=values, **options(values))


def raw_tables(file):
    names = []
    file.visit(names.append)
    names = [name for name in names if name.startswith(("placement", "connectivity"))]
    return [(name, file[name][()]) for name in names if isinstance(file[name], h5py.Dataset)]


def growable(values, rows, width=None, **options):
    across = values.shape[1:]
    return {"maxshape": (None, *across), "chunks": (rows, *(width or n for n in across)), **options}


LAYOUTS = {
    "gzip": lambda values: growable(values, 100, compression="gzip", shuffle=True),
    "columns": lambda values: growable(values, 70, 1),
    "tiny tiles": lambda values: growable(values, 3),
    "checksums": lambda values: growable(values, 64, fletcher32=True),
    "contiguous": lambda values: {},
    "fixed size": lambda values: {"chunks": True} if values.size else {},
    "big-endian": lambda values: growable(values, 64, dtype=values.dtype.newbyteorder(">")),
    "int32": lambda values: growable(values, 64, dtype="i4" if values.dtype == "i8" else "f8"),
    "fill value": lambda values: growable(values, 64, fillvalue=7),
}


def add_a_little(engine):
    random = np.random.default_rng(5)
    with engine.writing():
        for chunk in (0, 1):
            engine.placement_append(chunk=chunk, positions=random.random((90, 3)), **CELL)
        engine.placement_label(labels=["x"], rows=[0, 129, 500], **CELL)
        pre, post = random.integers(0, [900, 2, 2], (2, 300, 3))
        engine.connect(pre_locs=pre, post_locs=post, **LINKS)


@pytest.mark.parametrize("layout", [*LAYOUTS, "h5repack", "user block"])
def test_other_layouts_read_and_grow_alike(engines, filled, tmp_path, layout):
    other = engines(tmp_path / "other.hdf5")
    if layout in LAYOUTS:
        filled.network_copy(path=other.path)
        rewrite_tables(other.path, LAYOUTS[layout])
    elif layout == "h5repack":
        run("h5repack", "-f", "GZIP=4", filled.path, other.path)
    else:
        with h5py.File(filled.path) as old, h5py.File(other.path, "w", userblock_size=1024) as new:
            new.attrs.update(old.attrs)
            for name in old:
                old.copy(name, new)
    assert_same(other.dump(), filled.dump())
    assert_same(
        other.connections(first=1023, count=2050, **LINKS), filled.connections(**LINKS)[1023:3073]
    )
    add_a_little(filled)
    add_a_little(other)
    assert_same(other.dump(), filled.dump())
    with h5py.File(filled.path) as expected, h5py.File(other.path) as found:
        assert_same(dict(raw_tables(found)), dict(raw_tables(expected)))


def test_rows_that_were_never_written_read_as_their_fill_value(filled):
    with h5py.File(filled.path, "a") as file:
        file["placement/L2-3 básket/0/position"].resize(9000, axis=0)
        file["placement/L2-3 básket/0/position"][5000] = 1
        expected = file["placement/L2-3 básket/0/position"][()]
    cells = {"type": "L2-3 básket", "chunks": [0]}
    assert_same(filled.column("positions", **cells), expected)
    filled.placement_append(positions=ONE, **cells)
    assert_same(filled.column("positions", **cells), np.vstack([expected, ONE]))


def test_file_from_2022_is_read_and_indexed_by_the_first_write(engines, tmp_path):
    engine = engines(tmp_path / "old.hdf5")
    with h5py.File(engine.path, "w") as file:
        for name in ("cells", "placement", "connectivity", "files"):
            file.create_group(name)
        for name, prefix in [("a", "meta:"), ("b", "")]:
            group = file.create_group(f"morphologies/{name}")
            group["data"] = np.array([[0, 0, 0, 1, 0], [1, 2, 3, 1, 1.0]])
            group["data"].attrs.update(labels='{"0": [], "1": ["axon"]}', properties=[])
            group["graph"] = np.array([[1.0, -1], [2, 0]]) - [not prefix, 0]  # ends, or starts
            group.attrs.update({prefix + "ldc": [-1.0, 0, 0], prefix + "mdc": [1.0, 2, 4]})
    assert engine.network_describe()["bsb_version"] is None
    old = engine.dump()["morphologies"]
    for name in "ab":
        assert old[name]["labels"] == [[], ["axon"]] and list(old[name]["lengths"]) == [1, 1]
        assert old[name]["meta"]["mdc"] == [1, 2, 4, "__ndarray__"]
    engine.morphology_save(name="c", **POINT)
    index = json.loads(raw(engine.path)["morphology_meta"])
    assert list(index) == ["a", "b", "c"] and index["a"] == old["a"]["meta"]


def test_ids_with_slashes_are_read_and_removed_but_not_made(filled):
    with h5py.File(filled.path, "a") as file:
        file["files/sub/dir/x"] = np.bytes_(b"nested")
    assert "sub/dir/x" in filled.file_list() and filled.content("sub/dir/x") == b"nested"
    for name in (
        "sub",
        "sub/dir",
        "sub/no/x",
        "sub//dir/x",
        "notes.txt/x",
        "/files/notes.txt",
        ".",
        "",
    ):
        assert not filled.file_has(name=name)
    filled.file_rename(name="sub/dir/x", to="flat")
    assert "files/sub" not in raw(filled.path) and filled.content("flat") == b"nested"


def test_stored_bytes_come_back_exactly(empty):
    archive = io.BytesIO()
    tarfile.open(fileobj=archive, mode="w").close()
    for content in (archive.getvalue(), b"", b"\0", b"\0\0", bytes(range(256))):
        name = empty.file_store(content=content)
        assert empty.file_has(name=name) and empty.content(name) == content
    assert empty.file_read(name=name, offset=254, size=2) == "feff"
    empty.file_update(name=name, mode=0o640, mtime=7, meta='{"source": "file:///a"}')
    empty.file_store(name=name, size=3_000_000, flags=OVERWRITE, mtime=8)
    info = empty.file_describe(name=name)
    assert (info["mode"], info["mtime"], info["source"]) == (0o640, 8, "file:///a")
    assert raw(empty.path)[f"files/{name}"] == bytes(
        np.arange(3_000_000, dtype="i4").__mod__(251).astype("u1")
    )


def test_stored_file_is_located_only_where_its_descriptor_stays_true(filled):
    place = {"name": "imported", "size": 9}
    assert filled.file_locate(**place) is None
    with filled.writing():
        assert filled.file_locate(**place) is None
    with filled.reading():
        assert bytes.fromhex(filled.file_locate(**place)) == b"1 1 0 0 0"


def test_one_file_at_most_is_the_active_configuration(filled):
    old = filled.config_id()
    filled.file_store(name="next", content=b"{}", meta='{"active_config": false}', active=1)
    assert filled.config_id() == "next"
    assert "active_config" not in filled.file_describe(name=old)["meta"]
    with unchanged(filled.path), refused("EINVAL", "not JSON"):
        filled.file_update(name="notes.txt", active=1)
    filled.file_update(name=old, active=1)
    filled.file_update(name=old, active=0)
    with refused("ENOENT"):
        filled.config_id()


def test_late_columns_belong_to_the_right_cells(empty):
    empty.clear_placement()
    empty.placement_create(**CELL)
    for name in "mn":
        empty.morphology_save(name=name, **POINT)
    empty.placement_append(positions=ONE * 2, **CELL)
    for names in (["m"], ["n", "m"]):
        shapes = {"morphologies": [0], "morphology_names": names}
        empty.placement_append(
            positions=ONE, rotations=ONE, additional={"k": [5]}, **shapes, **CELL
        )
    found = raw(empty.path)
    assert_same(found["placement/pyramidal/0/rotation"][:, 0], [np.nan, np.nan, 1, 1])
    assert_same(found["placement/pyramidal/0/additional/k"], [np.nan, np.nan, 5, 5])
    assert empty.cells(**CELL)["morphology"] == [None, None, "m", "n"]


def test_id_that_bsb_stored_out_of_range_shows_as_stored(filled):
    with h5py.File(filled.path, "a") as file:
        file["connectivity/recurrent/out/0/local_locs"][:, 0] = 10**6
    assert set(filled.connections(sources=[0], **LINKS)[:, 0]) == {10**6}


def test_fingerprints_follow_their_own_rows_only(filled):
    def prints():
        return filled.placement_describe(**CELL)["fingerprint"], filled.connectivity_fingerprint(
            **LINKS
        )

    before = prints()
    filled.placement_append(type="unplaced", positions=ONE)
    filled.connect(tag="silent", pre_locs=LOC, post_locs=LOC)
    assert prints() == before
    filled.placement_append(positions=ONE, **CELL)
    assert all(new != old for new, old in zip(prints(), before, strict=True))


BAD_CALLS = [
    ("placement_append", {"positions": ONE, "rotations": ONE * 2}, "EINVAL", "do not match"),
    (
        "placement_append",
        {"positions": ONE, "additional": {"depth": [1, 2]}},
        "EINVAL",
        "do not match",
    ),
    (
        "placement_append",
        {"positions": ONE, "additional": {"depth": ONE}},
        "EINVAL",
        "another shape",
    ),
    ("placement_append", {"positions": ONE, "additional": {"a/b": [1]}}, "EINVAL", "slash"),
    ("placement_append", {"positions": ONE, "chunk_size": [50, 50, 51]}, "EINVAL", "chunk size"),
    ("placement_append", {"positions": ONE, "chunk": 1 << 48}, "ERANGE", "int16"),
    ("placement_append", {"positions": ONE, "keys": [3]}, "ERANGE", "label key 3"),
    ("placement_append", {"positions": ONE, "morphologies": [0]}, "ERANGE", "morphology 0"),
    (
        "placement_append",
        {"positions": ONE, "morphologies": [0], "morphology_names": ["?"]},
        "ENOENT",
        "no morphology",
    ),
    ("placement_append", {"entities": 3}, "EINVAL", "cannot mix"),
    ("placement_append", {"entities": 1 << 32, "chunk": 5}, "ELIMIT", "at most"),
    ("placement_label", {"labels": ["x"], "rows": [0, 774]}, "ERANGE", "cell 774"),
    ("placement_label", {"labels": ["x"], "rows": [-1]}, "ERANGE", "cell -1"),
    ("placement_label", {"labels": ["x"], "mask": [True]}, "EINVAL", "mask of 1"),
    ("placement_label", {"labels": ["\udcff"], "rows": [0]}, "EINVAL", "UTF-8"),
    ("placement_clear", {"chunks": [1]}, "EINUSE", "have connections"),
    ("placement_remove", {}, "EINUSE", "names the type"),
    ("placement_read_ids", {"first": 774, "count": 1, "width": 1}, "ERANGE", "past the end"),
    *[
        ("placement_create", {"type": name}, "EINVAL", "name")
        for name in (None, "", ".", "..", "a/b", "x" * 1025, "\udcff")
    ],
    ("chunk_from_coordinates", {"y": 32768}, "ERANGE", "32767"),
    ("clear_placement", {}, "EINUSE", "have connections"),
    ("clear_placement", {"flags": 1}, "EINVAL", "unknown flags"),
    ("connect", {"pre_locs": LOC, "post_locs": LOC * 2}, "EINVAL", "do not match"),
    (
        "connect",
        {"pre_locs": LOC + [[774, 0, 0]], "post_locs": LOC * 2},
        "ERANGE",
        "presynaptic cell 774",
    ),
    ("connect", {"pre_locs": LOC, "post_locs": [[-1, 0, 0]]}, "ERANGE", "postsynaptic cell -1"),
    ("connect", {"pre_locs": LOC, "post_locs": [[0, -2, 0]]}, "ERANGE", "branch -2"),
    (
        "connect",
        {"pre_locs": LOC * 2, "post_locs": [[0, 2**63 - 1, -1], [0, 0, -(2**63)]]},
        "ERANGE",
        "row 1 has",
    ),
    ("connect_chunks", {"pre_locs": LOC, "post_locs": [[40, 0, 0]]}, "ERANGE", "chunk 0 has 40"),
    (
        "connect_chunks",
        {"pre_locs": LOC, "post_locs": LOC, "pre_chunk": 5},
        "ERANGE",
        "chunk 5 has 0",
    ),
    ("connectivity_require", {"pre": "unplaced", "post": "pyramidal"}, "EEXIST", "joins"),
    (
        "connectivity_create",
        {"tag": "new", "pre": "?", "post": "pyramidal"},
        "ENOENT",
        "no placement set",
    ),
    ("connectivity_read", {"first": 9000, "count": 1}, "ERANGE", "past the end"),
    ("morphology_save", {**POINT, "name": "tall"}, "EEXIST", "already"),
    ("morphology_save", {**POINT, "branches": [2, -1]}, "EINVAL", "ends at point 2"),
    ("morphology_save", {**POINT, "branches": [1, 0]}, "EINVAL", "parent"),
    ("morphology_save", {**POINT, "branches": [1, -1, 1, -1, 1, 0]}, "EINVAL", "depth-first"),
    ("morphology_save", {**POINT, "points": [0, 0, 0, 1, 9]}, "EINVAL", "label key 9"),
    ("morphology_save", {**POINT, "meta": '{"a": {"b": []}}'}, "EINVAL", "empty list"),
    ("morphology_remove", {"name": "tall"}, "EINUSE", "pyramidal"),
    ("file_store", {"size": 1 << 31}, "ELIMIT", "2 GiB"),
    ("file_store", {"name": "a/b", "content": b"x"}, "EINVAL", "slash"),
    ("file_store", {"content": b"x", "meta": "[1]"}, "EINVAL", "not a JSON object"),
    ("file_store", {"content": b"x", "meta": '{"active_config": true}'}, "EINVAL", "not JSON"),
    ("file_read", {"name": "notes.txt", "offset": 12, "size": 1}, "ERANGE", "past the end"),
    ("config_store", {"json": '{"a": '}, "EINVAL", "ends too early"),
    ("config_store", {"json": "[" * 201 + "]" * 201}, "ELIMIT", "nested"),
    ("network_set_attribute", {"name": "chunks", "text": "{}"}, "EINVAL", "follows from"),
]


def test_bad_input_is_named_changes_nothing_and_spares_the_scope(filled):
    def make_bad_calls():
        for call, arguments, status, words in BAD_CALLS:
            with refused(status, words):
                getattr(filled, call)(**{**CELL, **LINKS, "name": "new", **arguments})

    expected = filled.dump()
    with unchanged(filled.path):
        make_bad_calls()
    with filled.writing():
        make_bad_calls()
        filled.file_remove(name="blob.bin")
    del expected["files"]["blob.bin"]
    assert_same(filled.dump(), expected)


def test_first_placement_sets_the_chunk_size(empty):
    empty.network_create(flags=OVERWRITE)
    empty.placement_create(**CELL)
    for given, expected in [(None, [np.nan] * 3), ([1, 2, 3], [1.0, 2, 3]), (None, [1.0, 2, 3])]:
        empty.placement_append(positions=ONE, chunk_size=given, **CELL)
        assert_same(decode(empty.network_describe()["chunk_size"], "f8", 3), expected)


@pytest.mark.parametrize("chunk", [0, 5], ids=["made by BSB", "new"])
def test_chunk_names_4090_morphologies_and_no_more(filled, chunk):
    names = ["tall", "short", *(f"m{number}" for number in range(4089))]
    batch = {"chunk": chunk, "positions": ONE, "morphologies": [0], "flags": FORCE, **CELL}
    filled.placement_append(morphology_names=names[:4090], **batch)
    with unchanged(filled.path), refused("ELIMIT", "4091 morphologies"):
        filled.placement_append(morphology_names=names[4090:], **batch)
    assert list(raw(filled.path)[f"placement/pyramidal/{chunk}@morphology_loaders"]) == names[:4090]


def test_blocks_of_mixed_sizes_keep_their_rows(empty):
    """Small neighbours are written together, and large ones and those with a gap are not."""
    empty.connectivity_create(pre="a", post="b", flags=FORCE, **LINKS)
    random = np.random.default_rng(8)
    blocks = [[] for _ in range(9)]
    for sizes in ([9, 16384, 16384, 1, 16385, 7, 0, 0, 0], [3, 0, 40000, 5, 5, 0, 2, 30, 12000]):
        with empty.writing():
            for partner, size in enumerate(sizes):
                pre, post = random.integers(0, 1000, (2, size, 3))
                empty.connect_chunks(
                    post_chunk=partner, pre_locs=pre, post_locs=post, flags=FORCE, **LINKS
                )
                blocks[partner].append(np.hstack([pre, post]))
    with h5py.File(empty.path) as file:
        group = file["connectivity/recurrent/out/0"]
        stored = np.hstack([group["local_locs"], group["global_locs"]])
    assert_same(stored, np.vstack([part for block in blocks for part in block]))


def test_chunk_has_10900_partners_and_no_more(empty):
    empty.connectivity_create(pre="a", post="b", flags=FORCE, **LINKS)
    link = {"pre_locs": LOC, "post_locs": LOC, "flags": FORCE, **LINKS}
    with empty.writing():
        for partner in range(10900):
            empty.connect_chunks(post_chunk=partner, **link)
        with refused("ELIMIT", "10900 partner"):
            empty.connect_chunks(post_chunk=10900, **link)
    with refused("ELIMIT", "10900 partner"):
        empty.connect_chunks(post_chunk=chunk_id(-1), **link)
    empty.connect_chunks(post_chunk=10899, **link)
    with h5py.File(empty.path) as file:
        group = file["connectivity/recurrent/out/0"]
        assert group.attrs["chunk_list"].shape == (10900, 3)
        assert group.attrs["10899"] == 10899 and len(group["local_locs"]) == 10901


@pytest.mark.parametrize("cells, limit", [(1000, 36_000_000), (10, 10_000_000)])
def test_1000_chunks_take_little_more_than_their_positions(empty, cells, limit):
    empty.placement_create(**CELL)
    positions = np.ones((cells, 3)).tobytes()
    with empty.writing():
        for chunk in range(1000):
            empty.placement_append(chunk=chunk, positions=np.frombuffer(positions), **CELL)
    assert empty.path.stat().st_size <= limit


def test_commits_do_not_leak_their_counters(empty):
    empty.placement_create(**CELL)
    with empty.writing():
        for chunk in range(300):
            empty.placement_append(chunk=chunk, positions=ONE, **CELL)
    before = empty.path.stat().st_size
    for chunk in range(100):
        empty.placement_append(chunk=chunk, positions=ONE * 9, **CELL)
    assert empty.path.stat().st_size - before < 100_000
    assert json.loads(raw(empty.path)["@chunks"])["99"]["placed"] == 10


@pytest.mark.parametrize(
    "name, attribute, value",
    [
        ("placement/pyramidal", "labelsets", "{broken"),
        ("placement/pyramidal/0", "morphology_loaders", ["tall"]),
        ("placement/pyramidal/0/position", None, np.zeros((40, 2))),
        ("placement/pyramidal/0/rotation", None, np.zeros((41, 3))),
        ("placement/pyramidal/0/labels", None, np.full(40, 99)),
        ("placement/pyramidal/0/position", None, h5py.ExternalLink("other.hdf5", "/x")),
        ("connectivity/recurrent/out/0", "1", 10**9),
        ("connectivity/recurrent/out/0/local_locs", None, np.zeros((1, 3), int)),
        ("morphologies/tall/graph", None, np.array([[999, -1]])),
        ("files/notes.txt", "meta", 5),
    ],
)
def test_damage_is_named_and_spares_other_objects(filled, name, attribute, value):
    with h5py.File(filled.path, "a") as file:
        if attribute:
            file[name].attrs[attribute] = value
        else:
            del file[name]
            file[name] = value
    with refused("ECORRUPT", name.split("/")[1]):
        filled.dump()
    assert filled.placement_count(type="L2-3 básket") == 257
    filled.file_store(name="still", content=b"works")


def test_declared_size_must_be_backed_by_stored_bytes(filled):
    name, rows = "placement/pyramidal/0/position", 10**6
    with h5py.File(filled.path, "a") as file:
        del file[name]
        file.create_dataset(name, (rows, 3), float, compression="gzip")
    with refused("ECORRUPT", "declares more data"):
        filled.placement_count(**CELL)
    with h5py.File(filled.path, "a") as file:
        file[name][:] = np.ones((rows, 3))
    assert filled.placement_count(chunks=[0], **CELL) == rows


def test_changed_header_byte_is_an_error_or_reads_as_in_hdf5(engines, network):
    """Readers decode the headers of direct tables themselves, and writers leave that to HDF5."""
    filled = engines(network, env={"LSAN_OPTIONS": "detect_leaks=0"})  # HDF5 leaks on damage
    cells = {"type": "L2-3 básket", "chunks": [0]}
    with h5py.File(filled.path) as file:
        start = h5py.h5o.get_info(file["placement/L2-3 básket/0/position"].id).addr
    original = filled.path.read_bytes()
    index = original.index(b"TREE\x01", start)

    def outcome(scope):
        try:
            with scope():
                return filled.column("positions", **cells).tobytes()
        except Refused:
            return None

    outcomes = set()
    with open(filled.path, "r+b", buffering=0) as file:
        for at in [*range(start, start + 160), *range(index, index + 104)]:
            os.pwrite(file.fileno(), bytes([original[at] ^ 1]), at)
            ours, theirs = outcome(filled.reading), outcome(filled.writing)
            os.pwrite(file.fileno(), original[at : at + 1], at)
            assert ours == theirs or not theirs, at - start
            outcomes.add(ours)
    assert None in outcomes and outcome(filled.reading) in outcomes
