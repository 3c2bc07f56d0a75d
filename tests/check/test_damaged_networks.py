"""Damaged networks from a seeded generator. DAMAGE_SEEDS=100:5000 tries others."""

import errno
import json
import os
import shutil
import threading

import pytest
from checking import cap, findings, read_tree
from damage import damage

from support.mounts import Mounts
from support.process import bsbfs, share

# Seeds 195 and 310 hide a huge size behind a filter.
# Seed 35 needs a missing filter, and 116 gives warnings.
CHOSEN = os.environ.get("DAMAGE_SEEDS")
SEEDS = range(*map(int, CHOSEN.split(":"))) if CHOSEN else [*share(range(24)), 35, 116, 195, 310]
MEGABYTES = 400
SECONDS = 60
TOPS = ("placement", "connectivity", "morphologies", "files")


def read_mount(mount, network):
    mounted = mount(network, **cap(MEGABYTES))
    watchdog = threading.Timer(SECONDS, mounted.process.kill)
    watchdog.start()
    try:
        return read_tree(mounted), mounted.errors()
    finally:
        watchdog.cancel()


@pytest.fixture(scope="module")
def sound(sample, tmp_path_factory):
    with Mounts(tmp_path_factory.mktemp("sound")) as mounts:
        return read_mount(mounts.add, sample)[0]


def may_suffer(path, victim):
    """Whether a file of the four directories rests on the damaged object."""
    top, member, *_ = [*victim[1:].split("/"), ""]
    if top == "morphologies" and path.endswith("_xyz.npy"):
        return True
    if top == "placement" and member:
        links = {
            "pyramidal": ["recurrent", "inhibition", "silent"],
            "L2-3 básket": ["inhibition", "silent"],
        }
        if path.startswith(tuple(f"connectivity/{tag}/" for tag in links.get(member, []))):
            return True
    return path.startswith(
        {
            "": "placement/",  # the chunk size
            "morphology_meta": "morphologies/",
            "placement": f"placement/{member}" if member else ("placement", "connectivity"),
        }.get(top, f"{top}/{member}")
    )


def command(*arguments):
    done = bsbfs(*arguments, status=None, timeout=SECONDS, **cap(MEGABYTES))
    assert done.returncode in (0, 1), done.stderr
    errors = [line for line in done.stderr.splitlines() if ": warning: " not in line]
    assert len(errors) <= 1 and "memory" not in done.stderr, done.stderr
    return done


@pytest.mark.parametrize("seed", SEEDS)
def test_the_damaged_object_gives_eio_and_the_rest_still_reads(
    network, mount, sound, tmp_path, seed
):
    victim, what = damage(network, seed)
    print(victim, what)

    tree, log = read_mount(mount, network)
    failures = {path: code for path, code in tree.items() if isinstance(code, int)}
    assert set(failures.values()) <= {errno.EIO}, failures
    assert bool(log) == bool(failures) and "memory" not in log, log
    spared = [path for path in sound if path.startswith(TOPS) and not may_suffer(path, victim)]
    assert [path for path in spared if tree.get(path) != sound[path]] == []

    report = json.loads(command("check", network, "--json").stdout)
    assert "error" not in report
    unchecked = [path for kind, path in findings(report, "note") if kind == "filter"]
    blamed = report["faults"] or victim.startswith(tuple(unchecked))
    assert blamed or not any(path.startswith(TOPS) for path in failures), log

    (cells := tmp_path / "cells.csv").write_text("x,y,z,labels\n1,1,1,new\n51,1,1,\n")
    (links := tmp_path / "links.csv").write_text("pre,post\n0,0\n1,700\n")
    written = shutil.copyfile(network, tmp_path / "written.hdf5")
    command("put", "--append", written, "placement/pyramidal/cells.csv", cells)
    command("put", "--append", written, "connectivity/recurrent/connections.csv", links)
    command("rm", written, "morphologies/spare.swc")

    repair = json.loads(command("check", network, "--json", "--repair").stdout)
    compacted = command("compact", network).returncode == 0
    assert compacted or report["faults"] or "object" in what
    after = json.loads(command("check", network, "--json").stdout)
    assert findings(after, "fault") == findings(repair, "fault")
