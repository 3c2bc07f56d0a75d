"""The library's statuses as exceptions, and its warnings as Python's."""

from ._library import lib, text_of


class Error(Exception):
    """Any failure of the library. The message names the file and the cause."""


class InvalidError(Error, ValueError):
    """A bad argument, or a call out of order."""


class RangeError(Error, IndexError):
    """A row, id or chunk coordinate out of range."""


class LimitError(Error, ValueError):
    """Past a limit of the format or of the library."""


class NotFoundError(Error, LookupError):
    """No such set, morphology, stored file or key."""


class ExistsError(Error):
    """The name is taken."""


class InUseError(Error):
    """Cells or connections still refer to it."""


class NoFileError(Error, FileNotFoundError):
    """The network file does not exist."""


class AccessError(Error, PermissionError):
    """The system refused access."""


class ReadOnlyError(Error, OSError):
    """A write to a network that was opened for reading only."""


class BusyError(Error, TimeoutError):
    """A lock was not granted within the timeout."""


class NotANetworkError(Error, OSError):
    """The file is empty, or not HDF5, or HDF5 of another kind."""


class VersionError(Error, OSError):
    """A BSB 3 network, or a journal from a later release."""


class DamageError(Error, OSError):
    """The file is cut short, or an object in it is damaged."""


class DiskError(Error, OSError):
    """An I/O error, or a full disk."""


class OutOfMemoryError(Error, MemoryError):
    """The library could not allocate."""


class AbortedError(Error):
    """The write scope is doomed. The message gives the first cause."""


class StoreWarning(UserWarning):
    """Any warning of the library."""


class SlowLockingWarning(StoreWarning):
    """The file was locked, so the call had to wait."""


class PromotedHandleWarning(StoreWarning):
    """A write inside a read scope, which reopens the file."""


class UnusedWriteScopeWarning(StoreWarning):
    """A write scope that wrote nothing."""


ERRORS: dict[int, type[Error]] = {
    lib.BSB_EINVAL: InvalidError,
    lib.BSB_ERANGE: RangeError,
    lib.BSB_ELIMIT: LimitError,
    lib.BSB_ENOENT: NotFoundError,
    lib.BSB_EEXIST: ExistsError,
    lib.BSB_EINUSE: InUseError,
    lib.BSB_ENOFILE: NoFileError,
    lib.BSB_EACCES: AccessError,
    lib.BSB_EREADONLY: ReadOnlyError,
    lib.BSB_EBUSY: BusyError,
    lib.BSB_EEMPTY: NotANetworkError,
    lib.BSB_ETRUNCATED: DamageError,
    lib.BSB_ENOTHDF5: NotANetworkError,
    lib.BSB_ENOTBSB: NotANetworkError,
    lib.BSB_EVERSION: VersionError,
    lib.BSB_ECORRUPT: DamageError,
    lib.BSB_EIO: DiskError,
    lib.BSB_ENOSPC: DiskError,
    lib.BSB_ENOMEM: OutOfMemoryError,
    lib.BSB_EABORTED: AbortedError,
}

WARNINGS: dict[int, type[StoreWarning]] = {
    lib.BSB_WARN_SLOW_LOCKING: SlowLockingWarning,
    lib.BSB_WARN_PROMOTED_HANDLE: PromotedHandleWarning,
    lib.BSB_WARN_UNUSED_WRITE_SCOPE: UnusedWriteScopeWarning,
}


def check(status: int) -> None:
    """Raises the failure of this thread's latest call, if `status` is one."""
    if status:
        raise ERRORS.get(status, Error)(text_of(lib.bsb_error_message()))
