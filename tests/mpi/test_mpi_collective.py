"""Collective calls. agreeing.c, together.c and reading.c have the scenarios."""

import itertools
import json
import shutil

import h5py
import numpy as np
import pytest
from jobs import NO_FILE_LOCK, PROGRAMS, SIZES, passes, transport

from support import networks
from support.process import BUILD, run

JOBS = [*((ranks, "shared memory") for ranks in SIZES), (4, "TCP without a window")]


@pytest.mark.parametrize("ranks, way", JOBS)
def test_rank_0_acts_for_all_and_every_rank_learns_the_outcome(ranks, way, tmp_path):
    scenarios = """require_and_read_at_once rank_0_does_it_once helpers_share_the_result
        failures_reach_every_rank one_rank_fails_in_a_write half_the_ranks_open
        messages_stay_apart list_while_saving engines_outlive_mpi"""
    passes(ranks, "agreeing", scenarios, tmp_path / "network.hdf5", transport(way))


def attributes(item):
    """The text of the counters depends on the number of commits."""
    return {key: json.loads(text) if key == "chunks" else text for key, text in item.attrs.items()}


def content(path):
    with h5py.File(path, "r") as file:
        names = ["/"]
        file.visit(names.append)
        items = {name: file[name] for name in names}
        rows = {name: item[()] for name, item in items.items() if isinstance(item, h5py.Dataset)}
        return rows, {name: attributes(item) for name, item in items.items()}


def load_rows(path):
    scaffold = networks.scaffold(path, ["pyramidal", "L2-3 básket", "unplaced"])
    links = networks.load_connections(scaffold.get_connectivity_set("recurrent"))
    return scaffold.get_placement_set("pyramidal").load_positions(), links["pre_locs"]


def assert_equals_taking_turns(judge, network, ranks, env):
    turns = shutil.copyfile(network, f"{network}.turns")
    passes(ranks, "together", "writes_equal_taking_turns reads_equal_reading_alone", network, env)
    np.testing.assert_equal(content(network), content(turns))
    positions, connections = judge(load_rows, network)
    assert len(positions) > 70_000 and len(connections) > 30_000
    np.testing.assert_equal((positions, connections), judge(load_rows, turns))


@pytest.mark.parametrize("ranks, way", JOBS)
def test_all_at_once_equals_taking_turns(ranks, way, bsb7, network):
    assert_equals_taking_turns(bsb7, network, ranks, transport(way))


@pytest.mark.parametrize("ranks, way", JOBS)
def test_reads_follow_every_change(ranks, way, tmp_path):
    scenario = "reads_follow_every_change"
    passes(ranks, "reading", scenario, tmp_path / "network.hdf5", transport(way))


@pytest.mark.parametrize("env", [NO_FILE_LOCK, {"BSB_HDF5_SHORTCUTS": "0"}])
def test_they_do_so_without_locks_or_shortcuts(env, tmp_path):
    passes(3, "reading", "reads_follow_every_change", tmp_path / "network.hdf5", env)


def test_without_mpi_io_everything_is_gathered(bsb7, network):
    assert_equals_taking_turns(bsb7, network, 4, {"BSB_MPI_IO": "0"})


def test_romio_takes_a_long_path_with_a_colon(bsb7, network):
    folder = network.parent / ("nfs:" + "long" * 60)
    folder.mkdir()
    assert_equals_taking_turns(bsb7, network.rename(folder / "a:b.hdf5"), 2, transport("ROMIO"))


@pytest.mark.parametrize("ranks", SIZES)
def test_one_rank_failing_fails_all_and_leaves_the_file_as_it_was(ranks, network):
    before = network.read_bytes()
    passes(ranks, "together", "one_bad_rank_fails_all a_full_disk_fails_all", network)
    assert network.read_bytes() == before
    assert [path.name for path in network.parent.iterdir()] == [network.name]


def test_what_ranks_write_themselves_is_past_the_old_end_and_synced_before_the_commit(network):
    passes(3, "together", "ranks_sync_before_the_commit ranks_write_only_past_the_old_end", network)


def test_all_ranks_read_through_the_journal_of_a_killed_writer(network):
    faults = {
        "LD_PRELOAD": str(BUILD / "tests/engine/preload_faults.so"),
        "FAULT_FOLDER": str(network.parent),
        "FAULT_KIND": "kill",
    }
    for step in itertools.count(1):
        run(
            PROGRAMS / "writer", "once", network, env={**faults, "FAULT_STEP": str(step)}, status=-9
        )
        try:
            h5py.File(network, "r").close()
        except OSError:
            break
    before = network.read_bytes()
    passes(2, "together", "reads_equal_reading_alone", network)
    assert network.read_bytes() == before
