import fcntl
import inspect
import os
import sys
from unittest import mock

import pytest
from hosting import run_test

from support.judge import VERSIONS, Judge
from support.process import BUILD, ROOT, SANITIZED, run


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A folder into which the package is installed, once for all workers."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    target = shared / "site"
    with open(shared / "site.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists():
            pip = sys.executable, "-m", "pip", "install", "--no-deps", "--target", target
            library = {"BSBSTORE_LIBRARY": str(BUILD / "libbsbstore.so")}
            run(*pip, ROOT / "contrib/python", env=library)
    return target


@pytest.fixture(scope="session")
def plugged(site):
    """The environment in which a Python has the package."""
    env = {"PYTHONPATH": str(site), "BSB_QUIET": "1", "BSBSTORE_SYNC": "0"}
    env["OMPI_MCA_mpi_yield_when_idle"] = "1"  # BSB's ranks wait in MPI, beside other tests
    env["LD_PRELOAD"] = str(BUILD / "tests/plugin/preload_nap.so")
    if SANITIZED:
        names = "libasan.so", "libstdc++.so"
        paths = [run("cc", f"-print-file-name={name}").stdout.decode().strip() for name in names]
        env.update(LD_PRELOAD=":".join([*paths, env["LD_PRELOAD"]]), LSAN_OPTIONS="detect_leaks=0")
    return env


@pytest.fixture(scope="session")
def hosts(plugged):
    with mock.patch.dict(os.environ, plugged):
        judges = {name: Judge(int(name.removeprefix("bsb"))) for name in VERSIONS}
    yield judges
    for judge in judges.values():
        judge.close()
        assert judge.process.returncode == 0


@pytest.fixture(params=VERSIONS)
def host(request, hosts):
    return hosts[request.param]


@pytest.fixture
def binding_host(hosts):
    return hosts["bsb7"]


def pytest_pyfunc_call(pyfuncitem):
    given = pyfuncitem.funcargs
    host = given.get("host") or given.get("binding_host")
    if host is None:
        return None
    test = pyfuncitem.function
    arguments = {name: given[name] for name in inspect.signature(test).parameters}
    host(run_test, test.__module__, test.__name__, arguments)
    return True
