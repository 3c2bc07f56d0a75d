"""Densities in the summary are by the partitions that BSB lays out from the configuration."""

import json

import numpy as np
import pytest
from shown import cat, table

from support.process import bsbfs

COLUMNS = ["partition_volume_mm3", "density_per_mm3", "configured_density_per_mm3"]
RANDOM = "bsb.placement.RandomPlacement"
CELLS = 7


def build(path, **settings):
    """For each type, BSB's volume in mm³, and the density per mm³ if BSB counts by it."""
    import custom_topology  # noqa: F401
    from bsb import Chunk, Configuration, Scaffold

    settings.setdefault("network", {"x": 200, "y": 120, "z": 90})
    storage = {"engine": "hdf5", "root": str(path)}
    network = Scaffold(Configuration.default(storage=storage, **settings))
    found = {}
    for name, cell_type in network.cell_types.items():
        chunk = Chunk((0, 0, 0), network.network.chunk_size)
        cell_type.get_placement_set().append_data(chunk, np.ones((CELLS, 3)))
        blocks = network.get_placement_of(cell_type)
        partitions = {partition for block in blocks for partition in block.partitions}
        density = cell_type.spatial.density
        counts_by_it = density and all(follows(block, name, density) for block in blocks)
        volume = sum(float(np.sum(partition.volume())) for partition in partitions) / 1e9
        found[name] = (volume, density * 1e9 if counts_by_it else None)
    return found


def follows(block, name, density):
    wanted = density * sum(partition.volume() for partition in block.partitions)
    return abs(np.sum(block.get_indicators()[name].guess()) - wanted) <= 1


def shown(path):
    rows = table(cat(path, "summary/cell_types.csv"))
    assert list(rows[0])[-3:] == COLUMNS
    return {row["type"]: [float(row[key]) if row[key] else None for key in COLUMNS] for row in rows}


def figures(volume, configured):
    values = volume, volume and CELLS / volume, configured
    return [value and pytest.approx(value, rel=1e-9) for value in values]


def block(types, partitions, strategy=RANDOM, **more):
    return {"strategy": strategy, "cell_types": types, "partitions": partitions, **more}


def dense(*names):
    return {name: {"spatial": {"radius": 1, "density": 0.002}} for name in names}


def random_settings(seed):
    random = np.random.default_rng(seed)

    def sizes():
        return random.uniform(40, 300, 3).round(2).tolist()

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def some(names):
        return random.choice(list(names), random.integers(1, 4), replace=False).tolist()

    def partition():
        layer = pick({}, {"type": "layer"}, {"type": "bsb.topology.Layer"})
        layer |= pick({}, *({"axis": axis} for axis in "xyz")) | {"thickness": sizes()[0]}
        box = {"type": pick("rhomboid", "bsb.topology.partition.Rhomboid")}
        box |= pick({}, {"dimensions": sizes()}, {"dimensions": sizes(), "can_scale": False})
        return pick(layer, box) | pick({}, {"origin": sizes()})

    def region(children):
        stack = {"type": pick("stack", "bsb.topology.Stack"), "axis": pick(*"xyz")}
        anchored = stack | {"anchor": children[-1]}
        return pick({}, {"type": "group"}, stack, anchored) | {"children": children}

    def indications():
        density = {"density": random.uniform(0.001, 0.01)}
        others = [{"count": 3}, {"planar_density": 1e-4}, {"relative_to": "few", "count_ratio": 2}]
        return pick(density, density, *others, *(density | other for other in others))

    partitions = {f"part{i}": partition() for i in range(9)}
    types = {f"type{i}": {"spatial": {"radius": 1, **indications()}} for i in range(20)}
    placement = {"few": block(["few"], ["part0"])}
    for i, name in enumerate([*types, *some(types), *some(types)]):
        overrides = pick({}, {}, {name: {"radius": 2}}, {name: indications()})
        placement[f"block{i}"] = block([name], some(partitions), overrides=overrides)
    return {
        "network": dict(zip("xyz", sizes(), strict=True)) | pick({}, {"origin": [-50, 10, 0]}),
        "partitions": partitions,
        "regions": {
            "inner": region(["part0", "part1", "part2"]),
            "outer": region(["part3", "inner", "part4"]),
            "apart": region(["part5", "part6"]),
        },
        "cell_types": types | {"few": {"spatial": {"radius": 1, "count": 2}}},
        "placement": placement,
    }


@pytest.mark.parametrize("seed", range(3))
def test_volumes_and_densities_are_bsbs(judge, tmp_path, seed):
    path = tmp_path / "network.hdf5"
    wanted = judge(build, path, **random_settings(seed + 10 * judge.major))
    assert {configured is None for _, configured in wanted.values()} == {True, False}
    assert shown(path) == {name: figures(*both) for name, both in wanted.items()}


def test_what_the_configuration_does_not_settle_is_empty(judge, tmp_path):
    path = tmp_path / "network.hdf5"
    wanted = judge(
        build,
        path,
        partitions={"flat": {"thickness": 30}, "wedge": {"type": "wedge", "thickness": 30}},
        cell_types=dense("plain", "wedged", "fixed", "nowhere", "by_script"),
        placement={
            "a": block(["plain", "wedged"], ["flat"]),
            "b": block(["wedged"], ["wedge"]),
            "c": block(["fixed"], ["flat"], "bsb.placement.FixedPositions", positions=[[1, 1, 1]]),
            "d": block(["nowhere"], ["flat"], "bsb.placement.Entities"),
        },
    )
    assert shown(path) == {
        "plain": figures(*wanted["plain"]),
        "wedged": figures(None, wanted["wedged"][1]),
        **dict.fromkeys(["fixed", "nowhere", "by_script"], figures(None, None)),
    }


def test_a_modellers_own_region_may_scale_its_layers(judge, tmp_path):
    path = tmp_path / "network.hdf5"
    wanted = judge(
        build,
        path,
        partitions={"flat": {"thickness": 30}},
        regions={"cortex": {"type": "swollen", "children": ["flat"]}},
        cell_types=dense("cell"),
        placement={"a": block(["cell"], ["flat"])},
    )
    volume, configured = wanted["cell"]
    assert volume == pytest.approx(2 * 200 * 120 * 30 / 1e9)
    assert shown(path) == {"cell": figures(None, configured)}


def write_atlas(path):
    from voxcell import VoxelData

    VoxelData(np.ones((2, 2, 2), np.int32), [25] * 3).save_nrrd(str(path))


def test_an_atlas_has_no_volume(judge, tmp_path):
    path = tmp_path / "network.hdf5"
    judge(write_atlas, tmp_path / "atlas.nrrd")
    atlas = {"type": "nrrd", "mask_source": str(tmp_path / "atlas.nrrd"), "mask_value": 1}
    wanted = judge(
        build,
        path,
        partitions={"atlas": atlas},
        cell_types=dense("cell"),
        placement={"a": block(["cell"], ["atlas"])},
    )
    assert shown(path) == {"cell": figures(None, wanted["cell"][1])}


def test_densities_follow_the_configuration(bsb7, mount, tmp_path):
    path = tmp_path / "network.hdf5"
    placement = {"a": block(["cell"], ["flat"])}
    layers = {"flat": {"thickness": 30}}
    wanted = bsb7(build, path, partitions=layers, cell_types=dense("cell"), placement=placement)
    volume, _ = wanted["cell"]
    tree = mount(path, "rw", "nosync")
    assert float(table(tree / "summary/cell_types.csv")[0][COLUMNS[0]]) == pytest.approx(volume)
    settings = json.loads((tree / "config.json").read_text())
    settings["partitions"]["flat"]["thickness"] *= 2
    (tree / "config.json").write_text(json.dumps(settings))
    [row] = table(tree / "summary/cell_types.csv")
    assert float(row[COLUMNS[0]]) == pytest.approx(2 * volume)
    [as_json] = json.loads(bsbfs("info", path, "--json").stdout)["cell_types"]
    assert [as_json[key] for key in COLUMNS] == [float(row[key]) for key in COLUMNS]
