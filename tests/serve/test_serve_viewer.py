"""`bsbfs view`: the client's files, its event stream, and the browser that is opened."""

import json
import re
import shutil
import stat
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from support.process import BSBFS, BUILD, bsbfs, run, wait_until
from support.servers import Server

CELLS = "placement/L2-3 básket/cells.csv"


def view(server, network, *words, **options):
    return server("view", network, "--no-browser", *words, **options)


def next_event(stream):
    event = json.loads(stream.readline().removeprefix(b"data: "))
    assert stream.readline() == b"\n"
    return event


def next_view(stream):
    """The notes that come before it, and the event."""
    notes = []
    while (event := next_event(stream))["k"] != "s":
        notes += event["s"]["statusMessages"].values()
    return notes, event


def source_of(event):
    """The one address of neuroglancer/ that all layers have."""
    [address] = set(re.findall(r"http://[^\"]*?/neuroglancer/", json.dumps(event["s"])))
    return address


def test_the_client_and_the_tree_share_one_port_and_the_guards(server, sample):
    served = view(server, sample)
    assert served.address == served.root + "v/network/"
    page = served.ask("v/network/")
    assert page.body.startswith((BUILD / "neuroglancer/index.html").read_bytes())
    for script in re.findall(r'src="(.*?)"', page.body.decode()):
        assert served.ask(f"v/network/{script}").headers.get_content_type() == "text/javascript"
    assert b"Apache License" in served.get("v/network/LICENSE")
    assert served.get("files/notes.txt").decode() == "naïve text\n"
    for path in "../bsbfs", "..", "../" * 20 + "etc/passwd", "absent.js":
        assert served.ask(f"v/network/{path}").status == 404
    for path in "v/network/", "events/network", "state/network":
        assert served.ask(f"/{path}").status == 403
        assert served.ask(path, Host="site.example").status == 403
        assert server("serve", sample).ask(path).status == 404


def test_the_view_is_read_from_where_the_tunnel_ends(server, sample):
    served = view(server, sample)
    with served.connect() as connection:
        stream = served.begin(connection, "events/network", Host="localhost:8123")
        assert stream.headers["Content-Type"] == "text/event-stream"
        assert source_of(next_view(stream)[1]).startswith(f"http://localhost:8123/{served.token}/")


def test_an_open_view_gets_nothing_of_a_later_network_and_starts_again(server, network):
    served = view(server, network)
    with served.connect() as connection:
        stream = served.begin(connection, "events/network")
        _, first = next_view(stream)
        old = urlsplit(source_of(first)).path
        cell = f"cells/{10**10}"
        before = served.get(old + cell)
        bsbfs("put", "--append", network, CELLS, "-", input=b"x,y,z\n1,1,1\n")
        for path in cell, "somata/info", "absent":
            assert served.ask(old + path).status == 410
        notes, second = next_view(stream)
        assert "is changing" in notes[-1]
        assert "started again" in next_event(stream)["s"]["statusMessages"]["bsbfs"]
        new = urlsplit(source_of(second)).path
        assert served.get(new + cell) == served.get(f"neuroglancer/{cell}")
        assert len(served.get(new + cell)) == len(before) and new != old


def test_a_client_that_comes_back_keeps_its_view_unless_that_is_old(server, network):
    served = view(server, network)
    with served.connect() as connection:
        given = next_view(served.begin(connection, "events/network"))[1]["g"]
    posted = served.ask("state/network", "POST", json.dumps({"s": {}, "g": 7, "pg": given}))
    assert json.loads(posted.body) == {"g": given}
    assert served.ask("state/network", "POST", "[" * 100_000).status == 412
    with served.connect() as connection:
        assert next_event(served.begin(connection, f"events/network?gs={given}"))["k"] == "c"
    bsbfs("put", network, "files/new", "-", input=b"new")
    with served.connect() as connection:
        assert next_view(served.begin(connection, f"events/network?gs={given}"))[1]["g"] != given


def test_a_cell_that_has_gone_is_left_out_with_a_note(server, network):
    bsbfs("put", network, "placement/unplaced/cells.csv", "--append", "-", input=b"x,y,z\n1,1,1\n")
    served = view(server, network, "--cell", "unplaced/0")
    bsbfs("rm", network, "placement/unplaced")
    with served.connect() as connection:
        stream = served.begin(connection, "events/network")
        assert next_view(stream)[1]["s"]["layers"]
        assert "no cell unplaced/0" in next_event(stream)["s"]["statusMessages"]["bsbfs"]


def test_the_browser_gets_a_private_file_and_not_the_token(sample, tmp_path):
    told = tmp_path / "told"
    env = {"BROWSER": f"sh -c 'echo \"$0\" > {told}.new; mv {told}.new {told}'"}
    served = Server("view", sample, env={**env, "TMPDIR": str(tmp_path)}, umask=0)
    try:
        wait_until(told.exists)
        redirect = Path(url2pathname(urlsplit(told.read_text().strip()).path))
        assert served.token not in told.read_text()
        assert stat.S_IMODE(redirect.stat().st_mode) == 0o600
        assert f'content="0; url={served.address}"' in redirect.read_text()
    finally:
        served.close()
    assert list(tmp_path.iterdir()) == [told]


def test_without_a_browser_it_serves_all_the_same(server, sample):
    assert server("view", sample, env={"BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}).get("")
    served = Server("view", sample, env={"BROWSER": "no-such-browser"})
    assert "no browser was started" in served.process.stderr.readline()
    assert served.get("v/network/")
    served.close()


def test_a_missing_client_is_explained(sample, tmp_path):
    alone = shutil.copy(BSBFS, tmp_path)
    done = run(alone, "view", sample, env={"LD_LIBRARY_PATH": str(BUILD)}, status=1)
    assert "run make neuroglancer" in done.stderr
