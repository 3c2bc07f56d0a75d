"""A run in the viewer: its files against BSB's reader, and what the client draws of them."""

import json
import shutil
from collections import Counter
from types import SimpleNamespace
from urllib.parse import quote, urlsplit

import numpy as np
import pytest
from neuroglancer.read_precomputed_annotations import AnnotationReader
from playwright.sync_api import expect

from results import recordings
from results.recordings import signal, train
from support.process import bsbfs, run, wait_until

TYPES = sorted(recordings.COUNTS)
AWKWARD = 'a|b/c?d#e%f "<i>'
SILENT, HALF, TOP, UNRECORDED = "#ffd75a", "#e13228", "#3c0a64", "#cccccc"
SPIKE = 0, 100, 255


def segment(type, id):
    return (TYPES.index(type) + 1) * 10**10 + id


def few_spikes():
    """Golgi cell 0 is silent, 1 has 25 Hz, 2 has 50 Hz, and the others are not recorded."""
    cells = [("golgi", 0), ("golgi", 1), ("golgi", 2), ("input", 0)]
    spikes = [("golgi", 1, time) for time in (20, 50, 80, 110, 140)]
    spikes += [("golgi", 2, time) for time in range(150, 200, 5)] + [("input", 0, 7)]
    return [[train("golgis", cells, spikes)]]


def many_spikes():
    random = np.random.default_rng(2)
    cells = [("granule", id) for id in range(3, 38)] + [("golgi", 4)]
    times = [0.0, recordings.DURATION, *random.uniform(0, recordings.DURATION, 70_000)]
    spikes = [(*cells[1 + random.integers(len(cells) - 1)], time) for time in times]
    return [[train("all", cells, spikes)]]


@pytest.fixture(scope="module")
def study(bsb8, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    network, results = folder / "net.hdf5", folder / "2.nio"
    bsb8(recordings.write_network, network)
    bsb8(recordings.write_run, network, folder / "1.nio", many_spikes(), name="busy")
    [busy] = bsb8(recordings.read, network, folder / "1.nio")
    bsb8(recordings.write_run, network, results, few_spikes(), name=AWKWARD)
    option = f"-oresults={folder}"
    return SimpleNamespace(network=network, results=results, option=option, busy=busy)


@pytest.fixture(scope="module")
def folder(study, servers):
    return servers.add("serve", study.network, study.option).root + "neuroglancer/results/busy/"


def test_somata_have_the_rates_that_bsb_reads(study, folder):
    rates = {segment(*one["cell"]): len(one["times"]) * 5.0 for one in study.busy.trains}
    reader = AnnotationReader(folder + "somata")
    shown = {int(soma.id): soma.props[1] for soma in reader.get_within_spatial_bounds()}
    assert len(shown) == 48 and shown[segment("granule", 3)] == 0
    assert {id: rate for id, rate in shown.items() if not np.isnan(rate)} == rates
    golgi = segment("golgi", 4)
    assert reader.by_id[golgi].props[1] == rates[golgi]
    assert reader.relationships["cell"][golgi][0].props[1] == rates[golgi]
    path = "neuroglancer/results/busy/rates/info"
    listed = json.loads(bsbfs("cat", study.network, study.option, path).stdout)["inline"]
    assert (
        dict(zip(map(int, listed["ids"]), listed["properties"][0]["values"], strict=True)) == rates
    )


def test_each_spike_is_at_its_soma_and_its_time_in_one_slab(study, folder):
    reader = AnnotationReader(folder + "spikes")
    assert reader.coordinate_space.names == ("x", "y", "z", "t")
    unit_ms = reader.coordinate_space.scales[3] * 1000
    expected = {
        segment(*one["cell"]): [
            tuple(np.float32([*one["position"], time / unit_ms])) for time in one["times"]
        ]
        for one in study.busy.trains
    }
    [level] = reader.metadata["spatial"]
    assert level["grid_shape"] == [1, 1, 1, 3]
    slabs = [reader.spatial[0][0, 0, 0, slab] for slab in range(3)]
    for number, slab in enumerate(slabs):
        times = np.array([spike.point[3] for spike in slab]) / level["chunk_size"][3]
        assert number <= times.min() and times.max() <= number + 1
    spikes = [spike for slab in slabs for spike in slab]
    assert Counter(tuple(spike.point) for spike in spikes) == Counter(sum(expected.values(), []))
    assert len({spike.id for spike in spikes}) == len(spikes)
    for spike in spikes[::9000]:
        alone = reader.by_id[int(spike.id)]
        [[cell]] = alone.segments
        assert tuple(alone.point) == tuple(spike.point) and tuple(spike.point) in expected[cell]
        assert int(alone.props[0]) == int(cell) // 10**10 - 1
    for cell in segment("golgi", 4), segment("granule", 3), segment("granule", 37):
        own = reader.relationships["cell"][cell]
        assert sorted(tuple(spike.point) for spike in own) == sorted(expected[cell])
    for absent in "by_id/70002", "level0/0_0_0_3", "level0/0_0_1_0", "cell/5":
        assert run("curl", "-sf", f"{folder}spikes/{absent}", status=22).stdout == b""


def golgi_positions(study):
    table = bsbfs("cat", study.network, "placement/golgi/cells.csv").stdout.splitlines()
    return np.loadtxt(table, delimiter=",", skiprows=1, usecols=(2, 3, 4))


def go_to(shown, time_ms):
    shown.page.evaluate(
        "t => viewer.position.value = Float32Array.of(...viewer.position.value.slice(0, 3), t)",
        time_ms,
    )


def ringed(shown, positions):
    own = np.all(shown.pixels() == SPIKE, axis=2)
    near = [own[y - 12 : y + 13, x - 12 : x + 13] for x, y in shown.project(positions).astype(int)]
    return [id for id, pixels in enumerate(near) if pixels.any()]


def test_spikes_are_drawn_and_picked_in_every_slab(view, study, bsb8, tmp_path):
    """The spikes of an entity fill the slabs, and are not drawn."""
    times = {0: 20, 1: 100, 5: 180}
    spikes = [("input", 0, time) for time in np.linspace(0, recordings.DURATION, 66_000)]
    spikes += [("golgi", id, time) for id, time in times.items()]
    cells = [("input", 0), *(("golgi", id) for id in times)]
    bsb8(recordings.write_run, study.network, tmp_path / "1.nio", [[train("all", cells, spikes)]])
    shown, golgi = view(study.network, f"-oresults={tmp_path}"), golgi_positions(study)
    for id, time_ms in times.items():
        go_to(shown, time_ms)
        wait_until(lambda id=id: ringed(shown, golgi) == [id], 60)
    assert len({path for path in shown.asked if "spikes/level0" in path}) == 3
    shown.double_click(golgi[5], {segment("golgi", 5)})
    shown.double_click(golgi[0], {segment("golgi", 5), segment("golgi", 0)})
    asked = {"spikes/by_id/2", f"somata/by_id/{segment('golgi', 0)}"}
    assert asked <= {path.removeprefix("results/basal/") for path in shown.asked}


def test_the_view_colours_by_rate_sorts_by_it_and_plays_the_spikes(view, study):
    shown = view(study.network, study.option)
    assert shown.state["title"] == f"net.hdf5: {AWKWARD}"
    golgi = golgi_positions(study)
    assert all(shown.shows(*zip(golgi, [SILENT, HALF, TOP, UNRECORDED], strict=False), pale=False))

    expect(shown.colour_bars).to_have_text("0 50 Hz", timeout=60_000)
    controls = shown.page.locator(".neuroglancer-layer-control-container")
    top = controls.filter(has_text="top_rate_hz").locator("input[type=number]")
    top.fill("25")
    top.blur()
    expect(shown.colour_bars).to_have_text("0 25 Hz", timeout=60_000)
    assert shown.shows((golgi[1], TOP), pale=False) == [True]
    controls.filter(has_text="colour_by_rate").locator("input").uncheck()
    expect(shown.colour_bars).to_have_text("", timeout=60_000)

    for time_ms, cells in (7, []), (50, [1]), (60, []), (155, [2]):
        go_to(shown, time_ms)
        assert ringed(shown, golgi) == cells

    shown.open_layer("cells")
    listed = shown.page.locator(".neuroglancer-segment-list-entry-name:visible")
    expect(listed.filter(has_text="/")).to_contain_text(
        ["golgi/2", "golgi/1", "input/0", "golgi/0"], timeout=60_000
    )

    button = shown.page.locator(".neuroglancer-position-dimension > .neuroglancer-icon:visible")
    button.click()
    wait_until(lambda: shown.state["position"][3] != 155)


def first_events(served, connection):
    stream = served.begin(connection, "events/network")
    state, note = (json.loads((stream.readline() + stream.readline())[6:])["s"] for _ in "12")
    return state, note["statusMessages"].get("bsbfs")


def test_a_run_is_chosen_by_name(server, study):
    served = server("view", "--no-browser", study.network, study.option, "--run", "busy")
    with served.connect() as connection:
        state, note = first_events(served, connection)
    assert (state["title"], note) == ("net.hdf5: busy", None)
    listed = bsbfs("ls", study.network, study.option, "results").stdout.decode().splitlines()
    [escaped] = [name for name in listed if name.startswith("a|b%2F")]
    for name in escaped, AWKWARD:
        served = server("view", "--no-browser", study.network, study.option, "--run", name)
        with served.connect() as connection:
            state, note = first_events(served, connection)
        assert (state["title"], note) == (f"net.hdf5: {AWKWARD}", None)
    done = bsbfs("view", study.network, study.option, "--run", "absent", status=1)
    assert "there is no run absent" in done.stderr


def test_a_run_without_spike_trains_is_passed_over(server, study, bsb8, tmp_path):
    voltages = [[signal("meter", "V_m", [("golgi", 0)], np.zeros((5, 1)))]]
    bsb8(recordings.write_run, study.network, tmp_path / "3.nio", voltages, name="quiet")
    for others, expected in [
        ([], ("net.hdf5", "the run quiet has recorded no cell's spikes. ")),
        ([study.option], (f"net.hdf5: {AWKWARD}", None)),
    ]:
        served = server("view", "--no-browser", study.network, f"-oresults={tmp_path}", *others)
        with served.connect() as connection:
            state, note = first_events(served, connection)
        assert (state["title"], note) == expected


def test_a_run_of_another_state_is_not_drawn_on_the_cells(server, study, tmp_path):
    network = shutil.copy(study.network, tmp_path)
    bsbfs("put", "--append", network, "placement/golgi/cells.csv", "-", input=b"x,y,z\n1,1,1\n")
    served = server("view", "--no-browser", network, study.option)
    with served.connect() as connection:
        state, note = first_events(served, connection)
    assert "results" not in json.dumps(state) and "cannot be shown on the network" in note
    assert served.ask("neuroglancer/results/busy/somata/info").status == 404
    done = bsbfs("view", network, study.option, "--run", "busy", status=1)
    assert "the run busy cannot be shown on the network" in done.stderr


def test_an_open_view_gets_nothing_of_results_that_were_replaced(server, study, tmp_path):
    results = shutil.copy(study.results, tmp_path)
    served = server("view", "--no-browser", study.network, f"-oresults={tmp_path}")
    with served.connect() as connection:
        source = first_events(served, connection)[0]["layers"][-1]["source"][0]
    info = urlsplit(source.removeprefix("precomputed://")).path + "/info"
    assert quote("|") in info and served.get(info)
    shutil.move(shutil.copy(results, tmp_path / "new"), results)
    wait_until(lambda: served.ask(info).status == 410)
