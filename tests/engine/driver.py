"""The library as a Python object: each method is a request to the C program `drive`."""

import contextlib
import json
import os
import re
import subprocess

import numpy as np

from support.process import BUILD, ROOT

HEADER = (ROOT / "engine/include/bsbstore.h").read_text()
STATUSES = {int(number): name for name, number in re.findall(r"BSB_(E[A-Z0-9]+) = (\d+),", HEADER)}
READ_ONLY, NO_SYNC = 1, 2
PROMOTE, OVERWRITE, FORCE, AS_STORED = 1 << 8, 1 << 9, 1 << 10, 1 << 14
SLOW_LOCKING, PROMOTED_HANDLE, UNUSED_WRITE_SCOPE = 1, 2, 3
OUT, INC = 0, 1
NETWORK_IDS, CHUNK_IDS, FILTERED_IDS = 0, 1, 2
LIBRARY_ONLY = {"BSB_HDF5_SHORTCUTS": "0"}

DTYPES = {
    **dict.fromkeys(["positions", "rotations", "chunk_size", "points", "values"], "f8"),
    **dict.fromkeys(["chunks", "sources", "targets", "shape", "rows", "ids", "keys"], "i8"),
    **dict.fromkeys(["morphologies", "pre_locs", "post_locs", "branches"], "i8"),
    "mask": "?",
}
# The replies that are arrays of integers, with their shapes.
INTEGERS = {
    "chunk_from_coordinates": (),
    "network_chunk_stats": (-1, 4),
    "placement_chunks": (-1,),
    "placement_locate": (-1, 3),
    "placement_find_rows": (-1,),
    "connectivity_local_chunks": (-1,),
    "connectivity_partner_chunks": (-1,),
    "connectivity_blocks": (-1, 4),
}


class Refused(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status = status


class Died(Exception):
    pass


def chunk_id(x, y=0, z=0):
    return (x & 0xFFFF) | (y & 0xFFFF) << 16 | (z & 0xFFFF) << 32


def encode(key, value):
    if value is None:
        return None
    if key == "additional":
        value = {name: np.asarray(values) for name, values in value.items()}
        return {
            name: encode("", {"shape": values.shape[1:], "values": values})
            for name, values in value.items()
        }
    if key in DTYPES:
        return np.asarray(value, DTYPES[key]).tobytes().hex()
    if isinstance(value, dict) and key != "labelsets":
        return {name: encode(name, item) for name, item in value.items()}
    if isinstance(value, bytes):
        return value.hex()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def decode(text, dtype, *shape):
    return np.frombuffer(bytes.fromhex(text), dtype).reshape(*shape)


class Engine:
    """`engine.placement_create(type="a")` calls bsb_placement_create, and raises if it fails."""

    def __init__(self, env=None, wrapper=()):
        self.warnings = []
        self.process = subprocess.Popen(
            [*wrapper, BUILD / "tests/engine/drive"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        )

    def open(self, path, flags=NO_SYNC, **options):
        self.path = path
        self.engine_open(path=path, flags=flags, **options)
        return self

    def close(self):
        self.process.communicate(timeout=60)
        return self.process.returncode

    def send(self, op, **arguments):
        line = json.dumps(encode("", {"op": op, **arguments}), ensure_ascii=False, default=int)
        self.process.stdin.write(line.encode(errors="surrogateescape") + b"\n")
        self.process.stdin.flush()

    def receive(self):
        line = self.process.stdout.readline()
        if not line:
            raise Died(self.process.wait())
        reply = json.loads(line.decode(errors="surrogateescape"))
        self.warnings += reply.pop("warnings")
        status, message = reply.pop("status"), reply.pop("message")
        if status:
            raise Refused(STATUSES[status], message)
        return reply.get("value", reply)

    def __getattr__(self, op):
        def call(**arguments):
            self.send(op, **arguments)
            value = self.receive()
            return decode(value, "i8", INTEGERS[op]).tolist() if op in INTEGERS else value

        return call

    @contextlib.contextmanager
    def reading(self):
        handle = self.scope_read()
        try:
            yield handle
        finally:
            self.scope_end()

    @contextlib.contextmanager
    def writing(self):
        handle = self.scope_write()
        try:
            yield handle
        except (Refused, AssertionError):
            self.scope_abort()
            raise
        self.scope_end()

    def column(self, name, first=0, count=None, **cells):
        """One of ids, positions, rotations, morphologies, labels and additional."""
        count = self.placement_count(**cells) - first if count is None else count
        dtype, shape = ("f8", [3]) if name in ("positions", "rotations") else ("i8", [])
        if name == "additional":
            dtype, shape = (
                "f8",
                decode(self.placement_describe(column=4, **cells)["shape"], "i8", -1),
            )
        read = getattr(self, f"placement_read_{name}")
        values = read(first=first, count=count, width=int(np.prod(shape)), **cells)
        return decode(values, dtype, (count, *shape))

    def connections(self, first=0, count=None, **selection):
        """Rows of six numbers: the presynaptic location, then the postsynaptic one."""
        count = self.connectivity_count(**selection) - first if count is None else count
        ends = self.connectivity_read(first=first, count=count, **selection)
        return np.hstack([decode(ends[end], "i8", -1, 3) for end in ("pre_locs", "post_locs")])

    def content(self, name):
        return bytes.fromhex(self.file_read(name=name, size=self.file_describe(name=name)["size"]))

    def cells(self, type, first=0, count=None, **filters):
        """Every column of a selection, with morphologies and labels by name."""
        rows = {"type": type, "first": first, "count": count, **filters}
        names = [*self.placement_morphologies(type=type, **filters), None]
        sets = self.placement_labelsets(type=type)
        return {
            "position": self.column("positions", **rows),
            "rotation": self.column("rotations", **rows),
            "morphology": [names[index] for index in self.column("morphologies", **rows)],
            "labels": [sets[str(key)] for key in self.column("labels", **rows)],
            "additional": {
                key: self.column("additional", key=key, **rows)
                for key in self.placement_keys(type=type)
            },
        }

    def morphology(self, name):
        loaded = self.morphology_load(name=name)
        points = decode(loaded["points"], "f8", -1, 5 + len(loaded["properties"]))
        ends, parents = decode(loaded["branches"], "i8", -1, 2).T
        return {
            "points": points[:, :3],
            "radii": points[:, 3],
            "labels": [loaded["labelsets"][str(int(key))] for key in points[:, 4]],
            "properties": dict(zip(loaded["properties"], points.T[5:], strict=True)),
            "lengths": np.diff(ends, prepend=0),
            "parents": parents,
            "meta": json.loads(self.morphology_meta(name=name)),
        }

    def dump(self):
        """All that the network holds."""
        with self.reading():
            return {
                "placement": {
                    type: {
                        **self.cells(type),
                        "chunks": {id: cells for id, _, cells in self.placement_locate(type=type)},
                    }
                    for type in self.placement_list()
                },
                "connectivity": {
                    tag: {
                        **self.connectivity_describe(tag=tag),
                        "out": self.connections(tag=tag),
                        "inc": self.connections(tag=tag, direction=INC),
                    }
                    for tag in self.connectivity_list()
                },
                "morphologies": {name: self.morphology(name) for name in self.morphology_list()},
                "files": {
                    name: {**self.file_describe(name=name), "content": self.content(name)}
                    for name in self.file_list()
                },
                "chunks": {id: counts for id, *counts in self.network_chunk_stats() if any(counts)},
            }
