"""The shell examples of the README and the manual run, and their links lead somewhere."""

import os
import re

import pytest

from support import mounts
from support.process import BUILD, ROOT, run


@pytest.fixture
def shell(tmp_path):
    mounts.require_fuse()
    env = {"PATH": f"{BUILD}:{BUILD}/examples:{os.environ['PATH']}", "COLUMNS": "100"}
    yield lambda script: run("bash", "-ec", script, cwd=tmp_path, env=env).stdout.decode()
    mounts.unmount(tmp_path / "mnt")


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text())


def test_readme_shows_a_real_session_and_its_picture(shell, tmp_path):
    [session] = blocks("README.md", "console")
    for step in session.split("$ ")[1:]:
        command, output = step.split("\n", 1)
        assert shell(command) == output
    assert (tmp_path / "plot.svg").read_text() == (ROOT / "docs/plot.svg").read_text()


@pytest.mark.parametrize("page, said", [("tree", "cells get input"), ("writing", "0 faults")])
def test_shell_examples_run(shell, page, said):
    assert said in shell("".join(blocks(f"docs/{page}.md", "sh")))


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
