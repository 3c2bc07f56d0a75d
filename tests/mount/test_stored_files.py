"""files/ and config.json on a writable mount."""

import errno
import json
import mmap
import os
import random
import stat

import pytest
from shown import VIM, cat, contents, put, refused, shell

from support import networks
from support.process import SANITIZED, bsbfs, run, wait_until


def configured_name(path):
    from bsb import from_storage

    return from_storage(str(path)).configuration.name


def meta_of(path):
    return json.loads(os.getxattr(path, "user.bsb.meta"))


SAVERS = {
    "cp": 'cp new "$F"',
    "cp -a": 'cp -a new "$F"',
    "install": 'install -m 644 new "$F"',
    "rsync": 'rsync -aI new "$F"',
    "rsync --inplace": 'rsync -I --inplace new "$F"',
    "mv": 'mv new "$F"',
    "sed": "sed -i -n -e '$r new' \"$F\"",
    "vim": VIM + "-c '%d' -c 'r new' -c wq \"$F\"",
    "vim by renaming": VIM + "-c 'set backupcopy=no' -c '%d' -c 'r new' -c wq \"$F\"",
    "tar": 'cp new "${F##*/}"; tar c "${F##*/}" | tar x -C "${F%/*}"',
    "redirection": 'cat new > "$F"',
}


@pytest.mark.parametrize("tool", SAVERS)
def test_saving_over_a_file_keeps_its_metadata(bsb7, rw, tmp_path, tool):
    (tmp_path / "new").write_text("réécrit\n")
    names = sorted(os.listdir(rw / "files"))
    shell(SAVERS[tool], tmp_path, env={"F": str(rw / "files/notes.txt")})
    assert sorted(os.listdir(rw / "files")) == names
    content, encoding, meta = bsb7(networks.load_files, rw.network)["notes.txt"]
    assert (content, encoding, meta["author"]) == ("réécrit\n", "utf-8", "lab")


REMOVING = ("install", "mv", "tar")


@pytest.mark.parametrize(
    "tool, by_id",
    [(tool, False) for tool in SAVERS] + [(tool, True) for tool in SAVERS if tool not in REMOVING],
)
def test_bsb_loads_the_edited_configuration(bsb7, rw, tmp_path, tool, by_id):
    [active] = [path for path in (rw / "files").iterdir() if "active_config" in meta_of(path)]
    config = {**json.loads(active.read_text()), "name": "edited"}
    (tmp_path / "new").write_text(json.dumps(config, indent=1) + "\n")
    names = sorted(os.listdir(rw))
    shell(SAVERS[tool], tmp_path, env={"F": str(active if by_id else rw / "config.json")})
    assert sorted(os.listdir(rw)) == names
    assert [path for path in (rw / "files").iterdir() if "active_config" in meta_of(path)] == [
        active
    ]
    assert bsb7(configured_name, rw.network) == "edited"


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"name: yaml\n", "not a JSON object"),
        (b'{"a": 1,\n"b": }', "line 2"),
        (b'{"a": ' + b"[" * 100_000, "200"),
        ('{"a": 1}'.encode("utf-16"), "UTF-8"),
        (b'{"a": "\xff"}', "UTF-8"),
    ],
    ids=["yaml", "syntax", "nesting", "utf-16", "latin-1"],
)
def test_configuration_that_is_not_json_is_refused(rw, content, cause):
    before = (rw / "config.json").read_bytes()
    [active] = [path for path in (rw / "files").iterdir() if "active_config" in meta_of(path)]
    for path in (rw / "config.json", active):
        with refused(errno.EINVAL):
            path.write_bytes(content)
        assert path.read_bytes() == before
    assert cause in rw.errors()


def test_configuration_may_have_a_byte_order_mark(rw):
    text = json.dumps({**json.loads((rw / "config.json").read_text()), "name": float("nan")})
    (rw / "config.json").write_text(text + "\r\n", encoding="utf-8-sig")
    assert cat(rw.network, "config.json").decode() == text + "\r\n"


def test_active_flag_is_never_copied(rw):
    [active] = [path for path in (rw / "files").iterdir() if "active_config" in meta_of(path)]
    run("cp", "-a", active, rw / "files/backup")
    assert "active_config" not in meta_of(rw / "files/backup")
    active.rename(rw / "files/moved")
    assert meta_of(rw / "files/moved")["active_config"]
    bsbfs("check", rw.network)


def test_encoding_goes_when_the_bytes_no_longer_decode(bsb7, rw):
    (rw / "files/notes.txt").write_bytes(b"caf\xe9")
    assert bsb7(networks.load_files, rw.network)["notes.txt"][:2] == (b"caf\xe9", None)
    with refused(errno.EINVAL):
        os.setxattr(rw / "files/notes.txt", "user.bsb.encoding", b"utf_8")
    os.setxattr(rw / "files/notes.txt", "user.bsb.encoding", b"latin-1")
    assert bsb7(networks.load_files, rw.network)["notes.txt"][:2] == ("café", "latin-1")


def test_attributes_are_stored(judge, mount, rw):
    path = rw / "files/100% =new"
    path.write_bytes(b"data")
    os.setxattr(path, "user.bsb.meta", b'{"source": "/x/origin.bin", "big": 12345678901234567890}')
    path.chmod(0o750)
    os.utime(path, (5, 1234567890))
    with refused(errno.EINVAL):
        os.setxattr(path, "user.bsb.meta", b"[1]")
    with refused(errno.ENOTSUP):
        os.setxattr(path, "user.other", b"1")
    again = mount(rw.network)
    info = (again / "files" / path.name).stat()
    assert (stat.S_IMODE(info.st_mode), info.st_mtime) == (0o750, 1234567890)
    assert (again / "sources/origin.bin").read_bytes() == b"data"
    assert judge(networks.load_files, rw.network)[path.name][2]["big"] == 12345678901234567890
    os.removexattr(path, "user.bsb.meta")
    assert meta_of(path) == {"mtime": 1234567890}


def test_each_saved_file_is_one_write_scope(rw, tmp_path):
    (tmp_path / "new").write_bytes(os.urandom(3_000_000))
    shell(
        "cp -p new $D/a; cp new $D/b; : > $D/c; cat $D/a > /dev/null",
        tmp_path,
        env={"D": str(rw / "files")},
    )
    assert cat(rw.network, "files/b") == (tmp_path / "new").read_bytes()
    assert cat(rw.network, "files/c") == b""
    assert rw.stats()["write_scopes"] == 3


def test_writes_are_staged_until_fsync_or_close(rw, elsewhere):
    with open(rw / "files/notes.txt", "w+b", buffering=0) as file:
        file.write(b"staged")
        assert os.pread(file.fileno(), 99, 0) == (rw / "files/notes.txt").read_bytes() == b"staged"
        elsewhere(put, rw.network, "files/other", "no lock is held")
        assert elsewhere(cat, rw.network, "files/notes.txt") == "naïve text\n".encode()
        os.fsync(file.fileno())
        assert elsewhere(cat, rw.network, "files/notes.txt") == b"staged"
        file.write(b" and more")
    assert cat(rw.network, "files/notes.txt") == b"staged and more"


def test_memory_map_outlives_its_descriptor(rw):
    with open(rw / "files/blob.bin", "r+b") as file:
        mapped = mmap.mmap(file.fileno(), 0)
    mapped[200_000:200_005] = b"HELLO"
    mapped.close()
    wait_until(lambda: cat(rw.network, "files/blob.bin")[200_000:200_005] == b"HELLO")


def test_patch_to_a_file_that_changed_elsewhere_is_refused(rw, elsewhere):
    with refused(errno.ESTALE), open(rw / "files/notes.txt", "r+b", buffering=0) as file:
        file.write(b"N")
        elsewhere(put, rw.network, "files/notes.txt", "theirs")
    assert (rw / "files/notes.txt").read_bytes() == b"theirs"


def test_patch_in_the_same_second_and_of_the_same_size_is_noticed(mount, rw):
    other = mount(rw.network, "rw", "nosync") / "files/blob.bin"
    os.utime(other, (5, 5))
    with refused(errno.ESTALE), open(rw / "files/blob.bin", "r+b", buffering=0) as ours:
        ours.write(b"A")
        with open(other, "r+b", buffering=0) as theirs:
            os.pwrite(theirs.fileno(), b"theirs", 50_000)
            os.utime(theirs.fileno(), (5, 5))
    assert cat(rw.network, "files/blob.bin")[50_000:50_006] == b"theirs"


def test_exclusive_creation_holds_across_mounts(rw, elsewhere):
    with refused(errno.EEXIST), open(rw / "files/lock", "x") as file:
        elsewhere(put, rw.network, "files/lock", "theirs")
        file.write("ours")
    assert (rw / "files/lock").read_text() == "theirs"


def test_file_that_is_replaced_just_before_its_open_is_not_read_as_empty(rw):
    looked_up = os.open(rw / "files/notes.txt", os.O_PATH)
    (rw / "files/blob.bin").rename(rw / "files/notes.txt")
    with refused(errno.ESTALE):
        os.open(f"/proc/self/fd/{looked_up}", os.O_RDONLY)
    os.close(looked_up)


def test_mv_does_not_turn_a_stored_file_into_a_temporary_one(rw):
    run("mv", rw / "files/notes.txt", rw / "2024", status=1)
    assert (rw / "files/notes.txt").exists()


def test_what_files_cannot_hold_is_refused(rw):
    with refused(errno.EINVAL):
        open(os.fsencode(rw / "files") + b"/\xff", "w").close()
    with refused(errno.EPERM):
        (rw / "files/link").symlink_to("notes.txt")
    with refused(errno.ENAMETOOLONG):
        (rw / "files" / ("x" * 256)).touch()
    with refused(errno.EFBIG):
        os.truncate(rw / "files/notes.txt", 2**31)
    with refused(errno.EFBIG), open(rw / "files/huge", "wb", buffering=0) as file:
        file.write(b"start")
        os.pwrite(file.fileno(), b"x", 2**31)
    assert not (rw / "files/huge").exists()


def test_df_shows_the_disk_underneath(rw):
    assert os.statvfs(rw).f_blocks == os.statvfs(rw.network).f_blocks


@pytest.mark.skipif(SANITIZED, reason="the sanitizer holds on to freed memory")
def test_memory_stays_flat_for_a_large_file(rw):
    shell("head -c 200M /dev/zero > files/large; echo end >> files/large", rw)
    assert shell("tail -c 4 files/large; wc -c < files/large", rw).stdout == b"end\n%d\n" % (
        200 * 2**20 + 4
    )
    assert rw.peak_bytes() < 80e6
    rw.network.unlink()


class Directory:
    """Applies operations by number, so that two directories get the same ones."""

    def __init__(self, path):
        self.path, self.descriptors = path, []

    def apply(self, choose):
        name, other = (self.path / choose.choice("abcd") for _ in range(2))
        offset, size = choose.choice([0, 3, 5000, 70000]), choose.choice([1, 10, 4096, 40000])
        data = choose.randbytes(size)
        flags = choose.choice([os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR])
        for flag, chance in [
            (os.O_CREAT, 0.7),
            (os.O_EXCL, 0.1),
            (os.O_APPEND, 0.3),
            (os.O_TRUNC, 0.2),
        ]:
            flags |= flag if choose.random() < chance else 0
        fd = choose.choice(self.descriptors) if self.descriptors else -1

        def close():
            os.close(fd)
            self.descriptors.remove(fd)

        def mapped_write():
            with mmap.mmap(fd, 0) as mapped:
                mapped[-1] = data[0]

        def describe(info):
            return info.st_size, info.st_mode, info.st_nlink

        operations = [
            *[lambda: self.descriptors.append(os.open(name, flags, 0o644))] * 2,
            *[close] * 2,
            *[lambda: os.write(fd, data)] * 2,
            lambda: os.pwrite(fd, data, offset),
            lambda: os.pread(fd, size, offset),
            lambda: os.read(fd, size),
            lambda: os.lseek(fd, 0, os.SEEK_END),
            lambda: os.ftruncate(fd, offset),
            lambda: os.truncate(name, offset),
            lambda: os.fsync(fd),
            lambda: os.close(os.dup(fd)),
            lambda: describe(os.fstat(fd)),
            lambda: describe(os.stat(name)),
            lambda: os.chmod(name, 0o600 | size % 64),
            lambda: os.fchmod(fd, 0o600 | size % 64),
            lambda: (os.utime(name, (size, size)), os.stat(name).st_mtime),
            lambda: os.unlink(name),
            lambda: os.rename(name, other),
            lambda: name.read_bytes(),
            lambda: sorted(os.listdir(self.path)),
            mapped_write,
        ]
        number = choose.randrange(len(operations))
        try:
            return number, operations[number]()
        except (OSError, ValueError) as error:
            return number, getattr(error, "errno", "empty")


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 4))))
def test_random_operations_match_a_plain_directory(mount, tmp_path, seed):
    bsbfs("create", tmp_path / "network.hdf5")
    (tmp_path / "plain").mkdir()
    mounted = mount(tmp_path / "network.hdf5", "rw", "nosync")
    ours, plain = Directory(mounted / "files"), Directory(tmp_path / "plain")
    try:
        for step in range(800):
            found, expected = (
                side.apply(random.Random(f"{seed} {step}")) for side in (ours, plain)
            )
            assert found == expected, f"step {step}: {mounted.errors()}"
    finally:
        for fd in ours.descriptors + plain.descriptors:
            os.close(fd)
    assert contents(ours.path) == contents(plain.path)
    bsbfs("get", mounted.network, "files", tmp_path / "stored")
    assert contents(tmp_path / "stored") == contents(plain.path)
    assert mounted.errors() == ""


def test_bsb_reads_what_was_copied_in(judge, rw, tmp_path):
    (tmp_path / "in").mkdir()
    for name, content in [("empty", b""), ("one", b"1"), ("ünï côde", os.urandom(5000) + b".")]:
        (tmp_path / "in" / name).write_bytes(content)
    run("rsync", "-a", f"{tmp_path}/in/", rw / "files")
    files = judge(networks.load, rw.network)["files"]
    assert {name: files[name][0] for name in os.listdir(tmp_path / "in")} == contents(
        tmp_path / "in"
    )
