import pytest

from support import mounts, networks
from support.anatomy import answers, awkward  # noqa: F401


@pytest.fixture(scope="session")
def loaded(bsb7, sample):
    return bsb7(networks.load, sample)


@pytest.fixture(scope="module")
def tree(sample, tmp_path_factory):
    """One read-only mount of the sample."""
    with mounts.Mounts(tmp_path_factory.mktemp("tree")) as made:
        yield made.add(sample)


@pytest.fixture
def rw(mount, network):
    """A writable mount of a copy of the sample."""
    return mount(network, "rw", "nosync")


@pytest.fixture
def elsewhere(bsb7):
    """Runs a function in a process that has no copy of our descriptors. A child of ours would close
    its copies, and so store what we have written."""
    return bsb7


@pytest.fixture(scope="module")
def awkward_tree(awkward, tmp_path_factory):  # noqa: F811
    with mounts.Mounts(tmp_path_factory.mktemp("tree")) as made:
        yield made.add(awkward)
