import pytest
import scenes
from viewing import View

from support.anatomy import answers, awkward  # noqa: F401
from support.servers import Servers


@pytest.fixture(scope="module")
def servers():
    with Servers() as made:
        yield made


@pytest.fixture(scope="session")
def large(bsb7, tmp_path_factory):
    """The path, and BSB's positions by type."""
    path = tmp_path_factory.mktemp("large") / "large.hdf5"
    return path, bsb7(scenes.write_large, path)


@pytest.fixture
def view(browser, servers):
    with browser.new_context(viewport={"width": 1100, "height": 700}) as context:
        context.set_default_timeout(90_000)
        yield lambda *words: View(context.new_page(), servers.add("view", "--no-browser", *words))
