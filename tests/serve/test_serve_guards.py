"""Only the holder of the token reads, only the tree is read, and no client holds up the others."""

import contextlib
import http.client
import os
import pty
import re
import signal
import socket
import stat
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import pytest

from support.process import BSBFS, BUILD, bsbfs, run, wait_until
from support.servers import Server

MAX_ANSWERS = MAX_IDLE = 256
LINKS = "connectivity/links/connections.csv"


def put(network, path, data):
    options = "nosync,timeout_ms=5000"
    bsbfs("put", "--replace", "-o", options, network, path, "-", input=data)


def threads(served):
    return len(os.listdir(f"/proc/{served.process.pid}/task"))


def test_it_listens_on_loopback_alone_and_shows_its_token_to_nobody(server, sample):
    served = server("serve", sample)
    sockets = run("ss", "-Hltnp").stdout.decode().splitlines()
    own = [line.split()[3] for line in sockets if f"pid={served.process.pid}," in line]
    assert own == [f"127.0.0.1:{served.port}"]
    assert served.token not in Path(f"/proc/{served.process.pid}/cmdline").read_text()
    assert served.token != server("serve", sample).token


def test_nothing_is_told_without_the_token(server, sample):
    served = server("serve", sample)
    token = served.token
    other = token[:-1] + ("1" if token[-1] == "0" else "0")
    for start in "", "/", f"/{other}/", f"/{token[:-1]}/", f"/{token}0/", f"/x/../{token}/":
        for path in "info.json", "absent":
            response = served.ask(f"{start or '/'}{path}")
            assert response.status == 403 and b"token" in response.body
            assert token not in f"{response.headers}{response.body}"


def test_only_a_loopback_name_is_served(server, sample):
    served = server("serve", sample)
    for host in "localhost", "LOCALHOST:9", "127.0.0.1:65535", "[::1]:8000":
        assert served.ask("info.json", Host=host).status == 200
    for host in "", "site.example", "localhost.example", "127.0.0.1.example:80", 'localhost:1"':
        assert served.ask("info.json", Host=host).status == 403


def test_the_first_number_is_read_whatever_is_left_in_errno(server, sample):
    env = {"LD_PRELOAD": str(BUILD / "tests/serve/preload_errno.so")}
    assert server("serve", sample, env=env).get("info.json")
    assert bsbfs("ls", sample, "cells/pyramidal/7", env=env).stdout


def test_every_response_keeps_the_token_in_and_other_origins_out(server, sample):
    served = server("serve", sample)
    for path in "", "placement", "files/blob.bin", "summary/plot.svg", "absent", "/":
        headers = served.ask(path, Origin="http://localhost:1").headers
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert headers["Referrer-Policy"] == "no-referrer"
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert ("sandbox;" in headers["Content-Security-Policy"]) == (path != "")
        assert "access-control" not in str(headers).lower()


def test_nothing_is_written(server, network):
    served, before = server("serve", network), network.read_bytes()
    for method in "PUT", "POST", "DELETE", "OPTIONS":
        response = served.ask("files/notes.txt", method, b"new")
        assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")
    assert network.read_bytes() == before
    assert "read-only" in bsbfs("serve", network, "-o", "rw", status=2).stderr


def test_no_path_or_link_leads_out_of_the_tree(server, network, tmp_path):
    secret = tmp_path / "secret"
    secret.write_bytes(b"private!")
    with h5py.File(tmp_path / "other.hdf5", "w") as other:
        other["secret"] = list(b"private!")
    with h5py.File(network, "a") as file:
        file["soft"] = h5py.SoftLink(str(secret))
        file["up"] = h5py.SoftLink("/../../../../secret")
        file["far"] = h5py.ExternalLink(str(tmp_path / "other.hdf5"), "/secret")
        file.create_dataset("raw", (8,), "u1", external=[(str(secret), 0, 8)])
    served = server("serve", network, cwd=tmp_path)
    climb = "../" * 20 + str(secret)
    paths = ["secret", "../secret", climb, f"files/{climb}", f"./{secret}", "%2e%2e/secret"]
    paths += [f"connectivity/recurrent/pre/{climb}", "far/secret"]
    paths += [f".bsbfs/hdf5/{name}" for name in ("soft", "up", "far", "far.npy", "raw.npy", "raw")]
    for path in paths:
        assert served.ask(path).status == 404, path
    for path in "..%2fsecret", "info.json%00.txt", "files/100%":
        assert served.ask(path).status == 400, path
    assert b"private!" not in served.get(".bsbfs/hdf5/raw.external")


def test_a_request_past_the_limits_is_refused_without_being_read(server, sample):
    served = server("serve", sample)
    assert served.ask("info.json", "POST", Content_Length=2**20 + 1).status == 413
    assert served.ask("info.json", "POST", Transfer_Encoding="chunked").status == 413
    assert served.ask("x" * 33_000).status == 414
    assert served.ask("info.json", Cookie="x" * 33_000).status == 431
    assert served.ask("info.json", Cookie="x" * 12_000).status == 200


def stall(served, stack, path):
    """A client that asks for a file, and takes only the start of it."""
    client = stack.enter_context(socket.socket())
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(60)
    client.connect(("127.0.0.1", served.port))
    client.sendall(f"GET /{served.token}/{path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return client.recv(12).split()[1]


def test_stalled_clients_hold_up_no_writer_and_are_limited(server, network):
    put(network, "files/large", bytes(20_000_000))
    served = server("serve", network)
    served.get("info.json")
    at_rest = threads(served)
    with contextlib.ExitStack() as stack:
        assert {stall(served, stack, "files/large") for _ in range(MAX_ANSWERS - 1)} == {b"200"}
        put(network, "files/new", b"written")
        assert served.get("files/new") == b"written"
        wait_until(lambda: stall(served, stack, "files/large") == b"200")
        response = served.ask("files/new")
        assert response.status == 503 and b"256 requests" in response.body
    wait_until(lambda: threads(served) <= at_rest)
    assert served.get("files/new") == b"written"


def test_connections_that_never_ask_shut_nobody_out(server, sample):
    served = server("serve", sample)
    with contextlib.ExitStack() as stack:
        silent = []
        for _ in range(3 * MAX_IDLE + 50):
            silent.append(stack.enter_context(socket.create_connection(("127.0.0.1", served.port))))
            silent[-1].sendall(b"GET /")
        assert served.get("info.json")
        silent[0].settimeout(20)
        with contextlib.suppress(ConnectionResetError):
            assert silent[0].recv(1) == b""


def test_clients_beside_a_writer_get_whole_versions(server, network):
    size = 700_000
    put(network, "files/changing", bytes(size))
    served = server("serve", network)
    done, seen = threading.Event(), []

    def read():
        while not done.is_set():
            with contextlib.suppress(http.client.IncompleteRead):
                response = served.ask("files/changing")
                assert response.status == 200, response.body
                seen.append((response.headers["ETag"], len(response.body), *set(response.body)))

    with ThreadPoolExecutor(8) as pool:
        readers = [pool.submit(read) for _ in range(8)]
        try:
            for number in range(1, 6):
                put(network, "files/changing", bytes([number]) * size)
                wait_until(lambda number=number: any(one[-1] == number for one in seen))
        finally:
            done.set()
    for reader in readers:
        reader.result()
    versions = set(seen)
    assert {(len(one), one[1]) for one in versions} == {(3, size)}
    assert len({one[0] for one in versions}) == len(versions) == len({one[2] for one in versions})


@pytest.mark.parametrize(("path", "status"), [("", 200), (LINKS, 503)])
def test_a_long_pass_gives_way_to_a_writer(server, tmp_path, path, status):
    """With the brake, a pass would take far longer than the writer waits."""
    network = tmp_path / "large.hdf5"
    run(BUILD / "bench/workload", "connect", network, 20)
    slow = {"LD_PRELOAD": str(BUILD / "tests/check/preload_brake.so"), "BRAKE": str(network)}
    served = server("serve", network, "-o", "timeout_ms=3000", env=slow)
    append = "put", "--append", "-o", "nosync,timeout_ms=8000", network, LINKS, "-"
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(served.ask, path)
        while not asked.done():
            bsbfs(*append, input=b"pre,post\n0,1\n")
    assert asked.result().status == status
    assert b"a job changes it faster" in asked.result().body


def test_a_socket_is_private_and_goes_with_the_server(sample, tmp_path):
    killed = Server("serve", sample, "--socket", "s", cwd=tmp_path, umask=0)
    assert stat.S_IMODE((tmp_path / "s").stat().st_mode) == 0o600
    taken = bsbfs("serve", sample, "--socket", "s", cwd=tmp_path, status=1)
    assert "cannot listen on s: Address already in use" in taken.stderr
    killed.process.kill()
    killed.process.communicate()
    with contextlib.closing(Server("serve", sample, "--socket", "s", cwd=tmp_path)) as served:
        address = served.address + "files/notes.txt"
        done = run("curl", "-sSf", "--unix-socket", "s", address, cwd=tmp_path)
        assert done.stdout.decode() == "naïve text\n"
    assert not (tmp_path / "s").exists()


def test_a_place_that_cannot_be_had_is_named(server, network):
    before, port = network.read_bytes(), server("serve", network).port
    for words, status, message in [
        (["--port", port], 1, f"cannot listen on port {port}: Address already in use"),
        (["--port", "65536"], 2, "--port takes a number up to 65535"),
        (["--port", "1", "--socket", "s"], 2, "not both"),
        (["--socket", "s" * 200], 1, "from 1 to 107 bytes"),
        (["--socket", network.name], 1, "Address already in use"),
    ]:
        assert message in bsbfs("serve", network, *words, cwd=network.parent, status=status).stderr
    assert network.read_bytes() == before


def test_it_ends_with_its_input_only_if_asked_to(server, sample):
    assert server("serve", sample, stdin=subprocess.DEVNULL).get("info.json")
    tied = Server("serve", sample, "--until-eof", stdin=subprocess.PIPE)
    assert tied.get("info.json")
    assert tied.process.communicate(timeout=20) == ("", "")
    assert tied.process.returncode == 0


def test_it_ends_at_once_beside_a_stalled_client(network):
    put(network, "files/large", bytes(20_000_000))
    served = Server("serve", network)
    with contextlib.ExitStack() as stack:
        assert stall(served, stack, "files/large") == b"200"
        served.close()


@pytest.mark.parametrize(
    ("words", "tunnel"),
    [([], r"(\d+):127\.0\.0\.1:\1"), (["--socket", "my socket"], r"'8000:/.*/my socket'")],
)
def test_a_terminal_gets_the_command_for_a_laptop(sample, tmp_path, words, tunnel):
    screen, terminal = pty.openpty()
    process = subprocess.Popen([BSBFS, "serve", sample, *words], stdout=terminal, cwd=tmp_path)
    shown = ""
    try:
        while "Ctrl-C" not in shown:
            shown += os.read(screen, 4096).decode()
    finally:
        process.send_signal(signal.SIGINT)
        os.close(screen), os.close(terminal)
    assert process.wait(20) == 0
    assert shown.startswith("http://")
    assert re.search(rf"ssh -N -L {tunnel} \S+@{socket.gethostname()}\r\n", shown)
