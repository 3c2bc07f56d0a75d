"""The circuit has a model of the NEST simulation whole, or not at all."""

import json
import shutil
from collections import Counter

import h5py
import pandas as pd
import pytest
from circuits import ODD_TAG, ODD_TYPE, ONE_SYNAPSE, simulate

from support.process import bsbfs

BASKET = "L2-3 básket"
NORMAL = {"distribution": "normal", "mean": 1.0, "std": 0.1}
CELLS = {"pyramidal": {}, BASKET: {}}


def export(network, folder, **simulation):
    simulate(network, **simulation)
    bsbfs("get", network, "sonata", folder / "sonata")
    return folder / "sonata"


def notes(folder, heading):
    parts = (folder / "README.txt").read_text().split("\n\n")
    return dict(part.split("\n", 1) for part in parts).get(heading, "")


def files_of(folder, config="simulation_config.json"):
    """The HDF5 files that a reader of this configuration opens."""
    networks = json.loads((folder / config).read_text())["networks"]
    return {
        entry[f"{kind}_file"].removeprefix(f"$BASE_DIR/{kind}/")
        for kind in ("nodes", "edges")
        for entry in networks[kind]
    }


def model_type(folder, type):
    with h5py.File(folder / f"nodes/{type}/nodes.h5") as file:
        group = file[f"nodes/{type}/0"]
        [word] = set(group["@library/model_type"].asstr()[:][group["model_type"][:]])
    return word


def pairs(path):
    """Each edge's cells and weight, and the two populations."""
    with h5py.File(path) as file:
        [edges] = file["edges"].values()
        ends = [edges["source_node_id"], edges["target_node_id"]]
        rows = zip(*(data[:].tolist() for data in [*ends, edges["0/syn_weight"]]), strict=True)
        return sorted(rows), [end.attrs["node_population"] for end in ends]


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


def test_models_constants_and_parameters_fill_the_tables(network, tmp_path):
    constants = {"C_m": 250.0, "n": 2, "tau_syn": [1.0, 2e-7], "big": 2**70, "kind": "fast"}
    constants |= {"V_min": float("-inf"), "on": True}
    folder = export(
        network,
        tmp_path,
        cell_models={
            "named": {"cell_type": "pyramidal", "model": "iaf_cond_exp", "constants": constants},
            BASKET: {"constants": {"I_e": "-1e2"}, "parameters": {"V_th": -50.0}},
        },
        connection_models={
            "recurrent": {
                "synapses": [
                    {
                        "model": "stdp_synapse",
                        "Wmax": 9.0,
                        "receptor_type": None,
                        "parameters": {"weight": 2, "delay": "1e-1", "alpha": 0.5},
                    }
                ]
            },
            "old": {"tag": "inhibition", "synapse": {"weight": 1, "delay": 2, "receptor_type": 2}},
        },
        devices={"noise": {"device": "poisson_generator", "rate": 1, "weight": 1, "delay": 1}},
        after_prepare={"tune": {"strategy": "lab.Tune"}},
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
    assert "Infinity" not in (folder / "nodes/pyramidal/dynamics_params.json").read_text()
    assert model_type(folder, "pyramidal") == "point_neuron"
    assert table(folder / f"nodes/{BASKET}/node_types.csv") == {
        "model_type": "point_neuron",
        "model_template": "nest:iaf_psc_alpha",
        "dynamics_params": {"I_e": -100.0, "V_th": -50.0},
    }
    assert table(folder / "edges/recurrent/pair_types.csv") == {
        "model_template": "stdp_synapse",
        "dynamics_params": {"Wmax": 9.0, "alpha": 0.5},
        "delay": 0.1,
    }
    assert json.dumps(table(folder / "edges/inhibition/pair_types.csv")) == json.dumps(
        {"model_template": "static_synapse", "dynamics_params": {"receptor_type": 2}, "delay": 2.0}
    )
    run = json.loads((folder / "simulation_config.json").read_text())["run"]
    assert json.dumps(run) == '{"dt": 0.25, "tstop": 100.0}'
    readme = (folder / "README.txt").read_text()
    assert "those of the NEST simulation run." in readme and "does not start" not in readme
    for part in ["device noise", "hook tune", "NEST module cerebmodule"]:
        assert f"The {part} is left out" in notes(folder, "Simulation")


def test_the_synapses_of_a_pair_are_one_edge_with_the_sum_of_their_weights(
    network, by_bsb, tmp_path
):
    weights = {"recurrent": 0.1, "inhibition": -3.0}
    models = {tag: {"synapses": [{"weight": one, "delay": 1}]} for tag, one in weights.items()}
    folder = export(network, tmp_path, cell_models=CELLS, connection_models=models)
    for tag, weight in weights.items():
        links = by_bsb["connectivity"][tag]
        counts = Counter(zip(links["pre_locs"][:, 0], links["post_locs"][:, 0], strict=True))
        assert max(counts.values()) > 1 or tag == "inhibition"
        expected = sorted((*cells, weight * count) for cells, count in counts.items())
        assert pairs(folder / f"edges/{tag}/pairs.h5") == (expected, [links["pre"], links["post"]])
        assert f"{tag}/pairs.h5" in files_of(folder)
        # Nobody can run the model on each synapse by mistake.
        assert f"{tag}/edges.h5" in files_of(folder, "circuit_config.json")
        assert table(folder / f"edges/{tag}/edge_types.csv") == {}


def test_the_simulation_has_only_what_bsb_gives_nest(network, tmp_path):
    models = {"recurrent": ONE_SYNAPSE, "silent": ONE_SYNAPSE}
    folder = export(network, tmp_path, cell_models={"pyramidal": {}}, connection_models=models)
    assert files_of(folder) == {"pyramidal/nodes.h5", "recurrent/pairs.h5"}
    assert len(files_of(folder, "circuit_config.json")) == 4
    sets = json.loads((folder / "simulation_node_sets.json").read_text())
    assert "pyramidal/deep" in sets and BASKET not in sets
    for heading in [f"Cell type {BASKET}", "Connectivity set inhibition"]:
        assert "no model for it, and runs without it" in notes(folder, heading)


def test_a_set_whose_cells_have_no_model_is_not_dropped(network, tmp_path):
    models = {"inhibition": ONE_SYNAPSE}
    folder = export(network, tmp_path, cell_models={"pyramidal": {}}, connection_models=models)
    assert files_of(folder) == {"pyramidal/nodes.h5", "inhibition/pairs.h5"}
    assert f"{BASKET} has no model" in notes(folder, "Connectivity set inhibition")


def cell(**parts):
    return {"pyramidal": {"constants": {"I_e": 1.0}, **parts}}


@pytest.mark.parametrize(
    "models, reason",
    [
        (
            cell(constants={"I_e": 1.0, "V_th": NORMAL}),
            "V_th is drawn from the distribution normal",
        ),
        (cell(parameters={"V_th": {"strategy": "lab.Own"}}), "V_th is computed by the strategy"),
        (cell(parameters={"tau_syn": [1.0, float("nan")]}), "tau_syn is not a plain number"),
        (cell(parameters={"C_m": "250"}), "C_m is not a plain number"),
        (cell(parameters={"I_e": 2.0}), "I_e is given twice"),
        (cell(parameters=[{"type": "lab.Own"}]), "parameters is not a set of named values"),
        ({**cell(), "again": {"cell_type": "pyramidal"}}, "the simulation has several for it"),
    ],
)
def test_a_cell_model_that_sonata_cannot_say_is_left_out_whole(network, tmp_path, models, reason):
    folder = export(network, tmp_path, cell_models=models)
    assert table(folder / "nodes/pyramidal/node_types.csv") == {}
    assert json.loads((folder / "nodes/pyramidal/dynamics_params.json").read_text()) == {}
    assert model_type(folder, "pyramidal") == "biophysical"
    assert files_of(folder) == {"pyramidal/nodes.h5"}
    assert f"Its model is left out: {reason}" in notes(folder, "Cell type pyramidal")
    assert "does not start" in notes(folder, "Cell type pyramidal")


def synapse(**parts):
    return {"synapses": [{"weight": 1, "delay": 1, "U": 0.5, **parts}]}


@pytest.mark.parametrize(
    "tag, model, reason",
    [
        ("recurrent", synapse(weight=NORMAL), "weight is drawn from the distribution normal"),
        ("recurrent", synapse(parameters={"tau_rec": NORMAL}), "tau_rec is drawn"),
        ("recurrent", synapse(delay={"strategy": "distance_delay"}), "delay is computed by"),
        ("recurrent", synapse(U=[0.1, 0.2]), "U is not a plain number"),
        ("recurrent", synapse(weight=float("inf")), "weight is not a finite number"),
        ("recurrent", synapse(parameters={"weight": 2}), "weight is given twice"),
        ("recurrent", {"synapses": [{"delay": 1}]}, "its synapse has no weight"),
        ("recurrent", {"synapses": synapse()["synapses"] * 2}, "it has several synapses"),
        ("recurrent", {"synapses": []}, "it has no synapse"),
        ("recurrent", {"model_strategy": "lab.Own", **synapse()}, "its model_strategy"),
        ("recurrent", {"tag": "recurrent", **synapse()}, "the simulation has several for it"),
        ("recurrent", [1, 2], "recurrent is not a set of named values"),
        ("silent", {"rule": "all_to_all", **synapse()}, "its rule has NEST make other"),
    ],
)
def test_a_synapse_that_sonata_cannot_say_is_left_out_whole(network, tmp_path, tag, model, reason):
    models = {tag: model, "again": model} if "tag" in model else {tag: model}
    folder = export(network, tmp_path, cell_models=CELLS, connection_models=models)
    assert table(folder / f"edges/{tag}/edge_types.csv") == {}
    assert json.loads((folder / f"edges/{tag}/dynamics_params.json").read_text()) == {}
    assert not list(folder.glob("edges/*/pair*"))
    assert f"{tag}/edges.h5" in files_of(folder)
    assert f"Its model is left out: {reason}" in notes(folder, f"Connectivity set {tag}")


def test_names_stay_text_and_an_entity_with_a_model_is_a_neuron(odd_network, tmp_path):
    folder = export(
        shutil.copy(odd_network, tmp_path),
        tmp_path,
        cell_models={ODD_TYPE: {"constants": {'"\n': 1}}, "inputs": {"model": "parrot_neuron"}},
        connection_models={ODD_TAG: {"synapses": [{"model": 'a "b"', "weight": -3.5}]}},
    )
    [nodes] = folder.glob("nodes/%24BASE*/node_types.csv")
    [edges] = folder.glob("edges/=1+1*/pair_types.csv")
    assert table(nodes)["dynamics_params"] == {'"\n': 1}
    assert table(edges) == {"model_template": 'a "b"', "dynamics_params": {}}
    assert f' "\'{ODD_TAG}" ' in edges.read_text()
    assert pairs(edges.with_name("pairs.h5"))[1] == ["inputs", ODD_TYPE]
    assert model_type(folder, "inputs") == "point_neuron"
