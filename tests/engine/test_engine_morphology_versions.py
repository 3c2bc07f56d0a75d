"""A morphology's version differs after each write, even of what it held before."""

from driver import OVERWRITE

STICK = {"name": "new", "points": [[0, 0, 0, 1, 0]], "branches": [[1, -1]]}


def test_each_write_of_a_morphology_gives_a_new_version(filled):
    other = filled.object_version(path="/morphologies/tall")
    writes = [
        lambda: filled.morphology_save(**STICK),
        lambda: filled.morphology_save(flags=OVERWRITE, **STICK),
        lambda: filled.morphology_set_meta(name="new", meta="{}"),
        lambda: (filled.morphology_remove(name="new"), filled.morphology_save(**STICK)),
    ]
    versions = set()
    for write in writes:
        write()
        versions.add(filled.object_version(path="/morphologies/new"))
    assert len(versions) == len(writes)
    assert filled.object_version(path="/morphologies/tall") == other
