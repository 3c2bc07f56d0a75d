"""A write is stored or refused, never lost: closes, signals, a busy network and SIGTERM."""

import errno
import mmap
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from shown import cat, contents, is_waiting, locked, put, refused, shell, table

from support.process import bsbfs, run, wait_until

CELLS = "placement/unplaced/cells.csv"
LINKS = "connectivity/silent/connections.csv"
APPEND = os.O_WRONLY | os.O_APPEND


def heights(text):
    return [float(row["z"]) for row in table(text)]


def close_a_copy(fd):
    os.close(os.dup(fd))


@pytest.mark.parametrize("call", [os.fsync, close_a_copy])
@pytest.mark.parametrize("path", ["files/new", CELLS])
def test_data_is_still_owed_after_a_commit_that_failed(mount, network, path, call):
    mounted = mount(network, "rw", "timeout_ms=20")
    fd = os.open(mounted / path, APPEND | os.O_CREAT)
    os.write(fd, b"x,y,z\n1,2,3\n")
    with locked(network):
        for _ in range(2):
            with refused(errno.EBUSY):
                call(fd)
    os.close(fd)
    assert heights(cat(network, path)) == heights(mounted / path) == [3]


def test_what_the_last_close_refused_is_reported_and_never_turns_up(mount, network, sample):
    mounted = mount(network, "rw", "timeout_ms=20")
    fd = os.open(mounted / CELLS, APPEND)
    os.write(fd, b"x,y,z\n1,2,3\n")
    with locked(network), refused(errno.EBUSY):
        os.close(fd)
    [loss] = wait_until(mounted.losses)
    assert loss.startswith(f"{CELLS}: not stored: busy") and loss in mounted.errors()
    assert network.read_bytes() == sample.read_bytes()


def test_loss_says_that_an_earlier_close_has_stored_a_part(rw):
    shell(f"{{ /bin/echo 'x,y,z\n1,2,3'; /bin/echo bad; }} > {CELLS}", rw, status=1)
    [loss] = wait_until(rw.losses)
    assert "line 3" in loss and "an earlier close" in loss
    assert heights(rw / CELLS) == [3]


def test_row_that_goes_on_after_a_close_is_stored_once_and_whole(rw, elsewhere):
    with open(rw / CELLS, "ab", buffering=0) as file:
        for piece, stored in [(b"x,y,z\n2,2,3", [3]), (b"40", [340]), (b"\n1,1,1", [1, 340])]:
            file.write(piece)
            close_a_copy(file.fileno())
            assert heights(elsewhere(cat, rw.network, CELLS)) == stored
    assert len(table(rw / "placement/unplaced/chunks.csv")) == 2
    bsbfs("check", rw.network)


@pytest.mark.parametrize("start, end", [("labels\n1,1,1,le", "ft"), ("w\n1,1,1,4", "2")])
def test_row_that_a_close_has_cut_leaves_no_trace(mount, rw, tmp_path, start, end):
    whole = mount(shutil.copyfile(rw.network, tmp_path / "whole.hdf5"), "rw", "nosync")
    shell(f"printf 'x,y,z,{start}{end}' >> {CELLS}", whole)
    shell(f"{{ /bin/printf 'x,y,z,{start}'; /bin/printf {end}; }} >> {CELLS}", rw)
    assert contents(rw) == contents(whole)


def test_row_cannot_go_on_once_another_program_has_built_on_it(rw, elsewhere):
    fd = os.open(rw / CELLS, APPEND)
    os.write(fd, b"x,y,z\n2,2,3")
    close_a_copy(fd)
    elsewhere(put, rw.network, CELLS, "x,y,z\n1,1,1\n", "--append")
    for call in (lambda: os.write(fd, b"4\n"), lambda: os.close(fd)):
        with refused(errno.ESTALE):
            call()
    assert "a close has stored its first part" in rw.errors()
    assert heights(rw / CELLS) == [3, 1]


def test_replacement_in_parts_keeps_the_columns_that_one_in_a_piece_keeps(rw):
    put(rw.network, CELLS, "x,y,z,labels,w\n1,1,1,a,7\n2,2,2,b,8\n")
    shell(f"{{ /bin/echo id,x,y,z; /bin/echo 0,1,1,5; /bin/echo 1,2,2,6; }} > {CELLS}", rw)
    assert [(row["z"], row["labels"], row["w"]) for row in table(rw / CELLS)] == [
        ("5.0", "a", "7"),
        ("6.0", "b", "8"),
    ]


@pytest.mark.parametrize("options", [[], ["direct_io"]])
@pytest.mark.parametrize("path", ["files/new", CELLS])
def test_synchronous_write_is_stored_when_it_returns(mount, network, elsewhere, path, options):
    fd = os.open(mount(network, "rw", "nosync", *options) / path, APPEND | os.O_CREAT | os.O_SYNC)
    rest = b"x,y,z\n" + b"1.25,2.25,3.25\n" * 100_000
    while rest:
        rest = rest[os.write(fd, rest) :]
    assert heights(elsewhere(cat, network, path)) == [3.25] * 100_000
    os.close(fd)


def test_temporary_file_that_is_renamed_while_open_loses_nothing(rw):
    with open(rw / f"{CELLS}.tmp", "wb", buffering=0) as file:
        file.write(b"x,y,z\n1,1,1\n")
        os.rename(file.name, rw / CELLS)
        file.write(b"2,2,2\n")
    assert heights(rw / CELLS) == [1, 2]


def test_writer_with_threads_that_exits_without_closing_was_not_killed(rw):
    script = f"""if True:
        import os, threading, time
        for _ in range(8):
            threading.Thread(target=time.sleep, args=[60]).start()
        os.write(os.open("{CELLS}", os.O_WRONLY | os.O_APPEND), b"x,y,z\\n1,2,3")
        os._exit(0)
    """
    for _ in range(10):
        run(sys.executable, "-c", script, cwd=rw)
    assert heights(rw / CELLS) == [3] * 10


def test_killed_child_that_wrote_nothing_holds_nothing_back(rw):
    with open(rw / CELLS, "wb", buffering=0) as file:
        child = subprocess.Popen(["sleep", "60"], stdout=file)
        file.write(b"x,y,z\n1,2,3")
        child.kill()
        child.wait()
    assert heights(rw / CELLS) == [3]


def has_announced_a_write(network):
    """A writer that waits for the file says so by a lock on one far byte."""
    inode = f":{os.stat(network).st_ino} {1 << 62} "
    return inode in Path("/proc/locks").read_text()


def append_beside_a_reader(mounted, *program):
    """Starts a shell whose close has to wait for the network."""
    writer = subprocess.Popen(
        program or ["bash", "-c", f"trap : USR1; printf 'x,y,z\\n5,5,5\\n' >> {mounted / CELLS}"],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: has_announced_a_write(mounted.network))
    return writer


@pytest.mark.parametrize("number", [signal.SIGCHLD, signal.SIGUSR1, signal.SIGTSTP])
def test_harmless_signal_leaves_a_waiting_write_alone(mount, network, number):
    mounted = mount(network, "rw", "timeout_ms=600000")
    with locked(network, shared=True):
        writer = append_beside_a_reader(mounted)
        writer.send_signal(number)
        with pytest.raises(subprocess.TimeoutExpired):
            writer.wait(0.2)
        assert is_waiting(writer)
    writer.send_signal(signal.SIGCONT)
    assert writer.wait(20) == 0
    assert heights(cat(network, CELLS)) == [5]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_fatal_signal_ends_a_wait_and_the_data_follows(mount, network, number):
    mounted = mount(network, "rw", "timeout_ms=600000")
    script = f"import pathlib; pathlib.Path('{mounted}/files/new').write_text('kept')"
    with locked(network, shared=True):
        writer = append_beside_a_reader(mounted, sys.executable, "-c", script)
        for sent in (signal.SIGTSTP, signal.SIGCONT, number):
            writer.send_signal(sent)
        assert writer.wait(20) == -number
    assert (mounted / "files/new").read_text() == "kept"
    mounted.close()
    assert cat(network, "files/new") == b"kept"


def test_timer_does_not_restart_the_pass_for_a_size(mount, network):
    put(network, CELLS, b"x,y,z\n" + b"1.2345678,2.3456789,3.4567891\n" * 300_000)
    script = f"""if True:
        import ctypes, signal
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
        found = ctypes.CDLL(None).access(b"{CELLS}", 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        raise SystemExit(found)
    """
    run(sys.executable, "-c", script, cwd=mount(network))


def test_sigterm_stores_what_is_whole_and_reports_the_rest(rw):
    written = {
        "files/half": (os.O_WRONLY | os.O_CREAT, b"half"),
        CELLS: (APPEND, b"x,y,z\n1,1,1\n2,2,2"),
        LINKS: (os.O_WRONLY | os.O_TRUNC, b"pre,post\n1,2\n"),
        "config.json": (os.O_WRONLY | os.O_TRUNC, b'{"name": '),
        "config.json~": (os.O_WRONLY | os.O_CREAT, b"backup"),
    }
    descriptors = [os.open(rw / path, flags) for path, (flags, _) in written.items()]
    for fd, (_, data) in zip(descriptors, written.values(), strict=True):
        os.write(fd, data)
    with open(rw / "files/blob.bin", "r+b") as file:
        mapped = mmap.mmap(file.fileno(), 0)
    mapped[:5] = b"HELLO"
    rw.close()
    for fd in descriptors:
        with refused(errno.ENOTCONN):
            os.close(fd)
    assert cat(rw.network, "files/half") == b"half"
    assert cat(rw.network, "files/blob.bin").startswith(b"HELLO")
    assert heights(cat(rw.network, CELLS)) == [1]
    assert len(table(cat(rw.network, LINKS))) == 1
    lost = sorted(loss.split(": ")[0] for loss in rw.losses())
    assert lost == ["config.json", CELLS]
    assert cat(rw.network, "files/lost+found/config.json~") == b"backup"


def test_calls_that_cannot_have_their_effect_fail(rw, sample):
    cells = rw / "placement/pyramidal/cells.csv"
    for call in (
        lambda: os.truncate(cells, 5),
        lambda: os.truncate(cells, 0),
        cells.unlink,
        lambda: os.chown(rw / "files/notes.txt", 12345, -1),
        lambda: cells.with_name("position.npy").chmod(0o600),
    ):
        with refused(errno.EPERM):
            call()
    with refused(errno.ENOTSUP):
        os.setxattr(rw / "config.json", "user.bsb.meta", b"{}")
    run("truncate", "-s", "0", cells, status=1)
    run("rm", "-f", cells, status=1)
    with tempfile.TemporaryDirectory() as outside:
        run("mv", cells, outside, status=1)
    assert rw.network.read_bytes() == sample.read_bytes()


def test_two_files_never_share_an_inode_number(rw):
    folder = rw / "placement/pyramidal"
    run("sed", "-i~", "s/,deep,/,buried,/", folder / "cells.csv")
    held = []
    for name in "abc":
        (rw / "files/next").write_text(name)
        held.append(os.open(rw / "files/next", os.O_RDONLY))
        (rw / "files/next").rename(rw / "files" / name)
    (rw / "files/a").unlink()
    (rw / "files/a").write_text("again")
    (rw / "files/next").write_text("last")
    numbers = [path.stat().st_ino for path in [*folder.iterdir(), *(rw / "files").iterdir()]]
    numbers.append(os.fstat(held[0]).st_ino)
    assert (folder / "cells.csv~").exists() and len(set(numbers)) == len(numbers)
    assert os.fstat(held[1]).st_ino == (rw / "files/b").stat().st_ino
    for fd in held:
        os.close(fd)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
@pytest.mark.parametrize(
    "mode, owner, member, other",
    [(0o600, "rw", "", ""), (0o640, "rw", "r", ""), (0o464, "r", "rw", "r")],
)
def test_other_users_may_do_what_the_network_file_lets_them(
    mount, network, mode, owner, member, other
):
    mounted = mount(network, "rw", "nosync", "allow_other")
    (mounted / "files/notes.txt").chmod(0o006)
    os.chown(network, 1234, 5678)
    network.chmod(mode)
    wait_until(lambda: mounted.path.stat().st_uid == 1234)
    root = os.open(mounted, os.O_PATH)

    def may(user, group):
        def can(command):
            ids = {"user": user, "group": group, "extra_groups": [], "pass_fds": [root]}
            return (
                run("sh", "-c", f"M=/dev/fd/{root}; {command}", status=None, **ids).returncode == 0
            )

        reads = {can(f"cat $M/{path}") for path in (CELLS, "files/notes.txt", ".bsbfs/errors.log")}
        writes = {can(f"echo >> $M/{path}") for path in (CELLS, "files/notes.txt", f"files/{user}")}
        assert len(reads) == len(writes) == 1
        return "r" * reads.pop() + "w" * writes.pop()

    wait_until(lambda: (mounted / "files/notes.txt").stat().st_uid == 1234)
    assert [may(1234, 1), may(2, 5678), may(3, 1)] == [owner, member, other]
    os.close(root)
