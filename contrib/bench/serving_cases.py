"""The tree over HTTP and through bsb://, against plain files and against BSB."""

import hashlib
import json
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from engine_cases import MAX_WARM_BYTES, connections, network
from harness import HERE, Bench, Case, Contender, Sample

PARQUET, CSV = (f"connectivity/links/connections.{ending}" for ending in ("parquet", "csv"))
CROWD_SECONDS = 60
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off; sendfile on; tcp_nopush on;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; root .; }}
}}
"""


def links(bench: Bench) -> Path:
    return network(bench, connections(bench))


def plain(bench: Bench, path: str = PARQUET) -> Path:
    copy = bench.folder / Path(path).name
    if not copy.exists():
        bench.output([bench.bsbfs, "get", links(bench), path, copy])
    return copy


def peer(bench: Bench, job: str, *arguments: object, warm_bytes: int = 0) -> tuple[Sample, float]:
    env = bench.plugin | {"WARM_BYTES": str(min(warm_bytes, MAX_WARM_BYTES))}
    output = bench.output([bench.python(7), HERE / "serving_peers.py", job, *arguments], env)
    seconds, digest, figure = output.decode().split()[-3:]
    return Sample(float(seconds), digest), float(figure)


@contextmanager
def our_server(bench: Bench, path: Path) -> Iterator[tuple[str, int]]:
    """A fresh one: its address and its process."""
    with bench.start([bench.bsbfs, "serve", path]) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().decode().strip(), server.pid
        finally:
            server.terminate()


@contextmanager
def held_port() -> Iterator[int]:
    """Bound but not listening: a server can ask for it, and nobody else is given it."""
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@contextmanager
def nginx(bench: Bench) -> Iterator[str]:
    """The address of the plain Parquet file."""
    with held_port() as port:
        (bench.folder / "nginx.conf").write_text(NGINX.format(port=port))
        address = f"http://127.0.0.1:{port}/{plain(bench).name}"
        with bench.start(["/usr/sbin/nginx", "-p", bench.folder, "-c", "nginx.conf"]) as server:
            try:
                while not is_listening(port):
                    if server.poll() is not None:
                        raise subprocess.CalledProcessError(server.returncode, server.args)
                    time.sleep(0.01)
                yield address
            finally:
                server.terminate()


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return not client.connect_ex(("127.0.0.1", port))


def download(bench: Bench, address: str) -> Sample:
    """The digest is of a second download, as taking it would slow the first."""
    sample = bench.timed(["curl", "--silent", "--fail", "--noproxy", "*", "-o/dev/null", address])
    with build_opener(ProxyHandler({})).open(address) as response:
        return replace(sample, digest=hashlib.file_digest(response, "sha1").hexdigest())


def our_download(bench: Bench) -> Sample:
    with our_server(bench, links(bench)) as (root, _):
        return download(bench, root + PARQUET)


def nginx_download(bench: Bench) -> Sample:
    with nginx(bench) as address:
        return download(bench, address)


def frame(bench: Bench, job: str, source: object) -> Sample:
    return peer(bench, job, source, warm_bytes=3 * connections(bench).loaded_bytes)[0]


def middle_cell(bench: Bench) -> int:
    return connections(bench).count * 1000 // 2


def our_outputs(bench: Bench) -> Sample:
    with our_server(bench, links(bench)) as (root, _):
        sample, _ = peer(bench, "outputs_by_polars", root + PARQUET, middle_cell(bench))
        with build_opener(ProxyHandler({})).open(root + ".bsbfs/stats.json") as response:
            share = json.load(response)["bytes_read"] / plain(bench).stat().st_size
    return replace(sample, note=f"For one presynaptic cell, polars reads {share:.1%} of the file.")


def nginx_outputs(bench: Bench) -> Sample:
    with nginx(bench) as address:
        return peer(bench, "outputs_by_polars", address, middle_cell(bench))[0]


def dask_inputs(bench: Bench, is_plain: bool) -> Sample:
    path = network(bench, replace(connections(bench), count=bench.scaled(2000)))
    copy = bench.folder / "vast.parquet"
    if not copy.exists():
        bench.output([bench.bsbfs, "get", path, PARQUET, copy])
    source = copy if is_plain else f"bsb://{path}/{PARQUET}"
    sample, peak_kb = peer(bench, "inputs_by_dask", source, warm_bytes=copy.stat().st_size // 3)
    who = "On a plain file, a Dask worker" if is_plain else "With its server, a Dask worker"
    return replace(sample, note=f"{who} needs {peak_kb / 1000:.0f} MB.")


def writer_alone(bench: Bench, path: Path) -> Sample:
    """With no reader, no answer is wrong."""
    return Sample(
        peer(bench, "write_notes", path, CROWD_SECONDS * bench.scale / 20)[0].seconds, "0"
    )


def writer_in_crowd(bench: Bench, path: Path) -> Sample:
    seconds = CROWD_SECONDS * bench.scale
    for table in PARQUET, CSV:
        plain(bench, table)
    peer(bench, "write_notes", path, 0)
    with our_server(bench, path) as (root, pid), ThreadPoolExecutor() as pool:
        crowd = pool.submit(peer, bench, "read_in_crowd", root, seconds, PARQUET, CSV)
        longest, commits = peer(bench, "write_notes", path, seconds)
        wrong, compared = crowd.result()
        [peak_kb] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    note = (
        f"Beside {commits:.0f} commits, the 64 clients checked {compared / 1e9:.1f} GB and found "
        f"{wrong.digest} wrong answers. The server needed {int(peak_kb) / 1000:.0f} MB."
    )
    return Sample(longest.seconds, wrong.digest, note)


def cases(bench: Bench) -> Iterator[Case]:
    @cache
    def written() -> Path:
        return shutil.copyfile(links(bench), bench.folder / "written.hdf5")

    yield Case(
        "Download 10 million connections as Parquet over HTTP",
        lambda: our_download(bench),
        [Contender("nginx, from a plain file", lambda: nginx_download(bench))],
    )
    yield Case(
        "Load them with `pandas.read_parquet` through `bsb://`",
        lambda: frame(bench, "frame_by_pandas", f"bsb://{links(bench)}/{PARQUET}"),
        [
            Contender("BSB and pandas", lambda: frame(bench, "frame_by_bsb", links(bench))),
            Contender(
                "pandas, a plain file", lambda: frame(bench, "frame_by_pandas", plain(bench))
            ),
        ],
    )
    yield Case(
        "Select a presynaptic cell's connections with polars over HTTP",
        lambda: our_outputs(bench),
        [Contender("nginx, from a plain file", lambda: nginx_outputs(bench))],
    )
    yield Case(
        "Count each cell's inputs among 100 million with two Dask workers, through `bsb://`",
        lambda: dask_inputs(bench, is_plain=False),
        [Contender("Dask, a plain file", lambda: dask_inputs(bench, is_plain=True))],
    )
    yield Case(
        "The longest commit in a minute beside 64 clients over HTTP",
        cache(lambda: writer_in_crowd(bench, written())),
        [Contender("with no client", cache(lambda: writer_alone(bench, written())))],
    )
