"""Neuroglancer's own reader finds in neuroglancer/ what BSB finds in the network."""

import json
import os
from collections import Counter

import numpy as np
import pytest
import scenes
from neuroglancer.read_precomputed_annotations import AnnotationReader
from numpy.testing import assert_allclose, assert_array_equal

from support import anatomy, manual, networks
from support.process import BUILD, bsbfs, run

SOMA = np.dtype([("xyz", "<f4", 3), ("type", "<u4")])
LISTED = [
    "README.txt",
    "cells/info",
    "cells/properties/info",
    "chunk_centres/info",
    "chunks/info",
    "lines/info",
    "somata/info",
    "synapses/info",
]


@pytest.fixture(scope="module")
def served(servers, awkward):
    return servers.add("serve", awkward)


def reader(served, name):
    return AnnotationReader(f"{served.root}neuroglancer/{name}/")


def segment(answers, name, cell):
    return scenes.segment(answers["placement"], name, cell)


def label(source, annotation):
    return source.properties[0].enum_labels[annotation.props[0]]


def is_within(source, xyz):
    return np.all(xyz >= source.lower_bound) and np.all(xyz <= source.upper_bound)


def test_every_soma_is_where_bsb_has_it(served, answers):
    somata = reader(served, "somata")
    found = sorted(
        (int(soma.id), label(somata, soma), *soma.point)
        for soma in somata.get_within_spatial_bounds()
    )
    assert found == sorted(
        (segment(answers, name, cell), name, *position.astype("f4"))
        for name, cells in answers["placement"].items()
        for cell, position in enumerate(cells["position"])
    )
    for id, name, *position in found[::97]:
        [related] = somata.relationships["cell"][id]
        for soma in somata.by_id[id], related:
            assert (int(soma.id), label(somata, soma), *soma.point) == (id, name, *position)
        assert_array_equal(somata.by_id[id].segments, [[id]])


def synapses_by_bsb(answers, name, cell, end):
    """The set, both segments and the place of those that have one."""
    for tag, links in answers["connectivity"].items():
        rows = (links[f"{end}_locs"][:, 0] == cell) & (links[end] == name)
        pre, post = links["pre_locs"][rows], links["post_locs"][rows]
        places = anatomy.locate(answers, links["post"], post)
        for source, target, xyz in zip(pre[:, 0], post[:, 0], places, strict=True):
            if 0 <= source < answers["placement"][links["pre"]]["count"] and np.isfinite(xyz[0]):
                ends = (
                    segment(answers, links["pre"], source),
                    segment(answers, links["post"], target),
                )
                yield tag, *ends, *xyz


@pytest.mark.parametrize(
    "name, cells",
    [("turned", [0, 1, 2, 17, 299]), ("pyramidal", [0, 45, 773]), ("afferent", [0, 4])],
)
def test_synapses_lie_on_bsbs_turned_morphologies_and_lead_to_the_partner(
    served, answers, name, cells
):
    synapses = reader(served, "synapses")
    seen = 0
    for cell in cells:
        for end, other in ("pre", "post"), ("post", "pre"):
            listed = synapses.relationships[end][segment(answers, name, cell)]
            found = []
            for synapse in listed:
                alone = synapses.by_id[int(synapse.id)]
                ends = dict(zip(["pre", "post"], map(int, np.ravel(alone.segments)), strict=True))
                assert (*alone.point, *alone.props) == (*synapse.point, *synapse.props)
                assert is_within(synapses, synapse.point)
                found.append((label(synapses, synapse), *ends.values(), *synapse.point))
            if listed:
                assert synapse.id in [s.id for s in synapses.relationships[other][ends[other]]]
            assert len({synapse.id for synapse in listed}) == len(listed)
            expected = sorted(synapses_by_bsb(answers, name, cell, end))
            assert [row[:3] for row in sorted(found)] == [row[:3] for row in expected]
            assert_allclose([r[3:] for r in sorted(found)], [r[3:] for r in expected], atol=1e-4)
            seen += len(listed)
    assert seen > 5


def test_a_synapse_whose_ends_do_not_touch_has_a_line(served, answers):
    lines, synapses = reader(served, "lines"), reader(served, "synapses")
    links = answers["connectivity"][anatomy.TAG]
    starts = anatomy.locate(answers, "turned", links["pre_locs"])
    gaps = np.linalg.norm(starts - anatomy.locate(answers, "turned", links["post_locs"]), axis=1)
    has_line = gaps > np.where(links["post_locs"][:, 1] == -1, 0, 30)
    seen = 0
    for cell in range(20, 40):
        rows = (links["post_locs"][:, 0] == cell) & has_line
        found = lines.relationships["post"][segment(answers, "turned", cell)]
        assert_allclose(
            sorted(list(x.point_a) for x in found), sorted(starts[rows].tolist()), atol=1e-4
        )
        for line in found:
            point = synapses.by_id[int(line.id)]
            assert_array_equal(line.point_b, point.point)
            assert_array_equal(lines.by_id[int(line.id)].segments, point.segments)
            assert label(lines, line) == anatomy.TAG
        seen += len(found)
    assert seen > 5


def test_synapses_of_one_pair_have_the_same_ids_from_both_ends(servers, network):
    rows = "pre,pre_branch,pre_point,post,post_branch,post_point\n"
    rows += "".join(f"3,0,0,760,0,{point}\n" for point in (2, 0, 2, 1))
    bsbfs(
        "put",
        "--replace",
        network,
        "connectivity/recurrent/connections.csv",
        "-",
        input=rows.encode(),
    )
    synapses = reader(servers.add("serve", network), "synapses")
    outputs, inputs = (
        {synapse.id: tuple(synapse.point) for synapse in synapses.relationships[end][cell]}
        for end, cell in [("pre", 2 * 10**10 + 3), ("post", 2 * 10**10 + 760)]
    )
    assert len(outputs) == 4 and len(set(outputs.values())) == 3
    assert outputs.items() <= inputs.items()


def skeleton(served, id):
    data = served.get(f"neuroglancer/cells/{id}")
    vertices, edges = map(int, np.frombuffer(data, "<u4", 2))
    parts = {"xyz": ("<f4", (vertices, 3)), "edges": ("<u4", (edges, 2))}
    for attribute in json.loads(served.get("neuroglancer/cells/info"))["vertex_attributes"]:
        parts[attribute["id"]] = (attribute["data_type"], (vertices,))
    layout = np.dtype([("counts", "<u4", 2), *((key, *kind) for key, kind in parts.items())])
    [decoded] = np.frombuffer(data, layout)
    return decoded


@pytest.mark.parametrize("name", ["turned", "pyramidal"])
def test_a_skeleton_is_the_morphology_as_bsb_places_it(served, answers, name):
    for cell in range(0, len(answers["placed"][name]), 23):
        found = skeleton(served, segment(answers, name, cell))
        shape = answers["morphologies"][answers["placement"][name]["morphology"][cell]]
        assert_allclose(found["xyz"], np.vstack(answers["placed"][name][cell]), atol=1e-4)
        assert_array_equal(found["radius"], shape["radii"].astype("f4"))
        assert_array_equal(found["axon"], ["axon" in labels for labels in shape["labels"]])
        ends = np.cumsum(shape["lengths"])
        parents = np.arange(ends[-1]) - 1
        parents[ends[:-1]] = ends[shape["parents"][1:]] - 1
        assert found["edges"].tolist() == [[parents[row], row] for row in range(1, ends[-1])]


def test_a_cell_without_a_morphology_is_one_vertex_and_an_entity_none(served, answers):
    point = skeleton(served, segment(answers, "L2-3 básket", 5))
    position = answers["placement"]["L2-3 básket"]["position"][5]
    assert_array_equal(point["xyz"], [position.astype("f4")])
    entity = segment(answers, "afferent", 4)
    assert served.get(f"neuroglancer/cells/{entity}") == bytes(8)
    assert reader(served, "somata").relationships["cell"][entity] == []


def test_the_list_names_each_cell_and_tags_it_with_its_type_and_labels(served, answers):
    table = json.loads(served.get("neuroglancer/cells/properties/info"))["inline"]
    names, tags = table["properties"]
    assert all(numbers == sorted(set(numbers)) for numbers in tags["values"])
    found = {
        int(id): (name, {tags["tags"][number] for number in numbers})
        for id, name, numbers in zip(table["ids"], names["values"], tags["values"], strict=True)
    }
    assert found == {
        segment(answers, name, cell): (
            f"{name}/{cell}",
            {text.replace(" ", "_") for text in [name, *labels]},
        )
        for name, cells in answers["placement"].items()
        for cell, labels in enumerate(cells["labels"])
    }


def test_chunks_are_boxes_with_their_counts(servers, sample, bsb7):
    stats = bsb7(networks.load, sample)["chunks"]
    served = servers.add("serve", sample)
    chunks, centres = reader(served, "chunks"), reader(served, "chunk_centres")
    boxes = chunks.spatial[0][0, 0, 0]
    assert [key.id for key in chunks.properties] == ["cells", "inputs", "outputs"]
    assert {box.id: list(box.props) for box in boxes} == {
        str(id): [stat["placed"], stat["connections"]["inc"], stat["connections"]["out"]]
        for id, stat in stats.items()
    }
    for box in boxes:
        corner = np.array([int(box.id)], "<u8").view("<i2")[:3]
        assert_array_equal([box.point_a, box.point_b], np.array([corner, corner + 1]) * 50)
        assert is_within(chunks, box.point_a) and is_within(chunks, box.point_b)
        assert list(chunks.by_id[int(box.id)].props) == list(box.props)
    middles = {box.id: [*(box.point_a + box.point_b) / 2, *box.props] for box in boxes}
    for points in centres.spatial[0][0, 0, 0], [centres.by_id[int(box.id)] for box in boxes]:
        assert {point.id: [*point.point, *point.props] for point in points} == middles


@pytest.mark.parametrize(
    "path",
    [
        *(f"cells/{id}" for id in ["0", "5", "010000000000", "19999999999", "60000000000", "-1"]),
        "somata/by_id/20000000000",
        "somata/cell/50000000000",
        *(f"somata/{tile}" for tile in ["level1", "level00", "level", "0"]),
        *(f"somata/level0/{tile}" for tile in ["0_0_1", "0_0", "0_0_0_0", "0__0", "_", "00_0_0"]),
        *(f"synapses/by_id/{id}" for id in [10**6, 2**63 - 1, 2**63 - 9, 2**64, "x"]),
        "synapses/pre/20000000005",
        "chunks/by_id/77",
        "chunks/level0/1_0_0",
    ],
)
def test_what_the_network_lacks_is_not_found(served, path):
    assert served.ask(f"neuroglancer/{path}").status == 404


# ---- Levels of detail ----


def tiles(served):
    """The level, the box, the ids and the somata of each."""
    info = json.loads(served.get("neuroglancer/somata/info"))
    for number, level in enumerate(info["spatial"]):
        for tile in np.ndindex(*level["grid_shape"]):
            data = served.get(f"neuroglancer/somata/{level['key']}/{'_'.join(map(str, tile))}")
            count = int.from_bytes(data[:8], "little")
            low = np.add(info["lower_bound"], np.multiply(tile, level["chunk_size"]))
            ids = np.frombuffer(data, "<u8", offset=8 + count * SOMA.itemsize)
            yield number, (low, low + level["chunk_size"]), ids, np.frombuffer(data, SOMA, count, 8)


@pytest.fixture(scope="module")
def large_server(servers, large):
    return servers.add("serve", large[0])


def test_each_soma_of_a_large_network_is_in_one_tile_which_holds_it(large_server, large):
    found = list(tiles(large_server))
    assert found[-1][0] >= 2
    for _, (low, high), ids, somata in found:
        assert len(ids) < 2**16 and np.all((somata["xyz"] >= low) & (somata["xyz"] <= high))
        assert_array_equal(somata["type"], ids // 10**10 - 1)
    ids, somata = (np.concatenate([tile[part] for tile in found]) for part in (2, 3))
    lattice, rare = large[1].values()
    assert_array_equal(
        np.sort(ids), np.r_[: len(lattice), 10**10 : 10**10 + len(rare)] + 2 * 10**10
    )
    assert_array_equal(somata["xyz"][np.argsort(ids)], np.vstack([lattice, rare]).astype("f4"))


def test_the_first_level_has_all_rare_cells_and_any_start_of_it_is_even(large_server, large):
    _, (low, high), ids, somata = next(tiles(large_server))
    assert_array_equal([low, high], [[-200, -50, -100], [150, 100, 0]])
    assert 2**14 <= len(ids) <= 2**15
    assert np.sum(somata["type"] == 2) == len(large[1]["rare"])
    start = somata[somata["type"] == 1]["xyz"][:8000]
    for axis, planes in enumerate([7 * 32, 3 * 32, 2 * scenes.LAYERS]):
        counts = np.array(list(Counter(start[:, axis]).values()))
        mean = len(start) / planes
        assert len(counts) == planes and np.abs(counts - mean).max() < 5 * mean**0.5


def test_neuroglancers_reader_finds_the_somata_in_a_box(large_server, large):
    somata = reader(large_server, "somata")
    low, high = np.array([-190, -45, -95]), np.array([-170, -20, -60])
    found = somata.get_within_spatial_bounds(lower_bound=low, upper_bound=high)
    assert sorted(int(soma.id) for soma in found) == [
        scenes.segment(["afferent", *large[1]], name, cell)
        for name, positions in large[1].items()
        for cell in np.flatnonzero(np.all((positions >= low) & (positions <= high), axis=1))
    ]


def test_many_cells_in_one_chunk_come_in_levels_too(tmp_path):
    path = tmp_path / "one.hdf5"
    run(BUILD / "bench/workload", "place", path, 1)
    rows = "x,y,z\n" + "".join(f"{i % 97},{i % 89},{i % 83}\n" for i in range(100_000))
    bsbfs("put", "--replace", path, "placement/cell/cells.csv", "-", input=rows.encode())
    levels = json.loads(bsbfs("cat", path, "neuroglancer/somata/info").stdout)["spatial"]
    files = [f"neuroglancer/somata/{level['key']}/0_0_0" for level in levels]
    counts = [int.from_bytes(bsbfs("cat", path, file).stdout[:8], "little") for file in files]
    assert counts[0] <= 2**15 and sum(counts) == 100_000


def test_the_list_leaves_out_a_type_that_is_too_large(large_server):
    table = json.loads(large_server.get("neuroglancer/cells/properties/info"))["inline"]
    names = table["properties"][0]["values"]
    assert Counter(name.split("/")[0] for name in names) == {"afferent": 5, "rare": 126}


# ---- As a folder ----


def files_in(folder):
    return sorted(
        os.path.relpath(f"{parent}/{name}", folder)
        for parent, _, names in os.walk(folder)
        for name in names
    )


def test_a_walk_and_a_copy_meet_only_what_describes_the_sources(mount, sample, tmp_path):
    folder = mount(sample) / "neuroglancer"
    bsbfs("get", sample, "neuroglancer", tmp_path / "copy")
    assert files_in(folder) == files_in(tmp_path / "copy") == LISTED
    assert AnnotationReader(f"file://{folder}/somata/").by_id[10**10].props[0] == 0


def test_the_manual_gives_what_it_shows(mount, tmp_path):
    text = manual.page("docs/viewer.md")
    run(BUILD / "examples/cortex", tmp_path / "cortex.hdf5")
    os.symlink(mount(tmp_path / "cortex.hdf5"), tmp_path / "mnt")
    manual.follow(text[text.index("## The files") :], tmp_path)
