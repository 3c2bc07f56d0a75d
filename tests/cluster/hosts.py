"""Two hosts for MPI: network namespaces with a cable between them, each with its own name."""

import contextlib
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from mpi.jobs import LIMIT, MPIRUN, is_open_mpi
from support.process import run

ADDRESSES = ["192.0.2.1", "192.0.2.2"]
RSH = Path(__file__).with_name("rsh.sh")


class Hosts:
    def __init__(self):
        self.prefix = f"bsbfs-{os.getpid()}-"
        self.names = [self.prefix + address.split(".")[-1] for address in ADDRESSES]

    def command(self, per_host, *program, env=None):
        """What starts `program` on both hosts, with `env` for the ranks alone."""
        hosts = ",".join(f"{address}:{per_host}" for address in ADDRESSES)
        if is_open_mpi():
            options = ["--host", hosts, "--mca", "plm_rsh_agent", RSH, "--bind-to", "none"]
            options += ["--mca", "odls_base_sigkill_timeout", 0, "--mca", "mpi_yield_when_idle", 1]
            options += ["--mca", "btl", "tcp,vader,self", "--mca", "rtc", "^hwloc"]
        else:
            options = ["-hosts", hosts, "-launcher", "rsh", "-launcher-exec", RSH]
            options += ["-localhost", ADDRESSES[0], "-genv", "UCX_TLS", "tcp,self"]
        settings = {"LSAN_OPTIONS": "detect_leaks=0", **(env or {})}
        ranks = ["env", *(f"{name}={value}" for name, value in settings.items()), *program]
        launcher = shlex.join(map(str, [MPIRUN, *options, "-n", 2 * per_host, *ranks]))
        limit = [f"{name}={value}" for name, value in LIMIT.items()]
        return ["env", *limit, f"HOST_PREFIX={self.prefix}", RSH, ADDRESSES[0], f"exec {launcher}"]

    def run(self, per_host, *program, env=None, **options):
        command = self.command(per_host, *program, env=env)
        return run(*command, timeout=220, stdin=subprocess.DEVNULL, **options).stdout.decode()

    def passes(self, per_host, program, scenarios, path, env=None):
        output = self.run(per_host, program, *scenarios.split(), path, env=env)
        assert re.findall(r"passed (\w+)", output) == scenarios.split()
        return output


@contextlib.contextmanager
def two_hosts():
    hosts = Hosts()
    with contextlib.ExitStack() as made:
        for name in hosts.names:
            added = run("sh", "-c", f"ip netns add {name}", status=None)
            if added.returncode:
                (pytest.fail if os.environ.get("CI") else pytest.skip)(added.stderr)
            made.callback(run, "ip", "netns", "delete", name)
        first, second = hosts.names
        run(*f"ip link add eth0 netns {first} type veth peer eth0 netns {second}".split())
        for name, address in zip(hosts.names, ADDRESSES, strict=True):
            run("ip", "-n", name, "address", "add", f"{address}/24", "dev", "eth0")
            for device in ("lo", "eth0"):
                run("ip", "-n", name, "link", "set", device, "up")
        yield hosts
