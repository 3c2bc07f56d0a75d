"""BSB's own conformance tests, on this engine. Run as a program, serially or under mpirun."""

import inspect
import unittest
from unittest import mock

from bsb import MPI
from bsb_test import engines

from bsbstore.plugin import PlacementSet

for name, base in inspect.getmembers(engines, inspect.isclass):
    if name.startswith("Test"):
        globals()[name] = type(name, (base, unittest.TestCase), {}, engine_name="bsbstore")


def barrier_before(method):
    original = getattr(PlacementSet, method)

    def wait_and_call(*arguments, **options):
        MPI.barrier()
        return original(*arguments, **options)

    return mock.patch.object(PlacementSet, method, wait_and_call)


# In these two, each rank checks a state that the other's next write changes, and nothing makes the
# writer wait for that check. That is a race on any engine, so they get the barrier that they lack.
placement = globals()["TestPlacementSet"]
placement.test_clear = barrier_before("clear")(placement.test_clear)
placement.test_label = barrier_before("label")(placement.test_label)
del placement

if __name__ == "__main__":
    import model.steady_pool  # noqa: F401

    unittest.main()
