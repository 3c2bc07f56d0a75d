"""Which runs are joined to the network, and what becomes of files that change or cannot be read.

GARBLED_SEEDS=0:2000 tries more random damage.
"""

import errno
import fcntl
import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import recordings
from expected import check_run, get
from recordings import RECORDED, random_spikes, train

from support import mounts
from support.process import BSBFS, BUILD, SANITIZED, bsbfs, run, wait_until

SEEDS = range(*map(int, os.environ.get("GARBLED_SEEDS", "0:20").split(":")))
unsanitized = pytest.mark.skipif(SANITIZED, reason="HDF5's own faults would be reported")


def on(own, verb, *operands, results=None, **options):
    return bsbfs(verb, "-o", f"results={results or own.folder}", own.network, *operands, **options)


def block_of(file):
    [block] = file["data"].values()
    return block


def train_of(file):
    [train] = block_of(file)["multi_tags"].values()
    return train


def claim(path, **ids):
    with h5py.File(path, "r+") as file:
        text = block_of(file)["metadata/properties/bsb_provenance"]
        provenance = json.loads(text[0])
        text[0] = json.dumps({**provenance, "scaffold": {**provenance["scaffold"], **ids}})


def label_a_cell(network):
    bsbfs(
        "put", "--update", network, "placement/unseen/cells.csv", "-", input=b"id,labels\n0,new\n"
    )


# ---- The join ----


def test_after_a_write_the_run_is_shown_as_recorded_until_it_is_trusted(simulated, own, tmp_path):
    label_a_cell(own.network)
    folder = get(own.network, own.results, tmp_path / "apart") / "basal"
    check_run(folder, simulated.run, is_joined=False)
    state = simulated.run.provenance["scaffold"]["state_id"]
    reason = f"it ran on state {state} of the network, which is now at state {state + 1}"
    info = json.loads((folder / "info.json").read_text())
    assert (info["matches_network"], info["joined"]) == (False, False) and reason in info["reason"]
    assert reason in (text := (folder / "summary.txt").read_text()) and "-o trust_results" in text
    assert reason.encode() in on(own, "info").stdout

    folder = get(own.network, own.results, tmp_path / "trusted", "trust_results") / "basal"
    check_run(folder, simulated.run)
    info = json.loads((folder / "info.json").read_text())
    assert (info["matches_network"], info["joined"]) == (False, True)
    assert f"on trust: {reason}" in (folder / "summary.txt").read_text()


@pytest.mark.parametrize("lacking", ["storage_id", "state_id", "the network's"])
def test_without_an_id_nothing_is_joined(lacking, simulated, own, tmp_path):
    if lacking.endswith("id"):
        claim(own.results, **{lacking: None})
    else:
        with h5py.File(own.network, "r+") as file:
            del file.attrs["bsb_provenance"]
    check_run(get(own.network, own.results, tmp_path / "out") / "basal", simulated.run, False)


@pytest.mark.parametrize("cell", [("golgi", 6), ("purkinje", 0)])
def test_not_even_trust_joins_cells_that_are_not_there(cell, bsb8, simulated, tmp_path):
    bsb8(recordings.write_run, simulated.network, tmp_path / "a.nio", [[train("a", [cell], [])]])
    folder = get(simulated.network, tmp_path, tmp_path / "out", "trust_results") / "basal"
    assert f"cell {cell[1]} of the type '{cell[0]}'" in (folder / "summary.txt").read_text()
    assert (folder / f"cells/{cell[0]}.csv").read_text().startswith("id,spikes,")
    claim(tmp_path / "a.nio", state_id=0)
    said = (get(simulated.network, tmp_path, tmp_path / "apart") / "basal/summary.txt").read_text()
    assert f"cell {cell[1]} of the type '{cell[0]}'" in said and "trust_results" not in said


def test_a_run_of_another_network_is_refused_by_name_and_passed_over_in_a_folder(own):
    other = shutil.copyfile(own.results, own.folder / "other.nio")
    claim(other, storage_id="another")
    said = f"{other}: the run 'basal' is of another network: its storage_id is another, not "
    assert said in on(own, "ls", results=f"{other},trust_results", status=1).stderr
    done = on(own, "ls", "results", results=f"{own.folder},trust_results")
    assert (done.stdout, done.stderr) == (b"skipped.txt\nbasal\n", "")
    assert on(own, "cat", "results/skipped.txt").stdout.decode().startswith(said)


def test_a_mount_drops_the_join_when_the_network_is_written(own, mount):
    folder = mount(own.network, f"results={own.folder}") / "results/basal"
    assert (folder / "spikes.h5").exists() and "x,y,z" in (folder / "cells/golgi.csv").read_text()
    label_a_cell(own.network)
    wait_until(lambda: not (folder / "spikes.h5").exists())
    assert "x,y,z" not in (folder / "cells/golgi.csv").read_text()


# ---- Paths ----


def test_two_dots_after_a_link_lead_where_they_do_for_other_programs(own, tmp_path):
    (own.folder / "below").mkdir()
    (tmp_path / "link").symlink_to(own.folder / "below")
    (tmp_path / "basal.nio").write_text("beside the link")
    done = on(own, "cat", "results/basal/info.json", results="link/../basal.nio", cwd=tmp_path)
    assert json.loads(done.stdout)["file"] == str(own.results)
    done = on(own, "ls", results="gone/../runs", cwd=tmp_path, status=1)
    assert "No such file" in done.stderr


def test_a_comma_in_a_path_has_a_backslash_before_it(own, tmp_path):
    own.folder.rename(tmp_path / "g=1,w=\\2")
    done = on(own, "ls", "results", results="g=1\\,w=\\2,trust_results", cwd=tmp_path)
    assert done.stdout == b"basal\n"


def test_a_pattern_is_refused_with_what_to_give_instead(own):
    assert "name the folder" in on(own, "ls", results=own.folder / "*.nio", status=1).stderr


# ---- Files that come, change and go ----


def test_runs_come_change_and_go_with_their_files(bsb8, simulated, own, mount, tmp_path):
    top = mount(own.network, f"results={own.folder}")
    spikes, summary = top / "results/basal/spikes/golgi.csv", top / "summary/summary.txt"
    before, cells = spikes.read_text(), (top / "placement/golgi/cells.csv").open()
    assert "501 spikes" in summary.read_text()

    checkpoints = [[train("a", RECORDED, random_spikes(RECORDED, 77, 5))]]
    bsb8(recordings.write_run, simulated.network, own.folder / "new.nio", checkpoints, "new")
    wait_until(lambda: sorted(os.listdir(top / "results")) == ["basal", "new"])
    wait_until(lambda: "new: 77 spikes" in summary.read_text())
    assert spikes.read_text() == before
    with cells:
        assert len(cells.readlines()) == 7

    bsb8(recordings.write_run, simulated.network, tmp_path / "next.nio", checkpoints)
    os.replace(tmp_path / "next.nio", own.results)
    wait_until(lambda: "basal: 77 spikes" in summary.read_text())
    wait_until(lambda: spikes.read_text() == (top / "results/new/spikes/golgi.csv").read_text())
    own.results.unlink()
    wait_until(lambda: os.listdir(top / "results") == ["new"] and not spikes.exists())


def test_a_reader_never_gets_a_mix_of_two_files(own, mount):
    top = mount(own.network, f"results={own.folder}", "direct_io")
    with (top / "results/basal/signals/meter/V_m.npy").open("rb", buffering=0) as reader:
        assert len(reader.read(200)) == 200
        with h5py.File(own.results, "r+") as file:
            file.attrs["note"] = "changed"
        with pytest.raises(OSError) as refusal:
            reader.read()
    assert refusal.value.errno == errno.ESTALE


def test_a_file_that_is_being_written_is_neither_read_nor_locked(own, mount):
    top = mount(own.network, f"results={own.folder}")
    with (top / "results/basal/spikes.h5").open("rb") as reader:
        reader.read(1)
        with own.results.open("rb") as held:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            assert on(own, "ls", "results").stdout == b"basal\n"
        with h5py.File(own.results, "r+"):
            wait_until(lambda: os.listdir(top / "results") == ["skipped.txt"])
            assert f"{own.results}: half written" in (top / "results/skipped.txt").read_text()
    wait_until(lambda: os.listdir(top / "results") == ["basal"])


def test_the_summary_stays_one_version_while_a_job_writes_results(own, server):
    def summary():
        site = server("serve", "-o", f"results={own.folder}", own.network)
        answer = site.ask("summary/summary.txt")
        assert b"running.nio: half written" in answer.body
        return answer.headers["ETag"]

    with h5py.File(own.folder / "running.nio", "w") as file:
        file.flush()
        before = summary()
        file["more"] = np.arange(1000)
        file.flush()
        assert summary() == before
        edit(lambda other: other.attrs.create("note", "changed"))(own.results)
        assert summary() != before


def test_a_job_that_writes_results_does_not_slow_the_rest_of_the_tree(mount, tmp_path):
    """The bounds in a Parquet file's footer take a pass over the network's rows."""
    run(BUILD / "examples/cortex", network := tmp_path / "cortex.hdf5")
    (runs := tmp_path / "runs").mkdir()
    top = mount(network, f"results={runs}", "direct_io")
    path = max(top.path.glob("connectivity/*/*.parquet"), key=os.path.getsize)
    counts = Path(f"/proc/{top.process.pid}/io")

    def cost_of_footer(reader):
        before = int(counts.read_text().split()[1])
        end = os.fstat(reader.fileno()).st_size - 8
        length = int.from_bytes(os.pread(reader.fileno(), 4, end), "little")
        os.pread(reader.fileno(), length, end - length)
        return int(counts.read_text().split()[1]) - before

    with path.open("rb") as reader:
        first = cost_of_footer(reader)
        (runs / "begun.nio").touch()
        wait_until(lambda: os.listdir(top / "results"))
        os.pread(reader.fileno(), 1, 1000)  # this has the rows compared
        assert cost_of_footer(reader) < first / 10


def test_a_run_that_has_only_begun_leaves_the_others_in_its_file(bsb8, simulated, own):
    bsb8(recordings.leave_running, simulated.network, own.results)
    done = on(own, "ls", "results", results=own.results)
    assert done.stdout == b"skipped.txt\nbasal\n"
    assert f"warning: {own.results}: the run 'running' cannot be read: it has stored" in done.stderr


def test_results_are_only_read(own, mount, tmp_path):
    before = own.results.read_bytes(), own.network.read_bytes()
    get(own.network, own.folder, tmp_path / "out")
    assert "only read" in on(own, "get", "results/basal/rates.csv", own.results, status=1).stderr
    on(own, "put", "results/basal/rates.csv", "-", input=b"x", status=1)
    on(own, "rm", "results/basal", status=1)
    with pytest.raises(PermissionError):
        (mount(own.network, "rw", f"results={own.folder}") / "results/basal/rates.csv").write_text(
            ""
        )
    assert (own.results.read_bytes(), own.network.read_bytes()) == before


def test_mistakes_with_paths_are_named(own, tmp_path):
    assert "cannot read the results" in on(own, "ls", results=tmp_path / "absent", status=1).stderr
    assert "-o results=" in bsbfs("ls", own.results, status=1).stderr
    mounted = bsbfs(own.network, own.folder, "-o", f"results={own.results}", status=1)
    assert "which holds the results" in mounted.stderr
    options = f"{own.folder},staging={tmp_path}/absent"
    done = on(own, "cat", "results/basal/spikes/golgi.csv", results=options, status=1)
    assert f"cannot stage in {tmp_path}/absent" in done.stderr


def test_a_daemon_in_the_background_lets_writers_in(own, tmp_path):
    """It has compared the run with the network before it forked."""
    mounts.require_fuse()
    (tmp_path / "mnt").mkdir()
    words = [BSBFS, own.network, tmp_path / "mnt", "-o", f"results={own.results}"]
    subprocess.run(words, check=True, timeout=60)
    try:
        assert "501 spikes" in (tmp_path / "mnt/results/basal/summary.txt").read_text()
        label_a_cell(own.network)
    finally:
        mounts.unmount(tmp_path / "mnt")


# ---- Files that cannot be read ----


def edit(change):
    def spoil(path):
        with h5py.File(path, "r+") as file:
            change(file)

    return spoil


def replace(where, name, make):
    """`make` gets the group, the name and the old values."""

    def change(file):
        group = train_of(file)[where]
        make(group, name, group.pop(name)[:])

    return edit(change)


def store(values):
    return lambda group, name, old: group.create_dataset(name, data=values(old), chunks=True)


def in_a_file_beside(group, old):
    """With the right values, so that a reader who followed it would succeed."""
    with h5py.File(path := f"{group.file.filename}.beside", "w") as beside:
        beside["values"] = old
        return path, beside["values"].id.get_offset()


def link_outside(group, name, old):
    group[name] = h5py.ExternalLink(in_a_file_beside(group, old)[0], "values")


def store_outside(group, name, old):
    group.create_dataset(
        name, old.shape, old.dtype, external=[(*in_a_file_beside(group, old), old.nbytes)]
    )


def map_outside(group, name, old):
    layout = h5py.VirtualLayout(old.shape, old.dtype)
    layout[:] = h5py.VirtualSource(in_a_file_beside(group, old)[0], "values", old.shape)
    group.create_virtual_dataset(name, layout)


def roster(text):
    return replace(
        PROPERTIES, "bsb_roster", lambda group, name, old: group.create_dataset(name, data=[text])
    )


def unwritten(length, compression=None):
    def make(group, name, old):
        made = group.create_dataset(
            name, (length,), old.dtype, chunks=(64,), compression=compression
        )
        made[:64] = old[:64]

    return make


PROPERTIES = "metadata/properties"
SPOILED = {
    "empty": (lambda path: path.write_bytes(b""), "the file is empty"),
    "text": (lambda path: path.write_text("id,time\n"), "not an HDF5 file"),
    "cut": (lambda path: os.truncate(path, 20000), "truncated"),
    "a pipe": (lambda path: (path.unlink(), os.mkfifo(path)), "not a regular file"),
    "other HDF5": (edit(lambda file: file.attrs.pop("format")), "not the results of a simulation"),
    "no run": (edit(lambda file: file["data"].clear()), "it holds no run"),
    "other NIX": (edit(lambda file: block_of(file)[PROPERTIES].pop("config")), "BSB did not write"),
    "no provenance": (
        edit(lambda file: block_of(file)[PROPERTIES].pop("bsb_provenance")),
        "its provenance is missing",
    ),
    "volts": (
        edit(lambda file: train_of(file)["positions"].attrs.modify("unit", "V")),
        "unit of time",
    ),
    "no end": (edit(lambda file: train_of(file)[PROPERTIES].pop("t_stop")), "t_stop has 0 values"),
    "endless": (
        edit(lambda file: train_of(file)[PROPERTIES]["t_stop"].write_direct(np.array([1e308]))),
        "t_stop is no time",
    ),
    "few cells": (
        replace(PROPERTIES, "bsb_target_index", store(lambda old: old[1:])),
        "cells of 500 spikes",
    ),
    "unwritten": (replace("positions", "data", unwritten(501)), "is missing"),
    "unwritten and compressed": (
        replace("positions", "data", unwritten(501, "gzip")),
        "is missing",
    ),
    "vast": (replace("positions", "data", unwritten(1 << 50)), "more data than the file can hold"),
    "cut roster": (roster('{"bsb_cell_id": [1,'), "not JSON"),
    "uneven roster": (roster('{"bsb_cell_id": [1, 2], "bsb_ps_name": ["golgi"]}'), "fewer types"),
    "negative id": (
        roster('{"bsb_cell_id": [-1], "bsb_ps_name": ["golgi"]}'),
        "not name its cells",
    ),
    "external link": (replace("positions", "data", link_outside), "another file"),
    "external storage": (replace("positions", "data", store_outside), "other files"),
    "external property": (replace(PROPERTIES, "t_stop", store_outside), "other files"),
    "virtual dataset": (replace(PROPERTIES, "bsb_target_index", map_outside), "other files"),
}


@pytest.mark.parametrize("how", SPOILED)
def test_a_file_that_cannot_be_read_is_named_and_the_rest_reads(how, own):
    spoil, cause = SPOILED[how]
    spoil(bad := shutil.copyfile(own.results, own.folder / "bad.nio"))
    done = on(
        own,
        "cat",
        "results/skipped.txt",
        "results/basal/summary.txt",
        results=f"{bad},results={own.folder}",
    )
    line, summary = done.stdout.decode().split("\n", 1)
    assert line.startswith(f"{bad}: ") and cause in line
    assert done.stderr == f"bsbfs: warning: {line}\n"
    assert summary.startswith("basal: 501 spikes")


def test_the_parts_of_ranks_that_were_not_merged_are_named(own):
    (parts := own.folder / "a.nio.ranks").mkdir()
    shutil.copyfile(own.results, parts / "rank0.nio")
    assert f"Skipped {parts}: half written" in on(own, "info").stdout.decode()
    assert on(own, "ls", "results", results=f"{parts}/").stdout == b"skipped.txt\n"


@pytest.mark.parametrize(
    "where, name, value",
    [
        ("positions", "data", np.nan),
        ("positions", "data", 200.1),
        (PROPERTIES, "bsb_target_index", -1),
        (PROPERTIES, "bsb_target_index", len(RECORDED)),
    ],
)
def test_an_impossible_spike_fails_only_its_own_run(where, name, value, own):
    bad = shutil.copyfile(own.results, own.folder / "copy.nio")
    replace(where, name, store(lambda old: np.append(old[:-1], value)))(bad)
    assert f"{bad}: damaged: " in on(own, "cat", "results/basal (2)/rates.csv", status=1).stderr
    for text in on(own, "info").stdout, on(own, "cat", "summary/report.html").stdout:
        assert b"basal: 501 spikes" in text and f"basal (2): {bad}: damaged".encode() in text


@unsanitized
@pytest.mark.parametrize("how", ["crash", "overflow", "loop"])
def test_a_mount_outlives_hdf5_failing_on_results(how, own, mount):
    preload = BUILD / "tests/check/preload_hdf5_failure.so"
    env = {"LD_PRELOAD": str(preload), "HDF5_FAILURE": how, "HDF5_FAILS_ON": "multi_tags"}
    top = mount(own.network, f"results={own.folder}", env=env)
    cause = "did not come to an end" if how == "loop" else "crashed"
    assert f"{own.results}: the HDF5 library {cause}" in (top / "results/skipped.txt").read_text()
    assert len((top / "placement/golgi/cells.csv").read_text().splitlines()) == 7


def stalling(mark):
    return {"LD_PRELOAD": str(BUILD / "tests/results/preload_stall.so"), "STALLED": str(mark)}


def test_a_reader_that_stalls_is_replaced(own, tmp_path):
    assert on(own, "ls", "results", env=stalling(tmp_path / "once")).stdout == b"basal\n"
    assert (tmp_path / "once").exists()


def test_a_reader_holds_only_its_file_and_ends_with_the_mount(own, mount, tmp_path):
    env = stalling(mark := tmp_path / "once") | {"NO_ALARM": "1"}
    top = mount(own.network, f"results={own.folder}", env=env)
    with subprocess.Popen(["ls", top / "results"], stderr=subprocess.DEVNULL):
        wait_until((mark / "process").is_symlink)
        label_a_cell(own.network)
        top.kill()
    assert [link.readlink() for link in mark.glob("[0-9]*")] == [own.results]

    def has_ended():
        try:
            return "zombie" in Path("/proc", (mark / "process").readlink(), "status").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return True

    wait_until(has_ended)


@unsanitized
@pytest.mark.parametrize("seed", SEEDS)
def test_garbled_bytes_never_end_the_program(seed, own, tmp_path):
    data, draw = bytearray(own.results.read_bytes()), random.Random(seed)
    used = [at for at, byte in enumerate(data) if byte]
    for _ in range(draw.choice([3, 30])):
        data[draw.choice(used) + draw.randrange(-3, 1)] = draw.randrange(256)
    own.results.write_bytes(data)
    done = on(own, "get", "results", tmp_path / "out", status=None)
    assert done.returncode in (0, 1) and any((tmp_path / "out").iterdir())
    assert all(str(own.results) in line for line in done.stderr.splitlines())
    assert b"51 cells of 4 types" in on(own, "info").stdout
