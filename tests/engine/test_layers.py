"""The source's folders are layers: nothing includes, by any detour, what includes it."""

import graphlib
import re
from collections import defaultdict

import pytest

from support.process import ROOT


def sources(top):
    return (path for kind in ("c", "cc", "h") for path in top.rglob(f"*.{kind}"))


def files_used(top):
    """By file, where a source and its header count as one."""
    used = defaultdict(set)
    for source in sources(top):
        here = str(source.relative_to(top).with_suffix(""))
        used[here] |= set(re.findall(r'^#\s*include "(.+)\.h"', source.read_text(), re.M)) - {here}
    return used


def folders_used(top):
    """By folder. An include counts where the two paths part, so `a/b/x.c` uses `c` as `a` does."""
    used = defaultdict(set)
    for source in sources(top):
        here = source.relative_to(top).parent.parts
        for folder in re.findall(r'^#\s*include "(.+)/[^/]+"', source.read_text(), re.M):
            there = tuple(folder.split("/"))
            assert ".." not in there, f"{source} must name its includes from {top.name}/"
            for depth in range(1, max(len(here), len(there)) + 1):
                if here[:depth] != there[:depth]:
                    used["/".join(here[:depth])].add("/".join(there[:depth]))
                    break
    return used


@pytest.mark.parametrize("top", ["engine", "fs"])
def test_folders_include_each_other_in_no_cycle(top):
    order = list(graphlib.TopologicalSorter(folders_used(ROOT / top)).static_order())
    assert "base" in order


def test_a_cycle_among_inner_folders_is_found(tmp_path):
    for here, there in ("ab", "bc", "ca"):
        (tmp_path / "outer" / here).mkdir(parents=True)
        (tmp_path / "outer" / here / "x.h").write_text(f'#include "outer/{there}/x.h"\n')
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(folders_used(tmp_path)).prepare()


@pytest.mark.parametrize("top", ["engine", "fs"])
def test_files_include_each_other_in_no_ring(top):
    order = list(graphlib.TopologicalSorter(files_used(ROOT / top)).static_order())
    assert len(order) > 50


def test_a_ring_through_a_source_and_a_header_is_found(tmp_path):
    (tmp_path / "a.c").write_text('#include "a.h"\n#include "b.h"\n')
    (tmp_path / "b.h").write_text('#include "a.h"\n')
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(files_used(tmp_path)).prepare()
