"""Fixtures that every folder of tests shares."""

import shutil
import signal

import pytest

from support import mounts, networks, servers
from support.judge import VERSIONS, Judge

# A background job ignores Ctrl-C, and would pass that on to the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def bsb7():
    judge = Judge(7)
    yield judge
    judge.close()


@pytest.fixture(scope="session")
def bsb8():
    judge = Judge(8)
    yield judge
    judge.close()


@pytest.fixture(scope="session", params=VERSIONS)
def judge(request):
    """Runs the test once with each version of BSB."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def sample(bsb7, tmp_path_factory):
    """A network that BSB 7.6.0 wrote. Tests share it, so change `network` instead."""
    path = tmp_path_factory.mktemp("sample") / "sample.hdf5"
    bsb7(networks.write_sample, path)
    return path


@pytest.fixture
def network(sample, tmp_path):
    """A copy of the sample."""
    return shutil.copyfile(sample, tmp_path / "network.hdf5")


@pytest.fixture
def mount(tmp_path):
    """`mount(network, "rw")` gives a Mount. At the end its daemon must exit cleanly and quietly."""
    with mounts.Mounts(tmp_path) as made:
        yield made.add


@pytest.fixture
def server():
    """`server("serve", network)` gives a Server. At the end it must exit cleanly and quietly."""
    with servers.Servers() as made:
        yield made.add


@pytest.fixture(scope="module")
def browser():
    """A headless Chromium, which draws in software."""
    from playwright.sync_api import sync_playwright

    graphics = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=graphics)
