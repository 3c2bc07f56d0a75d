"""An engine keeps what it knows across its own commits, and never across another's write."""

import os

import h5py
from compare import assert_same
from driver import AS_STORED, OVERWRITE
from test_engine_format import CELL, LINKS, LOC, ONE, POINT

from support.process import BUILD, bsbfs


def logging_reads(network, log):
    env = {"LD_PRELOAD": BUILD / "tests/engine/preload_faults.so", "FAULT_READS": 1}
    return env | {"FAULT_FOLDER": network, "FAULT_LOG": log}


def test_read_after_an_own_commit_needs_less_of_the_file(engines, network, tmp_path):
    log = tmp_path / "reads"
    env = logging_reads(network, log)

    def offsets_read(engine):
        log.write_text("")
        engine.placement_count(**CELL)
        return {int(line.split("\t")[2]) for line in log.read_text().splitlines()}

    writer = engines(network, env=env)
    writer.placement_count(**CELL)
    with writer.writing():
        writer.placement_append(positions=ONE, **CELL)
        writer.placement_count(**CELL)
    assert offsets_read(writer) == {0}
    assert len(offsets_read(engines(network, env=env))) > 3


def test_two_writers_in_turn_lose_nothing(engines, filled):
    cells, links = filled.placement_count(**CELL), filled.connectivity_count(**LINKS)
    writers = [filled, engines(filled.path)]
    for turn in range(1, 91):
        writer = writers[turn % 3 > 0]
        writer.placement_append(chunk=7, positions=ONE, **CELL)
        writer.connect(pre_locs=LOC, post_locs=LOC, **LINKS)
        assert writer.placement_count(**CELL) == cells + turn
        assert writer.connectivity_count(**LINKS) == links + turn
    bsbfs("check", filled.path)


def test_another_hdf5_program_erases_the_commit_mark_as_it_opens_the_file_to_write(filled):
    """That is how its write shows, however soon it comes."""
    marks = set()
    for _ in range(5):
        filled.placement_append(positions=ONE, **CELL)
        marks.add(filled.path.read_bytes()[76:80])
        with h5py.File(filled.path, "a"):
            assert filled.path.read_bytes()[76:80] == bytes(4)
    assert len(marks - {bytes(4)}) == 5


def test_write_of_h5py_is_seen_though_the_time_is_put_back(filled):
    filled.placement_append(chunk=7, positions=ONE, **CELL)
    before = filled.path.stat()
    with h5py.File(filled.path, "a") as file:
        file["placement/pyramidal/7/position"].resize(2, axis=0)
    os.utime(filled.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    filled.placement_append(chunk=7, positions=ONE, **CELL)
    assert filled.placement_count(chunks=[7], **CELL) == 3


def test_aborted_scope_leaves_nothing_behind(filled):
    filled.placement_append(positions=ONE, **CELL)
    before = filled.dump()
    filled.scope_write()
    filled.placement_append(chunk=7, positions=ONE, **CELL)
    filled.file_store(name="new", content=b"new")
    filled.scope_abort()
    assert_same(filled.dump(), before)


def test_versions_are_those_that_another_program_finds(engines, filled):
    paths = ["/", "/placement/pyramidal", "/connectivity/recurrent", "/files/blob.bin"]
    for change in (
        lambda: filled.placement_append(positions=ONE, **CELL),
        lambda: filled.connect(pre_locs=LOC, post_locs=LOC, **LINKS),
        lambda: filled.file_store(name="blob.bin", content=b"new", flags=OVERWRITE),
    ):
        with filled.writing():
            change()
            for path in paths:
                filled.object_version(path=path)
        ours, theirs = (
            [engine.object_version(path=path) for path in paths]
            for engine in (filled, engines(filled.path))
        )
        assert ours == theirs


def test_names_that_are_asked_for_often_follow_each_change(empty):
    names = ["a", "b", "c", "folder", "folder/inner"]
    for change, expected in [
        (lambda: empty.morphology_save(name="a", **POINT), ["a"]),
        (lambda: empty.morphology_save(name="b", **POINT), ["a", "b"]),
        (lambda: empty.morphology_rename(name="a", to="c"), ["b", "c"]),
        (
            lambda: empty.morphology_save(name=names[4], flags=AS_STORED, **POINT),
            names[1:3] + names[4:],
        ),
        (lambda: empty.morphology_remove(name="b"), ["c", names[4]]),
        (lambda: empty.morphology_remove(name=names[4]), ["c"]),
    ]:
        change()
        for _ in range(8):
            assert [name for name in names if empty.morphology_has(name=name)] == expected


def test_chunk_of_a_large_set_is_found_anew_after_it_was_replaced(engines, empty):
    """A reader of more than 1,024 chunks notes where they all lie."""
    expected = [[chunk, 0, 0] for chunk in range(1100)]
    with empty.writing():
        empty.placement_create(**CELL)
        for chunk, position in enumerate(expected):
            empty.placement_append(chunk=chunk, positions=[position], **CELL)
    reader = engines(empty.path)
    reader.file_store(name="note", size=1)  # from now on, its writes take over what it has read
    for chunks, writer in [([5, 700, 31], reader), ([900, 6], empty)]:
        assert_same(reader.column("positions", **CELL), expected)
        for chunk in chunks:
            expected[chunk] = [chunk, 1, 2]
            writer.placement_clear(chunks=[chunk], **CELL)
            writer.placement_append(chunk=chunk, positions=[expected[chunk]], **CELL)
    assert_same(reader.column("positions", **CELL), expected)
