"""Exports the somata for Neuroglancer, as one would without bsbfs: view_peers.py NETWORK FOLDER"""

import shutil
import sys
import time
from pathlib import Path

from neuroglancer.write_annotations import AnnotationWriter  # type: ignore[import-untyped]

from neuroglancer import AnnotationPropertySpec, CoordinateSpace  # type: ignore[import-untyped]

TYPES = ["cell", "deep", "rare"]


def main(path: str, folder: str) -> None:
    sys.modules["mpi4py"] = None  # type: ignore[assignment]  # so that BSB does not start MPI
    from bsb import Configuration, Scaffold

    copy = shutil.copyfile(path, "copy.hdf5")  # BSB writes to a file when it opens it
    network = Scaffold(
        Configuration.default(
            storage={"engine": "hdf5", "root": copy},
            cell_types={name: {"spatial": {"radius": 1, "count": 1}} for name in TYPES},
        )
    )
    started = time.perf_counter()
    writer = AnnotationWriter(
        CoordinateSpace(names=["x", "y", "z"], units="um", scales=[1, 1, 1]),
        "point",
        relationships=["cell"],
        properties=[AnnotationPropertySpec(id="type", type="uint32")],
    )
    for index, name in enumerate(TYPES):
        with network.storage.read_scope():
            positions = network.get_placement_set(name).load_positions()
        for segment, position in enumerate(positions, (index + 1) * 10**10):
            writer.add_point(position, id=segment, type=index, cell=segment)
    writer.write(folder)
    seconds = time.perf_counter() - started
    print(f"{seconds:.6f} {Path(folder, 'by_id', str(10**10)).read_bytes().hex()}")
    Path(copy).unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
