"""The type tables have what a NEST simulation says, and nothing that it does not."""

import json
import shutil

import h5py
import pandas as pd
import pytest
from circuits import ODD_TAG, ODD_TYPE

from support.process import bsbfs

NORMAL = {"distribution": "normal", "mean": 1.0, "std": 0.1}


def export(network, folder, **simulation):
    other = {"simulator": "arbor", "cell_models": {"pyramidal": {"model": "wrong"}}}
    nest = {"simulator": "nest", "resolution": 0.25, "duration": 100, **simulation}
    config = {
        "name": 'a "1" 2',
        "simulations": {"0": other, "run": nest, "late": {"simulator": "nest"}},
    }
    bsbfs("put", "-o", "nosync", network, "config.json", "-", input=json.dumps(config).encode())
    bsbfs("get", network, "sonata", folder / "sonata")
    return folder / "sonata"


def table(path):
    """Its one row, as bmtk reads it, with the parameters in place of their file."""
    [row] = pd.read_csv(path, sep=" ").to_dict("records")
    assert [row] == pd.read_csv(path, sep=r"\s+").to_dict("records")  # as NEST does
    if "dynamics_params" in row:
        row["dynamics_params"] = json.loads((path.parents[1] / row["dynamics_params"]).read_text())
    return {key: value for key, value in row.items() if "pop" not in key and "_id" not in key}


def test_without_a_simulation_there_is_no_physiology(circuit):
    tables = list(circuit.glob("*/*/*.csv"))
    assert [table(path) for path in tables] == [{}] * 6
    assert len({pd.read_csv(path, sep=" ").iloc[0, 0] for path in tables}) == 6
    assert "No NEST simulation" in (circuit / "README.txt").read_text()


def test_models_constants_weights_and_delays_fill_the_tables(network, tmp_path):
    constants = {"C_m": 250.0, "n": 2, "tau_syn": [1.0, 2e-7], "big": 2**70, "kind": "7"}
    folder = export(
        network,
        tmp_path,
        cell_models={
            "named": {"cell_type": "pyramidal", "model": "iaf_cond_exp", "constants": constants},
            "L2-3 básket": {"constants": {"V_m": NORMAL, "V_min": float("-inf"), "I_e": -1.5}},
        },
        connection_models={
            "recurrent": {
                "synapses": [{"model": "stdp_synapse", "weight": 2, "delay": "1e-1", "Wmax": 9.0}]
            },
            "old": {
                "tag": "inhibition",
                "synapse": {"weight": NORMAL, "delay": 1.5, "receptor_type": 2},
            },
        },
        devices={"noise": {"device": "poisson_generator"}},
        modules=["cerebmodule"],
    )
    # As JSON, where 250.0 is not 250: NEST minds.
    assert json.dumps(table(folder / "nodes/pyramidal/node_types.csv")) == json.dumps(
        {
            "model_type": "point_neuron",
            "model_template": "nest:iaf_cond_exp",
            "dynamics_params": constants,
        }
    )
    assert table(folder / "nodes/L2-3 básket/node_types.csv") == {
        "model_type": "point_neuron",
        "model_template": "nest:iaf_psc_alpha",
        "dynamics_params": {"I_e": -1.5},
    }
    assert json.dumps(table(folder / "edges/recurrent/edge_types.csv")) == json.dumps(
        {
            "model_template": "stdp_synapse",
            "dynamics_params": {"Wmax": 9.0},
            "syn_weight": 2.0,
            "delay": 0.1,
        }
    )
    assert table(folder / "edges/inhibition/edge_types.csv") == {
        "model_template": "static_synapse",
        "dynamics_params": {"receptor_type": 2},
        "delay": 1.5,
    }
    run = json.loads((folder / "simulation_config.json").read_text())["run"]
    assert json.dumps(run) == '{"dt": 0.25, "tstop": 100.0}'
    readme = (folder / "README.txt").read_text()
    for note in [
        "those of the NEST simulation run.",
        "The device noise is left out",
        "The NEST module cerebmodule is left out",
        "básket\n    V_m is left out: it is drawn from the distribution normal.\n    V_min is left",
        "inhibition\n    weight is left out: it is drawn from the distribution normal.",
        "silent\n    The simulation has no model for it.",
    ]:
        assert note in readme


ONE = {"synapses": [{"weight": 1, "delay": 1}]}


@pytest.mark.parametrize(
    "models, reason",
    [
        ({"recurrent": {"synapses": ONE["synapses"] * 2}}, "it has several synapses"),
        ({"recurrent": {"rule": "all_to_all", **ONE}}, "its rule has NEST make other"),
        ({"recurrent": {"model_strategy": "lab.Own", **ONE}}, "its model_strategy"),
        ({"recurrent": ONE, "again": {"tag": "recurrent", **ONE}}, "there are several"),
        ({"recurrent": [1, 2]}, "it has no synapse"),
    ],
)
def test_a_model_that_sonata_cannot_say_is_left_out_whole(network, tmp_path, models, reason):
    folder = export(network, tmp_path, connection_models=models, cell_models=[3])
    assert table(folder / "edges/recurrent/edge_types.csv") == {}
    assert f"recurrent\n    Its model is left out: {reason}" in (folder / "README.txt").read_text()


def test_names_stay_text_and_an_entity_with_a_model_is_a_neuron(odd_network, tmp_path):
    folder = export(
        shutil.copy(odd_network, tmp_path),
        tmp_path,
        cell_models={ODD_TYPE: {"constants": {'"\n': 1}}, "inputs": {"model": "parrot_neuron"}},
        connection_models={ODD_TAG: {"synapses": [{"model": 'a "b"', "weight": -3.5}]}},
    )
    [nodes] = folder.glob("nodes/%24BASE*/node_types.csv")
    [edges] = folder.glob("edges/=1+1*/edge_types.csv")
    assert table(nodes)["dynamics_params"] == {'"\n': 1}
    assert table(edges) == {"model_template": 'a "b"', "dynamics_params": {}, "syn_weight": -3.5}
    assert f' "\'{ODD_TAG}" ' in edges.read_text()
    with h5py.File(folder / "nodes/inputs/nodes.h5") as file:
        assert file["nodes/inputs/0/model_type"][0] == b"point_neuron"
