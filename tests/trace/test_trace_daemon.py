"""BSB_TRACE in the bsbfs program."""

from spans import named, read_trace

from support.mounts import require_fuse, unmount
from support.process import bsbfs, wait_until


def test_the_daemon_serves_many_calls_from_one_open(mount, network, tmp_path):
    file = tmp_path / "trace.jsonl"
    mounted = mount(network, env={"BSB_TRACE": str(file)})
    for path in (mounted / "placement/pyramidal").rglob("*.npy"):
        assert path.read_bytes()
    # The scope ends when the mount is idle.
    wait_until(lambda: '"hdf5.scope_read"' in file.read_text().rpartition("placement_read")[2])
    mounted.close()
    spans = read_trace(file)
    scopes = named(spans, "hdf5.scope_read")
    assert all(len(scope.below("hdf5.file.open")) == 1 for scope in scopes)
    assert max(len(scope.children) for scope in scopes) > 10
    assert named(spans, "hdf5.placement_read_positions")


def test_a_daemon_in_the_background_keeps_a_relative_trace_file(network, tmp_path):
    require_fuse()
    view = tmp_path / "view"
    view.mkdir()
    bsbfs(network, view, env={"BSB_TRACE": "trace.jsonl"}, cwd=tmp_path)
    try:
        assert (view / "placement/pyramidal/position.npy").read_bytes()
        wait_until(lambda: "placement_read_positions" in (tmp_path / "trace.jsonl").read_text())
    finally:
        unmount(view)
