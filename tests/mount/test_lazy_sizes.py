"""With -o lazy_sizes, a size that takes a pass is 0 until the file is opened."""

import mmap
import os
import shutil

import pandas as pd
import pytest
from shown import cat, put, shell

from support.process import run, wait_until

CELLS = "placement/pyramidal/cells.csv"
SPARE = "placement/unplaced/cells.csv"


def by_program(*words):
    return lambda path, copy: run("sh", "-c", " ".join(words), path, copy)


def by_mapping(path, copy):
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        copy.write_bytes(mapped[:])


def by_bare_reads(path, copy):
    fd = os.open(path, os.O_RDONLY)
    copy.write_bytes(b"".join(iter(lambda: os.read(fd, 1000), b"")))
    os.close(fd)


@pytest.mark.parametrize("options", [(), ("rw",), ("direct_io",)])
def test_a_file_without_a_size_reads_whole(mount, network, tmp_path, options):
    mounted = mount(network, "lazy_sizes", *options)
    readers = [
        by_program('cat "$0" > "$1"'),
        by_program('cp "$0" "$1"'),
        by_program('tail -c 100M "$0" > "$1"'),
        shutil.copyfile,
        by_bare_reads,
        *([] if "direct_io" in options else [by_mapping]),
    ]
    paths = [mounted / CELLS, mounted / "summary/summary.txt"]
    links = mounted / "connectivity/recurrent"
    for side in ("out", "inc"):
        paths += [links / side / chunk / "connections.csv" for chunk in ("0", "1")]
    assert len(paths) >= len(readers)
    for path, read in zip(paths, readers, strict=False):
        assert path.stat().st_size == 0
        read(path, tmp_path / "copy")
        expected = cat(network, path.relative_to(mounted))
        assert (tmp_path / "copy").read_bytes() == expected
        assert path.stat().st_size == len(expected) > 0


def test_pandas_reads_it(mount, network, tree):
    frame = pd.read_csv(mount(network, "lazy_sizes") / CELLS)
    pd.testing.assert_frame_equal(frame, pd.read_csv(tree / CELLS))


def test_other_sizes_are_exact_at_once(mount, network, tree):
    mounted = mount(network, "lazy_sizes")
    for path in (tree / "placement/pyramidal").glob("*.*"):
        size = 0 if path.name in ("cells.csv", "plot.svg") else path.stat().st_size
        assert (mounted / path.relative_to(tree)).stat().st_size == size


def test_a_size_lasts_until_its_own_file_changes(mount, network):
    mounted = mount(network, "lazy_sizes", "rw", "nosync")
    before = (mounted / CELLS).read_bytes()
    put(network, "files/note", "text")
    assert (mounted / CELLS).stat().st_size == len(before)
    put(network, CELLS, "x,y,z,morphology\n1,2,3,tall\n", "--append")
    wait_until(lambda: (mounted / CELLS).stat().st_size == 0)
    assert (mounted / CELLS).read_bytes() == cat(network, CELLS) != before


def test_a_file_without_a_size_can_be_appended_to_edited_and_set_aside(mount, network):
    mounted = mount(network, "lazy_sizes", "rw", "nosync")
    folder = (mounted / SPARE).parent
    shell("printf 'x,y,z\\n1,2,3\\n' >> cells.csv", folder)
    with open(mounted / SPARE, "r+b", buffering=0) as file:
        file.seek(0, os.SEEK_END)
        file.write(b"1,0,4,5,6,,,,,\n")
    os.rename(mounted / SPARE, folder / "cells.csv~")
    rows = (folder / "cells.csv~").read_text().splitlines()[1:]
    assert rows == ["0,0,1.0,2.0,3.0,,,,,", "1,0,4.0,5.0,6.0,,,,,"]
    (folder / "cells.csv~").unlink()
    assert mounted.errors() == ""
