"""Spans, as opentelemetry-proto reads them. traced.c makes the calls."""

import fcntl
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from spans import named, read_trace

from support.process import BUILD, SANITIZED, mpirun, run, wait_until

TRACED = BUILD / "tests/trace/traced"
TRACE_ID, SPAN_ID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
PARENT = f"00-{TRACE_ID}-{SPAN_ID}-01"
ONE_RANK = {"mpi.rank": 0, "mpi.size": 1}


@pytest.fixture(autouse=True)
def no_outer_trace(monkeypatch):
    monkeypatch.delenv("TRACEPARENT", raising=False)
    monkeypatch.delenv("BSB_TRACE", raising=False)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "network.hdf5"


@pytest.fixture
def filled(path):
    run(TRACED, "scopes", path)
    return path


def trace(series, path, env=None, **options):
    file = path.with_name("trace.jsonl")
    done = run(TRACED, series, path, env={"BSB_TRACE": str(file), **(env or {})}, **options)
    return read_trace(file), done.stdout.decode()


def test_a_scope_of_many_calls_opens_the_file_once(path):
    spans, _ = trace("scopes", path)
    [writing], [reading] = named(spans, "hdf5.scope_write"), named(spans, "hdf5.scope_read")
    for scope, lock, mode, call, calls, rows in [
        (writing, "mpilock.write", "a", "hdf5.placement_append", 20, {"hdf5.rows_added": 1}),
        (reading, "mpilock.read", "r", "hdf5.placement_count", 50, {}),
    ]:
        [opened], [locked] = scope.below("hdf5.file.open"), scope.below(lock)
        assert opened.attributes == {
            "hdf5.file.path": str(path),
            "hdf5.file.mode": mode,
            "hdf5.file.wait_ms": 0.0,
            "hdf5.file.slow_lock": False,
            **ONE_RANK,
        }
        assert locked.attributes == ONE_RANK and locked.children == [opened]
        assert len(scope.below(call)) == calls
        for span in scope.below(call):
            expected = {"hdf5.path": "/placement/cell", "hdf5.mode": mode, **rows, **ONE_RANK}
            assert span.attributes == expected and span.error is None
            assert scope.start <= opened.start <= span.start <= span.end <= opened.end <= scope.end
    lone = [span for span in named(spans, "hdf5.placement_count") if not span.parent]
    assert [len(span.below("hdf5.file.open")) for span in lone] == [1, 1, 1]
    assert len({span.trace for span in lone}) == 3


def test_a_promotion_reopens_and_a_worker_thread_joins_the_scope(filled):
    [scope] = named(trace("promotion", filled)[0], "hdf5.scope_read")
    modes = [span.attributes["hdf5.file.mode"] for span in scope.below("hdf5.file.open")]
    assert modes == ["r", "a", "r"]
    assert len(scope.below("hdf5.placement_count")) == 1


def test_a_failure_carries_its_message_and_any_name_stays_text(filled):
    spans, _ = trace("failure", filled)
    [count], [create] = named(spans, "hdf5.placement_count"), named(spans, "hdf5.placement_create")
    assert count.error and "cell" in create.error
    assert 'a "naïve"\\' in count.error + count.attributes["hdf5.path"]


def test_a_wait_for_the_file_shows(filled):
    with ThreadPoolExecutor() as pool, filled.open() as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        result = pool.submit(trace, "parents", filled, input=b"\n")
        wait_until(Path(f"{filled}.waiting").exists)
    [opened] = named(result.result()[0], "hdf5.file.open")
    assert opened.attributes["hdf5.file.slow_lock"] is True
    assert opened.attributes["hdf5.file.wait_ms"] >= 1


def test_the_callers_parent_comes_before_the_environments(filled):
    other = ("1" * 32, "2" * 16)
    bad = [
        "nonsense",
        PARENT[:-1],
        PARENT + "-more",
        PARENT.upper(),
        "ff" + PARENT[2:],
        PARENT.replace(TRACE_ID, "0" * 32),
        PARENT.replace(SPAN_ID, "0" * 16),
    ]
    lines = ["", "01-{}-{}-00-later".format(*other), *bad, ""]
    text = "".join(f"{line}\n" for line in lines).encode()
    spans, output = trace("parents", filled, {"TRACEPARENT": PARENT}, input=text)
    assert output.split() == ["0", "0", *["1"] * len(bad), "0"]
    parents = [(span.trace, span.parent) for span in named(spans, "hdf5.placement_count")]
    assert parents == [(TRACE_ID, SPAN_ID), *[other] * (1 + len(bad)), (TRACE_ID, SPAN_ID)]


def test_a_bad_traceparent_in_the_environment_starts_a_new_trace(filled):
    spans, _ = trace("parents", filled, {"TRACEPARENT": PARENT[:-3]}, input=b"\n")
    assert spans[-1].parent == "" and spans[-1].trace != TRACE_ID


def test_a_callback_gets_the_same_spans_with_or_without_a_file(path):
    spans, output = trace("scopes", path, {"PRINT_SPANS": "1"})
    expected = [f"span {span.id} {span.name} {len(span.attributes)}" for span in spans]
    assert output.splitlines() == expected
    path.unlink()
    alone = run(TRACED, "scopes", path, env={"PRINT_SPANS": "1"}).stdout.decode()
    assert re.findall(r"span \w+ (\S+)", alone) == [span.name for span in spans]


def test_off_it_leaves_no_file_and_a_bad_file_is_refused(filled):
    assert os.listdir(filled.parent) == [filled.name]
    done = run(TRACED, "failure", filled, env={"BSB_TRACE": f"{filled}.none/trace"}, status=1)
    assert re.search("cannot open BSB_TRACE=.*none/trace: No such file", done.stderr)


def test_a_full_trace_file_does_not_stop_the_work(path):
    run(TRACED, "scopes", path, env={"BSB_TRACE": "/dev/full"})


def test_calls_for_all_ranks_join_a_scope_without_a_communicator(filled):
    [scope] = named(trace("all_alone", filled)[0], "hdf5.scope_write")
    assert len(scope.below("hdf5.file.open")) == 1
    for call, subject in [
        ("placement_append_all", "/placement/cell"),
        ("placement_read_all", "/placement/cell"),
        ("connect_chunks_all", "/connectivity/link"),
        ("connectivity_read_all", "/connectivity/link"),
    ]:
        assert [span.attributes["hdf5.path"] for span in scope.below(f"hdf5.{call}")] == [subject]


@pytest.mark.parametrize("ranks", [1, 2, 4] if SANITIZED else [1, 2, 4, 16])
def test_each_rank_writes_its_own_file_under_one_parent(ranks, path):
    file = path.with_name("trace")
    env = {
        "BSB_TRACE": str(file),
        "TRACEPARENT": PARENT,
        "MPIEXEC_TIMEOUT": "100",
        "BSB_MPI_IO": "1",
    }
    mpirun(ranks, TRACED, "job", path, env=env)
    files = [Path(f"{file}.{rank}") for rank in range(ranks)] if ranks > 1 else [file]
    assert set(path.parent.glob("trace*")) == set(files)
    for rank, spans in enumerate(map(read_trace, files)):
        assert {
            (span.trace, span.attributes["mpi.rank"], span.attributes["mpi.size"]) for span in spans
        } == {(TRACE_ID, rank, ranks)}
        assert {span.parent for span in spans} - {span.id for span in spans} == {SPAN_ID}
        for call in ("network_create", "placement_require"):
            assert len(named(spans, f"hdf5.{call}")) == 1
        assert sum(span.attributes.get("hdf5.rows_added", 0) for span in spans) == 2 * rank + 1
        [write] = named(spans, "hdf5.placement_append_all")
        [read] = named(spans, "hdf5.placement_read_all")
        assert len(write.below("mpilock.write")) == len(read.below("mpilock.read")) == (rank == 0)
        assert len(read.below("hdf5.file.open")) == 1
