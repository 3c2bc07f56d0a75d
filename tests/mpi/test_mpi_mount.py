"""A mount that is browsed while a job writes."""

import errno
import io
import json
from functools import partial

import numpy as np
import pytest
from jobs import SIZES, Writer, commits_in

from support.process import bsbfs, wait_until


def look(mounted):
    """The commits that the mount shows, or None if the set changed during the read."""
    try:
        content = (mounted / "placement/cell/position.npy").read_bytes()
    except OSError as error:
        assert error.errno in (errno.ESTALE, errno.ENOENT)
        return None
    return commits_in(np.load(io.BytesIO(content)))


@pytest.mark.parametrize("ranks", SIZES)
def test_a_mount_shows_only_committed_scopes_also_after_a_kill(ranks, mount, tmp_path):
    path = tmp_path / "network.hdf5"
    seen = [set()]

    def browse(rounds):
        """Looks all the time. The job pauses after a round, or no read might ever finish."""
        commits = look(mounted)
        if commits is not None:
            assert commits >= seen[-1]
            seen.append(commits)
        return commits == set(range(rounds * (ranks + 1)))

    with Writer(ranks, "loop", path) as job:
        mounted = mount(path, "timeout_ms=60000")
        for rounds in range(1, 4):
            wait_until(partial(browse, rounds), 60)
            job.wait_for_pause()
            job.paused.unlink()
        job.kill_in_next_round(path)
    # The kill may have cut a commit short.
    findings = json.loads(bsbfs("check", path, "--json", status=None).stdout)["findings"]
    assert {found["kind"] for found in findings if found["severity"] == "fault"} <= {"journal"}
    content = bsbfs("cat", path, "placement/cell/position.npy").stdout
    final = commits_in(np.load(io.BytesIO(content)))
    assert final > seen[-1]
    wait_until(lambda: look(mounted) == final)
