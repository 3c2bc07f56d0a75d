"""Random sequences of calls give the same network, and the same refusals, as a simple model."""

import json
import os
import pickle
import random

import numpy as np
import pytest
from compare import assert_same, raw
from driver import OVERWRITE, Refused, chunk_id
from model import Model

from support.process import share

TYPES, TAGS, NAMES, LABELS = ["a", "b"], ["x", "y"], ["m", "n", "ö"], ["p", "q", 'r "\\ß']
CHUNKS = [0, 2, 10, chunk_id(-1, 3, -1)]
SEEDS = int(os.environ.get("MODEL_SEEDS", 6))


class Dice(random.Random):
    """Each public method makes up the arguments of the call of its name."""

    def __init__(self, seed, model):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.model = model

    def size(self):
        return self.choices([1, 3, 30, 200, 4500], [6, 10, 10, 3, 0.3])[0]

    def some(self, items):
        return self.sample(items, self.randint(0, len(items)))

    def maybe(self, items):
        return self.some(items) if self.random() < 0.4 else None

    def filters(self):
        return {"chunks": self.maybe(CHUNKS), "having": self.maybe(LABELS)}

    def reach(self, type, **filters):
        """How many cells there are, or now and then one too many."""
        known = type in self.model.placement
        return max(len(self.model.select(type, **filters)) if known else 0, 1) + (
            self.random() < 0.1
        )

    def batch(self, count):
        batch = {"type": self.choice(TYPES), "chunk": self.choice(CHUNKS)}
        if self.random() < 0.3:
            batch["rotations"] = self.numbers.random((count, 3))
        if self.random() < 0.3:
            names = batch["morphology_names"] = self.sample(NAMES[:2], self.randint(1, 2))
            batch["morphologies"] = self.numbers.integers(0, len(names), count)
        if self.random() < 0.3:
            batch["labelsets"] = {2: self.some(LABELS), 7: self.some(LABELS)}
            batch["keys"] = self.numbers.choice([0, 2, 7], count)
        shapes = self.maybe([("depth", ()), ("axes", (2, 3))]) or []
        batch["additional"] = {key: self.numbers.random((count, *shape)) for key, shape in shapes}
        return batch

    def placement_append(self):
        count = self.size()
        if self.random() < 0.08:
            return {**self.batch(count), "entities": count}
        return {**self.batch(count), "positions": self.numbers.random((count, 3))}

    def placement_update(self):
        count = self.size()
        return {**self.batch(count), "rotations": self.numbers.random((count, 3))}

    def placement_label(self):
        cells = {"type": self.choice(TYPES), **self.filters()}
        reach = self.reach(**cells)
        rows = {"rows": self.numbers.integers(0, reach, self.size())}
        mask = {"mask": self.numbers.random(reach) < 0.5}
        return {**cells, "labels": self.some(LABELS), **self.choice([rows, mask])}

    def placement_create(self):
        return {"type": self.choice(TYPES)}

    def placement_clear(self):
        return {"type": self.choice(TYPES), "chunks": self.maybe(CHUNKS)}

    def connectivity_create(self):
        return {"tag": self.choice(TAGS), "pre": self.choice(TYPES), "post": self.choice(TYPES)}

    def connectivity_clear(self):
        return {"tag": self.choice(TAGS)}

    def locations(self, senders, receivers):
        tag, count = self.choice(TAGS), self.size()
        pre, post, _ = self.model.connectivity.get(tag, [None] * 3)
        return {
            "tag": tag,
            "pre_locs": self.numbers.integers(
                [0, -1, -1], [self.reach(pre, **senders), 9, 9], (count, 3)
            ),
            "post_locs": self.numbers.integers(
                [0, -1, -1], [self.reach(post, **receivers), 9, 9], (count, 3)
            ),
        }

    def connect(self):
        ends = {"senders": self.filters(), "receivers": self.filters()}
        return {**ends, **self.locations(**ends)}

    def connect_chunks(self):
        a, b = self.choices(CHUNKS, k=2)
        return {"pre_chunk": a, "post_chunk": b, **self.locations({"chunks": [a]}, {"chunks": [b]})}

    def file_remove(self):
        return {"name": self.choice(NAMES)}

    def naming(self):
        return {"name": self.choice(NAMES), "flags": self.choice([0, OVERWRITE])}

    def file_rename(self):
        return {**self.naming(), "to": self.choice(NAMES)}

    def file_store(self):
        return {
            **self.naming(),
            "content": self.choice([b"", b"\0", self.randbytes(self.size() * 9)]),
        }

    def morphology_save(self):
        count = self.size()
        points = self.numbers.random((count, 5)) * [1, 1, 1, 1, 0]
        return {**self.naming(), "points": points, "branches": [[count // 2, -1], [count, 0]]}

    def clear_placement(self):
        return {}

    placement_unlabel = placement_label
    placement_require = placement_remove = placement_create
    connectivity_remove = connectivity_clear
    morphology_remove = file_remove
    morphology_rename = file_rename
    clear_connectivity = clear_placement


WEIGHTS = {
    **{"placement_append": 22, "connect": 14, "connect_chunks": 14, "placement_label": 6},
    **dict.fromkeys(["placement_require", "connectivity_create", "morphology_save"], 5),
    **dict.fromkeys(["placement_update", "placement_unlabel", "file_store"], 4),
    **dict.fromkeys(["placement_create", "placement_clear", "file_rename", "file_remove"], 2),
    **dict.fromkeys(["connectivity_clear", "morphology_rename", "morphology_remove"], 1),
    **dict.fromkeys(["placement_remove", "connectivity_remove"], 0.7),
    **dict.fromkeys(["clear_placement", "clear_connectivity"], 0.3),
}


def outcome(target, call, arguments):
    try:
        getattr(target, call)(**arguments)
    except Refused as refusal:
        return refusal.status
    return "OK"


def compare_some(dice, engine):
    model = dice.model
    for type in model.placement:
        cells = {"type": type, **dice.filters()}
        ids = [id for id, *_ in model.select(**cells)]
        first, end = sorted(dice.choices(range(len(ids) + 1), k=2))
        rows = {"first": first, "count": end - first, **cells}
        assert_same(engine.cells(**rows), model.cells(**rows))
        assert_same(engine.column("ids", **rows), np.array(ids[first:end]))
        asked = dice.choices(range(-1, len(model.select(type)) + 2), k=5)
        found = engine.placement_find_rows(ids=asked, **cells)
        assert found == [ids.index(id) if id in ids else -1 for id in asked]
    for tag in model.connectivity:
        chosen = {"tag": tag, "direction": dice.randrange(2), "numbering": dice.randrange(3)}
        chosen |= {"sources": dice.maybe(CHUNKS), "targets": dice.maybe(CHUNKS)}
        rows = model.connections(**chosen)
        first = dice.randint(0, len(rows))
        assert_same(engine.connections(first=first, **chosen), rows[first:])


def compare_all(model, engine):
    found = engine.dump()
    for name, shape in found["morphologies"].items():
        assert shape["meta"]["name"] == name
        assert shape["meta"]["mdc"] == [*shape["points"].max(axis=0), "__ndarray__"]
        found["morphologies"][name] = shape["points"]
    found["files"] = {name: file["content"] for name, file in found["files"].items()}
    assert_same(found, model.dump())


def compare_with_h5py(model, path):
    """The engine moves rows without HDF5, so ask another HDF5 what it finds."""
    found = raw(path)
    for type, chunks in model.placement.items():
        counts = {str(chunk): len(cells) for chunk, cells in chunks.items()}
        assert json.loads(found[f"placement/{type}@chunks"]) == counts
        assert found[f"placement/{type}@len"] == sum(counts.values())
        for chunk, cells in chunks.items():
            placed = np.array([cell["positions"] for cell in cells if "positions" in cell])
            assert_same(found[f"placement/{type}/{chunk}/position"], placed)
    for tag, (*_, blocks) in model.connectivity.items():
        assert found[f"connectivity/{tag}@len"] == sum(map(len, blocks.values()))
        for (source, target), rows in blocks.items():
            group = f"connectivity/{tag}/inc/{target}"
            stored = np.hstack([found[f"{group}/global_locs"], found[f"{group}/local_locs"]])
            assert_same(stored[found[f"{group}@{source}"] :][: len(rows)], rows)
    assert json.loads(found.get("morphology_meta", "{}")).keys() == model.morphologies.keys()


@pytest.mark.parametrize("seed", share(range(SEEDS)))
def test_engine_behaves_as_the_model(engines, empty, seed):
    dice = Dice(seed, Model())
    other = engines(empty.path)
    for _ in range(12):
        ending = dice.choice([None, "scope_end", "scope_end", "scope_abort"])
        before = pickle.dumps(dice.model)
        if ending:
            empty.scope_write()
        for call in dice.choices(list(WEIGHTS), list(WEIGHTS.values()), k=dice.randint(1, 50)):
            arguments = getattr(dice, call)()
            assert outcome(empty, call, arguments) == outcome(dice.model, call, arguments), call
            if dice.random() < 0.1:
                compare_some(dice, empty)
        if ending:
            getattr(empty, ending)()
        if ending == "scope_abort":
            dice.model = pickle.loads(before)
        # The writer answers from what it has kept, and the other from the file.
        for engine in (empty, other):
            compare_all(dice.model, engine)
    compare_with_h5py(dice.model, empty.path)
