"""Functions for a judge to run: BSB stores results as a simulator's devices would, and reads them.

A run is a list of checkpoints, and a checkpoint a list of what `train` and `signal` give.
"""

import uuid
import warnings
from types import SimpleNamespace

import numpy as np

from support import networks

COUNTS = {"granule": 40, "golgi": 6, "input": 3, "unseen": 2}
RECORDED = [("granule", id) for id in range(39) if id % 7 != 3] + [("golgi", 4), ("golgi", 1)]
DURATION, RESOLUTION = 200.0, 0.1


def write_network(path):
    """Granule cells lie in two chunks and have labels. Inputs are entities."""
    from bsb import Chunk

    network = networks.scaffold(path, COUNTS)
    random = np.random.default_rng(1)
    for type, count in COUNTS.items():
        cells = network.get_placement_set(type)
        if type == "input":
            cells.append_entities(Chunk((0, 0, 0), (50, 50, 50)), count)
            continue
        for x, part in enumerate(np.array_split(random.random((count, 3)) * 50, 2)):
            cells.append_data(Chunk((x, 0, 0), (50, 50, 50)), part + [50 * x, 0, 0])
    granules = network.get_placement_set("granule")
    granules.label(["even"], np.arange(0, 40, 2))
    granules.label(['zone "A", upper'], np.arange(10))
    granules.label(["unrecorded"], np.array([39]))


def train(device, cells, spikes, **options):
    """`cells` has (type, id), and `spikes` (type, id, time). One cell needs no roster."""
    defaults = {"unit": "ms", "direction": "record", "kind": "cell", "roster": True}
    return {"device": device, "cells": cells, "spikes": spikes, **defaults, **options}


def signal(device, quantity, cells, samples, **options):
    defaults = {"unit": "mV", "direction": "record", "kind": "cell", "roster": True}
    return {"device": device, "quantity": quantity, "cells": cells, "samples": samples} | (
        defaults | options
    )


def annotate(recording):
    import bsb

    def model(type):
        return SimpleNamespace(name=f"{type}_model", cell_type=SimpleNamespace(name=type))

    kind, direction = recording["kind"], recording["direction"]
    if kind == "device":
        return [bsb.device_annotations(direction)]
    targets = []
    for type, id, *site in recording["cells"]:
        if kind == "synapse":
            post, pre = (
                (model(type), id, *site[:3]),
                site[3] and (model(site[3][0]), site[3][1], 0, 0),
            )
            targets.append(bsb.synapse_annotations(post, "AMPA", direction, pre, pre and "links"))
        elif kind == "point":
            targets.append(bsb.point_annotations(model(type), id, *site, direction))
        else:
            targets.append(bsb.cell_annotations(model(type), id, direction))
    return targets


def add_train(segment, recording, duration):
    import bsb
    import neo
    import quantities as pq

    unit, targets = getattr(pq, recording["unit"]), annotate(recording)
    scale = float(pq.ms.rescale(unit))
    rows = {cell[:2]: row for row, cell in enumerate(recording["cells"])}
    notes = targets[0]
    if recording["roster"]:
        index = np.array([rows[spike[:2]] for spike in recording["spikes"]], dtype=int)
        notes = {"array_annotations": {"bsb_target_index": index}, **bsb.multiplex_targets(targets)}
    start, stop = recording.get("window", (0, duration))
    times = np.array([spike[2] * scale for spike in recording["spikes"]], recording.get("dtype"))
    segment.spiketrains.append(
        neo.SpikeTrain(
            times, units=unit, t_start=start * scale, t_stop=stop * scale, name="spikes", **notes
        )
    )


def add_signal(segment, recording, duration):
    import bsb
    import neo
    import quantities as pq

    targets = annotate(recording)
    notes, arrays = bsb.multiplex_channels(targets) if recording["roster"] else (targets[0], {})
    interval, unit = recording.get("interval", (RESOLUTION, "ms"))
    segment.analogsignals.append(
        neo.AnalogSignal(
            recording["samples"],
            units=recording["unit"],
            sampling_period=interval * getattr(pq, unit),
            t_start=recording.get("start", 0) * pq.ms,
            name=recording["quantity"],
            array_annotations=arrays,
            **notes,
        )
    )


def start_run(network, results, name, simulator="none", duration=DURATION):
    from bsb import MPI, SimulationResult, from_storage

    settings = {"simulator": simulator, "duration": duration, "resolution": RESOLUTION}
    simulation = SimpleNamespace(
        name=name, scaffold=from_storage(str(network)), __tree__=lambda: settings, **settings
    )
    return SimulationResult(simulation, results, simulation_id=MPI.bcast(str(uuid.uuid4())))


def leave_running(network, results):
    start_run(network, results, "running")


def write_run(network, results, checkpoints, name="basal", **settings):
    """Adds a run to the file."""
    result = start_run(network, results, name, **settings)
    for recordings in checkpoints:
        result.recorders.clear()
        for one in recordings:
            add = add_train if "spikes" in one else add_signal
            result.create_recorder(
                lambda segment, one=one, add=add: add(segment, one, result.simulation.duration),
                SimpleNamespace(name=one["device"], device=one.get("device_kind", "recorder")),
            )
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Recorder errored")
            result.flush()
    result.finalize()


def write_run_of_bsb7(results, trains, voltages):
    """As its NEST devices do. `trains` has each device's size, senders and times."""
    import neo
    import quantities as pq
    from bsb import SimulationResult

    def flush(segment):
        for device, (size, senders, times) in trains.items():
            notes = {"device": device, "pop_size": size, "array_annotations": {"senders": senders}}
            segment.spiketrains.append(neo.SpikeTrain(times, DURATION, "ms", **notes))
        for sender, samples in voltages.items():
            notes = {
                "name": "meter",
                "cell_type": "golgi",
                "cell_id": sender,
                "prop_recorded": "V_m",
            }
            segment.analogsignals.append(
                neo.AnalogSignal(samples, "mV", sampling_period=RESOLUTION * pq.ms, **notes)
            )

    tree = {"simulator": "nest", "duration": DURATION}
    result = SimulationResult(SimpleNamespace(name="old", __tree__=lambda: dict(tree)))
    result.create_recorder(flush)
    result.flush()
    result.write(str(results), "ow")


def read(network, results):
    """What `bsb.read_results` gives: for each run its name, provenance, trains and signals."""
    from bsb import read_results

    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        reader = read_results(network, results)
    runs, labels = [], {}
    for cells in reader.network.get_placement_sets():
        own = (
            {label for labels in cells.get_unique_labels() for label in labels}
            if cells.tag != "input"
            else ()
        )
        labels[cells.tag] = {label: cells.get_labelled([label]).tolist() for label in own}
    for run in reader.runs:
        trains, signals = [], []
        for one in run.recordings(kind="cell"):
            cell, values = one.target, one.signal
            found = {"device": one.device, "cell": (cell.cell_type.name, cell.id)}
            if not one.is_spike_train:
                found["times"] = values.times.rescale("ms").magnitude.tolist()
                signals.append(
                    {**found, "name": values.name, "values": values.magnitude[:, 0].tolist()}
                )
            elif one.direction == "record":
                found["position"] = None if cell.position is None else cell.position.tolist()
                found["window"] = [
                    float(end.rescale("ms")) for end in (values.t_start, values.t_stop)
                ]
                trains.append({**found, "times": values.rescale("ms").magnitude.tolist()})
        doubts = [str(one.message) for one in warned if one.category.__name__ == "ResultsWarning"]
        runs.append(
            SimpleNamespace(
                name=run.name,
                provenance=run.provenance,
                config=run.configuration,
                trains=trains,
                signals=signals,
                doubts=doubts,
                labels=labels,
            )
        )
    return runs


def random_spikes(cells, count, seed=0, window=(0, DURATION)):
    """In the order of their times, which are the simulation's steps. No two are the same."""
    steps = range(round(window[0] / RESOLUTION) + 1, round(window[1] / RESOLUTION) + 1)
    drawn = np.sort(np.random.default_rng(seed).choice(len(steps) * len(cells), count, False))
    return [(*cells[one % len(cells)], steps[one // len(cells)] * RESOLUTION) for one in drawn]


def write_share_of_rank(network, results):
    """Each rank has every second cell, and stores all spikes and samples so far at a checkpoint."""
    from bsb import MPI

    cells = RECORDED[MPI.get_rank() :: MPI.get_size()]
    spikes = random_spikes(cells, 200, MPI.get_rank())
    samples = np.random.default_rng(MPI.get_rank()).random((2000, 2))
    checkpoints = [
        [
            train("spikes", cells, [spike for spike in spikes if spike[2] <= until]),
            signal(
                "meter",
                "V_m",
                cells[:2],
                samples[: round(until / RESOLUTION)],
                device_kind="multimeter",
            ),
        ]
        for until in (50, DURATION)
    ]
    write_run(network, results, checkpoints)
