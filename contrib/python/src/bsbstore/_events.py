"""What the library tells us in the middle of a call: warnings, spans, and that it is waiting.

An exception cannot pass through C, and a handler may not call the library. So the handlers only
take note, and `settle` acts once the call has returned.
"""

import sys
import threading
import time
import warnings
from types import FrameType, TracebackType

from . import _tracing
from ._library import CData, ffi, lib, text_of
from .errors import WARNINGS, SlowLockingWarning, StoreWarning, check

SLOW_LOCK_S = 10


class _Notes:
    def __init__(self) -> None:
        self.warnings: list[StoreWarning] = []
        self.spans: list[_tracing.Finished] = []
        self.exception: BaseException | None = None
        self.complain_at = time.monotonic() + SLOW_LOCK_S


class _Thread(threading.local):
    notes: _Notes | None = None


_thread = _Thread()


def _notes() -> _Notes:
    _thread.notes = _thread.notes or _Notes()
    return _thread.notes


def _warn(warning: StoreWarning) -> None:
    """Blames the first caller outside this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("bsbstore.", "contextlib")):
        level, frame = level + 1, frame.f_back
    warnings.warn(warning, stacklevel=level)


def _note_exception(kind: type, exception: BaseException, traceback: TracebackType) -> None:
    _notes().exception = exception


def _note_warning(code: int, message: CData, user: CData) -> None:
    _notes().warnings.append(WARNINGS.get(code, StoreWarning)(text_of(message)))


def _note_span(span: CData, user: CData) -> None:
    _notes().spans.append(_tracing.Finished.of(span))


def _note_wait(engine: CData) -> bool:
    """Being Python, this lets signal handlers run. If one raises, as Ctrl-C does, the wait ends."""
    notes = _notes()
    if time.monotonic() > notes.complain_at:
        notes.complain_at = float("inf")
        path = text_of(lib.bsb_engine_path(engine))
        _warn(SlowLockingWarning(f"{path}: still waiting for a lock after {SLOW_LOCK_S} s"))
    return notes.exception is not None


on_warning = ffi.callback("bsb_warning_handler *", _note_warning, onerror=_note_exception)
on_span = ffi.callback("bsb_span_handler *", _note_span, onerror=_note_exception)
on_wait = ffi.callback("bsb_cancel_handler *", _note_wait, error=True, onerror=_note_exception)


def settle(status: int) -> None:
    """Hands on the spans and warnings of the call that gave `status`, and raises its failure."""
    notes = _thread.notes
    if notes is None:
        return check(status)
    _thread.notes = None
    try:
        if notes.exception:
            raise notes.exception
        check(status)
    finally:
        _tracing.publish(notes.spans)
        for warning in notes.warnings:
            _warn(warning)
