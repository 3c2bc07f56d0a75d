"""bsb:// through fsspec, as the readers of tables use it."""

import errno
import io
import itertools
import json
import multiprocessing
import os
import pickle
import random
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import pytest
from hosting import ImportedOnUse

from results.recordings import write_run_of_bsb7
from support.judge import Judge, mostly_bsb
from support.process import BUILD, bsbfs, run, wait_until

fsspec, pd, pl, h5py, duckdb = map(ImportedOnUse, ["fsspec", "pandas", "polars", "h5py", "duckdb"])
pq, dd, distributed = map(ImportedOnUse, ["pyarrow.parquet", "dask.dataframe", "distributed"])
CELLS = "placement/pyramidal/cells.parquet"
LINKS = "connectivity/links/connections.parquet"
BLOB = "files/blob.bin"


@pytest.fixture(scope="module")
def binding_host(plugged):
    """Of its own, as these readers start many threads."""
    with mock.patch.dict(os.environ, plugged):
        host = Judge(7)
    yield host
    host.close()


pytestmark = pytest.mark.usefixtures("binding_host")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A million connections, in four row groups."""
    path = tmp_path_factory.mktemp("large") / "large.hdf5"
    run(BUILD / "bench/workload", "connect", path, 20)
    return path


def cat(network, path):
    return bsbfs("cat", network, path).stdout


def store(network, path, content, flag="--replace"):
    bsbfs("put", "-o", "nosync", flag, network, path, "-", input=content)


@contextmanager
def fails(number, match=None):
    with pytest.raises(OSError, match=match) as caught:
        yield
    assert caught.value.errno == number


def servers(network):
    found = psutil.process_iter(["cmdline"])
    return [p for p in found if (p.info["cmdline"] or [])[1:3] == ["serve", str(network)]]


# ---- Readers ----


@mostly_bsb
def test_each_reader_gets_the_table_from_a_relative_address(sample):
    expected = pd.read_parquet(io.BytesIO(cat(sample, CELLS)))
    fs, url = fsspec.filesystem("bsb"), f"bsb://{sample.name}/{CELLS}"
    database = duckdb.connect()
    database.register_filesystem(fs)
    with chdir(sample.parent), fsspec.open(url) as file:
        tables = [
            pd.read_parquet(url),
            pd.read_parquet(url, engine="fastparquet"),
            pd.read_csv(url.replace(".parquet", ".csv")),
            dd.read_parquet(url).compute(),
            dd.read_csv(url.replace(".parquet", ".csv"), blocksize=20_000).compute(),
            pq.read_table(url.removeprefix("bsb://"), filesystem=fs).to_pandas(),
            pl.read_parquet(file).to_pandas(),
            database.sql(f"SELECT * FROM '{url}'").df(),
        ]
    for table in tables:
        assert list(table.columns) == list(expected.columns)
        assert list(table["id"]) == list(range(774))
        assert list(table["morphology"]) == list(expected["morphology"])
        np.testing.assert_allclose(table["x"], expected["x"], rtol=1e-12)


def test_h5py_and_numpy_read_an_open_file(sample):
    with fsspec.open(f"bsb://{sample}/placement/pyramidal/position.npy") as file:
        positions = np.load(file)
    with (
        fsspec.open(f"bsb://{sample}/sonata/nodes/pyramidal/nodes.h5") as file,
        h5py.File(file) as nodes,
    ):
        np.testing.assert_allclose(nodes["nodes/pyramidal/0/x"][:], positions[:, 0], rtol=1e-6)


def test_any_range_is_right_also_among_threads(large):
    fs, whole, path = fsspec.filesystem("bsb"), cat(large, LINKS), f"{large}/{LINKS}"

    def read(seed):
        choose = random.Random(seed)
        with fs.open(path) as file:
            for _ in range(12):
                start = choose.choice(
                    [choose.randrange(len(whole)), len(whole) - 9, len(whole) + 9]
                )
                size = choose.choice([0, 1, 5000, 262_144, 900_000])
                file.seek(start)
                for at in start, start + size:
                    assert file.read(size) == whole[at : at + size]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(read, range(8)))
    assert fs.cat_file(path) == whole and fs.cat_file(path, -8) == whole[-8:]
    assert len(servers(large)) == 1


def bytes_served(network):
    return json.loads(fsspec.filesystem("bsb").cat_file(f"{network}/.bsbfs/stats.json"))[
        "bytes_read"
    ]


def count_own(network):
    return os.getpid(), [p.ppid() for p in servers(network)], bytes_served(network)


@mostly_bsb
def test_each_dask_worker_opens_the_network_and_reads_only_its_row_groups(large, tmp_path):
    network = shutil.copyfile(large, tmp_path / "large.hdf5")
    post = pq.read_table(io.BytesIO(cat(network, LINKS)))["post"].to_numpy()
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # the manual's example has 8787
    )
    with cluster, distributed.Client(cluster) as client:
        with chdir(tmp_path):
            url = f"bsb://large.hdf5/{LINKS}"
            links = dd.read_parquet(url, columns=["post"], split_row_groups=2)
        assert links.npartitions == 2
        workers = list(client.scheduler_info()["workers"])
        parts = [
            client.compute(part, workers=[worker])
            for part, worker in zip(links.to_delayed(), workers, strict=True)
        ]
        parts = client.gather(parts)
        np.testing.assert_array_equal(pd.concat(parts)["post"], post)
        counted = client.run(count_own, network)
        for part, worker in zip(parts, workers, strict=True):
            pid, parents, served = counted[worker]
            assert pid in parents and 8 * len(part) < served < 8 * len(part) + 500_000
        inputs = links["post"].value_counts().compute().sort_index()
        np.testing.assert_array_equal(inputs, np.bincount(post))

        store(network, "connectivity/links/connections.csv", b"pre,post\n0,0\n", "--append")
        with fails(errno.ESTALE, "has changed"):
            links["post"].sum().compute()
        assert len(dd.read_parquet(f"bsb://{network}/{LINKS}")) == len(post) + 1
    wait_until(lambda: len(servers(network)) == 1)


# ---- Names ----


def test_listings_sizes_and_links(network):
    fs, odd = fsspec.filesystem("bsb"), "files/a b#?%41+é"
    store(network, odd.replace("%", "%25"), b"odd")
    for folder in "", "/placement/L2-3 básket", "/files":
        listed = bsbfs("ls", network, folder.lstrip("/") or ".").stdout.decode().splitlines()
        names = [line.split(" -> ")[0].rstrip("/") for line in listed]
        assert fs.ls(f"bsb://{network}{folder}", detail=False) == [
            f"{network}{folder}/{name}" for name in names
        ]
    [name] = [name for name in fs.ls(f"{network}/files", detail=False) if "#" in name]
    assert fs.cat_file(name) == b"odd"
    for path in CELLS, "placement/pyramidal/cells.csv", "cells/pyramidal/3/inputs.csv":
        [entry] = fs.ls(f"{network}/{path}")
        assert entry["size"] == len(cat(network, path)) and fs.isfile(entry["name"])
    assert fs.modified(f"{network}/{CELLS}").timestamp() == int(network.stat().st_mtime)
    assert fs.isdir(network) and fs.isdir(f"{network}/connectivity/recurrent/pre")
    assert not fs.exists(f"{network}/{CELLS}/below") and not fs.exists(f"{network}x/info.json")
    fs.get(f"{network}/morphologies/tall", str(network.with_name("copy")), recursive=True)
    assert network.with_name("copy").joinpath("points.csv").read_bytes() == cat(
        network, "morphologies/tall/points.csv"
    )


def test_globs_span_sets_and_networks(sample, tmp_path):
    fs = fsspec.filesystem("bsb")
    runs = [shutil.copyfile(sample, tmp_path / f"run{number}.hdf5") for number in range(10)]
    types = "L2-3 básket", "pyramidal", "unplaced"
    assert fs.glob(f"bsb://{tmp_path}/run?.hdf5/placement/*/cells.parquet") == [
        f"{run}/placement/{type}/cells.parquet" for run in runs for type in types
    ]
    assert sum(len(servers(run)) for run in runs) == 8
    assert fs.glob(f"{runs[0]}/placement/pyr*/**/[dp]*.npy") == [
        f"{runs[0]}/placement/pyramidal/{name}.npy" for name in ("additional/depth", "position")
    ]
    assert fs.glob(f"{runs[0]}/nothing/*") == []


@mostly_bsb
def test_duckdb_and_dask_take_a_glob(sample):
    url = f"bsb://{sample}/connectivity/*/connections.parquet"
    database = duckdb.connect()
    database.register_filesystem(fsspec.filesystem("bsb"))
    assert database.sql(f"SELECT count(*) FROM '{url}'").fetchall() == [(9300,)]
    assert len(dd.read_parquet(url).compute()) == 9300


def test_results_are_a_storage_option_that_holds_in_any_folder(network):
    write_run_of_bsb7(network.with_name("run.nio"), {"probe": (9, [4, 7], [1.5, 2.5])}, {})
    with chdir(network.parent):
        fs = fsspec.filesystem("bsb", results="run.nio", trust_results=True)
    copy = pickle.loads(pickle.dumps(fs))
    [path] = copy.glob(f"{network}/results/*/spikes/*.csv")
    assert b"2.5" in copy.cat_file(path)
    assert not fsspec.filesystem("bsb").exists(path)
    assert sum("trust_results" in server.cmdline() for server in servers(network)) == 1


# ---- Versions ----


@pytest.mark.parametrize("size", [10, 300_000])
def test_an_open_file_never_gives_bytes_of_another_version(network, size):
    fs, path = fsspec.filesystem("bsb"), f"{network}/{BLOB}"
    with fs.open(path) as file:
        copy = pickle.dumps(file)
        store(network, "files/other", b"does not matter")
        assert pickle.loads(copy).read() == cat(network, BLOB)
        store(network, BLOB, b"n" * 300_001)
        with fails(errno.ESTALE, "has changed"):
            file.read(size)
        assert fs.cat_file(path) == b"n" * 300_001
    with fails(errno.ESTALE):
        pickle.loads(copy)


def test_a_change_in_mid_answer_is_named(large, tmp_path):
    network = shutil.copyfile(large, tmp_path / "large.hdf5")

    def change_first(response, read=HTTPResponse.read):
        if response.length > 10**7:
            store(network, "connectivity/links/connections.csv", b"pre,post\n0,0\n", "--append")
        return read(response)

    with mock.patch.object(HTTPResponse, "read", change_first), fails(errno.ESTALE, "has changed"):
        fsspec.filesystem("bsb").cat_file(f"{network}/{LINKS}")


def test_a_reader_that_opens_a_file_twice_gets_one_version(network):
    fs, path = fsspec.filesystem("bsb"), f"{network}/{BLOB}"
    with fs.open(path):
        store(network, BLOB, b"second")
        with fails(errno.ESTALE):
            fs.open(path)
    assert fs.cat_file(path) == b"second"
    store(network, BLOB, b"third")
    assert fs.cat_file(path) == b"third"


@mostly_bsb
def test_duckdb_gets_one_version_or_is_told_whenever_the_change_comes(large, tmp_path):
    network, later = tmp_path / "network.hdf5", shutil.copyfile(large, tmp_path / "later.hdf5")
    store(later, "connectivity/links/connections.csv", b"pre,post\n0,7\n", "--append")
    query, request = f"SELECT sum(post) FROM 'bsb://{network}/{LINKS}'", HTTPConnection.request

    def point_to(version):
        (tmp_path / "next").unlink(missing_ok=True)
        os.link(version, tmp_path / "next")
        os.rename(tmp_path / "next", network)

    def answer(step, steps):
        def change_first(*arguments, **options):
            if next(steps) == step:
                point_to(later)
            return request(*arguments, **options)

        point_to(large)
        with (
            duckdb.connect() as database,
            mock.patch.object(HTTPConnection, "request", change_first),
        ):
            database.register_filesystem(fsspec.filesystem("bsb"))
            try:
                return database.sql(query).fetchall()[0][0]
            except duckdb.Error as error:
                return "told" if "has changed" in str(error) else error

    before = answer(None, requests := itertools.count())
    answers = [answer(step, itertools.count()) for step in range(next(requests))]
    assert set(answers[:14]) == {before + 7, "told"}
    assert set(answers[14:]) <= {before, before + 7, "told"}  # a query can need fewer requests


def test_a_file_system_from_an_address_keeps_its_versions_also_in_copies(network):
    fs, path = fsspec.url_to_fs(f"bsb://{network}/{BLOB}")
    assert fs.size(path) == 300_001
    store(network, BLOB, b"new")
    for each in fs, fs, pickle.loads(pickle.dumps(fs)):
        with fails(errno.ESTALE):
            each.cat_file(path)
    assert fsspec.open(f"bsb://{path}").open().read() == b"new"
    fs.invalidate_cache()
    assert fs.cat_file(path) == b"new"


# ---- Errors ----


def test_errors_name_their_cause(network):
    fs, text = fsspec.filesystem("bsb"), network.with_name("text.hdf5")
    text.write_text("no network" * 100)
    with pytest.raises(FileNotFoundError, match="no such network file.*gone.hdf5'"):
        fs.open(f"{network.parent}/gone.hdf5/{CELLS}")
    with pytest.raises(FileNotFoundError, match="no part of this path is a network"):
        fs.ls(network.parent)
    with pytest.raises(FileNotFoundError, match="network.hdf5: placement/none/cells.csv: ."):
        fs.open(f"{network}/placement/none/cells.csv")
    with pytest.raises(IsADirectoryError):
        fs.open(f"{network}/placement")
    with pytest.raises(OSError, match="text.hdf5.* HDF5"):
        fs.exists(f"{text}/{CELLS}")
    for change in (lambda path: fs.pipe(path, b""), fs.rm, fs.mkdir, fs.touch):
        with fails(errno.EROFS, "bsbfs put"):
            change(f"{network}/{BLOB}")
    with pytest.raises(TypeError, match="rw"):
        fsspec.filesystem("bsb", rw=True)


def test_a_comma_in_the_path_of_results_is_no_setting(network, tmp_path):
    (tmp_path / "a,rw").mkdir()
    (tmp_path / "a,rw/empty.nio").touch()
    fs = fsspec.filesystem("bsb", results=tmp_path / "a,rw")
    assert b"a,rw/empty.nio" in fs.cat_file(f"{network}/results/skipped.txt")


def test_two_dots_after_a_link_lead_where_they_do_for_other_programs(network, tmp_path):
    (tmp_path / "other/below").mkdir(parents=True)
    (tmp_path / "link").symlink_to("other/below")
    store(shutil.copyfile(network, tmp_path / "other" / network.name), BLOB, b"other")
    with chdir(tmp_path):
        fs = fsspec.filesystem("bsb")
        assert fs.cat_file(f"link/../{network.name}/placement/../{BLOB}") == b"other"


def test_the_first_read_of_a_busy_network_times_out_too(network):
    with h5py.File(network, "a"), pytest.raises(TimeoutError, match="still locked"):
        fsspec.filesystem("bsb", timeout_ms=50).ls(network)


def test_damage_is_not_taken_for_an_absent_file(network):
    with h5py.File(network, "a") as file:
        del file["connectivity/recurrent/out/0/local_locs"]
    fs = fsspec.filesystem("bsb")
    with fails(errno.EIO, "local_locs"):
        fs.glob(f"{network}/connectivity/*/connections.parquet")
    with fails(errno.EIO, "local_locs"):
        fs.isfile(f"{network}/connectivity/recurrent/connections.parquet")


def test_a_busy_network_times_out_as_the_storage_options_say(network):
    fs = pickle.loads(pickle.dumps(fsspec.filesystem("bsb", timeout_ms=50)))
    assert fs.exists(f"{network}/{BLOB}")
    [server] = servers(network)
    assert "timeout_ms=50" in server.cmdline()
    with wait_until(lambda: try_to_write(network)), pytest.raises(TimeoutError):
        fs.find(f"{network}/files")
    assert fs.exists(f"{network}/{BLOB}")


def try_to_write(network):
    try:
        return h5py.File(network, "a")
    except BlockingIOError:
        return None


# ---- Processes ----


def read_in_fork(file, network, expected):
    assert file.read() == expected
    parents = sorted(server.ppid() for server in servers(network))
    assert parents == sorted([os.getppid(), os.getpid()])


def test_a_fork_has_a_server_of_its_own(network):
    with fsspec.open(f"bsb://{network}/{BLOB}") as file:
        before, expected = servers(network), cat(network, BLOB)
        fork = multiprocessing.get_context("fork")
        child = fork.Process(target=read_in_fork, args=(file, network, expected))
        child.start()
        child.join(60)
        assert child.exitcode == 0 and file.read() == expected
    wait_until(lambda: servers(network) == before)


def test_a_server_that_was_killed_is_replaced(network):
    with fsspec.open(f"bsb://{network}/{BLOB}") as file:
        [server] = servers(network)
        server.kill()
        wait_until(lambda: server.status() == psutil.STATUS_ZOMBIE and server.num_threads() == 1)
        assert file.read() == cat(network, BLOB)


USE = """
import fsspec, os, sys, time
fs = fsspec.filesystem("bsb")
fs.cat_file(sys.argv[1] + "/info.json")
if not os.fork():
    os.read(0, 1)  # It outlives its parent.
    os._exit(0)
try:
    print(flush=True)
    time.sleep(60)
except KeyboardInterrupt:
    print(len(fs.cat_file(sys.argv[1] + "/info.json")) > 0)
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_and_no_file_is_left_behind(network, ending):
    scratch = Path(network.parent, "long" * 40)
    scratch.mkdir()
    command = sys.executable, "-W", "error::ResourceWarning", "-c", USE, network
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(scratch)}, **pipes) as user:
        user.stdout.readline()
        assert len(servers(network)) == 1 and not list(scratch.iterdir())
        user.send_signal(ending)
        user.wait(30)
        wait_until(lambda: not servers(network))
        assert user.communicate() == (b"True\n" if ending == signal.SIGINT else b"", b"")
    assert not list(scratch.iterdir())
