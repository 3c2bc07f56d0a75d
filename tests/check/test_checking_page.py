"""The examples of docs/checking.md, in which `...` stands for anything."""

import os
import re

from test_check_findings import leave_traces

from support.process import BUILD, ROOT, run


def test_the_examples_give_what_the_page_shows(bsb7, network):
    bsb7(leave_traces, network)
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/checking.md").read_text(), re.S)
    examples = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks), re.M)
    assert len(examples) >= 6
    for command, shown in examples:
        path = {"PATH": f"{BUILD}:{os.environ['PATH']}"}
        done = run("sh", "-c", command, cwd=network.parent, env=path, status=None)
        pattern = ".*".join(map(re.escape, shown.split("...")))
        assert re.fullmatch(pattern, done.stdout.decode(), re.S), (command, done.stdout)
        assert done.stderr == ""


def test_the_page_lists_every_kind_of_finding():
    source = "".join(path.read_text() for path in (ROOT / "engine/check").glob("*.c"))
    starts = r"(?:check_(?:fault|note|blame|find)|give_up|note_strays)\(|{\s*(?:BSB_|severity)"
    calls = rf'(?:{starts})[^";]*"([a-z]+)",'
    table = (ROOT / "docs/checking.md").read_text().split("| Kind |")[1].split("\n\n")[0]
    listed = {
        kind for row in table.splitlines() for kind in re.findall(r"`(\w+)`", row.split(" | ")[0])
    }
    assert listed == set(re.findall(calls, source))
