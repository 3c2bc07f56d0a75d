"""Where the build is, and how tests run programs and wait for events."""

import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD", ROOT / "build"))
VENVS = Path(os.environ.get("VENVS", ROOT / ".venv"))
BSBFS = BUILD / "bsbfs"
SANITIZED = bool(os.environ.get("SANITIZE"))

os.environ.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    OMP_NUM_THREADS="1",  # numpy's idle threads spin
    # Tests preload fault injectors ahead of the sanitizer, and ask for sizes that malloc refuses.
    # Recording a long stack for each allocation would take a fifth of the time.
    ASAN_OPTIONS="verify_asan_link_order=0:allocator_may_return_null=1:exitcode=99"
    ":malloc_context_size=6",
    G_SLICE="always-malloc",
    UBSAN_OPTIONS="print_stacktrace=1:exitcode=99",
    TSAN_OPTIONS="exitcode=99:allocator_may_return_null=1",
)


def share(cases):
    """Every second of many similar cases. A sanitized run takes the others, so CI runs them all."""
    return list(cases) if os.environ.get("ALL_CASES") else list(cases)[int(SANITIZED) :: 2]


def run(*command, status=0, env=None, timeout=120, **options):
    """Runs a command to its end, and checks its exit status unless `status` is None."""
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        stderr=subprocess.PIPE,
        timeout=timeout,
        **options,
    )
    done.stderr = done.stderr.decode(errors="replace")
    assert status in (None, done.returncode), f"{command} gave {done.returncode}: {done.stderr}"
    return done


def bsbfs(*arguments, **options):
    return run(BSBFS, *arguments, **options)


def mpirun(ranks, *command, env=None, **options):
    # MPI itself leaks at exit.
    env = {"LSAN_OPTIONS": "detect_leaks=0", "MPIEXEC_TIMEOUT": "110", **(env or {})}
    return run(os.environ.get("MPIRUN", "mpirun"), "-n", ranks, *command, env=env, **options)


def wait_until(condition, seconds=20):
    """Polls until `condition()` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s: {condition}"
        time.sleep(0.005)
    return result
