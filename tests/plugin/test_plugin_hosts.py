"""BSB's ranks on two hosts, with default settings and with locks that stay on their host."""

from contextlib import chdir
from pathlib import Path

from cluster.hosts import two_hosts
from cluster.nodes import PRELOAD
from support import networks
from support.judge import mostly_bsb
from support.process import VENVS, bsbfs


@mostly_bsb
def test_ranks_on_two_hosts_lose_no_append_and_read_whole_commits(bsb8, plugged, tmp_path):
    env = {**plugged, "LD_PRELOAD": PRELOAD, "NODE_FS": "localflock", "NODE_FOLDER": tmp_path}
    with two_hosts() as hosts, chdir(tmp_path):
        hosts.run(1, VENVS / "bsb8/bin/python", Path(__file__).with_name("appends.py"), env=env)
    bsbfs("check", tmp_path / "network.hdf5")
    found = bsb8(networks.load, tmp_path / "network.hdf5")["placement"]["a"]["position"]
    assert sorted(found.tolist()) == [[rank, turn, 0] for rank in range(2) for turn in range(50)]
