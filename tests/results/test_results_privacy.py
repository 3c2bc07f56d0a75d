"""What shows results is no more open than their files, or a folder that hides them."""

import os
import shutil

import pytest

from support.process import bsbfs, run, wait_until

OF_RESULTS = [
    "results/basal/info.json",
    "neuroglancer/results/basal/rates/info",
    "summary/summary.txt",
    "summary/report.html",
    ".bsbfs/errors.log",
]
OF_NETWORK = ["summary/labels.csv", "placement/golgi/cells.csv"]
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user or group")

HIDINGS = {
    "mode": lambda own: own.results.chmod(0o600),
    "folder": lambda own: own.folder.chmod(0o700),
    "group": lambda own: (os.chown(own.results, -1, 5678), own.results.chmod(0o640)),
}


@pytest.fixture(autouse=True)
def open_to_all(own):
    before = os.umask(0o022)
    own.network.chmod(0o644)
    own.results.chmod(0o644)
    own.folder.chmod(0o755)
    yield
    os.umask(before)


def readers(top, paths):
    return {(top / path).stat().st_mode & 0o444 for path in paths}


@pytest.mark.parametrize("how", ["mode", "folder", pytest.param("group", marks=as_root)])
def test_copies_and_the_mount_follow_the_results(how, own, mount, tmp_path):
    """The second copy overwrites the first."""
    top, out = mount(own.network, f"results={own.folder}").path, tmp_path / "out"
    for wanted in 0o444, 0o400:
        for path in OF_RESULTS + OF_NETWORK:
            (out / path).parent.mkdir(parents=True, exist_ok=True)
            bsbfs("get", "-o", f"results={own.folder}", own.network, path, out / path)
        bsbfs("get", "-o", f"results={own.folder}", own.network, "results", tmp_path / f"{wanted}")
        assert readers(tmp_path / f"{wanted}", ["", "basal/rates.csv"]) == {wanted}
        wait_until(lambda wanted=wanted: readers(top, OF_RESULTS) == {wanted})
        assert readers(out, OF_RESULTS) == {wanted}
        assert readers(out, OF_NETWORK) == readers(top, OF_NETWORK) == {0o444}
        HIDINGS[how](own)


@as_root
def test_a_mount_shows_other_users_only_the_results_that_they_can_read(own, mount, tmp_path):
    os.chown(own.network, 1234, 5678)
    os.chown(own.results, 1234, 5678)
    top = mount(own.network, f"results={own.folder}", "allow_other")
    root = os.open(top, os.O_PATH)

    def reading(paths):
        """The owner of the network, a member of its group, and anybody else."""
        return [
            {
                run(
                    "cat",
                    f"/dev/fd/{root}/{path}",
                    status=None,
                    user=user,
                    group=group,
                    extra_groups=[],
                    pass_fds=[root],
                ).returncode
                == 0
                for path in paths
            }
            for user, group in [(1234, 1), (2, 5678), (3, 1)]
        ]

    assert reading(OF_RESULTS) == [{True}, {True}, {True}]
    own.results.chmod(0o640)
    wait_until(lambda: reading(OF_RESULTS) == [{True}, {True}, {False}])
    shutil.copyfile(own.results, tmp_path / "roots.nio").chmod(0o600)
    (tmp_path / "roots.nio").rename(own.folder / "roots.nio")
    wait_until(lambda: reading(OF_RESULTS) == [{False}, {False}, {False}])
    assert reading(OF_NETWORK) == [{True}, {True}, {True}]
    os.close(root)
