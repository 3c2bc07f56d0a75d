"""The BSB storage engine `bsbstore`. BSB looks here for one class of each of its interfaces."""

from .connectivity import ConnectivitySet
from .engine import Engine, StorageNode
from .files import FileStore
from .morphologies import MorphologyRepository
from .placement import PlacementSet
from .precedence import let_the_user_choose

let_the_user_choose()

__all__ = [
    "ConnectivitySet",
    "Engine",
    "FileStore",
    "MorphologyRepository",
    "PlacementSet",
    "StorageNode",
]
