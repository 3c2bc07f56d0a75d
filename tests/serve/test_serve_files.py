"""The server gives the tree's bytes, by the rules of HTTP, to the readers that people use."""

import fcntl
import http.client
import json
import random
import re
from urllib.parse import quote

import h5py
import pytest

from support import manual
from support.judge import mostly_bsb
from support.process import BUILD, bsbfs, run

TABLE = "connectivity/recurrent/connections.csv"
PARQUET = "connectivity/recurrent/connections.parquet"


def cat(network, path):
    return bsbfs("cat", network, path).stdout


def put(network, path, data, *flags):
    bsbfs("put", *flags, "-o", "nosync", network, path, "-", input=data)


def listing(served, path):
    return json.loads(served.get(quote(path), Accept="application/json"))


def test_every_file_has_the_bytes_that_get_copies(server, sample, tmp_path):
    served = server("serve", sample)
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", served.address)
    copy = tmp_path / "copy"
    bsbfs("get", sample, "/", copy)
    found = set()
    folders = [""]
    for folder in folders:
        for entry in listing(served, folder):
            path = folder + entry["name"]
            if entry["type"] == "directory" and path != ".bsbfs":
                folders.append(path + "/")
            elif entry["type"] == "file":
                found.add(copy / path)
                expected = (copy / path).read_bytes()
                assert served.get(quote(path)) == expected, path
                assert entry["size"] in (None, len(expected)), path
    assert found == {path for path in copy.rglob("*") if path.is_file()}


def test_links_and_unlisted_names_are_followed(server, sample):
    served = server("serve", sample)
    for path in "connectivity/recurrent/pre/cells.csv", "cells/pyramidal/7/inputs.csv":
        assert served.get(path) == cat(sample, path)


@pytest.mark.parametrize("path", [TABLE, PARQUET, "files/blob.bin"])
def test_any_range_is_that_part_of_the_file(server, sample, path):
    served, whole, choose = server("serve", sample), cat(sample, path), random.Random(1)
    size = len(whole)
    cases = {"0-0": (0, 1), "1-": (1, size), "-8": (size - 8, size), f"-{size + 9}": (0, size)}
    cases[f"5-{10**30}"] = 5, size
    for _ in range(20):
        first, end = sorted(choose.sample(range(size), 2))
        cases[f"{first}-{end - 1}"] = first, end
    with served.connect() as connection:
        for text, (first, end) in cases.items():
            response = served.begin(connection, path, Range=f"bytes={text}")
            assert response.status == 206 and not response.will_close
            assert response.headers["Content-Range"] == f"bytes {first}-{end - 1}/{size}"
            assert response.read() == whole[first:end]


def test_a_range_past_the_end_is_refused_and_a_strange_one_ignored(server, network):
    put(network, "files/ten", b"0123456789")
    put(network, "files/empty", b"")
    served = server("serve", network)
    for text in "bytes=10-", "bytes=-0", f"bytes={10**30}-":
        response = served.ask("files/ten", Range=text)
        assert (response.status, response.headers["Content-Range"]) == (416, "bytes */10")
    for text in "bytes=3-2", "bytes=0-1,4-5", "rows=1-2", "bytes=-", "bytes=", "bytes=x-1":
        assert served.get("files/ten", Range=text) == b"0123456789"
    assert served.get("files/empty", Range="bytes=-8") == b""
    assert served.ask("files/empty", Range="bytes=0-").status == 416


@pytest.mark.parametrize(
    ("path", "media_type"),
    [
        (TABLE, "text/csv"),
        (PARQUET, "application/vnd.apache.parquet"),
        ("info.json", "application/json"),
        ("summary/plot.svg", "image/svg+xml"),
        ("summary/report.html", "text/html"),
        ("morphologies/tall.swc", "text/plain"),
        ("placement/pyramidal/position.npy", "application/octet-stream"),
        ("files/imported", "application/octet-stream"),
    ],
)
def test_head_tells_what_get_gives(server, sample, path, media_type):
    served = server("serve", sample)
    head, got = served.ask(path, "HEAD"), served.ask(path)
    assert head.headers.get_content_type() == media_type
    assert (int(head.headers["Content-Length"]), head.body) == (len(got.body), b"")
    for name in "ETag", "Content-Type", "Last-Modified", "Accept-Ranges":
        assert head.headers[name] and head.headers[name] == got.headers[name]


def test_a_tag_holds_until_its_own_file_changes(server, network):
    served = server("serve", network)
    first = served.ask(TABLE)
    tag = first.headers["ETag"]
    put(network, "files/other", b"another object")
    with served.connect() as connection:
        for held in tag, f'"other", W/{tag}', "*":
            response = served.begin(connection, TABLE, If_None_Match=held)
            assert (response.status, response.read()) == (304, b"")
    assert served.ask(TABLE, Range="bytes=0-2", If_Range=tag, If_Match=tag).body == b"pre"
    assert served.ask(TABLE, If_Match=f"W/{tag}").status == 412

    put(network, TABLE, b"pre,post\n0,1\n", "--append")
    assert served.ask(TABLE, Range="bytes=0-2", If_Match=tag).status == 412
    assert served.ask(TABLE, If_Unmodified_Since="Sat, 01 Jan 2000 00:00:00 GMT").status == 412
    changed = cat(network, TABLE)
    assert changed != first.body
    assert served.get(TABLE, Range="bytes=0-2", If_Range=tag) == changed
    assert served.get(TABLE, If_None_Match=tag) == changed
    assert served.get(TABLE, If_Modified_Since=first.headers["Last-Modified"]) == changed


def test_a_tag_is_the_same_on_every_node(server, sample):
    """Dask's workers read the version that its client saw."""
    here = server("serve", sample)
    there = server("serve", sample, env={"LD_PRELOAD": BUILD / "tests/serve/preload_device.so"})
    for path in TABLE, PARQUET, "summary/summary.txt":
        assert there.get(path, If_Match=here.ask(path).headers["ETag"])


def test_a_file_that_changes_in_mid_answer_cuts_the_connection(server, network):
    put(network, "files/large", b"a" * 40_000_000)
    served = server("serve", network)
    with served.connect() as connection:
        response = served.begin(connection, "files/large")
        assert response.read(10) == b"a" * 10
        put(network, "files/large", b"b" * 40_000_000, "--replace")
        with pytest.raises(http.client.IncompleteRead) as cut:
            response.read()
    assert b"b" not in cut.value.partial
    assert b"files/large: it has changed" in served.get(".bsbfs/errors.log")


def test_a_network_that_is_made_again_is_not_taken_for_the_old_one(server, network):
    served, before = server("serve", network), network.read_bytes()
    tag = served.ask(PARQUET).headers["ETag"]
    network.unlink()
    assert served.ask(PARQUET).status == 404
    network.write_bytes(before)
    assert served.ask(PARQUET, Range="bytes=4-", If_Match=tag).status == 412
    assert served.get(PARQUET) == cat(network, PARQUET)


def test_a_busy_network_is_503(server, network):
    served = server("serve", network, "-o", "timeout_ms=50")
    with open(network) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        for path in TABLE, "placement/":
            response = served.ask(path)
            assert (response.status, response.headers["Retry-After"]) == (503, "1")
            assert b"busy" in response.body
    assert served.get(TABLE) == cat(network, TABLE)


def test_an_error_names_the_path_and_the_cause(server, network):
    with h5py.File(network, "a") as file:
        del file["morphologies/tall/graph"]
    served = server("serve", network)
    for path, status, cause in [
        ("placement/golgi/cells.csv", 404, "no such file"),
        ("info.json/", 404, "not a directory"),
        ("info.json/below", 404, "not a directory"),
        ("morphologies/tall.swc", 500, "graph"),
    ]:
        response = served.ask(path)
        assert (response.status, response.headers.get_content_type()) == (status, "text/plain")
        assert re.fullmatch(f"{path}: .*{cause}.*\n", response.body.decode())
    assert "graph.npy" in [entry["name"] for entry in listing(served, "morphologies/tall/")]


def test_a_folder_without_its_slash_is_redirected(server, sample):
    served = server("serve", sample)
    for address in served.root + quote("placement/L2-3 básket"), served.root.rstrip("/"):
        done = run("curl", "-sSfL", "-o", "/dev/null", "-w", "%{url_effective}", address)
        assert done.stdout.decode() == address + "/"


def test_a_listing_makes_no_pass_for_a_size(server, sample):
    served = server("serve", sample)
    entries = {entry["name"]: entry for entry in listing(served, "connectivity/recurrent/")}
    assert entries["connections.csv"]["size"] is None
    assert entries["connections.parquet"]["size"] == len(cat(sample, PARQUET))
    assert entries["pre"]["type"] == "link"
    assert {entry["size"] for entry in listing(served, "summary/")} == {None}


def test_rclone_and_wget_style_crawlers_meet_each_file_once(server, sample):
    served = server("serve", sample)
    done = run("rclone", "lsf", "-R", "--http-url", served.root, ":http:connectivity")
    names = done.stdout.decode().splitlines()
    assert "recurrent/connections.csv" in names
    assert not [name for name in names if "cells.csv" in name]


@mostly_bsb
def test_pandas_polars_and_dask_read_from_an_address(server, sample):
    import dask.dataframe as dd
    import pandas as pd
    import polars as pl

    served = server("serve", sample)
    rows = pd.read_csv(served.root + TABLE)
    assert len(rows) == 9000
    assert pd.read_parquet(served.root + PARQUET).equals(rows)
    assert pl.scan_parquet(served.root + PARQUET).collect().to_pandas().equals(rows)
    for name, read in ("csv", dd.read_csv), ("parquet", dd.read_parquet):
        every = read(f"{served.root}connectivity/*/connections.{name}")
        assert len(every.compute(scheduler="sync")) == 9300


@mostly_bsb
def test_the_page_on_serving_gives_what_it_shows(server, tmp_path):
    manual.shell("cortex cortex.hdf5", tmp_path)
    address = server("serve", tmp_path / "cortex.hdf5").address
    manual.follow(manual.page("docs/serving.md"), tmp_path, {"ADDRESS": address})
