"""What takes a process of its own: neighbours in it, the order of engines, tracing and ranks."""

import itertools
import os
import signal
import sys
import sysconfig
import textwrap
from pathlib import Path

import numpy as np
import pytest
from hosting import scaffold

from support.judge import mostly_bsb
from support.process import BUILD, SANITIZED, VENVS, mpirun, run

HERE = Path(__file__).parent
SERIAL = "import sys; sys.modules['mpi4py'] = None\n"


@pytest.fixture
def script(plugged, tmp_path):
    """Runs code beside `network.hdf5`, and gives what it prints."""

    def execute(code, python=sys.executable, flags=(), **env):
        env = {**plugged, "BSB_IGNORE_PARALLEL": "1", **env}
        code = SERIAL + textwrap.dedent(code)
        return run(python, *flags, "-c", code, env=env, cwd=tmp_path).stdout.decode().split()

    return execute


@pytest.mark.parametrize("modules", ["h5py, bsbstore", "bsbstore, h5py"])
def test_h5py_works_beside_the_package(script, network, modules):
    printed = script(f"""
        import {modules}
        cells = bsbstore.Network("network.hdf5").cells("unplaced")
        cells.append(0, [[1, 2, 3]])
        with h5py.File("network.hdf5", "a") as file:
            file["placement/unplaced/0/position"][0, 0] += 6
        with h5py.File("network.hdf5", "r") as file:
            print(file["placement/unplaced/0/position"][0, 0], cells.positions()[0, 0])
        """)
    assert printed == ["7.0", "7.0"]


@pytest.mark.skipif(bool(SANITIZED), reason="the sanitizer's malloc cannot be shielded")
def test_the_package_works_after_another_hdf5_was_made_global(script, network):
    """`import nest` sets these flags."""
    printed = script("""
        import os
        sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
        import h5py, bsbstore
        bsbstore.Network("network.hdf5").cells("unplaced").append(0, [[7, 2, 3]])
        with h5py.File("network.hdf5") as file:
            print(file["placement/unplaced/0/position"][0, 0])
        """)
    assert printed == ["7.0"]


def test_a_process_forks_while_its_threads_read(script, network):
    script("""
        import os, signal, threading, time, bsbstore
        net, stop = bsbstore.Network("network.hdf5"), threading.Event()

        def read():
            while not stop.is_set():
                net.cells("pyramidal").count()
                bsbstore.Network("network.hdf5").cell_types()

        (thread := threading.Thread(target=read, daemon=True)).start()
        for _ in range(20):
            time.sleep(0.005)
            if not (child := os.fork()):
                signal.alarm(20)
                net.cells("unplaced").append(0, [[1, 2, 3]])
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
        stop.set(), thread.join()
        assert net.cells("unplaced").count() == 20
        """)


def test_a_forked_child_does_not_keep_the_lock_of_its_killed_parent(script, network):
    printed = script("""
        import os, signal, bsbstore
        net, (ended, end) = bsbstore.Network("network.hdf5", timeout=5), os.pipe()
        if not (parent := os.fork()):
            with net.write_scope():
                if not os.fork():
                    os.close(end)
                    os.read(ended, 1)
                    os._exit(0)
                os.kill(os.getpid(), signal.SIGKILL)
        os.waitpid(parent, 0)
        net.cells("unplaced").append(0, [[1, 2, 3]])
        print(net.cells("unplaced").count())
        """)
    assert printed == ["1"]


@pytest.mark.parametrize("call", ["cells.count()", "len(cells.positions())"])
def test_a_read_that_another_node_overtakes_starts_again(script, plugged, network, tmp_path, call):
    preload = f"{plugged['LD_PRELOAD']} {BUILD}/tests/cluster/preload_node.so"
    node = {"NODE_FOLDER": str(tmp_path), "NODE_FS": "noflock", "LD_PRELOAD": preload}
    # The 60th read is among those of the chunks, long after the file was opened.
    node |= {"NODE_PAUSE": "read 60", "NODE_GATE": str(tmp_path / "gate")}
    script("""
        import bsbstore
        net = bsbstore.Network("network.hdf5")
        with net.write_scope():
            for chunk in range(100):
                net.cells("unplaced").append(chunk, [[1, 2, 3]])
        """)
    code = f"""
        import os, subprocess, threading, time, bsbstore
        cells = bsbstore.Network("network.hdf5").cells("unplaced")

        def overtake():
            while not os.path.exists("gate"):
                time.sleep(0.001)
            put = "{BUILD}/bsbfs", "put", "--append", "network.hdf5", "placement/unplaced/cells.csv"
            env = {{**os.environ, "LD_PRELOAD": ""}}
            subprocess.run([*put, "-"], input=b"x,y,z\\n1,2,3\\n", env=env, capture_output=True)
            os.unlink("gate")

        threading.Thread(target=overtake, daemon=True).start()
        print({call})
        """
    assert script(code, **node) == ["101"]


@mostly_bsb
def test_a_network_that_the_plugin_made_is_opened_by_it_again(script):
    printed = script("""
        import os, bsb
        storage = {"engine": "bsbstore", "root": "made.hdf5"}
        bsb.Scaffold(bsb.Configuration.default(storage=storage))
        for choice in "", "hdf5", "":
            os.environ["BSBSTORE_OPEN_WITH"] = choice
            print(bsb.from_storage("made.hdf5").storage.format)
        """)
    assert printed == ["bsbstore", "hdf5", "bsbstore"]


def test_the_binding_imports_neither_bsb_nor_h5py(script):
    assert script("import bsbstore; print({'bsb', 'h5py'} & set(sys.modules))") == ["set()"]


@mostly_bsb
def test_the_plugin_does_not_need_the_stock_engine(script, site, network, tmp_path):
    others = tmp_path / "others"
    others.mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not entry.name.startswith("bsb_hdf5"):
            (others / entry.name).symlink_to(entry)
    code = """
        import bsb
        model = bsb.from_storage("network.hdf5")
        print(*sorted(bsb.get_engines()), len(model.get_placement_set("pyramidal")))
        """
    assert script(code, flags=["-S"], PYTHONPATH=f"{site}:{others}") == ["bsbstore", "fs", "774"]


@pytest.mark.parametrize(("first", "venv"), [("bsbstore", "bsb7"), ("hdf5", "bsb8")])
@mostly_bsb
def test_the_user_decides_which_engine_opens_a_file(script, site, network, first, venv):
    code = f"""
        import os
        sys.path.insert({0 if first == "bsbstore" else 99}, {str(site)!r})
        import bsb
        for choice in {["bsbstore", "hdf5", "", "bsbstore"]}:
            os.environ["BSBSTORE_OPEN_WITH"] = choice
            print(bsb.from_storage("network.hdf5").storage.format)
        print(next(name for name in bsb.get_engines() if name != "fs"))
        bsb.Storage("fs", "folder")
        print(bsb.open_storage("folder").format)
        """
    printed = script(code, VENVS / venv / "bin/python", PYTHONPATH="")
    assert printed == ["bsbstore", "hdf5", "hdf5", "bsbstore", first, "fs"]


@pytest.mark.usefixtures("binding_host")
def test_a_killed_write_scope_leaves_the_network_as_it_was(network):
    model = scaffold(network)
    cells = model.get_placement_set("pyramidal")
    if (child := os.fork()) == 0:
        try:
            with model.storage.write_scope():
                cells.clear()
                cells.append_data([0, 0, 0], np.ones((100_000, 3)))
                os.kill(os.getpid(), signal.SIGKILL)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    assert len(cells) == len(scaffold(network, engine="hdf5").get_placement_set("pyramidal")) == 774


@mostly_bsb
def test_a_commit_that_was_cut_short_is_opened_by_the_plugin(script, plugged, network, tmp_path):
    """The stock engine refuses such a file, so it falls to ours, whichever is preferred."""
    append = (
        "import bsbstore; bsbstore.Network('network.hdf5').cells('pyramidal').append(1, [[0] * 3])"
    )
    preload = f"{plugged['LD_PRELOAD']} {BUILD}/tests/engine/preload_faults.so"
    faults = {"LD_PRELOAD": preload, "FAULT_FOLDER": str(tmp_path), "FAULT_KIND": "kill"}
    superblock = network.read_bytes()[:24]  # a commit marks it before it changes anything else
    for step in itertools.count(1):
        env = {**plugged, **faults, "FAULT_STEP": str(step)}
        run(sys.executable, "-c", append, env=env, cwd=tmp_path, status=-signal.SIGKILL)
        if network.read_bytes()[:24] != superblock:
            break
    printed = script("""
        import bsb
        model = bsb.from_storage("network.hdf5")
        print(model.storage.format, len(model.get_placement_set("pyramidal")))
        """)
    assert printed[-2:] == ["bsbstore", "774"]


def test_spans_reach_the_sdk_under_the_callers_span(script, network):
    printed = script("""
        import contextlib, contextvars, threading, bsbstore
        from opentelemetry import trace
        from opentelemetry.sdk.trace import TracerProvider, export
        from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

        net = bsbstore.Network("network.hdf5")
        cells = net.cells("unplaced")
        cells.count()
        provider, exporter = TracerProvider(), InMemorySpanExporter()
        provider.add_span_processor(export.SimpleSpanProcessor(exporter))
        trace.set_tracer_provider(provider)
        with trace.get_tracer("user").start_as_current_span("job"):
            with net.write_scope():
                call = cells.append, 0, [[1, 2, 3]] * 4
                worker = threading.Thread(target=contextvars.copy_context().run, args=call)
                worker.start(), worker.join()
                assert exporter.get_finished_spans()
            with contextlib.suppress(LookupError):
                net.cells("nope").count()

        spans = {span.context.span_id: span for span in exporter.get_finished_spans()}
        def path(span):
            return (path(spans[span.parent.span_id]) + "/" if span.parent else "") + span.name
        found = {path(span): span for span in spans.values()}
        append = found["job/hdf5.scope_write/hdf5.placement_append"]
        assert append.attributes["hdf5.rows_added"] == 4 and append.start_time < append.end_time
        assert found["job/hdf5.scope_write"].attributes["hdf5.mode"] == "a"
        assert "nope" in found["job/hdf5.placement_count"].status.description
        print(*found)
        """)
    assert all(path.startswith("job") and path.count("scope_write") < 2 for path in printed)
    assert "job/hdf5.scope_write/mpilock.write" in printed
    assert "job/hdf5.placement_count/mpilock.read" in printed


@mostly_bsb
def test_ranks_use_the_communicator_that_bsb_is_given(plugged, tmp_path):
    python = VENVS / "bsb8/bin/python"
    mpirun(3, python, HERE / "ranks.py", env=plugged, cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0.hdf5", "1.hdf5"]
