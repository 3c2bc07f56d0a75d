"""What docs/mpi.md and docs/tracing.md tell people to run, the example and the Slurm script."""

import os
import re
import shlex
import shutil

import h5py
import numpy as np
import pytest
from jobs import LIMIT, MPIRUN, PROGRAMS

from support.mounts import is_mounted, require_fuse
from support.process import BSBFS, BUILD, ROOT, SANITIZED, mpirun, run

pytestmark = pytest.mark.skipif(SANITIZED, reason="other tests make the same calls")

FEED = ROOT / "contrib/slurm/feed-files.sbatch"


@pytest.fixture
def follow(tmp_path):
    """Runs the shell block of a page that has these words. Stand-ins play Slurm's commands."""
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "contrib").symlink_to(ROOT / "contrib")
    commands = tmp_path / "commands"
    commands.mkdir()
    launch = f"LSAN_OPTIONS=detect_leaks=0 exec {shlex.quote(shutil.which(MPIRUN))}"
    for name, start in {"mpirun": launch, "srun": f"{launch} -n 2", "sbatch": "exec"}.items():
        (commands / name).write_text(f'#!/bin/sh\n{start} "$@"\n')
        (commands / name).chmod(0o755)

    def follow(page, words):
        blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
        [block] = [block for block in blocks if words in block]
        env = {**LIMIT, "PATH": f"{commands}:{os.environ['PATH']}", "TMPDIR": str(tmp_path)}
        done = run("bash", "-eo", "pipefail", "-c", block, env=env, cwd=tmp_path, timeout=220)
        return done.stdout.decode()

    return follow


def rows_of(path):
    """The cells as stored, and each chunk's connections in sorted order."""
    found = {}

    def visit(name, item):
        if name.startswith("placement") and isinstance(item, h5py.Dataset):
            found[name] = item[()]
        elif name.endswith("local_locs"):
            rows = np.hstack([item, item.parent["global_locs"]])
            found[name] = rows[np.lexsort(rows.T)]

    with h5py.File(path, "r") as file:
        file.visititems(visit)
    return found


def count_in_bsb(path):
    from bsb import from_storage

    network = from_storage(str(path))
    links = network.get_connectivity_set("L5_to_L6").load_connections().all()[0]
    return len(network.get_placement_set("basket").load_positions()), len(links)


def test_ranks_build_the_same_cortex_as_one_process(follow, bsb7, tmp_path):
    follow("mpi.md", "cortex.hdf5")
    counts = follow("tracing.md", "traced.hdf5")
    assert re.search(r'^ *1 "name":"hdf5.file.open"', counts, re.M)
    assert re.match(r" *\d{4,} ", counts)
    np.testing.assert_equal(rows_of(tmp_path / "cortex.hdf5"), rows_of(tmp_path / "traced.hdf5"))
    cells, connections = bsb7(count_in_bsb, tmp_path / "cortex.hdf5")
    assert cells == 4 * 16 * 7 and connections > 1000


def test_a_traced_job_has_one_trace(follow, tmp_path):
    follow("tracing.md", "TRACEPARENT")
    text = "".join(path.read_text() for path in tmp_path.glob("job.jsonl.*"))
    assert len(set(re.findall(r'"traceId":"(\w+)"', text))) == 1


def test_the_program_on_the_page_works(tmp_path):
    output = mpirun(3, PROGRAMS / "documented", cwd=tmp_path, env=LIMIT).stdout.decode()
    expected = [f"rank {rank} has a cell at x = {100 * rank + 50}" for rank in range(3)]
    assert sorted(output.splitlines()) == expected


def test_the_benchmark_runs_and_replaces_no_file(network):
    path = network.with_name("measured.hdf5")
    output = mpirun(2, PROGRAMS / "measure", 1000, path, env=LIMIT).stdout.decode()
    assert len(re.findall(r"\| 2 \| [\d.]+ ms \| [\d.]+ \| [\d.]+ \|", output)) == 8
    assert not path.exists()
    assert "exists" in mpirun(1, PROGRAMS / "measure", network, env=LIMIT, status=1).stderr


def test_the_slurm_job_builds_a_network_and_feeds_its_files_to_a_tool(follow, tmp_path):
    assert "/files/notes.txt:A toy cortex" in follow("mpi.md", "sbatch")
    assert not list(tmp_path.glob("bsbfs.*"))


@pytest.mark.parametrize("can_mount", [True, False])
def test_the_slurm_job_has_the_tools_status_and_cleans_up(can_mount, network, tmp_path):
    program = BSBFS
    if can_mount:
        require_fuse()
    else:
        program = tmp_path / "no-fuse"
        program.write_text(f'#!/bin/sh\n[ "$1" = get ] && exec {shlex.quote(str(BSBFS))} "$@"\n')
        program.chmod(0o755)
    tool = ["sh", "-c", 'dirname "$0"; stat -f -c %T "$0"; cat "$0/notes.txt"; exit 7']
    env = {"BSBFS": str(program), "TMPDIR": str(tmp_path)}
    view, kind, text = run(FEED, network, *tool, env=env, status=7).stdout.decode().splitlines()
    assert text == "naïve text" and kind.startswith("fuse") == can_mount
    assert not is_mounted(view) and not os.path.exists(view)
