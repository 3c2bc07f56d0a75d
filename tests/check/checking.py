"""What the tests of check and compact share."""

import json
import os
import resource

import h5py
import numpy as np

from support.process import BUILD, SANITIZED, bsbfs

FAULT_INJECTOR = BUILD / "tests/engine/preload_faults.so"
PARTS = ["data", "padding", "metadata", "leaked"]


def check(path, *flags):
    """The report of `bsbfs check --json`, after a look at what every report promises."""
    done = bsbfs("check", path, "--json", *flags, status=None)
    report = json.loads(done.stdout)
    assert done.stderr == ""
    assert done.returncode == (report["faults"] > 0)
    for severity, key in [("fault", "faults"), ("note", "notes"), ("repaired", "repaired")]:
        assert len(findings(report, severity)) == report[key]
    assert sum(report["bytes"][part] for part in PARTS) == report["bytes"]["file"]
    return report


def findings(report, severity):
    return [(one["kind"], one["path"]) for one in report["findings"] if one["severity"] == severity]


def inject(folder, kind, step):
    """An environment in which a program's nth change to the files of a folder goes wrong."""
    return {
        "LD_PRELOAD": str(FAULT_INJECTOR),
        "FAULT_FOLDER": str(folder),
        "FAULT_KIND": kind,
        "FAULT_STEP": str(step),
    }


def cap(megabytes):
    """Options for a process that cap its memory. The sanitizer has its own cap, and needs more."""
    if SANITIZED:
        limits = f"max_allocation_size_mb={megabytes}:hard_rss_limit_mb={megabytes + 500}"
        return {"env": {"ASAN_OPTIONS": f"exitcode=99:{limits}"}}
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, [megabytes << 20] * 2)}


def read_tree(root, folder=""):
    """The bytes of every file and link below a directory, or the errno that it gives."""
    found = {}
    try:
        entries = list(os.scandir(root / folder))
    except OSError as error:
        return {folder: error.errno}
    for entry in entries:
        path = os.path.join(folder, entry.name)
        try:
            if entry.is_symlink():
                found[path] = os.readlink(entry)
            elif entry.is_dir():
                found |= read_tree(root, path)
            else:
                with open(entry, "rb") as file:
                    found[path] = file.read(4 << 20)
        except OSError as error:
            found[path] = error.errno
    return found


def replace(file, path, *arguments, **options):
    """Puts another dataset in the place of an object, with the same attributes."""
    attributes = dict(file[path].attrs)
    del file[path]
    made = file.create_dataset(path, *arguments, **options)
    made.attrs.update(attributes)
    return made


def edit_json(holder, name, change):
    value = json.loads(holder.attrs[name])
    change(value)
    holder.attrs[name] = json.dumps(value)


def add_large_set(path, rows, tag="large"):
    """Adds a sound connectivity set to the sample, within chunk 1 of its pyramidal cells."""
    step = min(rows, 1 << 18)
    assert rows % step == 0
    locations = np.zeros((step, 3), int)
    locations[:, 0] = np.arange(step) % 700
    with h5py.File(path, "a") as file:
        group = file.create_group(f"connectivity/{tag}")
        counters = json.dumps({"1": {"inc": rows, "out": rows}})
        group.attrs.update(pre="pyramidal", post="pyramidal", len=rows, chunks=counters)
        for side in ("inc", "out"):
            local = group.create_group(f"{side}/1")
            local.attrs.update({"chunk_list": np.array([[1, 0, 0]], "i2"), "1": 0})
            for name in ("local_locs", "global_locs"):
                table = local.create_dataset(
                    name, (rows, 3), int, chunks=(1024, 3), maxshape=(None, 3)
                )
                for first in range(0, rows, step):
                    table[first : first + step] = locations
        totals = json.loads(file.attrs["chunks"])
        for side in ("inc", "out"):
            totals["1"]["connections"][side] += rows
        file.attrs["chunks"] = json.dumps(totals)
