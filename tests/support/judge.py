"""The real BSB, in a process of its own, as it has two versions."""

import importlib
import inspect
import os
import pickle
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from support.process import ROOT, SANITIZED, VENVS

# Both versions take our code down the same paths, so a sanitizer needs only one.
VERSIONS = ["bsb7"] if SANITIZED else ["bsb7", "bsb8"]
mostly_bsb = pytest.mark.skipif(
    SANITIZED, reason="its time goes to Python, and other tests make the same calls"
)


class JudgeError(Exception):
    pass


class Judge:
    """`judge(function, *arguments)` runs a module-level function where it can import BSB."""

    def __init__(self, major, environment=None):
        self.major = major
        self.bin = VENVS / (environment or f"bsb{major}") / "bin"
        self.process = subprocess.Popen(
            [self.bin / "python", "-m", "support.judge"],
            cwd=ROOT / "tests",
            env={**os.environ, "BSB_IGNORE_PARALLEL": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def __call__(self, function, *arguments, **options):
        folder = str(Path(inspect.getfile(function)).parent)
        call = (folder, function.__module__, function.__name__, arguments, options)
        pickle.dump(call, self.process.stdin)
        self.process.stdin.flush()
        failure, result = pickle.load(self.process.stdout)
        if failure:
            raise JudgeError(failure)
        return result

    def close(self):
        self.process.communicate(timeout=30)


def serve():
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.modules["mpi4py"] = None  # so BSB runs serially, and can start mpirun
    while sys.stdin.buffer.peek(1):
        folder, module, name, arguments, options = pickle.load(sys.stdin.buffer)
        if folder not in sys.path:
            sys.path.append(folder)
        try:
            function = getattr(importlib.import_module(module), name)
            reply = pickle.dumps((None, function(*arguments, **options)))
        except Exception:
            reply = pickle.dumps((traceback.format_exc(), None))
        replies.write(reply)
        replies.flush()


if __name__ == "__main__":
    serve()
