import re
from contextlib import chdir

import pytest

from support.judge import mostly_bsb
from support.process import ROOT


@pytest.mark.usefixtures("host")
@mostly_bsb
def test_the_examples_of_the_manual_run(tmp_path):
    examples = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/python.md").read_text())
    assert len(examples) >= 4
    with chdir(tmp_path):
        exec("".join(examples), {})
