"""The pages, in a real browser."""

import http.server
import threading

import pytest

from support.judge import mostly_bsb
from support.process import bsbfs

pytestmark = mostly_bsb

AWKWARD = ["<img src=x onerror=alert(1)>", "a\"b'c & d.txt", "100% #1?.txt", "javascript:x", "é 漢"]


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


def put(network, path, text):
    bsbfs("put", network, path, "-", input=text.encode())


def test_the_root_shows_the_summary_and_leads_to_a_table(server, sample, page):
    served = server("serve", sample)
    page.goto(served.root)
    assert page.inner_text("pre").strip() == bsbfs("info", sample).stdout.decode().strip()
    assert page.eval_on_selector("img", "picture => picture.naturalWidth") > 0
    for name in "connectivity/", "inhibition/", "pre/":
        page.get_by_role("link", name=name, exact=True).click()
    assert page.inner_text("h1") == "sample.hdf5/placement/L2-3 básket"
    with page.expect_download() as download:
        page.get_by_role("link", name="cells.csv").click()
    expected = bsbfs("cat", sample, "placement/L2-3 básket/cells.csv").stdout
    assert download.value.path().read_bytes() == expected
    page.get_by_role("link", name="sample.hdf5").click()
    assert page.url == served.root
    page.goto(served.root + "summary/report.html")
    assert page.locator("svg").count() > 3
    assert page.eval_on_selector("td", "cell => getComputedStyle(cell).paddingLeft") != "1px"


def test_names_stay_text_and_lead_to_their_files(server, network, page):
    folder = "<b>&amp;"
    for name in AWKWARD:
        put(network, f"files/{folder}/{name}", name)
    served = server("serve", network)
    page.goto(served.root + "files/")
    page.get_by_role("link", name=folder).click()
    page.wait_for_url(lambda url: url != served.root + "files/")
    assert page.title() == f"network.hdf5/files/{folder}/"
    assert page.locator("img, b").count() == 0
    links = page.eval_on_selector_all("td a", "all => all.map(one => [one.innerText, one.href])")
    assert {text: page.request.get(href).text() for text, href in links} == {n: n for n in AWKWARD}


@pytest.fixture
def other_site():
    """The address of another server on this machine, and the heads of the requests that it gets."""
    heard = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(f"{self.path}\n{self.headers}")
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<p>another site</p>")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever).start()
        yield f"http://127.0.0.1:{site.server_port}", heard
        site.shutdown()


def test_a_stored_page_cannot_run_or_pass_on_the_token(server, network, page, other_site):
    site, heard = other_site
    script = "<script>document.getElementById('mark').textContent = 'ran'</script>"
    put(
        network,
        "files/page.html",
        f"<meta name=referrer content=unsafe-url><p id=mark>inert</p>{script}"
        f"<img src={site}/picture><a href={site}/link referrerpolicy=unsafe-url>away</a>",
    )
    drawing = f'<svg xmlns="http://www.w3.org/2000/svg"><text id="mark">inert</text>{script}</svg>'
    put(network, "files/drawing.svg", drawing)
    served = server("serve", network)
    for name in "drawing.svg", "page.html":
        page.goto(f"{served.root}files/{name}")
        assert page.locator("#mark").text_content() == "inert"
    assert not heard
    page.get_by_role("link").click()
    page.wait_for_url(f"{site}/link")
    assert heard and served.token not in "".join(heard)
    read = "address => fetch(address).then(() => 'read', () => 'refused')"
    assert page.evaluate(read, served.root + "info.json") == "refused"
