"""Whatever happens to a commit or to a recovery, the next open finds the old or the new network."""

import io
import json
import os
import random
import shutil
import struct
import subprocess
from itertools import takewhile
from pathlib import Path

import compare
import h5py
import numpy as np
import pytest
from compare import assert_same, difference, refused, unchanged
from driver import OVERWRITE, READ_ONLY, Died, Engine, Refused

from support.process import BUILD, share

SECTOR = 512
TOKEN = slice(8, 24)
SECRET = b"private!" * 4000


def raw(path):
    """Without the etags, which are drawn at random each time that a change is made."""
    return {name: value for name, value in compare.raw(path).items() if not name.endswith("@etag")}


def write_old(engine):
    engine.network_create()
    with engine.writing():
        engine.placement_create(type="cell")
        engine.connectivity_create(tag="loop", pre="cell", post="cell")
        engine.placement_append(type="cell", positions=np.arange(90.0))
        engine.connect(tag="loop", pre_locs=[[1, 2, 3]] * 9, post_locs=[[4, 5, 6]] * 9)
        engine.file_store(name="kept", content=b"old" * 3000, mtime=1)
        engine.file_store(name="last", size=9_000, mtime=1)
    # Its new bytes come last in the file, which gets shorter without them.
    engine.file_store(name="last", size=20_000, mtime=1, flags=OVERWRITE)


def grow(engine):
    with engine.writing():
        engine.placement_append(type="cell", positions=-np.arange(30.0))
        engine.placement_label(type="cell", labels=["new"], rows=[3, 35])
        engine.connect(tag="loop", pre_locs=[[39, 0, 0]], post_locs=[[7, 0, 0]])
        engine.file_store(name="kept", content=b"new" * 3000, mtime=2, flags=OVERWRITE)


def shrink(engine):
    engine.file_remove(name="last")


def move_into_spare_space(engine):
    """Fills the space of the file that `leave_spare_space` removed, and gives up other space."""
    with engine.writing():
        engine.file_store(name="filler", content=b"fill" * 3500, mtime=2)
        engine.file_remove(name="second")


def remove_secret(engine):
    engine.file_remove(name="secret")


def remove_last_secret(engine):
    """The file gets shorter without it."""
    engine.file_remove(name="secret")


def leave_spare_space(engine):
    for name in ("first", "between", "second", "end"):
        engine.file_store(name=name, size=20_000, mtime=1)
    engine.file_remove(name="first")


class Scene:
    """A network, one change to it, and what it holds before and after."""

    def __init__(self, folder, change):
        self.change = change
        self.folder = folder.resolve() / "disk"
        self.path = self.folder / "n.hdf5"
        self.journal = self.folder / "n.hdf5-journal"
        self.folder.mkdir()
        self.engine = Engine().open(self.path)
        write_old(self.engine)
        if change is move_into_spare_space:
            leave_spare_space(self.engine)
        if change in (remove_secret, remove_last_secret):
            self.engine.file_store(name="secret", content=SECRET, mtime=1)
        if change is remove_secret:
            self.engine.file_store(name="behind", size=40_000, mtime=1)
        self.start = self.files()
        self.old, self.old_raw = self.engine.dump(), raw(self.path)
        self.steps = self.trace(change)
        self.new, self.new_raw = self.engine.dump(), raw(self.path)
        assert difference(self.old, self.new)
        self.restore(self.start)

    def files(self):
        """Without the claim that a killed writer leaves."""
        return {path: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}

    def restore(self, files):
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        for path, content in files.items():
            path.write_bytes(content)

    def run(self, action, flags=0, **fault):
        """Gives "OK", "killed" or the refusal."""
        env = {f"FAULT_{name.upper()}": value for name, value in fault.items()}
        env |= {"LD_PRELOAD": BUILD / "tests/engine/preload_faults.so", "FAULT_FOLDER": self.folder}
        if "reads" in fault:
            env["LSAN_OPTIONS"] = "detect_leaks=0"  # HDF5 leaks when it cannot load a header
        engine = Engine(env).open(self.path, flags)
        outcome = "OK"
        try:
            action(engine)
        except Died:
            outcome = "killed"
        except Refused as refusal:
            outcome = refusal
        assert engine.close() == (-9 if outcome == "killed" else 0)
        return outcome

    def trace(self, action, **fault):
        log = self.folder.parent / "log"
        log.unlink(missing_ok=True)
        assert self.run(action, log=log, **fault) == "OK"
        lines = (line.split("\t") for line in log.read_text().splitlines())
        return [(kind, Path(path), int(at), bytes.fromhex(data)) for kind, path, at, data in lines]

    def is_marked(self):
        return self.path.read_bytes()[TOKEN].startswith(b"\xffbsb")

    def cut_short(self):
        """Kills the writer just before it would have ended the commit."""
        writes = [step[:2] == ("write", self.path) for step in self.steps]
        assert self.run(self.change, kind="kill", step=np.flatnonzero(writes)[-1] + 1) == "killed"
        assert self.is_marked()

    def verdict(self):
        """Says "old" or "new", after making sure that readers, h5py and a recovery all agree."""
        before = self.files()
        found = self.engine.dump()
        verdict = "new" if difference(found, self.old) else "old"
        expected = getattr(self, verdict + "_raw")
        assert_same(found, getattr(self, verdict))
        if self.is_marked():
            for mode in ("r", "a"):
                with pytest.raises(OSError, match="bad superblock version number"):
                    h5py.File(self.path, mode)
        else:
            assert_same(raw(self.path), expected)
        assert self.files() == before
        self.engine.network_recover()
        assert_same(raw(self.path), expected)
        assert list(self.folder.iterdir()) == [self.path]
        if self.change in (remove_secret, remove_last_secret):
            assert (SECRET[:16] in self.path.read_bytes()) == (verdict == "old")
        return verdict


@pytest.fixture
def scene(request, tmp_path):
    made = Scene(tmp_path, getattr(request, "param", grow))
    yield made
    assert made.engine.close() == 0


each_change = pytest.mark.parametrize(
    "scene", [grow, shrink, move_into_spare_space, remove_secret, remove_last_secret], indirect=True
)


def recover(engine):
    engine.network_recover()


@pytest.mark.parametrize(
    "scene, kind",
    [
        (grow, "kill"),
        (shrink, "torn"),
        (move_into_spare_space, "torn"),
        (remove_secret, "torn"),
        (remove_last_secret, "kill"),
    ],
    indirect=["scene"],
)
def test_killed_writer_leaves_old_or_new(scene, kind):
    kinds = {step[0] for step in scene.steps}
    assert kinds >= {"write", "sync", "unlink"} and (
        scene.change is not shrink or "truncate" in kinds
    )
    verdicts = []
    for step in range(len(scene.steps)):
        scene.restore(scene.start)
        assert scene.run(scene.change, kind=kind, step=step + 1) == "killed"
        verdicts.append(scene.verdict())
    assert verdicts[0] == "old" and verdicts[-1] == "new"
    assert verdicts == sorted(verdicts, reverse=True)


@pytest.mark.parametrize("kind", ["kill", "EIO"])
def test_recovery_survives_its_own_failure(scene, kind):
    scene.cut_short()
    crashed = scene.files()
    for step in range(len(scene.trace(recover))):
        scene.restore(crashed)
        scene.run(recover, kind=kind, step=step + 1)
        assert scene.verdict() == "old"


@pytest.mark.parametrize("scene", [move_into_spare_space], indirect=True)
def test_spare_space_is_filled_without_a_journal_and_given_back_last(scene):
    kind, path, at, data = scene.steps[0]
    assert (kind, path) == ("write", scene.path) and at + len(data) < len(scene.start[path])
    assert b"fill" * 2000 in b"".join(
        step[3] for step in takewhile(lambda step: step[1] == path, scene.steps)
    )
    assert scene.steps[-1][0] == "punch"


@pytest.mark.parametrize(
    "scene, kind",
    [
        (grow, "ENOSPC"),
        (grow, "EIO"),
        (grow, "EIO-once"),
        (move_into_spare_space, "EIO-once"),
        (remove_secret, "EIO"),
    ],
    indirect=["scene"],
)
def test_failed_write_leaves_what_the_status_says(scene, kind):
    verdicts = set()
    for step in range(len(scene.steps)):
        scene.restore(scene.start)
        outcome = scene.run(scene.change, kind=kind, step=step + 1)
        verdict = scene.verdict()
        verdicts.add(verdict)
        if outcome != "OK":
            assert outcome.status == kind.split("-")[0]
        if "may or may not" not in str(outcome):
            is_stored = outcome == "OK" or "the commit is stored" in str(outcome)
            assert verdict == ("new" if is_stored else "old")
    assert verdicts == {"old", "new"}


def test_failed_read_is_never_taken_for_an_absent_object(scene):
    def read_and_grow(engine):
        assert_same(engine.dump(), scene.old)
        grow(engine)

    reads = len(scene.trace(read_and_grow, reads=1))
    for step in share(range(1, reads + 1)):
        scene.restore(scene.start)
        outcome = scene.run(read_and_grow, kind="EIO-once", step=step, reads=1)
        assert outcome == "OK" or "Input/output error" in str(outcome)
        assert scene.verdict() == ("new" if outcome == "OK" else "old")


def after_power_cut(scene, start, steps, lands):
    """The disk after these steps. A sync saves what came before; `lands()` decides on the rest."""
    synced = {path: index for index, (kind, path, *_) in enumerate(steps) if kind == "sync"}
    files = {path: bytearray(content) for path, content in start.items()}
    for index, (kind, path, at, data) in enumerate(steps):
        names_are_safe = index < synced.get(scene.folder, -1)
        safe = index < synced.get(path, -1)
        if kind == "write" and path not in files:
            files[path] = bytearray() if names_are_safe or lands() else None
        content = files.get(path)
        if kind == "unlink" and (names_are_safe or lands()):
            files[path] = None
        elif kind == "truncate" and (safe or lands()):
            content[:] = content[:at].ljust(at, b"\0")
        elif kind in ("write", "punch") and content is not None:
            for sector in range(at - at % SECTOR, at + len(data), SECTOR):
                first, end = max(sector, at), min(sector + SECTOR, at + len(data))
                if safe or lands():
                    content.extend(bytes(max(end - len(content), 0)))
                    content[first:end] = data[first - at : end - at]
    return {path: content for path, content in files.items() if content is not None}


def power_cuts(scene, start, steps):
    """Cuts the power before each sync, when most is at stake, and at the end."""
    dice = random.Random(1)
    for end in [*(index for index, step in enumerate(steps) if step[0] == "sync"), len(steps)]:
        for chance in (0, 0.1, 0.5, 0.5, 0.9, 1):
            lands = lambda chance=chance: dice.random() < chance  # noqa: E731
            scene.restore(after_power_cut(scene, start, steps[:end], lands))
            yield end == len(steps), scene.verdict()


@each_change
def test_power_cut_leaves_old_or_new_and_keeps_a_finished_commit(scene):
    seen = set(power_cuts(scene, scene.start, scene.steps))
    assert seen == {(False, "old"), (False, "new"), (True, "new")}


def test_power_cut_during_recovery_leaves_the_old_network(scene):
    scene.cut_short()
    crashed = scene.files()
    assert {verdict for _, verdict in power_cuts(scene, crashed, scene.trace(recover))} == {"old"}


@pytest.mark.parametrize("scene", [remove_secret], indirect=True)
def test_next_writer_erases_what_a_killed_one_has_removed(scene):
    step = [kind for kind, *_ in scene.steps].index("punch") + 1
    assert scene.run(remove_secret, kind="kill", step=step) == "killed"
    assert "secret" not in scene.engine.file_list() and SECRET[:16] in scene.path.read_bytes()
    scene.engine.placement_create(type="other")
    assert SECRET[:16] not in scene.path.read_bytes() and not scene.journal.exists()


@pytest.mark.parametrize("scene", [remove_secret], indirect=True)
def test_the_copy_that_fences_a_writer_off_has_nothing_that_it_removed(scene, engines):
    step = [kind for kind, *_ in scene.steps].index("punch") + 1
    assert scene.run(remove_secret, kind="kill", step=step) == "killed"
    os.utime(f"{scene.path}-claim", (0, 0))
    with open(scene.path) as old:
        engines(scene.path, env={"HDF5_USE_FILE_LOCKING": "FALSE"}).placement_create(type="other")
        assert os.fstat(old.fileno()).st_nlink == 0
    assert SECRET[:16] not in scene.path.read_bytes() and not scene.journal.exists()


@pytest.mark.parametrize("scene", [remove_secret, remove_last_secret], indirect=True)
def test_a_finished_removal_is_erased_for_good(scene):
    after = after_power_cut(scene, scene.start, scene.steps, lambda: False)
    assert SECRET[:16] not in after[scene.path]


def test_next_writer_rolls_back_and_goes_on(scene):
    scene.cut_short()
    with scene.engine.reading():
        assert scene.engine.file_locate(name="kept", size=1) is None
    grow(scene.engine)
    assert not scene.journal.exists()
    assert scene.verdict() == "new"


def test_stale_journal_is_never_applied(scene):
    scene.cut_short()
    journal = scene.journal.read_bytes()
    scene.path.write_bytes(scene.start[scene.path])
    with h5py.File(scene.path, "a") as file:
        file.attrs["later"] = "h5py"
        del file["files/last"]
    assert scene.engine.file_list() == ["kept"]
    assert scene.journal.read_bytes() == journal
    scene.engine.file_store(name="newest", content=b"!")
    assert scene.engine.file_list() == ["kept", "newest"]
    assert raw(scene.path)["@later"] == "h5py"
    assert not scene.journal.exists()


@pytest.mark.parametrize(
    "at, status, words",
    [
        (None, "ECORRUPT", "missing"),
        (9, "EVERSION", "later release"),
        (25, "ECORRUPT", "not its journal"),
        (5000, "ECORRUPT", "damaged"),
    ],
)
def test_unusable_journal_is_reported_and_nothing_is_touched(scene, at, status, words):
    scene.cut_short()
    content = bytearray(scene.journal.read_bytes())
    scene.journal.unlink()
    if at:
        content[at] ^= 1
        scene.journal.write_bytes(content)
    before = scene.files()
    for call in (scene.engine.file_list, scene.engine.network_recover, scene.engine.scope_write):
        with refused(status, words):
            call()
    assert scene.files() == before


def test_file_in_the_journals_place_is_kept(scene):
    scene.journal.write_text("my diary")
    with unchanged(scene.path), unchanged(scene.journal), refused("EEXIST", "in the way"):
        grow(scene.engine)


def test_copy_and_move_leave_no_half_commit_behind(scene, engines, tmp_path):
    scene.cut_short()
    scene.engine.network_copy(path=tmp_path / "copy")
    engines(scene.path).network_move(path=tmp_path / "moved")
    assert not scene.files()
    for name in ("copy", "moved"):
        assert_same(raw(tmp_path / name), scene.old_raw)


def test_symbolic_link_finds_the_journal(scene, engines, tmp_path):
    scene.cut_short()
    (tmp_path / "link").symlink_to(scene.path)
    assert_same(engines(tmp_path / "link", flags=READ_ONLY).dump(), scene.old)


def test_journal_has_the_documented_layout(scene):
    scene.cut_short()
    old, journal = scene.start[scene.path], scene.journal.read_bytes()
    magic, version, token, old_end, count = struct.unpack_from("<8sQ16sQQ", journal)
    assert (magic, version, old_end) == (b"BSBJRNL\n", 1, len(old))
    assert scene.path.read_bytes()[:24] == b"\x89HDF\r\n\x1a\n" + token
    assert len(journal) == 128 + count * 4104
    for index, page in struct.iter_unpack("<Q4096s", journal[128:]):
        assert page.startswith(old[index * 4096 :][:4096])


def test_journal_of_the_first_release_still_rolls_back(engines, tmp_path):
    """The fixture is a small network, with `shrink` cut short on the host "elsewhere"."""
    shutil.unpack_archive(Path(__file__).with_name("journal-v1.tar.xz"), tmp_path)
    engine = engines(tmp_path / "n.hdf5")
    content = bytes(i % 251 for i in range(20_000))
    assert engine.content("last") == content
    engine.network_recover()
    found = raw(engine.path)
    assert found["files/last"] == content and json.loads(found["placement/cell@chunks"]) == {
        "0": 30
    }


def test_foreign_journal_waits_for_recover_where_locks_do_not_reach(engines, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("journal-v1.tar.xz"), tmp_path)
    engine = engines(tmp_path / "n.hdf5", env={"HDF5_USE_FILE_LOCKING": "FALSE"})
    with unchanged(engine.path), refused("EBUSY", "another host"):
        engine.file_remove(name="kept")
    engine.network_recover()
    engine.file_remove(name="kept")
    assert engine.file_list() == ["last"]


def on_small_disk(engines, folder, kib):
    """An engine that has a tmpfs of its own there, and the path by which we see that."""
    script = f'mount -t tmpfs -o size={kib}k tmpfs "{folder}" && exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    engine = engines(folder / "n.hdf5", wrapper=wrapper)
    return engine, Path(f"/proc/{engine.process.pid}/root{folder}")


def test_a_commit_that_fills_the_disk_inside_a_hole_is_rolled_back(engines, tmp_path):
    """The rows that a tile has room for are a hole until they are written."""
    engine, disk = on_small_disk(engines, tmp_path, 2048)
    refusals = 0
    for free_kib in range(40, 260, 20):
        (disk / "fill").unlink(missing_ok=True)
        engine.network_create(flags=OVERWRITE)
        engine.placement_create(type="cell")
        for cells in (4000, 1):
            engine.placement_append(type="cell", positions=[1, 2, 3] * cells)
        engine.file_store(name="behind", size=300_000)
        room = os.statvfs(disk)
        (disk / "fill").write_bytes(bytes(room.f_bavail * room.f_frsize - free_kib * 1024))
        rows = 7901
        try:
            engine.placement_append(type="cell", positions=[1, 2, 3] * 3900)
        except Refused as refusal:
            assert refusal.status == "ENOSPC"
            rows, refusals = 4001, refusals + 1
        with h5py.File(io.BytesIO((disk / "n.hdf5").read_bytes())) as file:
            assert len(file["placement/cell/0/position"]) == rows
    assert refusals > 3


def test_really_full_disk_dooms_the_scope_and_changes_nothing(engines, tmp_path):
    engine, _ = on_small_disk(engines, tmp_path, 400)
    write_old(engine)
    old = engine.dump()
    engine.scope_write()
    engine.file_remove(name="kept")
    with refused("ENOSPC", "No space left"):
        engine.file_store(name="huge", size=1 << 20)
    for call in (engine.file_list, engine.scope_end):
        with refused("EABORTED", "No space left"):
            call()
    assert_same(engine.dump(), old)
    grow(engine)
    assert engine.placement_count(type="cell") == 40


def test_rewrite_of_more_than_memory_holds_is_atomic(empty):
    """Past 32 MiB the pages that are held back go to a side file."""
    size = 40 << 20
    empty.file_store(name="big", size=size)
    empty.file_store(name="behind", content=b"x" * 9000)
    with h5py.File(empty.path, "a") as file:
        address = file["files/big"].id.get_offset()
    with open(empty.path, "r+b") as file:
        file.seek(address)
        file.write(b"z" * size)
    for ending, last in [("scope_abort", b"z"), ("scope_end", bytes([(size - 1) % 251]))]:
        empty.scope_write()
        empty.file_store(name="big", size=size, flags=OVERWRITE)
        getattr(empty, ending)()
        assert bytes.fromhex(empty.file_read(name="big", offset=size - 1, size=1)) == last
    assert raw(empty.path)["files/big"] == (bytes(range(251)) * (size // 251 + 1))[:size]
    assert empty.path.stat().st_size < size * 1.1
    assert list(empty.path.parent.iterdir()) == [empty.path]
