"""Scopes, their warnings, and how they follow contextvars."""

import asyncio
import contextvars
import os
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from hosting import bsbstore, chunk, scaffold

pytestmark = pytest.mark.usefixtures("binding_host")

CELL = [[1.0, 2.0, 3.0]]


def opened(network, **options):
    net = bsbstore.Network(network, sync=False, **options)
    return net, net.cells("unplaced")


def in_thread(function, context):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(context.run, function).result(60)


def test_a_scope_is_one_lock_and_one_open(network):
    net, cells = opened(network)
    with net.write_scope():
        for _ in range(10):
            with net.write_scope(), net.read_scope():
                cells.append(0, CELL)
    with net.read_scope():
        assert [len(cells.positions()) for _ in range(10)] == [10] * 10
    counters = net.counters
    assert (counters.file_opens, counters.read_locks, counters.write_locks) == (2, 1, 1)


def test_an_exception_drops_the_writes_of_the_scope(network):
    net, cells = opened(network)
    before = network.read_bytes()
    with pytest.raises(KeyError), net.write_scope():
        cells.append(0, CELL)
        assert cells.count() == 1
        raise KeyError
    assert cells.count() == 0 and network.read_bytes() == before


def test_a_failed_inner_scope_dooms_the_outer_one(network):
    net, cells = opened(network)
    with pytest.raises(bsbstore.AbortedError), net.write_scope():
        cells.append(0, CELL)
        with pytest.raises(KeyError), net.write_scope():
            raise KeyError
    assert cells.count() == 0


def test_a_refused_call_lets_the_scope_go_on(network):
    net, cells = opened(network)
    with net.write_scope():
        with pytest.raises(bsbstore.ExistsError):
            cells.create()
        cells.append(0, CELL)
    assert cells.count() == 1


def test_a_write_in_a_read_scope_is_promoted_with_a_warning_at_the_caller(network):
    net, cells = opened(network)
    with net.read_scope():
        with pytest.warns(bsbstore.PromotedHandleWarning) as caught:
            cells.append(0, CELL)
        with warnings.catch_warnings(action="error"), net.write_scope(promote_from_read=True):
            cells.append(0, CELL)
        assert cells.count() == 2
    assert [warning.filename for warning in caught] == [__file__]


def test_an_unused_write_scope_warns(network):
    net, cells = opened(network)
    with pytest.warns(bsbstore.UnusedWriteScopeWarning), net.write_scope():
        cells.count()


def test_a_warning_that_is_an_error_leaves_no_lock(network):
    net, _ = opened(network)
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises(bsbstore.PromotedHandleWarning),
        net.read_scope(),
        net.write_scope(),
    ):
        pass
    opened(network, timeout=0)[1].append(0, CELL)
    net.close()


def test_workers_share_the_scope_of_their_context(network):
    net, cells = opened(network)
    with net.write_scope(), ThreadPoolExecutor(4) as pool:
        jobs = [
            pool.submit(contextvars.copy_context().run, cells.append, i, CELL) for i in range(40)
        ]
        for job in jobs:
            job.result(60)
    assert (net.counters.file_opens, net.counters.commits, cells.count()) == (1, 1, 40)


def test_the_jobs_of_bsb_share_the_scope_around_them(tmp_path):
    model = scaffold(tmp_path / "network.hdf5", ["a"])
    model.placement.add(
        "fixed",
        strategy="bsb.placement.FixedPositions",
        partitions=[],
        cell_types=["a"],
        positions=[[1, 1, 1], [60, 1, 1], [1, 60, 1]],
    )
    ends = {"cell_types": ["a"]}
    model.connectivity.add(
        "all", strategy="bsb.connectivity.AllToAll", presynaptic=ends, postsynaptic=ends
    )
    net = model.storage._engine.network
    opens = net.counters.file_opens
    with model.storage.write_scope():
        model.compile()
    assert net.counters.file_opens == opens + 1
    assert len(model.get_connectivity_set("all")) == 9
    assert len(model.get_placement_set("a", [chunk(1, 0, 0)])) == 1


def test_another_context_does_not_see_the_scope(network):
    net, cells = opened(network, timeout=0.01)
    with net.write_scope():
        cells.append(0, CELL)
        with pytest.raises(bsbstore.BusyError):
            in_thread(cells.count, contextvars.Context())
        with pytest.raises(bsbstore.BusyError):
            contextvars.Context().run(cells.count)


def test_a_worker_that_outlives_its_scope_cannot_write(network):
    net, cells = opened(network)
    with net.write_scope():
        cells.append(0, CELL)
        context = contextvars.copy_context()
    with pytest.raises(bsbstore.InvalidError, match="has ended"):
        in_thread(lambda: cells.append(0, CELL), context)
    assert cells.count() == 1


def test_tasks_of_one_thread_cannot_interleave_their_scopes(network):
    net, cells = opened(network)

    async def write():
        with net.write_scope():
            cells.append(0, CELL)
            await asyncio.sleep(0)

    async def both():
        return await asyncio.gather(write(), write(), return_exceptions=True)

    first, second = asyncio.run(both())
    assert first is None and "another task" in str(second)
    assert cells.count() == 1


def test_a_network_cannot_be_closed_under_a_scope(network):
    net, cells = opened(network)
    with net.read_scope():
        with pytest.raises(bsbstore.InvalidError, match="during a scope"):
            net.close()
        assert cells.count() == 0


def test_ctrl_c_ends_a_wait_for_a_lock(network):
    holder, _ = opened(network)
    _, cells = opened(network, timeout=60)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with holder.read_scope(), pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        cells.append(0, CELL)
    signal.signal(signal.SIGINT, previous)
    assert cells.count() == 0


def test_a_long_wait_says_so_while_it_lasts(network):
    holder, _ = opened(network)
    _, cells = opened(network, timeout=60)
    with (
        mock.patch("bsbstore._events.SLOW_LOCK_S", 0),
        warnings.catch_warnings(action="error"),
        holder.read_scope(),
        pytest.raises(bsbstore.SlowLockingWarning, match="still waiting"),
    ):
        cells.append(0, CELL)
