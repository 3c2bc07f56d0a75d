"""NEST holds the same network, whether BSB builds it or bmtk's PointNet does from the mount.

This runs only on demand, with `make test-nest`, as NEST is large.
"""

import os

import pytest

from support.judge import Judge

pytestmark = pytest.mark.skipif(not os.environ.get("WITH_NEST"), reason="`make test-nest` runs it")

CONSTANTS = {
    "input": {},
    "pacer": {"I_e": 420.0, "C_m": 240.0, "t_ref": 3.0},
    "follower": {"V_th": -60.0, "tau_syn": [1.0, 4.0]},
}
CELL_MODELS = {
    "input": "parrot_neuron",
    "pacer": "iaf_psc_alpha",
    "follower": "iaf_psc_exp_multisynapse",
}
SYNAPSES = {
    ("input", "pacer"): {"weight": 3.0, "delay": 0.5},
    ("pacer", "pacer"): {"weight": -1.25, "delay": 2.0},
    ("pacer", "follower"): {
        "model": "tsodyks2_synapse",
        "weight": 90.0,
        "delay": 1.5,
        "receptor_type": 2,
    },
}


def describe_nest(ids):
    """Each cell's model and constants, each pair's synapses, and the spikes of a run."""
    import nest

    names = {id: (type, row) for type, own in ids.items() for row, id in enumerate(own)}
    cells = {
        name: repr(nest.NodeCollection([id]).get(["model", *CONSTANTS[name[0]]]))
        for id, name in names.items()
    }
    # BSB makes one connection of all the synapses of a pair, with the sum of their weights.
    weights = {}
    for synapse in nest.GetConnections():
        facts = synapse.get()
        key = (names[facts["source"]], names[facts["target"]])
        key += tuple(facts[name] for name in ("synapse_model", "delay", "receptor"))
        weights[key] = weights.get(key, 0) + facts["weight"]
    recorder = nest.Create("spike_recorder")
    nest.Connect(nest.NodeCollection(sorted(names)), recorder)
    return (
        cells,
        weights,
        lambda: sorted(
            (names[id], round(time, 6))
            for id, time in zip(recorder.events["senders"], recorder.events["times"], strict=True)
        ),
    )


def build_by_bsb(path):
    import nest
    import numpy as np
    from bsb import Configuration, Scaffold, get_simulation_adapter

    counts = {"input": 10, "pacer": 40, "follower": 25}
    simulation = {
        "simulator": "nest",
        "resolution": 0.25,
        "duration": 100.0,
        "cell_models": {
            type: {"model": model, "constants": CONSTANTS[type]}
            for type, model in CELL_MODELS.items()
        },
        "connection_models": {
            "_to_".join(pair): {"synapses": [one]} for pair, one in SYNAPSES.items()
        },
        "devices": {},
    }
    network = Scaffold(
        Configuration.default(
            storage={"engine": "hdf5", "root": str(path)},
            network={"x": 100, "y": 100, "z": 100, "chunk_size": 50},
            cell_types={
                type: {"entity": type == "input", "spatial": {"radius": 1, "count": count}}
                for type, count in counts.items()
            },
            simulations={"run": simulation},
        )
    )
    from circuits import chunk_at

    random = np.random.default_rng(4)
    cells = {type: network.get_placement_set(type) for type in counts}
    cells["input"].append_entities(chunk_at(0), counts["input"])
    for type in ("pacer", "follower"):
        for x, part in enumerate(np.array_split(random.random((counts[type], 3)) * 50, 2)):
            cells[type].append_data(chunk_at(x), part + [50 * x, 0, 0])
    for pair in SYNAPSES:
        types = (cells[type].cell_type for type in pair)
        links = network.require_connectivity_set(*types, "_to_".join(pair))
        ends = (random.integers([0, -1, -1], [counts[type], 0, 0], (400, 3)) for type in pair)
        links.connect(*(cells[type] for type in pair), *ends)

    adapter = get_simulation_adapter("nest")
    adapter.reset_kernel()
    nest.resolution = simulation["resolution"]  # as adapter.simulate would
    data = adapter.prepare(network.simulations.run)
    *held, spikes = describe_nest(
        {model.name: own.tolist() for model, own in data.populations.items()}
    )
    nest.Simulate(100.0)
    return *held, spikes()


def build_by_pointnet(folder, output):
    import json

    from bmtk.simulator import pointnet

    os.chdir(folder)
    with open("simulation_config.json") as file:
        config = pointnet.Config.from_dict(
            {**json.load(file), "output": {"output_dir": str(output)}}
        )
    config.build_env()
    network = pointnet.PointNetwork.from_config(config)
    simulator = pointnet.PointSimulator.from_config(config, network)
    *held, spikes = describe_nest(
        {
            nodes.name: [int(id) for id in network.gid_map.get_nestids(nodes.name, nodes.node_ids)]
            for nodes in network.node_populations
        }
    )
    simulator.run()
    os.chdir(output)
    return *held, spikes()


def in_nest(function, *arguments):
    judge = Judge(8, "nest")
    try:
        return judge(function, *arguments)
    finally:
        judge.close()


def test_pointnet_builds_and_runs_what_bsb_does(mount, tmp_path):
    expected = in_nest(build_by_bsb, tmp_path / "network.hdf5")
    found = in_nest(
        build_by_pointnet, mount(tmp_path / "network.hdf5") / "sonata", tmp_path / "out"
    )
    cells, weights, spikes = expected
    assert len(cells) == 75 and len(weights) > 900
    assert {type for (type, _), _ in spikes} == {"pacer", "follower"}
    assert found == expected
