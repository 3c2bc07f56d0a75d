import pytest
from driver import Engine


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
