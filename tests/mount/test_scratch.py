"""The files that programs keep beside the one that they save, and writes that end in doubt."""

import errno
import os
import signal
import subprocess
import sys

import duckdb
import pytest
from shown import cat, locked, refused, shell, table

from support import mounts
from support.process import BSBFS, bsbfs, run, wait_until

FOLDER = "connectivity/inhibition"
LINKS = f"{FOLDER}/connections.csv"
ROW = "0,-1,-1,0,-1,-1"


def test_any_name_without_a_place_is_scratch_beside_a_writable_file(rw, sample):
    folder = rw / FOLDER
    for name in (".connections.csv.swp", "notes.txt", "4913"):
        (folder / name).write_text("scratch\n")
        assert (folder / name).read_text() == "scratch\n" and name in os.listdir(folder)
        with refused(errno.EINVAL):
            (folder / name).rename(rw / LINKS)
        with refused(errno.EPERM):
            (folder / name).rename(folder / "pre_locs.npy")
        (folder / name).unlink()
    for path in (folder / "out/.hidden", rw / "sources/new", rw / "morphologies/cell.asc"):
        with refused(errno.EPERM):
            path.touch()
    with refused(errno.EACCES):
        (folder / "pre_locs.npy").write_bytes(b"")
    with refused(errno.EPERM):
        (rw / LINKS).rename(folder / "old.csv")
    rw.close()
    assert rw.network.read_bytes() == sample.read_bytes()


def test_scratch_that_is_left_is_kept_when_the_mount_ends(mount, network):
    for text, name in [("first", ".notes"), ("second", ".notes.2")]:
        rw = mount(network, "rw", "nosync")
        shell(f"printf {text} > .notes; mkdir -p {FOLDER}/.a/b; cp .notes {FOLDER}/.a/b", rw)
        rw.close()
        for folder in ("", f"{FOLDER}/.a/b/"):
            assert cat(network, f"files/lost+found/{folder}{name}") == text.encode()
        assert f"kept as files/lost+found/{name}" in rw.complaints.read_text()


def test_scratch_that_the_network_cannot_take_is_kept_beside_it(mount, network, tmp_path):
    (tmp_path / "staging").mkdir()
    rw = mount(network, "rw", "timeout_ms=50", f"staging={tmp_path}/staging")
    (rw / ".notes").write_text("precious")
    with locked(network, shared=True):
        rw.close()
    [kept] = (tmp_path / "staging").iterdir()
    assert kept.read_text() == "precious" and str(kept) in rw.complaints.read_text()


def test_rsync_may_delay_its_updates(rw, tmp_path):
    (tmp_path / "connections.csv").write_text("pre,post\n1,2\n")
    run("rsync", "--delay-updates", tmp_path / "connections.csv", rw / FOLDER)
    assert len(table(cat(rw.network, LINKS))) == 1
    assert not [name for name in os.listdir(rw / FOLDER) if name.startswith(".")]


def test_duckdb_saves_over_a_table(rw):
    duckdb.connect().sql(
        f"CREATE TABLE t AS FROM '{rw / LINKS}' LIMIT 10; COPY t TO '{rw / LINKS}'"
    )
    assert len(table(rw / LINKS)) == len(table(cat(rw.network, LINKS))) == 10


@pytest.mark.parametrize("path", [LINKS, "morphologies/spare.swc"])
def test_sed_keeps_a_backup_and_rm_still_fails_for_a_table(rw, path):
    before = (rw / path).read_bytes()
    run("sed", "-i.bak", "$d", rw / path)
    assert (rw / f"{path}.bak").read_bytes() == before != cat(rw.network, path)
    run("rm", rw / LINKS, status=1)


def test_what_jupyter_makes_is_neither_a_morphology_nor_a_set(rw, sample):
    folder = rw / "morphologies"
    (folder / ".ipynb_checkpoints").mkdir()
    assert [entry.is_dir() for entry in os.scandir(folder) if entry.name[0] == "."] == [True]
    for name in (".ipynb_checkpoints/tall-checkpoint.swc", ".~tall.swc"):
        run("cp", "-p", folder / "tall.swc", folder / name)
    with refused(errno.ENOTEMPTY):
        (folder / ".ipynb_checkpoints").rmdir()
    for name in ("placement/.ipynb_checkpoints", "connectivity/.pyramidal_to_pyramidal"):
        with refused(errno.EPERM):
            (rw / name).mkdir()
    bsbfs("add-set", rw.network, ".links", "pyramidal", "pyramidal", status=1)
    bsbfs("mv", rw.network, "morphologies/spare", ".spare", status=1)
    run("rm", "-r", folder / ".ipynb_checkpoints", folder / ".~tall.swc")
    rw.close()
    assert rw.network.read_bytes() == sample.read_bytes()


def test_mv_of_a_table_out_of_the_mount_fails_whoever_else_reads_it(rw, tmp_path):
    script = f"while :; do cat {LINKS} > /dev/null; done"
    with subprocess.Popen(["timeout", "60", "sh", "-c", script], cwd=rw) as reader:
        statuses = {run("mv", rw / LINKS, tmp_path, status=None).returncode for _ in range(40)}
        reader.terminate()
    assert statuses == {1}


def test_rows_that_follow_an_emptying_replace_the_table(rw):
    shell(f": > {LINKS}; echo {ROW} >> {LINKS}; echo {ROW} >> {LINKS}", rw)
    assert len(table(cat(rw.network, LINKS))) == 2


def test_another_programs_emptying_is_not_guessed_at(rw):
    shell(f"/bin/false > {LINKS}", rw, status=1)
    assert "busy" in shell(f"echo {ROW} >> {LINKS}", rw, status=1).stderr
    assert len(table(rw / LINKS)) == 300
    shell(f"echo {ROW} >> {LINKS}", rw)
    shell(f"! echo bad > {LINKS}; echo {ROW} >> {LINKS}", rw)
    assert len(table(cat(rw.network, LINKS))) == 302


def test_a_daemon_that_cannot_see_a_writer_stores_no_unfinished_row(network, tmp_path):
    mounts.require_fuse()
    contained = ["unshare", "--pid", "--fork", "--kill-child=TERM"]
    if run(*contained, "true", status=None).returncode:
        pytest.skip("no PID namespaces")
    (folder := tmp_path / "mnt").mkdir()
    # LeakSanitizer needs a /proc of its own namespace.
    env = {**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}
    command = [*contained, BSBFS, network, folder, "-f", "-o", "rw,nosync"]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE) as daemon:
        try:
            wait_until(lambda: mounts.is_mounted(folder))
            script = (
                f"import os; file = open('{LINKS}', 'ab', 0)\n"
                "file.write(b'pre,post\\n1,2\\n3,1'); os.kill(os.getpid(), 9)"
            )
            run(sys.executable, "-c", script, cwd=folder, status=-signal.SIGKILL)
            shell(f"/bin/echo {ROW} >> {LINKS}", folder)
        finally:
            mounts.unmount(folder)
        assert b"may have been killed" in daemon.communicate(timeout=30)[1]
    assert len(table(cat(network, LINKS))) == 302
