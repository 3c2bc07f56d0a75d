"""`bsbstore.view`, also in a real kernel and a real browser."""

import gc
import os
import re
import shutil
import socket
from urllib.request import urlopen

import pytest
from hosting import bsbstore
from jupyter_client.manager import KernelManager
from playwright.sync_api import sync_playwright

from support.judge import mostly_bsb
from support.process import wait_until


@pytest.fixture
def port():
    """Bound but not listening: a server can ask for it, and no other test is given it."""
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def is_served(port):
    with socket.socket() as client:
        return not client.connect_ex(("127.0.0.1", port))


@pytest.mark.usefixtures("binding_host")
def test_a_viewer_runs_until_it_is_closed_or_its_port_is_taken_over(sample, port):
    url = bsbstore.view(sample, port=port).url
    gc.collect()
    with urlopen(url) as page:
        assert page.headers.get_content_type() == "text/html"
    with bsbstore.view(sample, port=port, height=321) as second:
        assert second.port == port and second.url != url
        assert f'<iframe src="{second.url}"' in second._repr_html_()
        assert "321px" in second._repr_html_()
    assert not is_served(port)
    assert (repr(second), second._repr_html_()) == ("<Viewer, closed>", None)


@pytest.mark.usefixtures("binding_host")
def test_viewers_without_a_port_run_side_by_side(sample):
    with bsbstore.view(sample) as first, bsbstore.view(sample) as second:
        assert first.port != second.port
        assert is_served(first.port) and is_served(second.port)


@pytest.mark.usefixtures("binding_host")
def test_a_viewer_that_cannot_start_says_why(sample):
    with pytest.raises(OSError, match="gone.hdf5"):
        bsbstore.view(sample.with_name("gone.hdf5"))
    with pytest.raises(OSError, match="pyramidal/9999"):
        bsbstore.view(sample, cell="pyramidal/9999")
    with pytest.raises(OSError, match="never_ran"):
        bsbstore.view(sample, run="never_ran")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OSError, match="in use"):
        bsbstore.view(sample, port=taken.getsockname()[1])


def state_shown(notebook):
    with sync_playwright() as playwright:
        flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page()
        page.goto(notebook.as_uri())
        [frame] = page.main_frame.child_frames
        loaded = "window.viewer?.layerManager.managedLayers.length && viewer.isReady()"
        frame.wait_for_function(loaded, timeout=120_000)
        return frame.evaluate("JSON.stringify(viewer.state)")


@mostly_bsb
def test_a_notebook_shows_the_cell_until_its_kernel_is_killed(
    plugged, sample, tmp_path, port, monkeypatch
):
    # Over TCP, Jupyter chooses its ports long before it binds them. A socket's path must be short.
    monkeypatch.chdir(tmp_path)
    kernel, messages = KernelManager(connection_file="kernel.json", transport="ipc"), []
    kernel.start_kernel(env={**os.environ, **plugged, "IPYTHONDIR": str(tmp_path)})
    client = kernel.client()
    try:
        client.start_channels()
        client.wait_for_ready(60)
        code = f"import bsbstore\nbsbstore.view({str(sample)!r}, cell='pyramidal/7', port={port})"
        client.execute_interactive(code, output_hook=messages.append, timeout=60)
        [html] = [m["content"]["data"]["text/html"] for m in messages if "data" in m["content"]]
        (tmp_path / "notebook.html").write_text(html)
        assert re.search(r'"\d0{9}7"', state_shown(tmp_path / "notebook.html"))
        kernel.provisioner.process.kill()
        wait_until(lambda: not is_served(port))
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
