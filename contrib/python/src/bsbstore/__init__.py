"""Reads and writes the network files of the Brain Scaffold Builder, through libbsbstore.

Start at `Network`. BSB itself finds `bsbstore.plugin`, the only part that imports BSB, and
fsspec finds `bsbstore.filesystem` for addresses that start with bsb://.
"""

from ._convert import chunk_coordinates, chunk_id
from ._library import lib, text_of
from .connectivity import Block, Connections, Synapses
from .engine import Counters
from .errors import (
    AbortedError,
    AccessError,
    BusyError,
    DamageError,
    DiskError,
    Error,
    ExistsError,
    InUseError,
    InvalidError,
    LimitError,
    NoFileError,
    NotANetworkError,
    NotFoundError,
    OutOfMemoryError,
    PromotedHandleWarning,
    RangeError,
    ReadOnlyError,
    SlowLockingWarning,
    StoreWarning,
    UnusedWriteScopeWarning,
    VersionError,
)
from .files import FileInfo, Files
from .morphologies import Morphologies, Morphology
from .network import ChunkStat, Network
from .placement import Cells
from .viewer import Viewer, view

__version__ = text_of(lib.bsb_version())

__all__ = [
    "AbortedError",
    "AccessError",
    "Block",
    "BusyError",
    "Cells",
    "ChunkStat",
    "Connections",
    "Counters",
    "DamageError",
    "DiskError",
    "Error",
    "ExistsError",
    "FileInfo",
    "Files",
    "InUseError",
    "InvalidError",
    "LimitError",
    "Morphologies",
    "Morphology",
    "Network",
    "NoFileError",
    "NotANetworkError",
    "NotFoundError",
    "OutOfMemoryError",
    "PromotedHandleWarning",
    "RangeError",
    "ReadOnlyError",
    "SlowLockingWarning",
    "StoreWarning",
    "Synapses",
    "UnusedWriteScopeWarning",
    "VersionError",
    "Viewer",
    "chunk_coordinates",
    "chunk_id",
    "view",
]
