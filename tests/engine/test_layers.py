"""The source's folders are layers: no folder includes, by any detour, one that includes it."""

import graphlib
import re
from collections import defaultdict

import pytest

from support.process import ROOT


def folders_used(top):
    """By folder. An include counts where the two paths part, so `a/b/x.c` uses `c` as `a` does."""
    used = defaultdict(set)
    for source in (path for kind in ("c", "cc", "h") for path in top.rglob(f"*.{kind}")):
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
