"""summary/report.html is one file that has every table and picture, and keeps names as text."""

import json
import re
from html.parser import HTMLParser

import h5py
import numpy as np
import pandas as pd
from shown import cat, put

from support.process import bsbfs

HOSTILE = "<script>alert(1)<-script><img src=x onerror='a'>&amp;\"--><svg>"
OWN_TAGS = (
    "html head meta style title body h1 h2 p nav a section table thead tr th td wbr "
    "svg rect path text circle g"
)


class Page(HTMLParser):
    def __init__(self, network):
        super().__init__()
        self.tags, self.attributes, self.text, self.rows = set(), [], "", []
        self.source = cat(network, "summary/report.html").decode()
        self.in_field = False
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        if tag == "tr":
            self.rows.append([])
        if tag in ("th", "td"):
            self.rows[-1].append("")
            self.in_field = True

    def handle_endtag(self, tag):
        self.in_field = False

    def handle_data(self, data):
        self.text += data
        if self.in_field:
            self.rows[-1][-1] += data


def test_it_has_every_picture_and_the_tables_of_info(awkward, awkward_tree):
    page = Page(awkward)
    patterns = ["summary", "summary/sets/*", "placement/*", "morphologies/*"]
    pictures = [
        path for pattern in patterns for path in awkward_tree.path.glob(f"{pattern}/plot.svg")
    ]
    assert len(pictures) > 12
    assert [path for path in pictures if path.read_text() not in page.source] == []
    tables = bsbfs("info", awkward).stdout.decode().split("\n\n")[1:-1]
    lines = [line for lines in tables for line in lines.splitlines()]
    assert [line for line in lines if re.split(r"  +", line) not in page.rows] == []


def test_names_stay_text_and_nothing_is_fetched(network):
    put(network, "placement/pyramidal/cells.csv", "id,labels\n0,<b>x</b>\n", "--update")
    bsbfs("mv", network, "connectivity/recurrent", f"connectivity/{HOSTILE}")
    config = json.loads(cat(network, "config.json"))
    put(network, "config.json", json.dumps({**config, "name": f"</title>{HOSTILE}"}), "--force")
    with h5py.File(network, "a") as file:
        file.attrs["bsb_provenance"] = json.dumps({"host": {HOSTILE: HOSTILE}, "ranks": [1, 2]})
    page = Page(network)
    assert page.tags <= set(OWN_TAGS.split())
    assert not [name for name, _ in page.attributes if name == "src" or name.startswith("on")]
    assert all(value.startswith("#") for name, value in page.attributes if name == "href")
    assert page.text.count(f"</title>{HOSTILE}") == 2
    assert ["pyramidal", "<b>x</b>", "1"] in page.rows
    assert [f"host / {HOSTILE}", HOSTILE] in page.rows and ["ranks", "[1,2]"] in page.rows
    assert any(row[0] == HOSTILE for row in page.rows)


def test_it_says_how_full_the_chunks_are(sample, tree):
    rows = Page(sample).rows
    chunks = pd.read_csv(tree / "chunks.csv")
    for name, column in [("cells in a chunk", "placed"), ("synapses from a chunk", "out")]:
        counts = np.sort(chunks[column][chunks[column] > 0])
        figures = len(counts), counts[0], counts[(len(counts) - 1) // 2], counts[-1]
        assert [name, *(f"{figure:,}" for figure in figures)] in rows


def test_damage_hides_only_its_own_set(network):
    with h5py.File(network, "a") as file:
        del file["connectivity/inhibition/out/0/local_locs"]
    page = Page(network)
    assert "inhibition: /connectivity/inhibition/out/0" in page.text
    assert cat(network, "summary/sets/recurrent/plot.svg").decode() in page.source
    assert page.source.endswith("</html>\n")
