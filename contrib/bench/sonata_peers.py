"""Ways from a network to a SONATA circuit: sonata_peers.py JOB NETWORK [BSBFS] [CELL QUESTION]

An export goes to the folder "out". That by BSB has the columns of ours, but knows the benchmark's
morphologies to be sections as they are, and writes neither SWC nor type tables.
"""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import libsonata
import numpy as np
from scipy.spatial.transform import Rotation
from workload import Workload, digest_of, warm_memory

OUT = Path("out")
NODES, EDGES = "nodes/cell/nodes.h5", "edges/links/edges.h5"
ENDS = [
    ("pre", "efferent", "source", "source_to_target"),
    ("post", "afferent", "target", "target_to_source"),
]
SECTION_COLUMNS = {
    "section_id": "u4",
    "section_type": "u4",
    "segment_id": "u4",
    "section_pos": "f4",
    "segment_offset": "f4",
}
# The digest has every integer of the edges, and of their floats the sums of this many stretches.
STRETCHES = 8


class Result:
    seconds, digest = 0.0, 0

    @contextmanager
    def timed(self) -> Iterator[None]:
        warm_memory()
        started = time.perf_counter()
        yield
        self.seconds = time.perf_counter() - started


def ask(folder: Path, cell: str) -> int:
    """A cell's incoming edges."""
    config = libsonata.CircuitConfig.from_file(folder / "circuit_config.json")
    edges = config.edge_population("links")
    inputs = edges.afferent_edges(int(cell))
    return digest_of([inputs.flatten()])


def unfold(index: Any) -> tuple[Any, Any]:
    """Where each node's edges end in a list of all, and that list, whatever its ranges."""

    def join(ranges: Any) -> tuple[Any, Any]:
        sizes = ranges[:, 1] - ranges[:, 0]
        ends = sizes.cumsum()
        return np.append(0, ends), np.repeat(ranges[:, 1] - ends, sizes) + np.arange(sizes.sum())

    node_ends, rows = join(index["node_id_to_ranges"][()].view("i8"))
    range_ends, ids = join(index["range_to_edge_id"][()].view("i8")[rows])
    return range_ends[node_ends].view("u8"), ids.view("u8")


def digest_of_edges() -> int:
    parts: list[int] = []
    with h5py.File(OUT / EDGES) as file:
        edges = file["edges/links"]
        names = [f"0/{name}" for name in sorted(edges["0"])]
        for _, _, side, index in ENDS:
            names += [f"{side}_node_id"]
            parts += [digest_of([column]) for column in unfold(edges[f"indices/{index}"])]
        for values in (edges[name][()] for name in names):
            if values.dtype.kind == "f":
                sums = (part.sum(dtype="f8") for part in np.array_split(values, STRETCHES))
                values = np.array([float(f"{total:.5g}") for total in sums]).view("u8")
            parts.append(digest_of([values.astype("u8")]))
    return digest_of([np.array(parts, "u8")])


def tabulate(shapes: list[Any]) -> tuple[Any, Any, dict[str, Any]]:
    """The first row of each morphology's branches, and by row the points and their places."""
    starts, points, places, row = [], [], [], 0
    for shape in shapes:
        for number, branch in enumerate(shape.branches):
            fork = branch.parent.points[-1] if branch.parent else branch.points[0]
            line = np.vstack([fork, branch.points]).astype("f4").astype("f8")
            steps = np.linalg.norm(np.diff(line, axis=0), axis=1)
            segments = np.maximum(np.arange(len(steps)) - (not branch.parent), 0)
            columns = (number + 1, 3, segments, np.cumsum(steps) / steps.sum(), steps)
            places.append(np.broadcast_arrays(*columns))
            starts.append(row)
            points.append(branch.points)
            row += len(steps)
    tables = zip(SECTION_COLUMNS.items(), np.hstack(places), strict=True)
    return (
        np.reshape(starts, (len(shapes), -1)),
        np.vstack(points),
        {name: values.astype(type) for (name, type), values in tables},
    )


def begin(file: Any, kind: str, name: str, count: int) -> Any:
    file.attrs.update(magic=np.uint32(0x0A7A), version=np.array([0, 1], "u4"))
    group = file.create_group(f"{kind}s/{name}")
    group.create_dataset(f"{kind}_type_id", (count,), "i8")
    group.create_dataset(f"{kind}_group_id", (count,), "u4")
    group[f"{kind}_group_index"] = np.arange(count, dtype="u8")
    return group


def export(workload: Workload) -> None:
    with workload.storage.read_scope():
        positions = workload.cells.load_positions()
        turns = Rotation.from_euler("xyz", np.array(workload.cells.load_rotations()), degrees=True)
        shapes = workload.cells.load_morphologies()
        kinds = shapes.get_indices()
        starts, points, places = tabulate(list(shapes.iter_morphologies(unique=True)))
        ends = workload.network.get_connectivity_set("links").load_connections().all()
    for name in (NODES, EDGES):
        (OUT / name).parent.mkdir(parents=True)

    with h5py.File(OUT / NODES, "w") as file:
        nodes = begin(file, "node", "cell", len(positions))
        names = [*"xyz", *(f"orientation_{axis}" for axis in "xyzw")]
        names += [f"rotation_angle_{axis}axis" for axis in "xyz"]
        columns = np.hstack([positions, turns.as_quat(), turns.as_euler("XYZ")])
        for name, values in zip(names, columns.T, strict=True):
            nodes[f"0/{name}"] = values.astype("f4")
        nodes["0/morphology"], nodes["0/@library/morphology"] = kinds.astype("u4"), shapes.names

    with h5py.File(OUT / EDGES, "w") as file:
        edges = begin(file, "edge", "links", len(ends[0]))
        matrices = turns.as_matrix()
        for (end, prefix, side, index), locations in zip(ENDS, ends, strict=True):
            cells, branches, numbers = np.ascontiguousarray(locations.T)
            edges[f"{side}_node_id"] = cells.view("u8")
            edges[f"{side}_node_id"].attrs["node_population"] = "cell"
            edges[f"0/{end}_branch"] = branches.astype("i4")
            edges[f"0/{end}_point"] = numbers.astype("i4")
            rows = starts[kinds[cells], branches] + numbers
            centers = np.einsum("nij,nj->ni", matrices.take(cells, 0), points.take(rows, 0))
            for axis, values in zip("xyz", (centers + positions.take(cells, 0)).T, strict=True):
                edges[f"0/{prefix}_center_{axis}"] = values.astype("f4")
            for name, values in places.items():
                edges[f"0/{prefix}_{name}"] = values.take(rows)
            order = np.argsort(cells, kind="stable").view("u8")
            bounds = np.append(0, np.bincount(cells, minlength=len(positions)).cumsum()).view("u8")
            edges[f"indices/{index}/node_id_to_ranges"] = np.column_stack([bounds[:-1], bounds[1:]])
            edges[f"indices/{index}/range_to_edge_id"] = np.column_stack([order, order + 1])

    networks = {
        "nodes": [{"nodes_file": NODES, "populations": {"cell": {"type": "point_process"}}}],
        "edges": [{"edges_file": EDGES, "populations": {"links": {"type": "chemical"}}}],
    }
    (OUT / "circuit_config.json").write_text(json.dumps({"networks": networks}))


def open_copy(path: str) -> Workload:
    """BSB writes to a file when it opens it."""
    return Workload(str(shutil.copyfile(path, "copy.hdf5")), 0, "hdf5")


def export_by_bsb(result: Result, path: str) -> None:
    workload = open_copy(path)
    with result.timed():
        export(workload)
    result.digest = digest_of_edges()


def export_and_ask(result: Result, path: str, cell: str) -> None:
    workload = open_copy(path)
    with result.timed():
        export(workload)
        result.digest = ask(OUT, cell)


def export_by_get(result: Result, path: str, bsbfs: str) -> None:
    with result.timed():
        subprocess.run([bsbfs, "get", path, "sonata", OUT], check=True)
    result.digest = digest_of_edges()


def mount_and_ask(result: Result, path: str, bsbfs: str, cell: str) -> None:
    OUT.mkdir()
    daemon = None
    try:
        with result.timed():
            daemon = subprocess.Popen([bsbfs, path, OUT, "-f"])
            while not OUT.is_mount() and daemon.poll() is None:
                time.sleep(0.001)
            result.digest = ask(OUT / "sonata", cell)
    finally:
        if daemon:
            daemon.terminate()
            daemon.wait()


if __name__ == "__main__":
    sys.modules["mpi4py"] = None  # type: ignore[assignment]  # so that BSB does not start MPI
    outcome = Result()
    globals()[sys.argv[1]](outcome, *sys.argv[2:])
    print(f"{outcome.seconds:.6f} {outcome.digest}")
