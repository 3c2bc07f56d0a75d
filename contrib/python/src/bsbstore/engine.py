"""The library's engine, its scopes, and the one way in which every call is made.

1. The library's ambient handle belongs to a thread, and Python's to a `contextvars` context. So a
   scope is captured as a bsb_context, and each call attaches the one of its own context.
2. The library's scopes on one thread end in the order opposite to how they began.
3. A call or a scope holds a reference to the bsb_engine, so collection cannot close it under them.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import wraps
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, ParamSpec, TypeVar

from . import _events, _mpi, _tracing
from ._convert import PathLike, c_path
from ._library import CData, ffi, lib
from .errors import BusyError, InvalidError, check

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

Self = TypeVar("Self", bound="Engine")
T = TypeVar("T")
P = ParamSpec("P")

MAX_TIMEOUT_MS = 2**32 - 1

_scopes: ContextVar[Mapping["Engine", CData]] = ContextVar("scopes", default=MappingProxyType({}))


class Counters(NamedTuple):
    """Totals since the network was opened, in the order of bsb_counter."""

    file_opens: int
    read_locks: int
    write_locks: int
    lock_wait_us: int
    calls: int
    commits: int


class _Innermost(threading.local):
    scope: CData = None


class _Overtaken(BusyError):
    """A commit that no lock kept out has cut a call short, which has changed nothing."""

    timeout: float


def patient(call: Callable[P, T]) -> Callable[P, T]:
    """Starts a call again, until the timeout, if a commit on another node has overtaken it.

    Not inside a scope, whose earlier calls have seen the file as it was.
    """

    @wraps(call)
    def repeat(*arguments: P.args, **named: P.kwargs) -> T:
        started = time.monotonic()
        while True:
            try:
                return call(*arguments, **named)
            except _Overtaken as error:
                if _scopes.get() or time.monotonic() - started >= error.timeout:
                    raise

    return repeat


def _capture(engine: CData) -> CData:
    context = ffi.new("bsb_context **")
    check(lib.bsb_context_capture(engine, context))
    return ffi.gc(context[0], lib.bsb_context_release)


class Engine:
    def __init__(
        self,
        path: PathLike,
        *,
        read_only: bool = False,
        sync: bool = True,
        timeout: float = 10,
        comm: "Comm | None" = None,
    ) -> None:
        """Binds to a path, and touches no file. With `comm`, this and `close` are collective.

        Without `sync`, commits survive a killed process but not a lost machine. `timeout` is how
        many seconds a call waits for locks.
        """
        if not timeout >= 0:
            raise InvalidError(f"the timeout must be zero or more seconds, not {timeout}")
        flags = (lib.BSB_READ_ONLY if read_only else 0) | (0 if sync else lib.BSB_NO_SYNC)
        result = ffi.new("bsb_engine **")
        if comm is None:
            check(lib.bsb_engine_open(c_path(path), flags, result))
        else:
            handle = _mpi.fortran_handle(comm)
            check(lib.bsb_engine_open_fortran(c_path(path), flags, handle, result))
        # Ranks collect their garbage at different times, so that must not make a collective call.
        self._collective = comm is not None
        engine = result[0] if self._collective else ffi.gc(result[0], lib.bsb_engine_close)
        lib.bsb_engine_set_timeout(engine, int(min(timeout * 1000, MAX_TIMEOUT_MS)))
        lib.bsb_engine_set_warning_handler(engine, _events.on_warning, ffi.NULL)
        lib.bsb_engine_set_cancel_handler(engine, _events.on_wait, result[0])
        self._engine: CData = engine
        self._timeout = timeout
        self._no_scope = _capture(engine)
        self._innermost = _Innermost()
        self._users: list[None] = []  # one per call or scope; a list, as append is atomic
        self._traced = False

    def close(self) -> None:
        """Needed only with a communicator; otherwise collection does the same."""
        if self._users:
            raise InvalidError(f"{self.path}: cannot close during a scope or a call")
        engine, self._engine = self._engine, None
        if self._collective and engine is not None:
            lib.bsb_engine_close(engine)

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def path(self) -> str:
        return os.fsdecode(ffi.string(lib.bsb_engine_path(self._pointer())))

    @property
    def counters(self) -> Counters:
        engine = self._pointer()
        return Counters(*(lib.bsb_engine_counter(engine, i) for i in range(len(Counters._fields))))

    def read_scope(self) -> AbstractContextManager[None]:
        """One shared lock, one open file and one state of it, for all calls in the block."""
        return self._scope(False, 0)

    def write_scope(self, *, promote_from_read: bool = False) -> AbstractContextManager[None]:
        """A transaction: the file gets all writes of the block, or none if the block raises."""
        return self._scope(True, lib.BSB_PROMOTE_FROM_READ if promote_from_read else 0)

    def snapshot(self) -> AbstractContextManager[None]:
        """A read scope, unless there is a scope already. Make the method that uses it `patient`."""
        return nullcontext() if self in _scopes.get() else self.read_scope()

    def _pointer(self) -> CData:
        if self._engine is None:
            raise InvalidError("the network is closed")
        return self._engine

    def _attach(self) -> tuple[CData, CData]:
        engine = self._pointer()
        context = _scopes.get().get(self, self._no_scope)
        if context is self._no_scope and not self._traced and _tracing.is_active():
            lib.bsb_engine_set_span_handler(engine, _events.on_span, ffi.NULL)
            self._traced = True
        check(lib.bsb_context_attach(context))
        self._users.append(None)
        return engine, context

    def _detach(self, context: CData) -> None:
        self._users.pop()
        lib.bsb_context_detach(context)

    @contextmanager
    def _scope(self, writes: bool, flags: int) -> Iterator[None]:
        outer = self._innermost.scope
        if outer is not None and outer is not _scopes.get().get(self):
            raise InvalidError(f"{self.path}: another task of this thread has a scope open")
        with ExitStack() as stack:
            engine, context = self._attach()
            stack.callback(self._detach, context)
            if self._traced:
                stack.enter_context(_tracing.scope_span(writes))
            if writes:
                status = lib.bsb_scope_write(engine, flags, ffi.NULL)
            else:
                status = lib.bsb_scope_read(engine, ffi.NULL)
            if status == lib.BSB_OK:
                stack.push(lambda failure, *_: self._end_scope(engine, outer, failure is None))
            _events.settle(status)
            scope = self._innermost.scope = _capture(engine)
            stack.callback(_scopes.reset, _scopes.set({**_scopes.get(), self: scope}))
            yield

    def _end_scope(self, engine: CData, outer: CData, commit: bool) -> None:
        self._innermost.scope = outer
        _events.settle((lib.bsb_scope_end if commit else lib.bsb_scope_abort)(engine))

    @patient
    def _run(self, function: Callable[..., int], *arguments: object) -> None:
        """Calls `function(engine, *arguments)` in the scope of the current context."""
        engine, context = self._attach()
        try:
            _events.settle(function(engine, *arguments))
        except BusyError as error:
            if not str(error).endswith("try again"):
                raise
            overtaken = _Overtaken(*error.args)
            overtaken.timeout = self._timeout
            raise overtaken from None
        finally:
            self._detach(context)

    def _call(self, function: Callable[..., int], *arguments: object) -> None:
        """The same for a resource call, which takes a handle next."""
        self._run(function, ffi.NULL, *arguments)

    def _value(self, function: Callable[..., int], ctype: str, *arguments: object) -> Any:
        """The same, and gives what the call leaves in its last argument."""
        slot = ffi.new(ctype + " *")
        self._call(function, *arguments, slot)
        return slot[0]

    def _result(self, function: Callable[..., int], ctype: str, *arguments: object) -> CData:
        """The same for a result to be freed. Its fields are valid only while it is referred to."""
        slot = ffi.new(ctype + " **")
        try:
            self._call(function, *arguments, slot)
        finally:
            # A warning that is turned into an error comes with a result.
            result = ffi.gc(slot[0], lib.bsb_free)
        return result
