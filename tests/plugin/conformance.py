"""BSB's own conformance tests, on this engine. Run as a program, serially or under mpirun."""

import inspect
import unittest

from bsb_test import engines

for name, base in inspect.getmembers(engines, inspect.isclass):
    if name.startswith("Test"):
        globals()[name] = type(name, (base, unittest.TestCase), {}, engine_name="bsbstore")

if __name__ == "__main__":
    unittest.main()
