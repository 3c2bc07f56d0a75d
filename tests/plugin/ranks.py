"""Run on three ranks: two share one network, and the third has its own."""

from unittest import mock

import pytest
from bsb import Configuration, Scaffold, Storage
from mpi4py import MPI

import bsbstore

team = MPI.COMM_WORLD.rank // 2
comm = MPI.COMM_WORLD.Split(team)

# Only rank 0's root counts.
storage = Storage("bsbstore", f"{team}.hdf5" if comm.rank == 0 else "ignored.hdf5", comm)
types = {"a": {"spatial": {"radius": 1, "count": 1}}}
model = Scaffold(Configuration.default(cell_types=types), storage, comm=comm)
cells = model.get_placement_set("a")
for _ in range(20):
    with storage.write_scope():
        cells.append_data([0, 0, 0], [[len(cells), 0, 0]])
comm.Barrier()
assert cells.load_positions()[:, 0].tolist() == list(range(20 * comm.size))
assert len(set(comm.allgather(model.storage_id))) == 1

# A failure on rank 0 reaches all, and none is left waiting.
with pytest.raises(OSError, match="missing"):
    storage.copy("missing/copy.hdf5")
model.cell_types.add("b", types["a"])
with storage.read_only(), pytest.raises(OSError, match="read-only"):
    storage.store_active_config(model.configuration)

storage._engine.set_comm(MPI.COMM_SELF)
if comm.rank == comm.size - 1:
    storage.clear_placement()
comm.Barrier()
assert storage._engine.network.cell_types() == []

with (
    mock.patch.object(MPI, "Get_library_version", lambda: "Another MPI 1.0"),
    pytest.raises(bsbstore.InvalidError, match="mpi4py uses 'Another MPI 1.0'"),
):
    bsbstore.Network("never.hdf5", comm=comm)
