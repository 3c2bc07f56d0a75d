"""What the real BSB leaves when it is killed in chunk_connect, at each of its writes in turn."""

import json
import os
import shutil
from collections import Counter
from contextlib import nullcontext
from itertools import count

import h5py
import numpy as np
import numpy.typing  # noqa: F401  (BSB uses it without importing it)
import pytest
from checking import FAULT_INJECTOR, inject

from support import networks
from support.judge import Judge
from support.process import bsbfs, share

# Presynaptic chunk, postsynaptic chunk, connections. The first calls are never cut short. The
# others move later rows, add a partner and add a chunk.
EARLIER = [(0, 0, 30), (0, 1, 1100), (1, 0, 20)]
FATAL = [(0, 0, 7), (1, 1, 5), (2, 0, 9)]
CELLS = 50


def locations(call):
    random = np.random.default_rng(call)
    return [np.c_[random.integers(0, CELLS, call[2]), np.full((call[2], 2), -1)] for _ in "ab"]


def kill_at_each_write(folder, scoped):
    """Leaves the nth victim in the file n.hdf5, and gives their number."""
    from bsb import Chunk

    (work := folder / "work").mkdir()
    network = networks.scaffold(work / "network.hdf5", ["cell"])
    chunks = [Chunk((x, 0, 0), [50] * 3) for x in range(3)]
    cells = network.get_placement_set("cell")
    for x, chunk in enumerate(chunks):
        cells.append_data(chunk, np.full((CELLS, 3), 1.0) + [50 * x, 0, 0])
    links = network.require_connectivity_set(cells.cell_type, cells.cell_type, "links")

    def connect(calls):
        for call in calls:
            links.chunk_connect(chunks[call[0]], chunks[call[1]], *locations(call))

    connect(EARLIER)
    start = (work / "network.hdf5").read_bytes()
    for step in count(1):
        (work / "network.hdf5").write_bytes(start)
        if (child := os.fork()) == 0:
            try:
                os.environ.update(inject(work, "kill", step))
                with network.storage.write_scope() if scoped else nullcontext():
                    connect(FATAL)
            finally:
                os._exit(0)
        _, status = os.waitpid(child, 0)
        shutil.copyfile(work / "network.hdf5", folder / f"{step}.hdf5")
        if status == 0:
            return step


def after(calls):
    return Counter(
        (call[0], call[1], *pre, *post)
        for call in calls
        for pre, post in zip(*locations(call), strict=True)
    )


def stored(side):
    """The connections under `inc` or `out`, as the format says to read them."""
    found = Counter()
    for name in side:
        local = side[name]
        partners = [int(x) for x, _, _ in local.attrs["chunk_list"]]
        near, far = local["local_locs"][()], local["global_locs"][()]
        edges = [*(local.attrs[str(partner)] for partner in partners), None]
        for partner, start, end in zip(partners, edges, edges[1:], strict=False):
            for a, b in zip(near[start:end], far[start:end], strict=True):
                outgoing = side.name.endswith("out")
                found[
                    (int(name), partner, *a, *b) if outgoing else (partner, int(name), *b, *a)
                ] += 1
    return found


def verdict(path):
    """Judges by what the job was asked to write, which check cannot know."""
    whole = [after(EARLIER + FATAL[:done]) for done in range(len(FATAL) + 1)]
    try:
        with h5py.File(path) as file:
            group = file["connectivity/links"]
            rows = stored(group["out"])
            if rows not in whole or stored(group["inc"]) != rows:
                return "wrong rows"
            return "sound" if counts_right(file, group, rows) else "wrong counters"
    except (OSError, KeyError, ValueError, RuntimeError):
        return "wrong rows"


def counts_right(file, group, rows):
    try:
        own, root = json.loads(group.attrs["chunks"]), json.loads(file.attrs["chunks"])
    except (OSError, KeyError, ValueError, RuntimeError):
        return False
    return group.attrs["len"] == rows.total() and all(
        own.get(str(chunk), {side: 0})[side]
        == root[str(chunk)]["connections"][side]
        == sum(times for row, times in rows.items() if row[end] == chunk)
        for chunk in range(3)
        for end, side in enumerate(["out", "inc"])
    )


def finding(path, *flags):
    report = json.loads(bsbfs("check", path, "--json", *flags, status=None).stdout)
    kinds = {one["kind"] for one in report["findings"] if one["severity"] == "fault"}
    if "error" in report or kinds - {"counter"}:
        return "wrong rows"
    return "wrong counters" if kinds else "sound"


@pytest.fixture(scope="module")
def mortal_bsb():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_PRELOAD", str(FAULT_INJECTOR))
        judge = Judge(7)
    yield judge
    judge.close()


@pytest.mark.parametrize("scoped", [False, True], ids=["call by call", "in a write scope"])
def test_a_killed_bsb_job_is_flagged_exactly_when_its_content_is_wrong(
    mortal_bsb, tmp_path, scoped
):
    victims = mortal_bsb(kill_at_each_write, tmp_path, scoped)
    paths = [tmp_path / f"{step}.hdf5" for step in [*share(range(1, victims)), victims]]
    verdicts = {path.name: verdict(path) for path in paths}
    print(Counter(verdicts.values()))
    assert {path.name: finding(path) for path in paths} == verdicts
    assert {"sound", "wrong rows"} <= set(verdicts.values())
    assert verdicts[paths[-1].name] == "sound"

    # A repair mends counters, and never makes wrong rows look right.
    for path in paths:
        if verdicts[path.name] != "sound":
            left = "sound" if verdicts[path.name] == "wrong counters" else "wrong rows"
            assert (finding(path, "--repair"), verdict(path)) == (left, left), path.name
