"""The manual's examples run and print what it shows, and its links lead somewhere."""

import re

import pytest

from support import manual, mounts
from support.process import ROOT


@pytest.fixture
def folder(tmp_path):
    mounts.require_fuse()
    yield tmp_path
    mounts.unmount(tmp_path / "mnt")


def test_readme_shows_a_real_session_and_its_picture(folder):
    manual.follow(manual.page("README.md"), folder)
    assert (folder / "plot.svg").read_text() == manual.page("docs/plot.svg")


def test_the_guide_gives_what_it_shows(folder):
    """Its R example runs only where R is installed. The plugin's tests do its last task."""
    manual.follow(manual.page("docs/guide.md").split("## Speed up BSB")[0], folder)
    assert (folder / "snapshot/cells.csv").exists()


@pytest.mark.parametrize("page, said", [("tree", "cells get input"), ("writing", "0 faults")])
def test_shell_examples_run(folder, page, said):
    found = manual.blocks(manual.page(f"docs/{page}.md"))
    assert said in manual.shell("".join(code for kind, code in found if kind == "sh"), folder)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"
