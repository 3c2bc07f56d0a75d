import shutil

import anatomy
import pytest

from support import mounts, networks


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


@pytest.fixture(scope="session")
def awkward(bsb7, sample, tmp_path_factory):
    """The sample with entities, more rotations, and ends of connections that do not exist."""
    path = shutil.copyfile(sample, tmp_path_factory.mktemp("awkward") / "awkward.hdf5")
    bsb7(anatomy.extend, path)
    return path


@pytest.fixture(scope="session")
def answers(bsb7, awkward):
    """What BSB loads from it, and under "placed" its morphologies where they stand."""
    loaded = bsb7(networks.load, awkward)
    # BSB's len() leaves entities out, though its counters have them.
    entities = loaded["placement"]["afferent"]
    entities["count"] = sum(entities["chunks"].values())
    entities["labels"] = [[]] * entities["count"]
    return {**loaded, "placed": bsb7(anatomy.place_morphologies, awkward)}


@pytest.fixture(scope="module")
def awkward_tree(awkward, tmp_path_factory):
    with mounts.Mounts(tmp_path_factory.mktemp("tree")) as made:
        yield made.add(awkward)
