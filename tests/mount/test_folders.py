"""Folders in files/."""

import errno
import os
import random
import stat

import h5py
import numpy as np
import pytest
from shown import cat, contents, put, refused, shell

from support import networks
from support.process import bsbfs

TREE = {"a": None, "a/empty": None, "a/b": None, "a/b/ü.txt": b"deep", "a/x|y%2F": b"odd", "t": b""}


@pytest.fixture
def new(mount, tmp_path):
    """A writable mount of an empty network."""
    bsbfs("create", tmp_path / "new.hdf5")
    return mount(tmp_path / "new.hdf5", "rw", "nosync")


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in").mkdir()
    for name, content in TREE.items():
        path = tmp_path / "in" / name
        path.mkdir() if content is None else path.write_bytes(content)
    (tmp_path / "in/a/b").chmod(0o750)
    return tmp_path / "in"


def stored(network, path, folder):
    """What the network itself holds there, without the mount."""
    bsbfs("get", network, path, folder / "stored")
    return contents(folder / "stored")


def ids(network):
    with h5py.File(network, locking=False) as file:
        return sorted(file["files"])


@pytest.mark.parametrize(
    "command",
    ["cp -r in $D", "mv in $D", "tar c in | tar x -C $D", "rsync -a --delay-updates in $D"],
)
def test_tools_copy_a_tree_in_and_remove_it(mount, new, source, tmp_path, command):
    shell(command, tmp_path, env={"D": str(new / "files")})
    assert stored(new.network, "files/in", tmp_path) == TREE
    assert stat.S_IMODE((mount(new.network) / "files/in/a/b").stat().st_mode) == 0o750
    shell("rm -r files/in", new)
    assert ids(new.network) == [] and new.errors() == ""


def test_delayed_updates_of_rsync_arrive(new, source, tmp_path):
    script = "rsync -a in/ $D; echo newer | tee in/t > in/a/b/ü.txt; rm -r in/a/empty;"
    script += "rsync -a --delete --delay-updates in/ $D"
    shell(script, tmp_path, env={"D": str(new / "files")})
    assert stored(new.network, "files", tmp_path) == contents(source)
    assert cat(new.network, "files/a/b/ü.txt") == b"newer\n"


def test_git_commits(new, tmp_path):
    git = "git -c user.name=test -c user.email=test@example.org -c init.templateDir="
    script = (
        f"{git} init -q repo; cd repo; mkdir src; echo 1 > src/f; git add .; {git} commit -qm a"
    )
    shell(f"{script}; git mv src lib; {git} commit -qm b; git gc -q", new / "files")
    stored(new.network, "files/repo", tmp_path)
    found = shell(
        "git fsck; git status --short; git log --format=%s; cat lib/f", tmp_path / "stored"
    )
    assert found.stdout == b"b\na\n1\n"


def test_bsb_lists_and_loads_every_file(judge, rw, source):
    shell(f"cp -r in/a '{rw}/files'", source.parent)
    files = judge(networks.load, rw.network)["files"]
    assert {id: file[0] for id, file in files.items() if id.startswith("a|")} == {
        "a|": b"",
        "a|empty|": b"",
        "a|b|": b"",
        "a|b|ü.txt": b"deep",
        "a|x|y%2F": b"odd",
    }
    assert contents(rw / "files/a") == contents(source / "a")
    bsbfs("check", rw.network)


def test_names_that_were_there_stay_as_they_are(new):
    with h5py.File(new.network, "a") as file:
        for id in ("folder/file.txt", "a%2Fb", "bar|", "bar|x", "c|d"):
            file["files"][id] = np.bytes_(id.encode())
    before = contents(new / "files")
    assert sorted(before) == ["a%2Fb", "bar|", "bar|x", "c|d", "folder%2Ffile.txt"]
    shell("mkdir a folder; echo 1 > a/b; echo 2 > folder/file.txt", new / "files")
    for name in ("bar", "c"):
        with refused(errno.EEXIST):
            (new / "files" / name).mkdir()
        with refused(errno.EEXIST):
            (new / "files/a").rename(new / "files" / name)
    with refused(errno.EINVAL):
        (new / "files/a|b").write_text("not a/b")
    with refused(errno.EINVAL):
        (new / "files/c|d").rename(new / "files/a|b")
    assert (new / "files/a/b").read_text() == "1\n"
    shell("rm -r a folder", new / "files")
    assert contents(new / "files") == before


def test_files_stay_in_sight_when_another_program_disturbs_their_folder(new):
    shell("mkdir a b; echo 1 > a/f; echo 2 > b/f", new / "files")
    with h5py.File(new.network, "a", locking=False) as file:
        del file["files/a|"]
        file["files/b"] = np.bytes_(b"3")
    found = contents(new / "files")
    [alias] = [name for name in found if found[name] is None]
    assert found == {"a|f": b"1\n", "b": b"3", alias: None, f"{alias}/f": b"2\n"}


def test_open_files_and_directories_follow_a_rename(new, tmp_path):
    shell("mkdir -p a/b; echo read > a/b/read; echo old > a/b/log", new / "files")
    here = os.open(new / "files/a/b", os.O_RDONLY)
    with (
        open(new / "files/a/b/read") as reading,
        open(new / "files/a/b/log", "ab", buffering=0) as log,
        open(new / "files/a/b/made", "wb", buffering=0) as made,
    ):
        for file in (log, made):
            file.write(b"1")
        (new / "files/a").rename(new / "files/z")
        for file in (log, made):
            file.write(b"2")
        assert reading.read() == "read\n"
    os.mkdir("c", dir_fd=here)
    assert os.path.samestat(os.fstat(here), os.stat(new / "files/z/b"))
    os.close(here)
    assert stored(new.network, "files", tmp_path) == {
        **dict.fromkeys(["z", "z/b", "z/b/c"]),
        **{"z/b/read": b"read\n", "z/b/log": b"old\n12", "z/b/made": b"12"},
    }


def test_rename_does_not_hide_another_programs_change_from_an_open_file(new, elsewhere):
    put(new.network, "files/a/f", "ours")
    with refused(errno.ESTALE), open(new / "files/a/f", "r+b", buffering=0) as file:
        elsewhere(put, new.network, "files/a/f", "theirs")
        (new / "files/a").rename(new / "files/b")
        file.write(b"O")
    assert cat(new.network, "files/b/f") == b"theirs"


def test_file_outlasts_the_removal_of_its_folder_elsewhere(new, elsewhere):
    (new / "files/a/b").mkdir(parents=True)
    with open(new / "files/a/b/f", "wb", buffering=0) as file:
        file.write(b"kept")
        with refused(errno.ENOTEMPTY):
            (new / "files/a/b").rmdir()
        elsewhere(bsbfs, "rm", new.network, "files/a")
    assert ids(new.network) == ["a|", "a|b|", "a|b|f"]


def test_path_that_is_too_long_changes_nothing(new):
    deep = new / "files" / "/".join(["x" * 250] * 4)
    deep.mkdir(parents=True)
    (new / "files/top").mkdir()
    (deep / ("y" * 20)).write_text("fits")
    before = ids(new.network)
    with refused(errno.ENAMETOOLONG):
        (deep / ("y" * 21)).touch()
    with refused(errno.ENAMETOOLONG):
        (new / "files" / ("x" * 250)).rename(new / "files/top" / ("x" * 250))
    assert ids(new.network) == before


def test_commands_take_paths_in_folders(tmp_path):
    network = tmp_path / "new.hdf5"
    bsbfs("create", network)
    put(network, "files/a/b/f", "1")
    put(network, "files/a/b/f", "2", "--append")
    put(network, "files/a/g", "3")
    put(network, "files/ab", "4")
    for path in ("a/b", "a/g/h", "new/", "new/../f", "new/..", "a|g"):
        put(network, f"files/{path}", "refused", status=1)
    assert bsbfs("ls", network, "files/a").stdout == b"b\ng\n"
    assert stored(network, "files/a", tmp_path) == {"b": None, "b/f": b"12", "g": b"3"}
    bsbfs("rm", network, "files/a/b/f")
    assert ids(network) == ["ab", "a|", "a|b|", "a|g"]
    bsbfs("rm", network, "files/a/")
    assert ids(network) == ["ab"]


def apply(top, descriptors, choose):
    """One operation, chosen so that two directories get the same ones."""
    name, other = (top.joinpath(*choose.choices("ab", k=choose.randint(1, 3))) for _ in range(2))
    fd = choose.choice(descriptors) if descriptors else -1
    flags = os.O_RDWR | os.O_CREAT | choose.choice([0, os.O_APPEND, os.O_TRUNC])

    def close():
        os.close(fd)
        descriptors.remove(fd)

    operations = [
        *[lambda: os.mkdir(name)] * 3,
        *[lambda: os.rename(name, other)] * 4,
        lambda: descriptors.append(os.open(name, flags, 0o644)),
        lambda: os.write(fd, choose.randbytes(9)),
        lambda: os.pread(fd, 99, 0),
        close,
        lambda: os.rmdir(name),
        lambda: os.unlink(name),
        lambda: os.chmod(name, 0o700 | choose.randrange(64)),
        lambda: os.stat(name).st_mode,
        lambda: name.read_bytes(),
        lambda: sorted(os.listdir(name)),
    ]
    number = choose.randrange(len(operations))
    try:
        return number, operations[number]()
    except OSError as error:
        return number, errno.errorcode[error.errno]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 2))))
def test_random_operations_match_a_plain_directory(new, tmp_path, seed):
    (tmp_path / "plain").mkdir()
    sides = [(new / "files", []), (tmp_path / "plain", [])]
    try:
        for step in range(800):
            found, expected = (apply(*side, random.Random(f"{seed} {step}")) for side in sides)
            assert found == expected, f"step {step}: {new.errors()}"
    finally:
        for fd in sides[0][1] + sides[1][1]:
            os.close(fd)
    assert stored(new.network, "files", tmp_path) == contents(tmp_path / "plain")
    assert new.errors() == ""
