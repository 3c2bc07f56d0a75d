import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import recordings
from recordings import RECORDED, random_spikes, signal, train


@pytest.fixture(scope="session")
def simulated(bsb8, tmp_path_factory):
    """A network and a run on it. BSB knows the network by its path, so tests add runs here, and
    change only copies."""
    folder = tmp_path_factory.mktemp("simulated")
    network, results = folder / "network.hdf5", folder / "basal.nio"
    bsb8(recordings.write_network, network)
    spikes = random_spikes(RECORDED[2:], 500) + [(*RECORDED[1], 7.5)]
    samples = np.random.default_rng(0).random((300, 3))
    meter = [
        signal("meter", name, RECORDED[-3:], samples + k) for k, name in enumerate(["V_m", "I"])
    ]
    bsb8(recordings.write_run, network, results, [[train("spikes", RECORDED, spikes), *meter]])
    [run] = bsb8(recordings.read, network, results)
    return SimpleNamespace(network=network, results=results, run=run)


@pytest.fixture
def own(simulated, tmp_path):
    """Copies of both. The results are in a folder of their own."""
    (tmp_path / "runs").mkdir()
    return SimpleNamespace(
        network=shutil.copyfile(simulated.network, tmp_path / "network.hdf5"),
        results=shutil.copyfile(simulated.results, tmp_path / "runs/basal.nio"),
        folder=tmp_path / "runs",
    )
