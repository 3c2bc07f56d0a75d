"""Each rank appends and reads by itself, outside any scope, as BSB's workers do."""

from bsb import Configuration, Scaffold, Storage
from mpi4py import MPI

rank = MPI.COMM_WORLD.rank
assert len(set(MPI.COMM_WORLD.allgather(MPI.Get_processor_name()))) == 2
types = {"a": {"spatial": {"radius": 1, "count": 1}}}
model = Scaffold(Configuration.default(cell_types=types), Storage("bsbstore", "network.hdf5"))
cells = model.get_placement_set("a")
for turn in range(50):
    cells.append_data([0, 0, 0], [[rank, turn, 0]])
    positions = cells.load_positions()
    assert positions[positions[:, 0] == rank, 1].tolist() == list(range(turn + 1))
