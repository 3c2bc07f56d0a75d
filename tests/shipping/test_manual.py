"""The manual's examples run and print what it shows, and its links lead somewhere."""

import re
import shlex

import pytest

from support import manual, mounts
from support.process import ROOT, SANITIZED

unsanitized = pytest.mark.skipif(SANITIZED, reason="other tests run the same commands")


@pytest.fixture
def folder(tmp_path):
    mounts.require_fuse()
    yield tmp_path
    mounts.unmount(tmp_path / "mnt")


def test_readme_shows_a_real_session_and_its_picture(folder):
    manual.follow(manual.page("README.md"), folder)
    assert (folder / "plot.svg").read_text() == manual.page("docs/plot.svg")


@unsanitized
def test_the_guide_gives_what_it_shows(folder):
    """Its R example runs only where R is installed. The plugin's tests do its last task."""
    manual.follow(manual.page("docs/guide.md").split("## Speed up BSB")[0], folder)
    assert (folder / "snapshot/cells.csv").exists()


def test_the_questions_get_the_answers_shown(folder):
    manual.follow(manual.page("docs/questions.md"), folder)
    assert (folder / "plot.svg").read_text() == manual.page("docs/plot.svg")


@unsanitized
def test_the_page_on_sonata_gives_what_it_shows(folder):
    """`make test-nest` does what its example of PointNet does."""
    manual.follow(manual.page("docs/sonata.md"), folder)
    code = "import libsonata as s; print(s.CircuitConfig.from_file('own/circuit_config.json')"
    code += ".edge_population('L4_to_L23').size)"
    assert manual.shell(f'python -c "{code}"', folder) == "11612\n"


def test_the_page_on_whole_networks_gives_what_it_shows(folder):
    manual.follow(manual.page("docs/whole-networks.md"), folder)


def shell_blocks(text):
    return "".join(code for kind, code in manual.blocks(text) if kind == "sh")


def test_the_trees_examples_run(folder):
    assert "cells get input" in manual.shell(shell_blocks(manual.page("docs/tree.md")), folder)


def test_the_page_on_writing_gives_what_it_shows(folder):
    text = manual.page("docs/writing.md")
    manual.shell(shell_blocks(text), folder)
    manual.follow(text, folder)
    assert "0 faults" in manual.shell("bsbfs check net.hdf5", folder)


@unsanitized
def test_the_man_pages_examples_run(folder):
    shown = manual.shell(f"MANWIDTH=200 man -l {shlex.quote(str(ROOT))}/docs/bsbfs.1", folder)
    examples = shown.split("\nEXAMPLES\n")[1].split("\nSEE ALSO\n")[0]
    commands = [line for line in examples.splitlines() if not line.endswith(":")]
    output = manual.shell("\n".join(["cortex cortex.hdf5", *commands]), folder)
    assert "0 faults" in output and "bytes, now" in output
    assert "picked" in manual.shell("bsbfs cat cortex.hdf5 placement/basket/cells.csv", folder)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"
