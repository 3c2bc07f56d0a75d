"""A run's files hold what BSB's own reader gives."""

import json
import random
import re
from xml.etree import ElementTree

import bluepysnap
import h5py
import libsonata
import numpy as np
import polars
import pytest
import recordings
from expected import cells_of, check_run, close, get, numbers, rows
from recordings import DURATION, RECORDED, random_spikes, signal, train

from support.judge import mostly_bsb
from support.process import ROOT, VENVS, bsbfs, mpirun

SOME, OTHERS = RECORDED[:20], RECORDED[12:]
SPIKES = random_spikes(RECORDED, 400)


def of(cells, start=0, stop=DURATION):
    return [spike for spike in SPIKES if spike[:2] in cells and start < spike[2] <= stop]


@pytest.fixture
def store(bsb8, simulated, tmp_path):
    """Has BSB store a run, and gives the run's folder."""

    def store(*checkpoints, **settings):
        bsb8(recordings.write_run, simulated.network, tmp_path / "a.nio", checkpoints, **settings)
        [folder] = get(simulated.network, tmp_path / "a.nio", tmp_path / "out").iterdir()
        return folder

    return store


def test_a_run_has_what_bsb_reads(simulated, tmp_path):
    folder = get(simulated.network, simulated.results, tmp_path / "out") / "basal"
    check_run(folder, simulated.run)
    info = json.loads((folder / "info.json").read_text())
    assert not simulated.run.doubts
    assert (info["matches_network"], info["joined"], info["reason"]) == (True, True, None)
    assert (info["file"], info["provenance"]) == (str(simulated.results), simulated.run.provenance)
    assert json.loads((folder / "config.json").read_text()) == simulated.run.config
    assert [(one["quantity"], one["unit"]) for one in info["signals"]] == [
        ("I", "mV"),
        ("V_m", "mV"),
    ]


def test_a_silent_cell_has_no_spikes_and_an_unrecorded_one_no_row(simulated, tmp_path):
    folder = get(simulated.network, simulated.results, tmp_path / "out") / "basal"
    cells = {row["id"]: row for row in rows(folder / "cells/granule.csv")}
    assert list(cells["0"].values())[4:] == ['even;zone "A", upper', "0", "0.0", "", ""]
    assert list(cells["1"].values())[5:] == ["1", "5.0", "", ""]
    assert "3" not in cells and not (folder / "cells/unseen.csv").exists()
    assert "unrecorded" not in (folder / "rates.csv").read_text()


CASES = {
    "two devices on one cell": [[train("a", SOME, of(SOME)), train("b", OTHERS, of(OTHERS))]],
    "seconds beside milliseconds": [
        [train("a", SOME, of(SOME), unit="s"), train("b", OTHERS, of(OTHERS))]
    ],
    "float32": [[train("a", SOME, of(SOME), dtype="f4")]],
    "unsorted": [[train("a", RECORDED, random.Random(0).sample(SPIKES, len(SPIKES)))]],
    "checkpoints that repeat": [
        [train("a", SOME, of(SOME, 0, stop))] for stop in (0, 90, 200, 200)
    ],
    "checkpoints that go on": [[train("a", SOME, of(SOME, at, at + 100))] for at in (0, 100)],
    "other windows": [
        [
            train("late", SOME, of(SOME, 120, 180), window=(120, 180)),
            train("early", OTHERS, of(OTHERS, 20, 70), window=(20, 70)),
            train("across", OTHERS[:4], of(OTHERS[:4], 50, 150), window=(50, 150)),
        ]
    ],
    "pauses in the recording": [
        [train("a", SOME, of(SOME, *window), window=window)]
        for window in [(0, 40), (60, 62), (62, 64), (64, 120), (150, 200)]
    ],
    "a device that starts late and does not say so": [
        [
            train("a", SOME, of(SOME, 100)),
            train("b", SOME, of(SOME)),
            train("c", SOME, of(SOME, 150)),
        ]
    ],
    "a parrot's double spikes": [
        [train("a", SOME, sorted(of(SOME) + of(SOME[:3]))), train("b", SOME, of(SOME))]
    ],
    "a train for each cell": [[train("a", [cell], of([cell]), roster=False) for cell in SOME[:4]]],
    "one spike": [[train("a", SOME[:1], [(*SOME[0], DURATION)])]],
    "no spike": [[train("a", SOME, [])]],
    "no device": [[]],
    "stimuli, points and devices": [
        [
            train("a", SOME, of(SOME)),
            train("input", OTHERS, random_spikes(OTHERS, 50, 3), direction="stimulate"),
            train("axon", [(*SOME[0], 1, 2, 0.5)], [(*SOME[0], 3.25)], kind="point"),
            train("clock", [("", 0)], [("", 0, 1.0)], kind="device", roster=False),
        ]
    ],
}


@pytest.mark.parametrize("case", CASES)
def test_each_spike_counts_once(case, store, bsb8, simulated, tmp_path):
    folder = store(*CASES[case])
    [run] = bsb8(recordings.read, simulated.network, tmp_path / "a.nio")
    check_run(folder, run)
    ElementTree.parse(folder / "plot.svg")
    assert ("left out" in (folder / "summary.txt").read_text()) == case.startswith("stimuli")


def test_an_interval_is_one_only_if_all_of_it_was_recorded(store):
    paused, bridged, lone = cells = SOME[:3]
    early = [(*cell, time) for cell in cells[:2] for time in (10, 20)] + [(*lone, 30)]
    late = [(*cell, time) for cell in cells[:2] for time in (110, 140)] + [(*lone, 130)]
    folder = store(
        [
            train("a", cells, early, window=(0, 50)),
            train("b", [bridged], [], window=(50, 100)),
            train("c", cells, late, window=(100, 150)),
        ]
    )
    found = rows(folder / "cells/granule.csv")
    assert numbers(found[0], "rate_hz", "isi_ms_mean", "isi_cv") == [40, 20, 0.5]
    assert numbers(found[1], "isi_ms_mean") == close([130 / 3])
    assert [found[2][key] for key in ("spikes", "isi_ms_mean", "isi_cv")] == ["2", "", ""]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_long_run_keeps_spikes_that_are_one_step_apart(dtype, store):
    spikes = [(*SOME[0], 900_000 + step / 10) for step in range(4)]
    both = [
        train("a", SOME[:1], spikes, dtype=dtype),
        train("b", SOME[1:2], [(*SOME[1], 1)], dtype="f4"),
    ]
    found = rows(store(both, both, duration=1e6) / "cells/granule.csv")
    assert [row["spikes"] for row in found] == ["4", "1"]


def test_times_that_were_rounded_twice_are_the_same_spikes_in_the_same_bins(store):
    spikes = [(*SOME[0], step / 10) for step in range(1, 2000)] + [(*SOME[0], DURATION)]
    coarse = [(*SOME[0], np.float32(spike[2])) for spike in spikes]
    folder = store(
        [train("a", SOME[:1], spikes), train("b", SOME[:1], coarse, unit="s", dtype="f4")]
    )
    assert rows(folder / "cells/granule.csv")[0]["spikes"] == "2000"
    heights = re.findall(r"V([\d.]+)H", paths_of((folder / "plot.svg").read_text(), "rate")[0])
    assert (len(heights), len(set(heights))) == (200, 1)


@pytest.mark.parametrize("unit", ["ms", "s"])
@pytest.mark.parametrize("others", [of(SOME), of(SOME[:1])[-1:]], ids=["all", "the last"])
def test_a_spike_counts_once_in_whatever_precision(unit, others, store):
    folder = store([train("a", SOME, of(SOME)), train("b", SOME, others, unit=unit, dtype="f4")])
    found = [int(row["spikes"]) for row in rows(folder / "cells/granule.csv")]
    assert found == [len(of([cell])) for cell in SOME]


def test_an_entity_has_a_rate_and_no_position(store):
    """BSB's reader takes a set of entities for empty, and so cannot judge this."""
    folder = store([train("a", [("input", 2)], [("input", 2, 1.0), ("input", 2, 4.0)])])
    assert (folder / "cells/input.csv").read_text().endswith("\n2,,,,,2,10.0,3.0,0.0\n")


@mostly_bsb
def test_the_parts_of_two_ranks_are_one_run(bsb8, simulated, tmp_path):
    code = f"import recordings as r; r.write_share_of_rank('{simulated.network}', 'a.nio')"
    paths = {"PYTHONPATH": f"{ROOT}/tests:{ROOT}/tests/results"}
    mpirun(2, VENVS / "bsb8/bin/python", "-c", code, cwd=tmp_path, env=paths)
    [run] = bsb8(recordings.read, simulated.network, tmp_path / "a.nio")
    assert (run.provenance["mpi_size"], len(run.trains)) == (2, 2 * len(RECORDED))
    check_run(get(simulated.network, tmp_path, tmp_path / "out") / "basal", run)


def test_runs_of_one_name_are_numbered_by_their_start(bsb8, simulated, tmp_path):
    for seed, (file, name) in enumerate([("b", "x"), ("b", "x"), ("b", "a/b"), ("a", "x")]):
        checkpoints = [[train("a", SOME, random_spikes(SOME, 30, seed))]]
        bsb8(recordings.write_run, simulated.network, tmp_path / f"{file}.nio", checkpoints, name)
    with h5py.File(tmp_path / "a.nio", "r+") as file:
        [text] = [block["metadata/properties/bsb_provenance"] for block in file["data"].values()]
        text[0] = json.dumps({**json.loads(text[0]), "started_at": "2999-01-01T00:00:00+00:00"})
    runs = [
        run
        for name in "ba"
        for run in bsb8(recordings.read, simulated.network, tmp_path / f"{name}.nio")
    ]
    folder = get(simulated.network, tmp_path, tmp_path / "out", f"results={tmp_path}/b.nio")
    names = ["x", "x (2)", "a%2Fb", "x (3)"]
    assert sorted(path.name for path in folder.iterdir()) == sorted(names)
    for name, run in zip(names, runs, strict=True):
        check_run(folder / name, run)


def test_bsb7_has_senders_and_no_cells(bsb7, simulated, tmp_path):
    trains = {"recorder": (4, [12, 9, 12], [5.0, 2.0, 1.0]), "quiet": (2, [], [])}
    voltages = {12: [1.0, 2.0], 9: [3.0, 4.0]}
    bsb7(recordings.write_run_of_bsb7, tmp_path / "a.nio", trains, voltages)
    folder = get(simulated.network, tmp_path, tmp_path / "out", "trust_results") / "old"
    assert (folder / "spikes/recorder.csv").read_text() == "sender,time_ms\n12,1.0\n9,2.0\n12,5.0\n"
    assert list(rows(folder / "cells/recorder.csv")[0])[:2] == ["sender", "spikes"]
    quiet, recorder = (numbers(row, *list(row)[2:6]) for row in rows(folder / "rates.csv"))
    assert (quiet, recorder) == ([2, 0, 0, 0], close([4, 3, 3.75, np.std([10, 5, 0, 0])]))
    channels = rows(folder / "signals/meter/channels.csv")
    assert [(row["type"], row["sender"]) for row in channels] == [("", "9"), ("", "12")]
    assert np.load(folder / "signals/meter/V_m.npy").tolist() == [[3, 1], [4, 2]]
    assert "only from version 8" in (folder / "summary.txt").read_text()
    assert not (folder / "spikes.h5").exists() and not (folder / "config.json").exists()


@pytest.mark.parametrize("how", ["compressed", "without shortcuts"])
def test_numbers_that_only_hdf5_can_find_are_the_same(how, simulated, own, tmp_path, monkeypatch):
    if how == "compressed":
        with h5py.File(own.results, "r+") as file:
            [train] = [
                train for block in file["data"].values() for train in block["multi_tags"].values()
            ]
            times = train["positions"].pop("data")[:]
            train["positions"].create_dataset("data", data=times, compression="gzip")
    else:
        monkeypatch.setenv("BSB_HDF5_SHORTCUTS", "0")
    check_run(get(own.network, own.results, tmp_path / "out") / "basal", simulated.run)


def test_types_of_one_size_do_not_share_their_text(store, mount, simulated, tmp_path):
    cells = [("golgi", 0), ("granule", 0)]
    store([train("a", cells, [("golgi", 0, 1.0)])])
    with h5py.File(tmp_path / "a.nio", "r+") as file:
        [text] = [block["metadata/properties/bsb_provenance"] for block in file["data"].values()]
        text[0] = json.dumps({**json.loads(text[0]), "scaffold": None})
    folder = mount(simulated.network, f"results={tmp_path}/a.nio") / "results/basal/cells"
    paths = [path for path in sorted(folder.iterdir()) if path.stat().st_size]
    assert [rows(path)[0]["spikes"] for path in paths] == ["1", "0"]


# ---- Signals ----

SAMPLES = np.random.default_rng(1).random((2000, 2))


@pytest.mark.parametrize(
    "kind, pieces, rest",
    [
        ("multimeter", [(0, 300), (0, 700)], 0),  # it was stopped early
        ("multimeter", [(0, 300), (0, 700)], 700),
        ("multimeter", [(0, 1000), (1000, 2000)], 1999),
        ("other", [(0, 1500), (0, 2000), (0, 2000)], 0),
        ("other", [(0, 500), (500, 2000)], 1500),
        ("other", [(0, 3), (3, 6), (6, 9)], 9),
    ],
)
def test_a_signals_checkpoints_are_one_array(kind, pieces, rest, store):
    samples = SAMPLES.copy()
    samples[:rest] = 0  # pieces that follow each other then begin alike
    checkpoints = [
        [signal("meter", "v", SOME[:2], samples[a:b], device_kind=kind)] for a, b in pieces
    ]
    folder = store(*checkpoints, simulator="nest") / "signals/meter"
    assert np.array_equal(np.load(folder / "v.npy"), samples[: pieces[-1][1]])
    assert np.load(folder / "time_ms.npy") == close(np.arange(pieces[-1][1]) / 10)


@pytest.mark.parametrize("starts", [[0] * 5, [0, 2, 4, 6, 8]], ids=["unsaid", "said"])
def test_signals_of_one_cell_keep_their_columns(starts, store):
    samples = np.arange(100.0 * 4).reshape(100, 4)
    checkpoints = [
        [signal("meter", "v", SOME[:1], trace, start=start, roster=False) for trace in piece.T]
        for start, piece in zip(starts, np.split(samples, 5), strict=True)
    ]
    assert np.array_equal(np.load(store(*checkpoints) / "signals/meter/v.npy"), samples)


@pytest.mark.parametrize(
    "first, second",
    [([[0, 1]], [[1, 0]]), ([[0]], [[0, 1]]), ([[0, 1]], [[0], [1]])],
    ids=["in another order", "one more", "apart"],
)
def test_a_channel_goes_on_whatever_it_is_stored_with(first, second, store):
    checkpoints = [
        [signal("meter", "v", [SOME[k] for k in group], samples[:, group]) for group in groups]
        for groups, samples in [(first, SAMPLES[:2]), (second, SAMPLES[2:5])]
    ]
    wanted = SAMPLES[:5].copy()
    wanted[:2, len(first[0]) :] = np.nan
    np.testing.assert_array_equal(np.load(store(*checkpoints) / "signals/meter/v.npy"), wanted)


def test_signals_of_one_cell_that_start_apart_stay_apart(store):
    checkpoints = [
        [
            signal("meter", None, SOME[:1], [k + shift], start=start, roster=False)
            for shift, start in [(10.0, 0.1), (20.0, 0)]
        ]
        for k in range(2)
    ]
    folder = store(*checkpoints)
    found = np.load(folder / "signals/meter/signal.npy")
    np.testing.assert_array_equal(found, [[np.nan, 20], [10, 21], [11, np.nan]])
    assert (
        (folder / "summary.txt")
        .read_text()
        .startswith("basal: no cell's spikes were recorded in 200 ms")
    )


def test_a_device_has_one_table_for_each_time_axis(store):
    folder = store(
        [
            signal("meter", "v", SOME[1:2], SAMPLES[:3, 0], start=10, roster=False),
            signal("meter", "v", SOME[:1], SAMPLES[:2, 1], start=10.2, roster=False),
            signal("meter", "time_ms", SOME[:1], SAMPLES[:2, 0], start=20, interval=(0.002, "s")),
        ]
    )
    wanted = [[np.nan, SAMPLES[0, 0]], [np.nan, SAMPLES[1, 0]], [SAMPLES[0, 1], SAMPLES[2, 0]]]
    wanted.append([SAMPLES[1, 1], np.nan])
    np.testing.assert_array_equal(np.load(folder / "signals/meter/v.npy"), wanted)
    assert np.load(folder / "signals/meter/time_ms.npy") == close([10, 10.1, 10.2, 10.3])
    assert np.load(folder / "signals/meter (2)/time_ms.npy").tolist() == [20, 22]
    [alias] = folder.glob("signals/meter (2)/time_ms%*.npy")
    assert np.array_equal(np.load(alias), SAMPLES[:2, :1])


def test_channels_say_where_they_were_recorded(store):
    synapses = [("golgi", 1, 2, 3, 0.5, ("granule", 7))] * 2 + [("golgi", 0, 4, 5, 0.25, None)]
    samples = np.arange(6.0).reshape(2, 3)
    folder = store(
        [
            signal("synapses", "i", synapses, samples, kind="synapse", unit="nA"),
            signal(
                "clamp",
                "i",
                [("golgi", 2, 1, 0, 0.0)],
                samples[0],
                kind="point",
                direction="stimulate",
            ),
            signal("probe", "lfp", [], samples, kind="device", roster=False),
        ]
    )
    assert (folder / "signals/synapses/channels.csv").read_text().splitlines() == [
        "channel,kind,direction,type,id,branch,point,arc,synapse_type,set,pre_type,pre_id",
        "0,synapse,record,golgi,0,4,5,0.25,AMPA,,,",
        "1,synapse,record,golgi,1,2,3,0.5,AMPA,links,granule,7",
        "2,synapse,record,golgi,1,2,3,0.5,AMPA,links,granule,7",
    ]
    assert np.array_equal(np.load(folder / "signals/synapses/i.npy"), samples[:, [2, 0, 1]])
    assert (
        "0,point,stimulate,golgi,2,1,0,0.0," in (folder / "signals/clamp/channels.csv").read_text()
    )
    assert np.array_equal(np.load(folder / "signals/probe/lfp.npy"), samples)


# ---- Other readers, and people ----


def test_sonatas_readers_take_the_report_with_the_circuit(simulated, mount):
    folder = mount(simulated.network, f"results={simulated.results}") / "results/basal"
    reader = libsonata.SpikeReader(str(folder / "spikes.h5"))
    report = bluepysnap.Simulation(folder / "sonata_config.json").spikes
    assert sorted(reader.get_population_names()) == ["golgi", "granule"]
    for type, cells in cells_of(simulated.run).items():
        wanted = sorted((time, id) for id, (times, *_) in cells.items() for time in times)
        assert (reader[type].sorting, reader[type].time_units) == ("by_time", "ms")
        assert [(round(time, 7), id) for id, time in reader[type].get()] == wanted
        assert len(reader[type].get(tstart=50.05, tstop=99.95)) == sum(
            50 < t < 100 for t, _ in wanted
        )
        assert report[type].get().tolist() == [id for _, id in wanted]
    assert set(report["granule"].get("granule/even")) == set(range(2, 39, 2)) - {10, 24, 38}


def test_a_silent_population_is_in_the_report(store):
    folder = store([train("a", [("golgi", 0), ("granule", 1)], [("granule", 1, 2.0)])])
    reader = libsonata.SpikeReader(str(folder / "spikes.h5"))
    assert (reader["golgi"].get(), reader["granule"].get()) == ([], [(1, 2.0)])


def test_info_and_the_report_list_the_runs(simulated):
    def shown(*words):
        return bsbfs(
            words[0], "-o", f"results={simulated.results}", simulated.network, *words[1:]
        ).stdout.decode()

    summary = shown("cat", "results/basal/summary.txt")
    assert summary.startswith(f"basal: 501 spikes of {len(RECORDED)} recorded cells in 200 ms\n")
    assert shown("info") == f"{bsbfs('info', simulated.network).stdout.decode()}\nRun {summary}"
    [run] = json.loads(shown("info", "--json"))["runs"]
    first = shown("cat", "results/basal/rates.csv").splitlines()[1].split(",")
    assert list(run["rates"][0].values()) == ["golgi", None, *map(float, first[2:])]
    report = shown("cat", "summary/report.html")
    assert shown("cat", "results/basal/plot.svg") in report
    assert f"{float(first[4]):.2f} ± {float(first[5]):.2f}" in report
    assert b"Simulations" not in bsbfs("cat", simulated.network, "summary/report.html").stdout
    assert b"results" not in bsbfs("ls", simulated.network).stdout


def paths_of(picture, kind):
    return [
        one.get("d") for one in ElementTree.fromstring(picture).iter() if one.get("class") == kind
    ]


def test_the_picture_has_each_spike_in_its_place_and_the_rate_under_it(store):
    spikes = [("golgi", 1, 50.0), ("golgi", 4, 100.0), ("golgi", 4, 150.0), ("golgi", 1, 150.0)]
    cells = [("golgi", id) for id in (1, 2, 4, 5)]
    folder = store([train(device, cells, spikes) for device in "ab"], name="<b>&")
    picture = (folder / "plot.svg").read_text()
    assert paths_of(picture, "spikes") == [" M450 0h3m897 0h3 M900 2h3m447 0h3"]
    heights = np.array(re.findall(r"V([\d.]+)H", paths_of(picture, "rate")[0]), float)
    rates = (heights.max() - heights) / np.ptp(heights) * 500
    assert {int(bin): rates[bin] for bin in np.flatnonzero(rates)} == {49: 250, 99: 250, 149: 500}
    texts = set(ElementTree.fromstring(picture).itertext())
    assert {"<b>&", "golgi", "4 cells", "500", "Population rate (Hz), in bins of 1 ms"} <= texts


def test_a_type_has_its_colour_in_the_network_whatever_else_was_recorded(store):
    """The types are golgi, granule, input and unseen."""
    picture = ElementTree.parse(
        store([train("a", [("granule", 0), ("unseen", 0)], [])]) / "plot.svg"
    )
    for kind, paint in ("spikes", "stroke"), ("rate", "fill"):
        found = [one.get(paint) for one in picture.iter() if one.get("class") == kind]
        assert found == ["#d55e00", "#cc79a7"]


def refill(path, cells, targets, times):
    """Gives the one train of a file more spikes than neo would store in good time."""
    with h5py.File(path, "r+") as file:
        [train] = [
            train for block in file["data"].values() for train in block["multi_tags"].values()
        ]
        properties = train["metadata/properties"]
        types, ids = zip(*cells, strict=True)
        properties["bsb_roster"][0] = json.dumps({"bsb_ps_name": types, "bsb_cell_id": ids})
        for group, name, values in (
            (train["positions"], "data", times),
            (properties, "bsb_target_index", targets),
        ):
            del group[name]
            group.create_dataset(name, data=values, chunks=True, maxshape=(None,))


def test_the_fullest_picture_is_under_2_mb(own):
    """It has as many strokes as there can be: one pixel wide, and a third of one apart."""
    cells = [(f"type {row // 63}" + "long " * 50, row) for row in range(3 * 420)]
    times = np.repeat((np.arange(450) * 4 + 0.5) * DURATION / 1800, 420)
    refill(own.results, cells, np.tile(np.arange(1, 3 * 420, 3), 450), times)
    picture = bsbfs(
        "cat", "-o", f"results={own.folder}", own.network, "results/basal/plot.svg"
    ).stdout
    assert sum(path.count("h") for path in paths_of(picture, "spikes")) == 420 * 450
    assert len(picture) < 2_000_000


def test_a_raster_that_would_be_a_block_is_thinned_and_says_so(own):
    times = np.repeat((np.arange(450) * 4 + 0.5) * DURATION / 1800, 40)
    refill(own.results, [("granule", id) for id in range(40)], np.tile(np.arange(40), 450), times)
    picture = bsbfs(
        "cat", "-o", f"results={own.folder}", own.network, "results/basal/plot.svg"
    ).stdout
    assert b">1 in 5 spikes<" in picture
    assert paths_of(picture, "spikes")[0].count("h") == pytest.approx(len(times) / 5, rel=0.05)


def test_a_sample_of_many_cells_stands_beside_its_own_positions(own):
    table = "".join(f"{x},1,2,{'odd' * (x % 2)}\n" for x in range(5000))
    bsbfs(
        "put",
        "--append",
        own.network,
        "placement/golgi/cells.csv",
        "-",
        input=f"x,y,z,labels\n{table}".encode(),
    )
    ids = [0, 1, 7, 1023, 1024, 1025, *range(3000, 5006, 3)]
    refill(own.results, [("golgi", id) for id in ids], [0], [1.0])
    placed, recorded = (
        polars.read_csv(
            bsbfs("cat", "-o", f"results={own.folder},trust_results", own.network, path).stdout
        )["id", "x", "y", "z", "labels"]
        for path in ("placement/golgi/cells.csv", "results/basal/cells/golgi.csv")
    )
    assert recorded.equals(placed[ids])


def test_many_spikes_in_any_order_come_out_sorted(own, tmp_path):
    random = np.random.default_rng(0)
    ids, times = random.integers(0, 40, 1_200_000), random.integers(0, 2001, 1_200_000) / 10
    refill(own.results, [("granule", id) for id in range(40)], ids, times)
    path = tmp_path / "spikes.parquet"
    bsbfs(
        "get",
        "-o",
        f"results={own.folder}",
        own.network,
        "results/basal/spikes/granule.parquet",
        path,
    )
    wanted = polars.DataFrame({"id": ids, "time_ms": times}).sort("time_ms", "id")
    assert polars.read_parquet(path).equals(wanted)
    for window in polars.col("time_ms") <= 0, polars.col("time_ms").is_between(99.9, 180):
        assert polars.scan_parquet(path).filter(window).collect().equals(wanted.filter(window))
