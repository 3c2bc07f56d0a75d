import shutil

import pytest
from driver import LIBRARY_ONLY, Engine


@pytest.fixture
def engines():
    """Starts drivers, and checks at the end that none has crashed or leaked."""
    started = []

    def start(path, **options):
        started.append(Engine(options.pop("env", None), options.pop("wrapper", ())))
        return started[-1].open(path, **options)

    yield start
    assert [engine.close() for engine in started] == [0] * len(started)


@pytest.fixture
def empty(engines, tmp_path):
    """An engine on a new network."""
    engine = engines(tmp_path / "new.hdf5")
    engine.network_create(chunk_size=[50] * 3)
    return engine


@pytest.fixture
def filled(engines, network):
    """An engine on a copy of the sample that BSB wrote."""
    return engines(network)


@pytest.fixture
def both(engines, network, tmp_path):
    """Two engines, each on its own copy of the sample: with the shortcuts, and without."""
    copy = shutil.copyfile(network, tmp_path / "copy.hdf5")
    return engines(network), engines(copy, env=LIBRARY_ONLY)
