# `make test-nest` has NEST build one network through BSB and through SONATA, and compares the two.
# It also reads the results of real simulations.

.PHONY: test-nest

test-nest: $(VENVS)/nest/installed
	WITH_NEST=1 $(MAKE) test TESTS='tests/sonata/test_sonata_nest.py tests/results/test_results_nest.py'
