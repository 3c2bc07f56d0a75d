# The tests in which threads meet, under ThreadSanitizer. Those with MPI are left out, as Open MPI
# orders its threads in ways that the sanitizer does not see.

CONCURRENT_TESTS := tests/engine/test_engine_scopes.py::test_threads \
	tests/mount/test_durability.py::test_readers_and_writers_of_one_mount_do_not_disturb_each_other \
	tests/mount/test_sharing.py tests/mount/test_staged_writes.py tests/mount/test_staging_model.py \
	tests/serve/test_serve_guards.py::test_clients_beside_a_writer_get_whole_versions \
	tests/mount/test_large_tables.py::test_a_set_that_several_threads_share_gives_numpys_figures \
	tests/sonata/test_sonata_files.py::test_a_set_of_many_batches_is_copied_by_several_threads

.PHONY: test-threads

test-threads:
	$(MAKE) test BUILD=$(BUILD)/threads SANITIZE=thread CFLAGS='-Og -g1' TESTS='$(CONCURRENT_TESTS)'
