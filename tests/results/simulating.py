"""Functions for a judge that has NEST: BSB simulates a small network."""

from unittest import mock


def write_network(path):
    from bsb import Configuration, Scaffold

    def device(kind, *models, **settings):
        targets = {"strategy": "cell_model", "cell_models": list(models)}
        return {"device": kind, "delay": 1, "targetting": targets, **settings}

    models = {
        "relay": "parrot_neuron",
        **dict.fromkeys(["driven", "silent", "unseen"], "iaf_psc_alpha"),
    }
    devices = {
        "input": device("poisson_generator", "driven", "relay", rate=2500, weight=40),
        "most": device("spike_recorder", "driven", "silent", "relay"),
        "again": device("spike_recorder", "driven", "relay"),
    }
    meter = device("multimeter", "driven", properties=["V_m", "I_syn_ex"], units=["mV", "pA"])
    simulation = {
        "simulator": "nest",
        "duration": 100,
        "resolution": 0.1,
        "cell_models": {type: {"model": model} for type, model in models.items()},
        "connection_models": {},
    }
    cells = {"strategy": "bsb.placement.RandomPlacement", "partitions": ["all"]}
    network = Scaffold(
        Configuration.default(
            storage={"engine": "hdf5", "root": str(path)},
            rng={"seed": 3},
            network={"x": 100, "y": 100, "z": 100, "chunk_size": 50},
            partitions={"all": {"thickness": 100}},
            cell_types={type: {"spatial": {"radius": 1, "count": 16}} for type in models},
            placement={"all": {**cells, "cell_types": list(models)}},
            simulations={
                "spikes": {**simulation, "devices": devices},
                "both": {**simulation, "devices": {**devices, "meter": meter}},
            },
        )
    )
    network.compile()
    network.get_placement_set("driven").label(["first"], [0, 1, 2])


class Checkpoints:
    """A controller that stores the results so far."""

    def __init__(self, adapter, simulation, times):
        self.adapter, self.simulation, self.times = adapter, simulation, times

    def get_next_checkpoint(self):
        return self.times[0] if self.times else self.simulation.duration

    def run_checkpoint(self):
        if self.times:
            self.adapter.simdata[self.simulation].result.flush()
            self.times.pop(0)


def simulate(network, results, name, *checkpoints):
    from bsb import from_storage, get_simulation_adapter

    simulation = from_storage(str(network)).simulations[name]
    adapter = get_simulation_adapter("nest")
    adapter._controllers.append(Checkpoints(adapter, simulation, list(checkpoints)))
    adapter.simulate(simulation, filename=str(results))


def simulate_as_two_ranks(network, results, *checkpoints):
    """PyPI's NEST is built without MPI, and does not run under mpirun. So it runs twice from one
    seed, and each time has every second cell for its own. BSB then merges the two parts."""
    import nest
    from bsb import SimulatorAdapter, merge_rank_results

    parts = [results.with_suffix(f".rank{rank}") for rank in range(2)]
    for rank, part in enumerate(parts):
        own = {
            "GetLocalNodeCollection": lambda nodes, rank=rank: nest.NodeCollection(
                sorted(nodes.tolist())[rank::2]
            )
        }
        with (
            mock.patch.dict(vars(nest), own),
            mock.patch.object(SimulatorAdapter, "new_run_id", lambda _: "one"),
        ):
            simulate(network, part, "spikes", *checkpoints)
    merge_rank_results(parts, results)
