"""NEST gives the same spikes, whether BSB builds the network or the manual's example of PointNet.

This runs only on demand, with `make test-nest`, as NEST is large.
"""

import json
import os
import re

import pytest

from support.judge import Judge, JudgeError
from support.process import ROOT, bsbfs

pytestmark = pytest.mark.skipif(not os.environ.get("WITH_NEST"), reason="`make test-nest` runs it")

RESOLUTION, DURATION = 0.25, 100.0
NORMAL = {"distribution": "normal", "mean": -56.0, "std": 0.1}
PACER = {"model": "iaf_psc_alpha", "constants": {"I_e": 420.0, "C_m": 240.0, "t_ref": 3.0}}
PARROT = {"model": "parrot_neuron"}


def synapse(**settings):
    return {"synapses": [{"weight": 1.0, "delay": 1.0, **settings}]}


def facts(status):
    """Without what tells where in NEST a cell or a connection is."""
    places = {"global_id", "thread_local_id", "source", "target", "port"}
    return repr(sorted((key, value) for key, value in status.items() if key not in places))


def watch(ids):
    """All that NEST holds of each cell and connection, and a function that gives the spikes."""
    import nest

    names = {id: (type, row) for type, own in ids.items() for row, id in enumerate(own)}
    assert len(names) == nest.network_size
    cells = {name: facts(nest.NodeCollection([id]).get()) for id, name in names.items()}
    statuses = [connection.get() for connection in nest.GetConnections()]
    connections = sorted(
        (names[one["source"]], names[one["target"]], facts(one)) for one in statuses
    )
    recorder = nest.Create("spike_recorder")
    nest.Connect(nest.NodeCollection(sorted(names)), recorder)

    def spikes():
        events = zip(recorder.events["senders"], recorder.events["times"], strict=True)
        return sorted((*names[id], round(time, 6)) for id, time in events)

    return cells, connections, spikes


def run_by_bsb(path, counts, synapses, models):
    """`synapses` has the number of random ones in each set, which is named PRE_to_POST."""
    import nest
    import numpy as np
    from bsb import Configuration, Scaffold, get_simulation_adapter
    from circuits import chunk_at

    simulation = {"simulator": "nest", "resolution": RESOLUTION, "duration": DURATION}
    network = Scaffold(
        Configuration.default(
            storage={"engine": "hdf5", "root": str(path)},
            network={"x": 100, "y": 100, "z": 100, "chunk_size": 50},
            cell_types={
                type: {"entity": type == "input", "spatial": {"radius": 1, "count": count}}
                for type, count in counts.items()
            },
            simulations={"run": {**simulation, **models, "devices": {}}},
        )
    )
    random = np.random.default_rng(4)
    cells = {type: network.get_placement_set(type) for type in counts}
    for type, count in counts.items():
        if type == "input":
            cells[type].append_entities(chunk_at(0), count)
            continue
        for x, part in enumerate(np.array_split(random.random((count, 3)) * 50, min(count, 2))):
            cells[type].append_data(chunk_at(x), part + [50 * x, 0, 0])
        cells[type].label(["first"], np.array([0]))
    for tag, count in synapses.items():
        pair = tag.split("_to_")
        links = network.require_connectivity_set(*(cells[type].cell_type for type in pair), tag)
        ends = (random.integers([0, -1, -1], [counts[type], 0, 0], (count, 3)) for type in pair)
        if count:
            links.connect(*(cells[type] for type in pair), *ends)

    adapter = get_simulation_adapter("nest")
    adapter.reset_kernel()
    nest.resolution = RESOLUTION  # as adapter.simulate would
    data = adapter.prepare(network.simulations.run)
    *held, spikes = watch({model.name: own.tolist() for model, own in data.populations.items()})
    nest.Simulate(DURATION)
    return *held, spikes()


def run_by_the_manual(circuit, folder):
    from bmtk.simulator.pointnet import PointSimulator

    [example] = re.findall(r"```py\n(.*?)```", (ROOT / "docs/sonata.md").read_text(), re.DOTALL)
    run, watched = PointSimulator.run, []

    def watch_and_run(simulator):
        network = simulator.net
        ids = {
            nodes.name: [int(id) for id in network.gid_map.get_nestids(nodes.name, nodes.node_ids)]
            for nodes in network.node_populations
        }
        watched.extend(watch(ids))
        run(simulator)

    PointSimulator.run = watch_and_run
    os.chdir(folder)
    try:
        exec(example.replace("mnt/sonata", str(circuit)), {})
    finally:
        os.chdir(folder)
    *held, spikes = watched
    return *held, spikes()


def in_nest(function, *arguments):
    judge = Judge(8, "nest")
    try:
        return judge(function, *arguments)
    finally:
        judge.close()


@pytest.fixture
def compare(mount, tmp_path):
    """Runs a network both ways, and gives the cells, connections and spikes that they agree on."""

    def both_ways(counts, synapses, **models):
        expected = in_nest(run_by_bsb, tmp_path / "network.hdf5", counts, synapses, models)
        found = in_nest(run_by_the_manual, mount(tmp_path / "network.hdf5") / "sonata", tmp_path)
        assert found[2] == expected[2]
        assert found == expected
        return found

    return both_ways


def spiking(spikes):
    return {type for type, *_ in spikes}


def test_pointnet_builds_and_runs_what_bsb_does(compare):
    follower = {"V_th": -60.0, "tau_syn": [1.0, 4.0]}
    cells, connections, spikes = compare(
        {"input": 10, "pacer": 40, "follower": 25},
        {"input_to_pacer": 400, "pacer_to_pacer": 400, "pacer_to_follower": 400},
        cell_models={
            "input": PARROT,
            "pacer": PACER,
            "follower": {"model": "iaf_psc_exp_multisynapse", "constants": follower},
        },
        connection_models={
            "input_to_pacer": synapse(weight=3.0, delay=0.5),
            "pacer_to_pacer": synapse(weight=-1.25, delay=2.0),
            "pacer_to_follower": synapse(
                model="tsodyks2_synapse", weight=90.0, delay=1.5, receptor_type=2
            ),
        },
    )
    assert len(cells) == 75 and 900 < len(connections) < 1200
    assert spiking(spikes) == {"pacer", "follower"}


def test_three_synapses_onto_a_parrot_repeat_each_spike_once(compare):
    _, connections, spikes = compare(
        {"pacer": 1, "parrot": 1},
        {"pacer_to_parrot": 3},
        cell_models={"pacer": PACER, "parrot": PARROT},
        connection_models={"pacer_to_parrot": synapse()},
    )
    sent, repeated = ([one for one in spikes if one[0] == type] for type in ("pacer", "parrot"))
    assert len(connections) == 1 and len(sent) == len(repeated) > 1


def test_plain_parameters_reach_nest_and_a_pair_learns_as_one(compare):
    plastic = {"weight": 60, "delay": 2, "Wmax": 900, "lambda": "2e-1"}
    follower = {"constants": {"V_min": float("-inf")}, "parameters": {"V_th": -62.0, "C_m": 200}}
    cells, connections, spikes = compare(
        {"pacer": 6, "follower": 5},
        {"pacer_to_follower": 90},
        cell_models={"pacer": PACER, "follower": follower},
        connection_models={
            "pacer_to_follower": {
                "synapses": [{"model": "stdp_synapse", "parameters": plastic}],
                "parameters": {"alpha": 5.0},  # which BSB does not pass on
            }
        },
    )
    assert "('V_th', -62.0)" in cells["follower", 0] and "('Wmax', 900.0)" in connections[0][2]
    assert spiking(spikes) == {"pacer", "follower"}


def test_what_has_no_model_or_no_connections_stays_out_of_the_run(compare):
    cells, _, spikes = compare(
        {"input": 2, "glia": 4, "pacer": 3, "parrot": 3},
        {"pacer_to_glia": 9, "pacer_to_pacer": 9, "pacer_to_parrot": 9, "parrot_to_pacer": 0},
        cell_models={"pacer": PACER, "parrot": PARROT},
        connection_models={"pacer_to_parrot": synapse(), "parrot_to_pacer": synapse()},
    )
    assert spiking(cells) == spiking(spikes) == {"pacer", "parrot"}


@pytest.mark.parametrize(
    "cell, synapses, connection, missing",
    [
        ({"constants": {"I_e": 420.0, "V_th": NORMAL}}, 9, synapse(), "model_template"),
        (PACER, 9, synapse(delay={"strategy": "distance_delay", "axon_speed": 9}), "syn_weight"),
        (PACER, 0, {"rule": "all_to_all", **synapse()}, "syn_weight"),
    ],
)
def test_pointnet_stops_at_a_model_that_is_left_out(
    mount, tmp_path, cell, synapses, connection, missing
):
    path, tag = tmp_path / "network.hdf5", "pacer_to_pacer"
    models = {"cell_models": {"pacer": cell}, "connection_models": {tag: connection}}
    *_, spikes = in_nest(run_by_bsb, path, {"pacer": 3}, {tag: synapses}, models)
    assert spikes
    with pytest.raises(JudgeError) as raised:
        in_nest(run_by_the_manual, mount(path) / "sonata", tmp_path)
    assert missing in str(raised.value).splitlines()[-1]


def test_a_table_of_your_own_stands_in_for_a_model_that_is_left_out(tmp_path):
    def by_bsb(name, threshold):
        pacer = {"constants": {"I_e": 420.0, "V_th": threshold}}
        links = {"pacer_to_pacer": synapse(weight=50.0)}
        models = {"cell_models": {"pacer": pacer}, "connection_models": links}
        return in_nest(run_by_bsb, tmp_path / name, {"pacer": 3}, {"pacer_to_pacer": 9}, models)

    by_bsb("drawn.hdf5", NORMAL)
    bsbfs("get", tmp_path / "drawn.hdf5", "sonata", tmp_path / "own")
    table = tmp_path / "own/nodes/pacer/node_types.csv"
    headings, row = table.read_text().splitlines()
    table.write_text(
        f"{headings} model_type model_template dynamics_params\n"
        f"{row} point_neuron nest:iaf_psc_alpha pacer/dynamics_params.json\n"
    )
    table.with_name("dynamics_params.json").write_text(json.dumps({"I_e": 420.0, "V_th": -56.0}))
    expected = by_bsb("fixed.hdf5", -56.0)
    assert expected[2] and in_nest(run_by_the_manual, tmp_path / "own", tmp_path) == expected
