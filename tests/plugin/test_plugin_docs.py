import re
from contextlib import chdir

import pytest

from support import manual
from support.judge import mostly_bsb
from support.process import ROOT


@pytest.mark.usefixtures("host")
@mostly_bsb
def test_the_examples_of_the_manual_run(tmp_path):
    text = (ROOT / "docs/python.md").read_text().split("## Install")[1]
    examples = re.findall(r"(?s)```python\n(.*?)```", text)
    assert len(examples) >= 4
    with chdir(tmp_path):
        exec("".join(examples), {})


@mostly_bsb
def test_the_examples_for_analysts_give_what_the_manual_shows(plugged, tmp_path):
    manual.follow(manual.for_analysts(), tmp_path, plugged)
