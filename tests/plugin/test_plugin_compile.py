"""`bsb compile`, as a user runs it."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from hosting import bsb
from numpy.testing import assert_equal

from support import networks
from support.judge import mostly_bsb
from support.process import VENVS, bsbfs, mpirun, run


def end(type, **filters):
    return {"cell_types": [type], **filters}


def rule(strategy, presynaptic, postsynaptic, **options):
    return dict(strategy=strategy, presynaptic=presynaptic, postsynaptic=postsynaptic, **options)


def fixed_model(engine):
    random = np.random.default_rng(7)

    def placed(type, count, **options):
        return {
            "strategy": "bsb.placement.FixedPositions",
            "partitions": [],
            "cell_types": [type],
            "positions": random.uniform([-50, 0, 0], [100, 50, 100], (count, 3)).tolist(),
            **options,
        }

    in_turn = {"morphologies": {"strategy": "roundrobin"}}
    return {
        "components": ["rules.py", "steady_pool.py"],
        "storage": {"engine": engine, "root": "network.hdf5"},
        "network": {"x": 100, "y": 100, "z": 100, "chunk_size": 50},
        "morphologies": ["tall.swc", "bushy.swc"],
        "partitions": {},
        "cell_types": {
            "pyramidal": {"spatial": {"radius": 2, "count": 1, "morphologies": [{"names": ["*"]}]}},
            "basket": {"spatial": {"radius": 2, "count": 1}},
        },
        "placement": {
            "pyramidal": placed("pyramidal", 40, distribute=in_turn),
            "basket": placed("basket", 15),
        },
        "after_placement": {"depth": {"strategy": "rules.LabelByDepth"}},
        "connectivity": {
            "inhibition": rule("bsb.connectivity.AllToAll", end("basket"), end("pyramidal")),
            "upward": rule(
                "bsb.connectivity.AllToAll",
                end("pyramidal", labels=["deep"]),
                end("pyramidal", labels=["upper"]),
            ),
            "touch": rule(
                "rules.NearestPoint",
                end("pyramidal", morphology_labels=["axon"]),
                end("pyramidal", morphology_labels=["dendrites"]),
            ),
        },
    }


def compile_in(folder, model, major, env, ranks=1, arguments=()):
    shutil.copytree(Path(__file__).with_name("model"), folder, dirs_exist_ok=True)
    (folder / "model.json").write_text(json.dumps(model))
    command = VENVS / f"bsb{major}/bin/bsb", "compile", "model.json", *arguments
    if ranks == 1:
        run(*command, env=env, cwd=folder)
    else:
        mpirun(ranks, *command, env=env, cwd=folder)
    return folder / "network.hdf5"


def tables(mounted):
    found = {
        path.relative_to(mounted): path.read_text() for path in Path(mounted).glob("*/*/*.csv")
    }
    assert len(found) == 12  # two each of five sets, and one each of two morphologies
    return found


def open_as_a_colleague(network):
    assert "bsbstore" not in bsb.get_engines()
    with chdir(network.parent):
        model = bsb.from_storage(network.name)
        return {links.tag: len(links) for links in model.get_connectivity_sets()}


# With one worker the morphologies are saved, and so dealt out, in the same order as serially.
@mostly_bsb
@pytest.mark.parametrize(("major", "ranks"), [(7, 1), (8, 2)])
def test_a_compiled_network_is_sound_and_equals_the_stock_one(
    request, plugged, mount, tmp_path, major, ranks
):
    judge = request.getfixturevalue(f"bsb{major}")
    stock = compile_in(tmp_path / "stock", fixed_model("hdf5"), major, {"BSB_QUIET": "1"})
    network = compile_in(tmp_path / "ours", fixed_model("bsbstore"), major, plugged, ranks)
    bsbfs("check", network)

    loaded, expected = judge(networks.load, network), judge(networks.load, stock)
    for part in "placement", "connectivity", "chunks":
        assert_equal(loaded[part], expected[part])
    counts = {tag: len(links["pre_locs"]) for tag, links in expected["connectivity"].items()}
    assert len(counts) == 3 and min(counts.values()) > 100
    assert judge(open_as_a_colleague, network) == counts
    assert tables(mount(network)) == tables(mount(stock))


@mostly_bsb
def test_several_workers_compile_and_redo_a_random_model(bsb7, plugged, tmp_path):
    model = fixed_model("bsbstore")
    model["partitions"] = {"layer": {"thickness": 100}}
    model["cell_types"]["pyramidal"]["spatial"]["count"] = 40
    model["cell_types"]["drive"] = {"entity": True, "spatial": {"count": 5}}
    within = {"partitions": ["layer"]}
    model["placement"]["drive"] = {"strategy": "bsb.placement.Entities", **within, **end("drive")}
    model["placement"]["pyramidal"] = {
        "strategy": "bsb.placement.RandomPlacement",
        "distribute": {"rotations": {"strategy": "random"}},
        **within,
        **end("pyramidal"),
    }
    model["connectivity"].update(
        input=rule("bsb.connectivity.AllToAll", end("drive"), end("basket")),
        voxels=rule("bsb.connectivity.VoxelIntersection", end("pyramidal"), end("pyramidal")),
    )
    for arguments in [], ["--redo"]:
        network = compile_in(tmp_path, model, 7, plugged, 3, arguments)
        bsbfs("check", network)
    counts = bsb7(open_as_a_colleague, network)
    cells = len(bsb7(networks.load, network)["placement"]["pyramidal"]["position"])
    assert (counts["input"], counts["inhibition"]) == (5 * 15, 15 * cells)
    assert counts["voxels"] > 0 and 30 < cells < 50
