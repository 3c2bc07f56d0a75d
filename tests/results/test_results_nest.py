"""The results of real simulations. This runs only on demand, with `make test-nest`."""

import os
from collections import Counter

import pytest
import recordings
import simulating
from expected import check_run, get, rows

from support import manual, mounts
from support.judge import Judge
from support.process import ROOT, VENVS

pytestmark = pytest.mark.skipif(not os.environ.get("WITH_NEST"), reason="`make test-nest` runs it")


@pytest.fixture(scope="module")
def nest():
    judge = Judge(8, "nest")
    yield judge
    judge.close()


@pytest.fixture
def network(nest, tmp_path):
    nest(simulating.write_network, tmp_path / "network.hdf5")
    return tmp_path / "network.hdf5"


def files_of(folder):
    paths = [*folder.glob("spikes/*"), *folder.glob("cells/*"), *folder.glob("signals/*/*")]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def test_checkpoints_change_nothing(nest, network, tmp_path):
    results = tmp_path / "runs.nio"
    nest(simulating.simulate, network, results, "both")
    nest(simulating.simulate, network, results, "both", 2, 30, 100)
    whole, in_steps = nest(recordings.read, network, results)
    assert len(in_steps.trains) == 4 * len(whole.trains) and not whole.doubts
    folder = get(network, results, tmp_path / "out")
    check_run(folder / "both", whole)
    check_run(folder / "both (2)", in_steps)
    assert files_of(folder / "both") == files_of(folder / "both (2)")

    rates = {row["type"]: row for row in rows(folder / "both/rates.csv") if not row["label"]}
    assert set(rates) == {"driven", "relay", "silent"}
    assert (rates["silent"]["recorded"], rates["silent"]["rate_hz_mean"]) == ("16", "0.0")
    relayed = Counter((folder / "both/spikes/relay.csv").read_text().splitlines())
    assert max(relayed.values()) > 1, "a parrot has fired twice in one step"


def test_two_ranks_change_nothing(nest, network, tmp_path):
    nest(simulating.simulate, network, tmp_path / "one.nio", "spikes")
    nest(simulating.simulate_as_two_ranks, network, tmp_path / "two.nio", 40)
    [run] = nest(recordings.read, network, tmp_path / "two.nio")
    assert len(run.trains) == 2 * (48 + 32)
    one, two = (
        get(network, tmp_path / f"{name}.nio", tmp_path / name) / "spikes"
        for name in ("one", "two")
    )
    check_run(two, run)
    assert files_of(one) == files_of(two)


def test_the_page_on_results_gives_what_it_shows(tmp_path):
    mounts.require_fuse()
    (tmp_path / "contrib").symlink_to(ROOT / "contrib")
    (tmp_path / "bsb").symlink_to(VENVS / "nest/bin/bsb")
    try:
        manual.follow(
            manual.page("docs/results.md"), tmp_path, {"PATH": f"{tmp_path}:{manual.PATH}"}
        )
    finally:
        mounts.unmount(tmp_path / "mnt")
    assert (tmp_path / "raster.svg").read_text() == manual.page("docs/raster.svg")
