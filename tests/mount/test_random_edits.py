"""Random edits of every kind, sound and unsound. After each that is accepted, the stock BSB loads
what the tree shows. One that is refused changes nothing."""

import collections
import copy
import json
import random
import shutil

import numpy as np
import pytest
from shown import assert_network, cat, put, table

from support import networks
from support.process import bsbfs, share

TYPES = ["a", "b", "c"]
SHAPES = ["one", "two", "three"]
CONFIG = {
    "storage": {"engine": "hdf5"},
    "network": {"x": 100, "y": 100, "z": 100, "chunk_size": networks.CHUNK_SIZE},
    "cell_types": {name: {"spatial": {"radius": 1, "count": 1}} for name in TYPES},
    "partitions": {},
    "placement": {},
    "connectivity": {},
}


def swc(forks):
    tips = "".join(f"{3 + i} 3 {i} 9 0 1 2\n" for i in range(2 * forks))
    return "1 1 0 0 0 2 -1\n2 3 0 5 0 1 1\n" + tips


def csv(columns, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows])


def names(network, folder):
    return bsbfs("ls", network, folder).stdout.decode().split()


class Editor:
    """Each public method makes one edit, by put or through the mount, and says whether it held."""

    def __init__(self, seed, mount, folder):
        self.choose, self.mount, self.network = random.Random(seed), mount, mount.network
        self.folder = folder

    def _write(self, path, text, *flags):
        if flags in ((), ("--append",)) and (self.mount / path).exists() and self._often(0.4):
            try:
                with open(self.mount / path, "a" if flags else "w") as file:
                    file.write(text)
            except OSError:
                return False
            return True
        return not put(self.network, path, text, *flags, status=None).returncode

    def _run(self, verb, *words):
        return not bsbfs(verb, "-o", "nosync", self.network, *words, status=None).returncode

    def _often(self, share=0.85):
        return self.choose.random() < share

    def _cells(self):
        path = f"placement/{self.choose.choice(TYPES)}/cells.csv"
        return path, table(self.mount / path) if (self.mount / path).exists() else []

    def _value(self, column):
        if column in ("x", "y", "z"):
            return round(self.choose.uniform(-50, 99 if column == "x" else 0), 2)
        if column == "morphology":
            return self.choose.choice(SHAPES) if self._often(0.97) else ""
        if column == "labels":
            return self.choose.choice(["", "p", "p;q"])
        return self.choose.randrange(90) if column.startswith("rot") or self._often() else ""

    def _new_cells(self, has_shapes):
        columns = ["x", "y", "z", *["morphology"] * has_shapes]
        for group in (["rot_x", "rot_y", "rot_z"], ["labels"], ["gain"], ["depth"]):
            columns += group * self._often(0.3)
        count = self.choose.randint(1, 6)
        return columns, [list(map(self._value, columns)) for _ in range(count)]

    def append_cells(self):
        path, old = self._cells()
        has_shapes = (
            bool(old and old[0]["morphology"]) == self._often() if old else self._often(0.6)
        )
        columns, rows = self._new_cells(has_shapes)
        if self._often(0.7):
            return self._write(path, csv(columns, rows), "--append")
        rows = [[self.choose.randrange(10**9), *row] for row in rows]
        return self._write(path, csv(["id", *columns], rows), "--append", "--renumber")

    def replace_cells(self):
        return self._write(self._cells()[0], csv(*self._new_cells(self._often(0.6))))

    def update_cells(self):
        path, old = self._cells()
        columns = self.choose.sample(["x", "rot_y", "morphology", "labels", "gain", "size"], 2)
        ids = self.choose.sample(range(len(old)), self.choose.choice([min(len(old), 2), len(old)]))
        rows = [[id, *map(self._value, columns)] for id in ids]
        flags = ["--renumber"] * self._often(0.6)
        return self._write(path, csv(["id", *columns], rows), "--update", *flags)

    def drop_column(self):
        path, old = self._cells()
        columns = list(old[0]) if old else ["x", "y", "z"]
        gone = self.choose.choice(["rot_", "morphology", "labels", "gain", "depth", "id"])
        columns = [name for name in columns if not name.startswith(gone)]
        text = csv(columns, [[row[name] for name in columns] for row in old])
        return self._write(path, text, *["--replace"] * self._often())

    def connect(self):
        ends = self.choose.choices(TYPES, k=2)
        counts = json.loads((self.mount / "info.json").read_text())["cells"]
        branches = [-1] * 6 + [0, 0, 1, 3] * self._often(0.5)

        def end(type):
            branch = self.choose.choice(branches)
            return [self.choose.randrange(counts.get(type) or 1), branch, min(branch, 0)]

        columns = ["pre", "pre_branch", "pre_point", "post", "post_branch", "post_point"]
        text = csv(columns, [end(ends[0]) + end(ends[1]) for _ in range(self.choose.randint(1, 5))])
        path = f"connectivity/{ends[0]}_to_{ends[1]}/connections.csv"
        return self._write(path, text, *["--append"] * self._often(0.7))

    def save_morphology(self):
        name = self.choose.choice([*SHAPES, "spare"])
        return self._write(f"morphologies/{name}.swc", swc(self.choose.randrange(3)))

    def configure(self):
        config = copy.deepcopy(CONFIG) | {"name": str(self.choose.random())}
        if self._often(0.3):
            del config[self.choose.choice(list(CONFIG))]
        elif self._often(0.4):
            del config["cell_types"][self.choose.choice(TYPES)]
        held = self._write("config.json", json.dumps(config))
        # A plain put may make a set for a type that is yet to come, which BSB would not show.
        return held and self._write("config.json", json.dumps(CONFIG | {"name": config["name"]}))

    def store_file(self):
        return self._write(f"files/{self.choose.choice('xy')}", str(self.choose.random()))

    def _any(self, *folders):
        folder = self.choose.choice(folders)
        return f"{folder}/{self.choose.choice(names(self.network, folder) or ['none'])}"

    def remove(self):
        return self._run("rm", self._any("placement", "connectivity", "connectivity", "files"))

    def rename(self):
        path = self._any("placement", "connectivity")
        return self._run("mv", path, self.choose.choice([*TYPES, "a_to_a"]))

    def copy_through_a_directory(self):
        path = self._any("placement", "connectivity")
        shutil.rmtree(self.folder, ignore_errors=True)
        if not self._run("get", path, self.folder):
            return False
        if path.startswith("placement") and self._often(0.6):
            count = len(np.load(self.folder / "position.npy"))
            np.save(self.folder / "additional/axis.npy", np.ones((count, 2)))
        return self._run("put", path, self.folder)


EDITS = [name for name in vars(Editor) if not name.startswith("_")]
WEIGHTS = [{"append_cells": 4, "connect": 4, "update_cells": 4}.get(name, 1) for name in EDITS]


def open_and_load(path, copy):
    """from_storage goes by the stored configuration, as networks.load does not."""
    from bsb import from_storage

    network = from_storage(str(shutil.copyfile(path, copy)))
    network.get_connectivity_sets()
    return sum(map(len, network.get_placement_sets())), networks.load(path)


@pytest.mark.parametrize("seed", share(range(4)))
def test_bsb_loads_what_the_tree_shows_after_every_edit(bsb7, mount, tmp_path, seed):
    bsbfs("create", network := tmp_path / "network.hdf5")
    put(network, "config.json", json.dumps(CONFIG))
    for forks, name in enumerate(SHAPES):
        put(network, f"morphologies/{name}.swc", swc(forks))
    editor = Editor(seed, mount(network, "rw", "nosync"), tmp_path / "directory")
    outcomes = collections.Counter()
    for step in range(40):
        [edit] = editor.choose.choices(EDITS, WEIGHTS)
        before = network.read_bytes()
        held = getattr(editor, edit)()
        outcomes[held] += 1
        print(step, edit, held)
        if not held:
            assert network.read_bytes() == before
            continue
        cells, loaded = bsb7(open_and_load, network, tmp_path / "copy.hdf5")
        shown = json.loads(cat(network, "info.json"))["cells"]
        assert cells == sum(shown[name] for name in shown if name in TYPES)
        assert all(name in TYPES or not count for name, count in shown.items())
        assert_network(editor.mount, loaded)
        findings = json.loads(bsbfs("check", "--json", network).stdout)["findings"]
        assert [found for found in findings if found["kind"] != "type"] == []
    assert outcomes[True] >= 15 and outcomes[False] >= 3
