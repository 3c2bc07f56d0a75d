"""The plugin says who made a file, and leaves nothing of what it replaces."""

from importlib.metadata import version

import pytest
from hosting import bsb, scaffold

pytestmark = pytest.mark.usefixtures("host")


def test_versions_are_those_of_the_programs_that_made_the_file(network, tmp_path):
    made = scaffold(tmp_path / "new.hdf5").storage._engine
    ours = {"bsb": version("bsb-core"), "engine": "bsbstore", "version": version("bsbstore")}
    assert made.versions == ours
    opened = scaffold(network).storage._engine
    opened._bump_state()
    assert opened.versions == {"bsb": "7.6.0", "engine": "bsb-hdf5", "version": "7.6.0"}


def test_an_old_configuration_and_a_removed_file_are_gone(tmp_path):
    path = tmp_path / "new.hdf5"
    made = scaffold(path, types=[])
    made.configuration.name = "private!" * 100
    made.storage.store_active_config(made.configuration)
    made.files.store(b"private!" * 3000, id="secret")
    made.files.store(b"x" * 9000, id="behind")
    made.files.remove("secret")
    assert b"private!" in path.read_bytes()
    made.storage.store_active_config(bsb.Configuration.default())
    assert b"private!" not in path.read_bytes()
