"""A command that changes the network waits its turn, also for what it reads first."""

from concurrent.futures import ThreadPoolExecutor

from support.process import bsbfs


def test_puts_from_three_nodes_all_succeed_where_no_lock_reaches(cluster):
    cluster.local.placement_create(type="cell")
    cluster.local.placement_append(type="cell", positions=[1, 1, 1] * 2)
    cluster.local.connectivity_create(tag="links", pre="cell", post="cell")
    table = "connectivity/links/connections.csv"

    def put(node):
        env = cluster.env(node, "localflock")
        for _ in range(15):
            bsbfs("put", "--append", cluster.path, table, "-", input=b"pre,post\n0,1\n", env=env)

    with ThreadPoolExecutor() as pool:
        list(pool.map(put, "abc"))
    assert cluster.local.connectivity_count(tag="links") == 45


def test_writes_through_three_mounts_all_succeed_where_no_lock_reaches(cluster, mount):
    cluster.local.placement_create(type="cell")
    cluster.local.placement_append(type="cell", positions=[1, 1, 1] * 2)
    cluster.local.connectivity_create(tag="links", pre="cell", post="cell")
    mounts = [mount(cluster.path, "rw", env=cluster.env(node, "localflock")) for node in "abc"]

    def write(mounted):
        for number in range(15):
            with (mounted / "connectivity/links/connections.csv").open("a") as table:
                table.write("0,-1,-1,1,-1,-1\n")
            (mounted / f"files/{mounted.path.name}-{number}").write_text("text")

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, mounts))
    # After a failed read, HDF5 1.10 complains when it ends in an orderly way.
    for mounted in mounts:
        mounted.kill()
    assert cluster.local.connectivity_count(tag="links") == 45
    assert bsbfs("ls", cluster.path, "files").stdout.count(b"mount-") == 45
