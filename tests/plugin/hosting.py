"""The package is never loaded into pytest itself, which has neither the right BSB nor a sanitizer.

A test that uses the fixture `host` or `binding_host` runs whole in a process that has the package.
Its module gets at the package and at BSB through the stand-ins below.
"""

import importlib


class ImportedOnUse:
    def __init__(self, module):
        self._module = module

    def __getattr__(self, name):
        if name.startswith(("_", "pytest")):  # pytest looks for fixtures and marks
            raise AttributeError(name)
        return getattr(importlib.import_module(self._module), name)


bsb = ImportedOnUse("bsb")
bsbstore = ImportedOnUse("bsbstore")


def run_test(module, name, arguments):
    """The failures of pytest.raises, and Ctrl-C, are no Exceptions, and would end the host."""
    try:
        getattr(importlib.import_module(module), name)(**arguments)
    except BaseException as failure:
        raise AssertionError("the test failed") from failure


def scaffold(path, types=("pyramidal", "L2-3 básket", "unplaced"), engine="bsbstore"):
    """By default, with the cell types of the sample."""
    return bsb.Scaffold(
        bsb.Configuration.default(
            storage={"engine": engine, "root": str(path)},
            network={"x": 100, "y": 100, "z": 100, "chunk_size": 50},
            cell_types={name: {"spatial": {"radius": 1, "count": 1}} for name in types},
        )
    )


def chunk(*coordinates):
    return bsb.Chunk(coordinates, [50] * 3)
