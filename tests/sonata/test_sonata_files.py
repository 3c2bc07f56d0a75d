"""The HDF5 files are virtual, and behave as every other file of the tree does."""

import contextlib
import errno
import json
import os

import h5py
import numpy as np
import pytest
from circuits import ONE_SYNAPSE, simulate

from support.process import BUILD, bsbfs, run, wait_until

NODES, EDGES = "nodes/pyramidal/nodes.h5", "edges/recurrent/edges.h5"
PAIRS = "edges/recurrent/pairs.h5"


def check_index(index, cells):
    """Each node has the fewest ranges that hold its edges, and all other rows are empty."""
    nodes, ranges = index["node_id_to_ranges"][:].astype(int), index["range_to_edge_id"][:]
    starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))
    runs = np.column_stack([starts, np.append(starts[1:], len(cells))])
    owners = cells[starts].astype(int)
    assert np.array_equal(nodes[:, 1] - nodes[:, 0], np.bincount(owners, minlength=len(nodes)))
    used = np.concatenate([np.arange(*node) for node in nodes])
    assert np.array_equal(ranges[used], runs[np.argsort(owners, kind="stable")])
    assert not np.delete(ranges, used, axis=0).any()
    return len(used)


def files_in(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*.*")
        if path.is_file()
    }


def datasets_in(path):
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return {
            name: (file[name][:], dict(file[name].attrs))
            for name in names
            if isinstance(file[name], h5py.Dataset)
        }


def unreadable(folder):
    """The files that give EIO."""
    failed = set()
    for top, _, names in os.walk(folder):
        for name in names:
            try:
                with open(os.path.join(top, name), "rb") as file:
                    file.read()
            except OSError as error:
                assert error.errno == errno.EIO
                failed.add(os.path.relpath(os.path.join(top, name), folder))
    return failed


def open_unless_locked(path):
    with contextlib.suppress(BlockingIOError):
        return h5py.File(path, "a")


def test_a_billion_rows_take_no_more_metadata_than_a_few(tmp_path):
    program = BUILD / "tests/sonata/lay_out"
    sizes = {run(program, rows, tmp_path / str(rows)).stdout for rows in (2**10, 2**30)}
    assert len(sizes) == 1 and int(sizes.pop()) < 50_000
    with h5py.File(tmp_path / str(2**30)) as file:
        assert file["a/b/open"].shape == (2**30,)
        assert file["link"][-1] == 7 and file["link"].attrs["word"] == "één"
        assert file["a/constant"][2**29] == 5
        assert list(file["stored"].asstr()) == ["één", ""]
        assert h5py.h5g.get_objinfo(file.id, b"a/b").mtime == 0
        assert h5py.h5g.get_objinfo(file.id, b"link").mtime == 0


def test_get_cat_and_any_range_of_the_mount_give_the_same_bytes(circuit, network, mount, tmp_path):
    bsbfs("get", network, "sonata", tmp_path / "copy", env={"MALLOC_PERTURB_": "85"})
    copied = files_in(tmp_path / "copy")
    assert len(copied) == 25 and copied == files_in(circuit)
    random = np.random.default_rng(3)
    direct = mount(network, "direct_io") / "sonata"
    for name in (NODES, EDGES):
        whole = (circuit / name).read_bytes()
        assert bsbfs("cat", network, f"sonata/{name}").stdout == whole
        with open(direct / name, "rb", buffering=0) as file:
            for offset, size in random.integers(1, [len(whole), 9000], (100, 2)):
                assert os.pread(file.fileno(), size, offset) == whole[offset : offset + size]


@pytest.mark.parametrize("options", [[], ["-f", "GZIP=1"]])
def test_h5repack_keeps_every_value(network, tmp_path, options):
    simulate(network, connection_models={"recurrent": ONE_SYNAPSE})
    bsbfs("get", network, "sonata", tmp_path / "copy")
    for name in (NODES, EDGES, PAIRS):
        run("h5repack", *options, tmp_path / "copy" / name, tmp_path / "repacked.h5")
        np.testing.assert_equal(
            datasets_in(tmp_path / "repacked.h5"), datasets_in(tmp_path / "copy" / name)
        )


def test_a_set_of_many_batches_is_copied_by_several_threads(tmp_path):
    path = tmp_path / "large.hdf5"
    run(BUILD / "bench/workload", "connect", path, 11)
    bsbfs("get", path, "sonata/edges/links/edges.h5", tmp_path / "edges.h5")
    with h5py.File(tmp_path / "edges.h5") as file:
        edges = file["edges/links"]
        for end, side, index in [
            ("pre", "source", "source_to_target"),
            ("post", "target", "target_to_source"),
        ]:
            bsbfs("get", path, f"connectivity/links/{end}_locs.npy", tmp_path / "ends.npy")
            cells, branches, _ = np.load(tmp_path / "ends.npy").T
            assert len(cells) == 302_500
            assert np.array_equal(edges[f"{side}_node_id"], cells)
            assert np.array_equal(edges[f"0/{end}_branch"], branches)
            check_index(edges[f"indices/{index}"], cells)


def test_neighbouring_edges_of_a_cell_are_one_range(tmp_path):
    """Also across two blocks, and where a cell has more of them than are read at once."""
    import libsonata

    path = tmp_path / "runs.hdf5"
    random = np.random.default_rng(0)
    pairs = [(0, 1), *random.integers(10, 35, (200, 2)), (0, 12), (0, 25), (39, 39)]
    rows = np.repeat(pairs, [5000, *random.integers(1, 6, len(pairs) - 1)], axis=0)
    bsbfs("create", path, "--chunk-size", 10)
    for name, text in [
        ("placement/c/cells.csv", "x,y,z\n" + "".join(f"{x},0,0\n" for x in range(50))),
        (
            "connectivity/c_to_c/connections.csv",
            "pre,post\n" + "".join(f"{a},{b}\n" for a, b in rows),
        ),
    ]:
        bsbfs("put", "--force", path, name, "-", input=text.encode())
    bsbfs("get", path, "sonata/edges/c_to_c/edges.h5", tmp_path / "edges.h5")
    population = libsonata.EdgeStorage(tmp_path / "edges.h5").open_population("c_to_c")
    with h5py.File(tmp_path / "edges.h5") as file:
        edges = file["edges/c_to_c"]
        for side, index, find in [
            ("source", "source_to_target", population.efferent_edges),
            ("target", "target_to_source", population.afferent_edges),
        ]:
            cells = edges[f"{side}_node_id"][:]
            assert check_index(edges[f"indices/{index}"], cells) <= len(pairs)
            for ids in [*([cell] for cell in range(50)), range(50), range(0, 50, 3)]:
                assert np.array_equal(find(ids).flatten(), np.flatnonzero(np.isin(cells, ids)))


def test_listing_reads_nothing_but_names(network, mount, tmp_path):
    trace = tmp_path / "trace"
    mounted = mount(network, env={"BSB_TRACE": str(trace)})
    run("ls", "-ld", mounted / "sonata")
    assert b"recurrent/edges.h5" in run("find", mounted / "sonata").stdout
    mounted.close()
    calls = {word for word in trace.read_text().split('"') if word.startswith("hdf5.")}
    kinds = ("placement", "connectivity", "morphology")
    found = {call for call in calls if call.removeprefix("hdf5.").startswith(kinds)}
    assert found == {f"hdf5.{kind}_list" for kind in kinds}


@pytest.mark.parametrize(
    "path, rows, stale",
    [
        ("files/other", "anything", []),
        ("connectivity/inhibition/connections.csv", "pre,post\n0,0", []),
        ("connectivity/recurrent/connections.csv", "pre,post\n0,0", [EDGES]),
        ("morphologies/tall/data", None, [EDGES]),
        ("placement/pyramidal/0/rotation", None, [NODES, EDGES]),
        ("placement/pyramidal/cells.csv", "x,y,z,morphology\n60,1,1,tall", [NODES, EDGES]),
    ],
)
def test_an_open_file_gives_one_version(network, mount, path, rows, stale):
    folder = mount(network, "direct_io") / "sonata"
    with (
        open(folder / NODES, "rb", buffering=0) as nodes,
        open(folder / EDGES, "rb", buffering=0) as edges,
    ):
        before = {NODES: (nodes, nodes.read()), EDGES: (edges, edges.read())}
        if rows:
            append = ["--append"] * path.endswith(".csv")
            bsbfs("put", "-o", "nosync", *append, network, path, "-", input=rows.encode())
        else:
            with wait_until(lambda: open_unless_locked(network)) as file:
                file[path][:, 0] += 1
        for name, (file, old) in before.items():
            file.seek(0)
            if name in stale:
                with pytest.raises(OSError) as raised:
                    while file.read(4096):
                        pass
                assert raised.value.errno == errno.ESTALE
                new = (folder / name).read_bytes()
                assert old != new == bsbfs("cat", network, f"sonata/{name}").stdout
            else:
                assert file.read() == old


def test_any_range_of_the_pairs_reads_until_their_weight_changes(network, mount):
    simulate(network, connection_models={"recurrent": ONE_SYNAPSE})
    whole = bsbfs("cat", network, f"sonata/{PAIRS}").stdout
    path = mount(network, "direct_io") / "sonata" / PAIRS
    with open(path, "rb", buffering=0) as file:
        for offset, size in np.random.default_rng(3).integers(1, [len(whole), 9000], (100, 2)):
            assert os.pread(file.fileno(), size, offset) == whole[offset : offset + size]
        simulate(network, connection_models={"recurrent": {"synapses": [{"weight": 7}]}})
        with pytest.raises(OSError) as raised:
            file.read()
        assert raised.value.errno == errno.ESTALE
    assert whole != path.read_bytes() == bsbfs("cat", network, f"sonata/{PAIRS}").stdout
    simulate(network)
    wait_until(lambda: not path.exists())


def remove(path):
    return lambda file: file.pop(path)


def overwrite(path, value):
    def change(file):
        file[path][-1, 0] = value

    return change


def replace(path):
    def change(file):
        del file[path]
        file[path] = "no numbers"

    return change


@pytest.mark.parametrize(
    "damage, failing, cause",
    [
        (remove("connectivity/recurrent/out/0/global_locs"), {EDGES}, "recurrent/out/0"),
        (overwrite("connectivity/recurrent/out/0/global_locs", 800), {EDGES}, "does not exist"),
        (overwrite("connectivity/recurrent/out/0/local_locs", 41), {EDGES}, "does not exist"),
        (replace("placement/pyramidal/0/additional/depth"), {NODES}, "does not hold numbers"),
        (
            replace("placement/L2-3 básket/0/position"),
            {"nodes/L2-3 básket/nodes.h5", "edges/inhibition/edges.h5", "edges/silent/edges.h5"},
            "does not hold numbers",
        ),
    ],
)
def test_a_damaged_set_fails_alone(network, circuit, mount, damage, failing, cause):
    with h5py.File(network, "a") as file:
        damage(file)
    mounted = mount(network)
    assert unreadable(mounted / "sonata") == failing
    assert cause in mounted.errors()
    config = "circuit_config.json"
    assert (mounted / "sonata" / config).read_text() == (circuit / config).read_text()
    readme = (mounted / "sonata/README.txt").read_text()
    assert cause == "does not exist" or ("It is damaged" in readme and cause in readme)


@pytest.mark.parametrize("table, cell", [("global_locs", 800), ("local_locs", 41)])
def test_no_pair_has_a_cell_that_does_not_exist(network, mount, table, cell):
    simulate(network, connection_models={"recurrent": ONE_SYNAPSE})
    with h5py.File(network, "a") as file:
        overwrite(f"connectivity/recurrent/out/0/{table}", cell)(file)
    mounted = mount(network)
    assert unreadable(mounted / "sonata") == {EDGES, PAIRS}
    assert "pairs.h5: the p" in mounted.errors()


def test_the_index_does_not_rely_on_the_incoming_copy(network, circuit):
    with h5py.File(network, "a") as file:
        for table in file["connectivity/recurrent/inc/1"].values():
            table[:50] = table[:50][::-1]
    assert bsbfs("cat", network, f"sonata/{EDGES}").stdout == (circuit / EDGES).read_bytes()


def test_an_empty_network_is_an_empty_circuit(tmp_path):
    bsbfs("create", tmp_path / "new.hdf5")
    bsbfs("get", tmp_path / "new.hdf5", "sonata", tmp_path / "copy")
    config = json.loads((tmp_path / "copy/circuit_config.json").read_text())
    assert config["networks"] == {"nodes": [], "edges": []}
    assert json.loads((tmp_path / "copy/node_sets.json").read_text()) == {}
