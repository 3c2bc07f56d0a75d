"""Writers on different nodes take turns, and a dead one blocks nobody."""

import fcntl
import os
import shutil
import signal
import struct
import tempfile
from pathlib import Path

import h5py
import pytest
from nodes import NEW, OLD, Cluster, findings, frozen, kill, resume

from engine.driver import OVERWRITE, Refused
from support.process import BUILD, bsbfs, run, wait_until

PAIRS = [
    ("nfs", "nfs"),
    ("nfs", "local"),
    ("local", "nfs"),
    ("gpfs", "gpfs"),
    ("localflock", "localflock"),
    ("noflock", "noflock"),
    ("local", "beegfs"),
    ("beegfs", "local"),
    ("local", "unlocked"),
    ("unlocked", "local"),
]
# A commit syncs its journal, its token, its pages, and the end of the token.
TAIL_WRITTEN, HALF_COMMITTED = "sync 1", "sync 3"
STEPS = ["write 1", TAIL_WRITTEN, "sync 2", HALF_COMMITTED, "sync 4"]


def refused(status, words=""):
    return pytest.raises(Refused, match=f"{status}: .*{words}")


@pytest.mark.parametrize("pause", [TAIL_WRITTEN, HALF_COMMITTED])
@pytest.mark.parametrize("job_fs, other_fs", PAIRS)
def test_nothing_touches_the_file_while_another_node_commits(cluster, job_fs, other_fs, pause):
    job = cluster.storing("job", job_fs, pause)
    before = cluster.path.read_bytes(), cluster.journal.read_bytes()
    other = cluster.node("login", other_fs, timeout_ms=20)
    for call in (other.scope_write, other.network_recover, other.network_remove):
        with refused("EBUSY"):
            call()
    with refused("EBUSY"):
        other.network_create(flags=OVERWRITE)
    with refused("EBUSY"):
        other.network_move(path=cluster.folder / "moved")
    for command in (["check", "--repair"], ["compact"]):
        options = {"env": cluster.env("login", other_fs), "status": None}
        assert "busy" in bsbfs(*command, cluster.path, "-o", "timeout_ms=0", **options).stderr
    assert (cluster.path.read_bytes(), cluster.journal.read_bytes()) == before

    other.open(cluster.path, timeout_ms=60_000).send("file_store", name="login", content=OLD)
    resume(job)
    other.receive()
    assert cluster.files() == {"first": OLD, "job": NEW, "login": OLD}


@pytest.mark.parametrize("link_to", ["file", "folder"])
def test_a_local_writer_sees_a_claim_through_a_symbolic_link(cluster, link_to):
    job = cluster.storing("job", "noflock", TAIL_WRITTEN)
    link = cluster.folder / "link"
    link.symlink_to(cluster.path if link_to == "file" else cluster.folder)
    other = cluster.node("login", "local")
    other.open(link if link_to == "file" else link / cluster.path.name, timeout_ms=20)
    with refused("EBUSY", f"process {job.process.pid} on job"):
        other.scope_write()
    resume(job)
    link.unlink()


@pytest.mark.parametrize("fs", ["gpfs", "localflock", "noflock", "beegfs"])
def test_many_nodes_write_at_once_and_lose_nothing(cluster, fs):
    nodes = [cluster.node(f"node{number // 2}", fs) for number in range(4)]
    names = [[f"{number}-{turn}" for turn in range(20)] for number in range(4)]
    for node, own in zip(nodes, names, strict=True):
        for name in own:
            node.send("file_store", name=name, content=name.encode() * 100)
    for node in nodes * 20:
        node.receive()
    stored = {name: name.encode() * 100 for own in names for name in own}
    assert cluster.files() == {"first": OLD, **stored}


def test_a_slow_writer_keeps_its_claim_and_is_named(cluster):
    job = cluster.storing("job", "localflock", HALF_COMMITTED)
    with refused("EBUSY", f"process {job.process.pid} on job after 6500 ms"):
        cluster.node("login", "localflock", timeout_ms=6500).network_recover()
    assert findings(cluster.path, env=cluster.env("login", "localflock")) == []
    resume(job)
    assert cluster.files() == {"first": OLD, "job": NEW}


def test_the_next_job_outwaits_a_dead_one_within_the_default_timeout(cluster):
    kill(cluster.storing("job", "localflock", HALF_COMMITTED))
    cluster.node("next", "localflock", timeout_ms=10_000).file_store(name="next", content=OLD)
    assert cluster.files() == {"first": OLD, "next": OLD}


@pytest.mark.parametrize("pause", STEPS)
@pytest.mark.parametrize("fs", ["gpfs", "noflock", "local"])
def test_a_writer_that_died_on_this_node_costs_no_wait_and_no_copy(cluster, fs, pause):
    inode = cluster.path.stat().st_ino
    kill(cluster.storing("job", fs, pause))
    cluster.node("job", fs, timeout_ms=0).file_store(name="next", content=OLD)
    assert cluster.files() == {"first": OLD, "next": OLD} | ({"job": NEW} if "4" in pause else {})
    assert cluster.path.stat().st_ino == inode


def test_a_writer_that_died_on_this_disk_costs_nothing_after_a_restart_either(cluster):
    """Nor in another container: its process number means nothing there, but its lock is free."""
    inode = cluster.path.stat().st_ino
    kill(cluster.storing("before", "local", HALF_COMMITTED))
    cluster.node("after", "local", timeout_ms=0).file_store(name="next", content=OLD)
    assert cluster.files() == {"first": OLD, "next": OLD}
    assert cluster.path.stat().st_ino == inode


def test_a_writer_that_died_as_it_gave_up_its_claim_blocks_nobody_on_beegfs(cluster):
    cluster.claim.mkdir()
    cluster.node("next", "beegfs", timeout_ms=0).file_store(name="next", content=OLD)
    assert cluster.files() == {"first": OLD, "next": OLD}


@pytest.mark.parametrize(
    "lease, call", [(fcntl.F_RDLCK, "scope_write"), (fcntl.F_WRLCK, "scope_read")]
)
def test_a_kernel_lease_is_waited_for(cluster, lease, call):
    """A file server holds one for a client that has cached the file."""
    with open(cluster.path) as held:
        fcntl.fcntl(held, fcntl.F_SETSIG, signal.SIGWINCH)  # which is ignored
        fcntl.fcntl(held, fcntl.F_SETLEASE, lease)
        with refused("EBUSY", "still locked"):
            getattr(cluster.node("hasty", "local", timeout_ms=20), call)()
        cluster.local.send(call)
    cluster.local.receive()
    cluster.local.scope_end()


@pytest.mark.parametrize("fs", ["localflock", "local"])
def test_repair_undoes_the_commit_of_a_dead_node_and_says_so(cluster, fs):
    cluster.path.chmod(0o640)
    kill(cluster.storing("job", "nfs", HALF_COMMITTED))
    cluster.age_claim()
    env = cluster.env("login", fs)
    assert b"cut short on another host" in bsbfs("check", cluster.path, env=env, status=1).stdout
    assert b"repaired" in bsbfs("check", cluster.path, "--repair", env=env).stdout
    assert cluster.files() == {"first": OLD}
    assert cluster.path.stat().st_mode & 0o777 == 0o640


def test_repair_waits_to_see_whether_a_commit_without_a_claim_goes_on(cluster):
    """Earlier releases make none on a local disk."""
    job = cluster.storing("job", "local", HALF_COMMITTED)
    shutil.rmtree(cluster.claim)
    login = cluster.node("login", "noflock", pause="read 40")
    login.send("network_recover")
    wait_until(login.gate.exists)
    with refused("EBUSY", "may or may not"):
        resume(job)
    resume(login)
    assert cluster.files() == {"first": OLD, "job": NEW}


@pytest.mark.parametrize("pause", STEPS)
def test_a_frozen_writer_that_was_taken_for_dead_can_do_no_harm(cluster, pause):
    job = cluster.storing("job", "localflock", pause)
    with frozen(job):
        cluster.age_claim()
        # The copy is synced first, so the successor stops with its own commit half done.
        successor = cluster.storing("next", "localflock", "sync 4")
    before = cluster.path.read_bytes(), cluster.journal.read_bytes()
    with refused("EBUSY", "took this writer for dead") as refusal:
        resume(job)
    assert (cluster.path.read_bytes(), cluster.journal.read_bytes()) == before
    resume(successor)
    files = cluster.files()
    assert files.pop("job", None) is None or "may or may not" in str(refusal.value)
    assert files == {"first": OLD, "next": NEW}


@pytest.mark.parametrize("fs", ["nfs", "gpfs"])
def test_a_frozen_writer_keeps_the_file_where_its_lock_reaches(cluster, fs):
    job = cluster.storing("job", fs, HALF_COMMITTED)
    with frozen(job):
        cluster.age_claim()
        with refused("EBUSY"):
            cluster.node("login", fs, timeout_ms=50).network_recover()
    resume(job)
    assert cluster.files() == {"first": OLD, "job": NEW}


def test_of_two_who_find_a_claim_dead_only_one_gets_it(cluster):
    kill(cluster.storing("job", "noflock", HALF_COMMITTED))
    cluster.age_claim()
    slow = cluster.node("slow", "noflock", timeout_ms=0, pause="rename 1")
    slow.send("scope_write")
    wait_until(slow.gate.exists)
    quick = cluster.storing("quick", "noflock", "sync 1")
    with refused("EBUSY"):
        resume(slow)
    resume(quick)
    assert cluster.files() == {"first": OLD, "quick": NEW}


@pytest.mark.parametrize("ending", ["killed", "over quota"])
def test_the_copy_is_still_owed_when_its_writer_fails(cluster, ending):
    job = cluster.storing("job", "noflock", "write 1")
    with frozen(job):
        cluster.age_claim()
        if ending == "killed":
            kill(cluster.storing("next", "noflock", "sync 1"))
            next(cluster.folder.glob("*-new-*")).unlink()
        else:
            with refused("ENOSPC", "quota.*remove the directory"):
                cluster.node("next", "noflock", quota=1).scope_write()
        cluster.node("next", "noflock", timeout_ms=1000).file_store(name="next", content=OLD * 9)
    with refused("EBUSY"):
        resume(job)
    assert cluster.files() == {"first": OLD, "next": OLD * 9}


@pytest.mark.parametrize("call", ["network_remove", "network_create", "network_move"])
def test_a_dead_claim_goes_with_its_network(cluster, call):
    kill(cluster.storing("job", "localflock", TAIL_WRITTEN))
    cluster.age_claim()
    getattr(cluster.node("next", "localflock"), call)(path=cluster.scratch / "to", flags=OVERWRITE)
    assert not list(cluster.folder.glob("*claim*"))


@pytest.mark.parametrize("stranger", ["n.hdf5-claim", "n.hdf5-claim/notes.txt"])
def test_a_file_in_the_claims_place_is_kept(cluster, stranger):
    (cluster.folder / stranger).parent.mkdir(exist_ok=True)
    (cluster.folder / stranger).write_text("mine")
    with refused("EEXIST", "in the way"):
        cluster.node("job", "gpfs").scope_write()
    assert (cluster.folder / stranger).read_text() == "mine"


@pytest.mark.parametrize("fs", ["noflock", "local", "beegfs"])
def test_a_forked_child_is_refused_its_parents_scope_and_opens_its_own(cluster, fs):
    env = cluster.env("job", fs) | {"LSAN_OPTIONS": "detect_leaks=0"}  # the child keeps what it got
    run(BUILD / "tests/cluster/forker", cluster.path, env=env)
    assert cluster.local.placement_count(type="cell") == 4000
    assert cluster.files() == {"first": OLD}


@pytest.fixture
def open_cluster():
    """In a folder that other users can reach, with programs that they can run."""
    if os.geteuid() != 0:
        pytest.skip("only root can act as other users")
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o755)
        for program in (*BUILD.glob("libbsbstore.so*"), BUILD / "bsbfs"):
            shutil.copy(program, scratch)
        made = Cluster(Path(scratch))
        made.path.chmod(0o666)
        yield made
        made.close()


def as_nobody(cluster, *arguments, **options):
    env = {"HDF5_USE_FILE_LOCKING": "FALSE"}
    program = cluster.scratch / "bsbfs"
    return run(program, *arguments, user=65534, group=65534, extra_groups=[], env=env, **options)


def test_another_user_takes_over_a_dead_claim(open_cluster):
    open_cluster.folder.chmod(0o777)
    kill(open_cluster.storing("job", "noflock", HALF_COMMITTED))
    open_cluster.age_claim()
    as_nobody(open_cluster, "put", open_cluster.path, "files/next", "-", input=OLD)
    assert open_cluster.files() == {"first": OLD, "next": OLD}


def test_a_user_on_the_access_control_list_takes_over_a_dead_claim(open_cluster):
    open_cluster.folder.chmod(0o777)
    owner, user, group, mask, others = (
        (1, 6, -1),
        (2, 6, 65534),
        (4, 0, -1),
        (16, 6, -1),
        (32, 0, -1),
    )
    entries = b"".join(struct.pack("<HHi", *entry) for entry in (owner, user, group, mask, others))
    os.setxattr(open_cluster.path, "system.posix_acl_access", struct.pack("<I", 2) + entries)
    kill(open_cluster.storing("job", "local", HALF_COMMITTED))
    open_cluster.age_claim()
    as_nobody(open_cluster, "put", open_cluster.path, "files/next", "-", input=OLD)
    assert open_cluster.files() == {"first": OLD, "next": OLD}


def test_a_folder_that_is_not_ours_can_be_read_but_not_written(open_cluster):
    put = as_nobody(open_cluster, "put", open_cluster.path, "files/no", "-", input=OLD, status=1)
    assert "-claim: Permission denied" in put.stderr
    kill(open_cluster.storing("job", "noflock", HALF_COMMITTED))
    assert as_nobody(open_cluster, "cat", open_cluster.path, "files/first").stdout == OLD


def append_with_h5py(path):
    with h5py.File(path, "a", locking=False) as file:
        file["theirs"] = list(range(5000))


def replace(path):
    os.replace(shutil.copy(path, path.with_name("other")), path)


def cut_tail(path):
    os.truncate(path, path.stat().st_size - 5000)


@pytest.mark.parametrize("writes_on", [False, True])
@pytest.mark.parametrize("fs", ["local", "nfs"])
@pytest.mark.parametrize("meddle", [cut_tail, replace, os.unlink, append_with_h5py])
def test_a_commit_fails_if_somebody_has_meddled_with_the_file(cluster, meddle, fs, writes_on):
    job = cluster.node("job", fs, names=1)
    job.scope_write()
    job.file_store(name="job", content=NEW)
    meddle(cluster.path)
    with refused("(EBUSY|EABORTED)", "another program"):
        try:
            if writes_on:
                job.file_store(name="more", content=NEW)
        finally:
            job.scope_end()
    if meddle is append_with_h5py:
        with h5py.File(cluster.path, "a") as file:
            assert list(file.pop("theirs")) == list(range(5000))
    if meddle is not os.unlink:
        cluster.local.network_recover()
        assert cluster.files() == {"first": OLD}


@pytest.mark.parametrize("pause", [TAIL_WRITTEN, HALF_COMMITTED])
def test_a_tail_that_is_cut_during_the_commit_undoes_it(cluster, pause):
    job = cluster.storing("job", "gpfs", pause)
    cut_tail(cluster.path)
    with refused("EBUSY", "shorter"):
        resume(job)
    assert cluster.files() == {"first": OLD}


def test_a_writer_that_waited_follows_a_replaced_file_despite_its_name_cache(cluster):
    waiter = cluster.node("job", "nfs", names=1)
    with cluster.local.reading():
        waiter.send("file_store", name="job", content=OLD)
        opened = Path(f"/proc/{waiter.process.pid}/fd")
        wait_until(
            lambda: any(os.path.realpath(fd) == str(cluster.path) for fd in opened.iterdir())
        )
        replace(cluster.path)
    waiter.receive()
    assert cluster.files() == {"first": OLD, "job": OLD}


@pytest.mark.parametrize("fs", ["nfs", "local"])
def test_every_failed_close_fails_a_commit_that_does_not_sync(cluster, fs):
    """Of the tail, the journal, the token, the pages, and the end of the token."""
    for close in range(1, 6):
        with refused("ENOSPC", "quota"):
            cluster.node("job", fs, quota=close).file_store(name="job", content=NEW)
        cluster.node("job", fs).network_recover()
        assert cluster.files() == {"first": OLD}
    cluster.node("job", fs, quota=6).file_store(name="job", content=NEW)


def test_a_failed_close_fails_create_copy_and_compact(cluster):
    job = cluster.node("job", "nfs", quota=1)
    with refused("ENOSPC", "quota"):
        job.network_create(flags=OVERWRITE)
    with refused("ENOSPC", "quota"):
        job.network_copy(path=cluster.folder / "copy")
    env = cluster.env("job", "nfs", quota=1)
    assert "quota" in bsbfs("compact", cluster.path, "-o", "nosync", env=env, status=1).stderr
    assert cluster.files() == {"first": OLD}


def test_a_disk_too_full_for_a_claim_is_still_rolled_back_and_cleared(cluster):
    kill(cluster.storing("job", "local", HALF_COMMITTED))
    shutil.rmtree(cluster.claim)
    full = cluster.node("job", "local", full=1)
    with refused("ENOSPC", "claim"):
        full.scope_write()
    assert cluster.files() == {"first": OLD}
    full.network_remove()
    assert not list(cluster.folder.iterdir())
