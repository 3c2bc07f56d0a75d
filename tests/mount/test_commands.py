"""The command line: errors, exit statuses and the life of the daemon."""

import errno
import fcntl
import os
import re
import shutil
import tempfile
from pathlib import Path

import h5py
import pytest
from shown import cat, contents, put, refused, shell, strict_json

from support import mounts
from support.process import BSBFS, BUILD, ROOT, bsbfs, run


def only_line(done):
    [line] = done.stderr.splitlines()
    return line


def test_each_bad_file_has_its_own_error(sample, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "truncated").write_bytes(sample.read_bytes()[:50_000])
    (tmp_path / "text").write_text("hello\n" * 100)
    with h5py.File(tmp_path / "foreign", "w") as file:
        file["data"] = [1]
    with h5py.File(tmp_path / "old", "w") as file:
        file.attrs["configuration_string"] = "{}"
        file.create_group("cells")
    shutil.copyfile(sample, tmp_path / "locked")
    causes = {
        "missing": "No such file",
        "empty": "is empty",
        "truncated": "truncated",
        "text": "not an HDF5 file",
        "foreign": "not a BSB network",
        "old": "version 3",
        "locked": "busy",
    }
    (tmp_path / "mnt").mkdir()
    with open(tmp_path / "locked") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        for name, cause in causes.items():
            for command in ([name, "mnt"], ["ls", name], ["put", name, "files/a", "text"]):
                line = only_line(bsbfs(*command, "-o", "timeout_ms=20", cwd=tmp_path, status=1))
                prefix, said = line.split(f"{name}: ", 1)
                assert prefix == "bsbfs: "
                assert [other for other in causes.values() if other in said] == [cause]


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "NETWORK",
        "NETWORK . extra",
        "cat NETWORK",
        "ls NETWORK --repair",
        "ls NETWORK --unknown",
        "ls NETWORK -o allow_other",
        "NETWORK . -o no_such_option",
        "NETWORK . -o timeout_ms=soon",
        "put --append --update NETWORK files/a -",
        "cat NETWORK info.json --skip x",
        "put NETWORK files/a - --skip",
        "create new.hdf5 --chunk-size 1,2",
        "create new.hdf5 --chunk-size 1,0,3",
    ],
)
def test_wrong_usage_exits_with_2(sample, tmp_path, arguments):
    words = [sample if word == "NETWORK" else word for word in arguments.split()]
    assert only_line(bsbfs(*words, cwd=tmp_path, status=2)).startswith("bsbfs: ")


@pytest.mark.parametrize(
    "arguments, meant",
    [
        ("chek", "check"),
        ("chek net.hdf5", "check"),
        ("chekc net.hdf5 --repair", "check"),
        ("Compcat net.hdf5", "compact"),
        ("addset net.hdf5 a b c", "add-set"),
        ("sl net.hdf5", "ls"),
        ("hlep", "help"),
        ("help craete", "create"),
        ("show net.hdf5", None),
    ],
)
def test_a_slip_is_told_the_command(tmp_path, arguments, meant):
    line = only_line(bsbfs(*arguments.split(), cwd=tmp_path, status=2))
    assert f"did you mean {meant}?" in line if meant else "neither a command nor a file;" in line


@pytest.mark.parametrize("name", ["chek", "help", "mount"])
def test_a_network_may_be_named_like_a_slip(tmp_path, name):
    (tmp_path / name).write_text("words")
    (tmp_path / "mnt").mkdir()
    assert "not an HDF5 file" in only_line(bsbfs(name, "mnt", cwd=tmp_path, status=1))


def test_each_command_explains_itself(tmp_path):
    overview = bsbfs("--help").stdout.decode()
    assert bsbfs("help").stdout.decode() == overview
    usages = re.findall(r"^  bsbfs ((?!help)[a-z-]+)(.*?)(?:  |$)", overview, re.M)
    assert len(usages) >= 9
    for name, usage in [*usages, ("mount", "")]:
        text = bsbfs("help", name, cwd=tmp_path).stdout.decode()
        assert text.startswith(f"usage: bsbfs {name if usage else 'NETWORK'}") and "Example" in text
        assert all(f"\n  {option}" in text for option in re.findall(r"--[a-z-]+", usage))
        for words in ([name, "--help"], ["-h", name], [name, "new.hdf5", "--help"]):
            assert bsbfs(*words, cwd=tmp_path).stdout.decode() == text
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    "arguments, status", [("--help", 0), ("-h", 0), ("--mpi --help", 0), ("--mpi", 2), ("-x", 2)]
)
def test_the_example_takes_no_option_for_a_file(tmp_path, arguments, status):
    done = run(BUILD / "examples/cortex", *arguments.split(), cwd=tmp_path, status=status)
    assert (done.stderr if status else done.stdout.decode()).startswith("usage: cortex")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    "text, place",
    [
        ('{\n "a": 1,\n "é": [1,]\n}'.encode(), "unexpected text at line 3, column 10"),
        (b'{\r\n"a": "two\r\nlines"}', "unexpected text at line 2, column 10"),
        (b'{\n"a": 1\n}\n\n}', "unexpected text at line 5, column 1"),
        (b'{\n"a": [1', "ends too early, at line 2"),
        ('{\n\n "unit": "µm"}'.encode("latin-1"), "line 3, column 11 is not UTF-8"),
    ],
)
def test_a_json_error_gives_its_line(network, text, place):
    assert place in bsbfs("put", network, "config.json", "-", input=text, status=1).stderr


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("cat NETWORK placement", "placement: is a directory"),
        ("cat NETWORK files/none", "files/none: no such file"),
        ("ls NETWORK info.json/below", "not a directory"),
        ("put NETWORK info.json NETWORK", "cannot be written"),
        ("put NETWORK other.txt NETWORK", "no place"),
        ("put NETWORK files/a none", "cannot open none"),
        ("rm NETWORK placement/pyramidal", "connectivity set"),
        ("rm NETWORK morphologies/tall.swc", "pyramidal"),
        ("put NETWORK files/a /usr", "/usr is a directory"),
        ("put NETWORK morphologies/new.swc /dev/null", "nothing to make it from"),
        ("rm NETWORK connectivity/silent/pre/", "can be removed"),
        ("rm NETWORK chunks.csv", "can be removed"),
        ("add-set NETWORK tag pyramidal ghost", "no cell type 'ghost'"),
        ("add-set NETWORK silent pyramidal pyramidal", "already"),
        ("create NETWORK", "exists"),
        ("get NETWORK files/blob.bin NETWORK", "is the network itself"),
        ("NETWORK .", "holds the network"),
        ("NETWORK nowhere", "No such file"),
        ("NETWORK /usr/share -o rw,staging=nowhere", "cannot stage"),
    ],
)
def test_failure_is_one_line_and_changes_nothing(network, sample, arguments, cause):
    words = arguments.replace("NETWORK", network.name).split()
    line = only_line(bsbfs(*words, cwd=network.parent, status=1))
    assert line.startswith(f"bsbfs: {network.name}: ")
    assert cause in line
    assert network.read_bytes() == sample.read_bytes()


def test_full_output_is_an_error(sample):
    with open("/dev/full", "wb") as full:
        for command in (["ls", sample], ["cat", sample, "info.json"]):
            assert "No space" in only_line(bsbfs(*command, stdout=full, status=1))


def test_put_and_rm(network):
    put(network, "files/log", "one\n", "--append")
    put(network, "files/log", "two\n", "--append")
    assert cat(network, "files/log") == b"one\ntwo\n"
    for path in (
        "files/log",
        "morphologies/spare",
        "connectivity/inhibition",
        "connectivity/silent",
        "placement/L2-3 básket",
    ):
        bsbfs("rm", network, path)
        bsbfs("ls", network, path, status=1)
    bsbfs("check", network)


def test_put_reads_from_a_mount_of_the_same_network(mount, network):
    bsbfs("put", network, "files/copy", mount(network) / "files/blob.bin")
    assert cat(network, "files/copy") == cat(network, "files/blob.bin")


def test_put_makes_a_missing_set_only_with_its_rows(network):
    put(network, "placement/new/cells.csv", "x,y,z\n1,2,oops\n", status=1)
    bsbfs("ls", network, "placement/new", status=1)
    done = put(network, "placement/new/cells.csv", "x,y,z\n1,2,3\n")
    assert "warning: the configuration has no cell type 'new'" in only_line(done)
    assert cat(network, "placement/new/cells.csv").endswith(b"\n0,0,1.0,2.0,3.0,,,,,\n")


def test_mount_returns_once_usable_and_unmounts(sample, tmp_path):
    mounts.require_fuse()
    network = shutil.copyfile(sample, tmp_path / "a, b.hdf5")
    (tmp_path / "mnt").mkdir()
    try:
        bsbfs(network.name, "mnt", cwd=tmp_path)
        assert strict_json(tmp_path / "mnt/info.json")["cells"]["pyramidal"] == 774
        assert f"{tmp_path}/mnt fuse.bsbfs ro," in Path("/proc/self/mounts").read_text()
        run("fusermount3", "-u", tmp_path / "mnt")
    finally:
        mounts.unmount(tmp_path / "mnt")


def test_read_only_mount_changes_nothing(mount, network, sample):
    before = network.stat()
    mounted = mount(network)
    run("tar", "c", "-C", mounted, ".")
    with refused(errno.EROFS):
        (mounted / "files/new").touch()
    mounted.close()
    assert network.read_bytes() == sample.read_bytes()
    assert network.stat().st_ctime_ns == before.st_ctime_ns


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
def test_ordinary_user_mounts_a_file_that_they_cannot_write(sample):
    mounts.require_fuse()
    script = """
        mount -t tmpfs none dev; mknod -m 666 dev/fuse c 10 229; mount --bind dev/fuse /dev/fuse
        as_nobody() { setpriv --reuid nobody --regid nogroup --clear-groups "$@"; }
        as_nobody ./bsbfs network.hdf5 mnt -o rw 2>&1 || true
        as_nobody ./bsbfs network.hdf5 mnt
        trap 'as_nobody fusermount3 -u mnt' EXIT
        as_nobody cat mnt/files/notes.txt
    """
    with tempfile.TemporaryDirectory() as folder:
        for path in (BSBFS, BUILD / "libbsbstore.so.0"):
            shutil.copy(path, folder)
        shutil.copyfile(sample, Path(folder, "network.hdf5"))
        shell("chmod 755 . && mkdir dev mnt && chown nobody mnt", folder)
        # In a namespace of its own, as /dev/fuse may be for root only here.
        done = run("unshare", "--mount", "bash", "-ec", script, cwd=folder)
    assert done.stdout.decode().splitlines() == [
        "bsbfs: network.hdf5: cannot open for writing: Permission denied",
        "naïve text",
    ]


def test_get_uses_one_read_scope(tree, sample, tmp_path):
    bsbfs("get", sample, "/", tmp_path / "copy", env={"BSB_TRACE": str(tmp_path / "trace")})
    assert (tmp_path / "trace").read_text().count('"hdf5.file.open"') == 1
    assert contents(tmp_path / "copy") == contents(tree)


def test_demo_shows_a_network_and_cleans_up(tmp_path):
    mounts.require_fuse()
    done = run(ROOT / "contrib/examples/demo.sh", BUILD, env={"TMPDIR": str(tmp_path)})
    assert b"id,chunk,x,y,z" in done.stdout
    assert str(tmp_path) not in Path("/proc/self/mounts").read_text()
    assert not list(tmp_path.iterdir())


def test_a_mount_takes_the_usual_options_of_fstab(mount, network):
    usual = "defaults,noauto,nofail,_netdev,user,nouser,relatime,noatime,nodiratime,lazytime,nodev"
    mounted = mount(network, usual, "x-systemd.automount", "comment=lab")
    assert (mounted / "info.json").exists()


def test_the_daemon_ends_when_it_is_unmounted(mount, network):
    mounted = mount(network)
    run("fusermount3", "-u", mounted.path)
    assert mounted.process.wait(10) == 0
