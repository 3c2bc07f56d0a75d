"""Closes a race in mpipool, through which BSB hands out its jobs, on any engine.

A job that is submitted just as the only worker turns idle stays in the queue for ever.
"""

import threading

from bsb import MPI

_lock = threading.RLock()


def _locked(function):
    def call(*arguments, **options):
        with _lock:
            return function(*arguments, **options)

    return call


if MPI.get_size() > 1:
    from mpipool import MPIExecutor

    _make_callback = MPIExecutor._job_finished
    MPIExecutor._job_finished = lambda pool, job: _locked(_make_callback(pool, job))
    MPIExecutor._schedule = _locked(MPIExecutor._schedule)
