"""Follows a page of the manual as its reader would, and compares what comes back with the page."""

import os
import re
import shutil
import sys
from pathlib import Path

from support.process import BUILD, ROOT, run

PATH = f"{BUILD}:{BUILD}/examples:{Path(sys.executable).parent}:{os.environ['PATH']}"


def blocks(text):
    """The language and the content of each fenced block."""
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text)


def page(name):
    return (ROOT / name).read_text()


def for_analysts():
    """The part of the page on Python that each way of installing the package must serve."""
    return page("docs/python.md").split("## Install")[0]


def shell(script, folder, env=None, status=0):
    """What a terminal 100 columns wide would show."""
    env = {"PATH": PATH, "COLUMNS": "100", "LC_ALL": "C.UTF-8", **(env or {})}
    env["DASK_LOGGING__DISTRIBUTED"] = "critical"  # it logs a heartbeat that crosses its shutdown
    done = run("bash", "-ec", f"exec 2>&1\n{script}", cwd=folder, env=env, status=None)
    assert status in (None, done.returncode), f"{script} gave {done.returncode}: {done.stdout}"
    return done.stdout.decode()


def pattern(shown):
    """`...` stands for anything, and a run of blanks for any other."""
    parts = re.split(r"(\.\.\.\n?|[ \t]+)", shown)
    return "(?s)" + "".join(
        ".*"
        if part.startswith("...")
        else r"[ \t]+"
        if part[:1] in (" ", "\t")
        else re.escape(part)
        for part in parts
    )


def expect(shown, output, command):
    assert re.fullmatch(pattern(shown), output), f"{command}\ngave\n{output}\nand not\n{shown}"


def follow(text, folder, env=None):
    """Runs the sessions and the programs in order. A text block is the output of the one before."""
    found = blocks(text)
    for (language, code), (following, shown) in zip(found, [*found[1:], ("", "")], strict=True):
        if language == "console":
            for step in re.split(r"(?m)^\$ ", code)[1:]:
                command, output = step.split("\n", 1)
                refuses = output.startswith("bsbfs:") and ": warning: " not in output
                status = int(refuses or output.startswith(("fault:", "cat:", "rm:")))
                expect(output, shell(command, folder, env, status), command)
        elif language == "python" or (language == "r" and shutil.which("Rscript")):
            (folder / "example").write_text(code)
            output = shell(f"{'Rscript' if language == 'r' else 'python'} example", folder, env)
            expect(shown if following == "text" else "", output, code)
