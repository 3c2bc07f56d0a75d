"""A network as plain lists, with the same calls as the engine. It is the property test's oracle."""

from collections import defaultdict

import numpy as np
from driver import CHUNK_IDS, FILTERED_IDS, INC, NETWORK_IDS, OUT, OVERWRITE, Refused

NOWHERE = np.full(3, np.nan)


def require(condition, status):
    if not condition:
        raise Refused(status, "says the model")


class Model:
    def __init__(self):
        self.placement = {}  # type -> chunk -> cells
        self.keys = {}  # type -> additional key -> shape
        self.loaders = {}  # type -> chunk -> morphology names
        self.connectivity = {}  # tag -> (pre, post, {(pre chunk, post chunk): rows})
        self.morphologies = {}
        self.files = {}

    # ---- Placement ----

    def select(self, type, chunks=None, having=None):
        """(network-wide id, chunk, row in the chunk, cell) for each selected cell."""
        require(type in self.placement, "ENOENT")
        everyone = [
            (chunk, row, cell)
            for chunk, cells in sorted(self.placement[type].items())
            for row, cell in enumerate(cells)
        ]
        return [
            (id, chunk, row, cell)
            for id, (chunk, row, cell) in enumerate(everyone)
            if chunks is None or chunk in chunks
            if having is None or cell["labels"] & set(having) or not (having or cell["labels"])
        ]

    def cells(self, type, first=0, count=None, **filters):
        cells = [cell for *_, cell in self.select(type, **filters)][first:][:count]
        return {
            "position": np.array([cell.get("positions", NOWHERE) for cell in cells]),
            "rotation": np.array([cell.get("rotations", NOWHERE) for cell in cells]),
            "morphology": [cell.get("morphology") for cell in cells],
            "labels": [sorted(cell["labels"]) for cell in cells],
            "additional": {
                key: np.array([cell.get(key, np.full(shape, np.nan)) for cell in cells])
                for key, shape in self.keys[type].items()
            },
        }

    def placement_create(self, type):
        require(type not in self.placement, "EEXIST")
        self.placement[type], self.keys[type], self.loaders[type] = {}, {}, defaultdict(set)

    def placement_require(self, type):
        if type not in self.placement:
            self.placement_create(type)

    def check_batch(self, type, chunk, batch):
        require(type in self.placement, "ENOENT")
        for cell in self.placement[type].get(chunk, [])[:1]:
            require(("entities" if "positions" in cell else "positions") not in batch, "EINVAL")

    def fill(self, type, chunk, cells, batch):
        names = batch.get("morphology_names", [])
        require(set(names) <= self.morphologies.keys(), "ENOENT")
        self.loaders[type][chunk] |= set(names)
        columns = {key: batch[key] for key in ("positions", "rotations") if key in batch}
        for key, values in batch.get("additional", {}).items():
            self.keys[type][key] = values.shape[1:]
            columns[key] = values
        if names:
            columns["morphology"] = [names[index] for index in batch["morphologies"]]
        if "keys" in batch:
            columns["labels"] = [set(batch["labelsets"].get(key, [])) for key in batch["keys"]]
        for key, values in columns.items():
            for cell, value in zip(cells, values, strict=True):
                cell[key] = value

    def placement_append(self, type, chunk, **batch):
        self.check_batch(type, chunk, batch)
        count = batch.get("entities") or len(batch["positions"])
        if "morphologies" in batch:
            batch.setdefault("rotations", np.zeros((count, 3)))
        cells = [{"labels": set()} for _ in range(count)]
        self.fill(type, chunk, cells, batch)
        self.placement[type].setdefault(chunk, []).extend(cells)

    def placement_update(self, type, chunk, **batch):
        self.check_batch(type, chunk, batch)
        cells, count = self.placement[type].get(chunk, []), len(batch["rotations"])
        require(count <= len(cells), "ERANGE")
        self.fill(type, chunk, cells[-count:], batch)

    def relabel(self, change, labels, rows=None, mask=None, **cells):
        selected = self.select(**cells)
        if mask is not None:
            require(len(mask) == len(selected), "EINVAL")
            rows = np.flatnonzero(mask)
        require(all(row < len(selected) for row in rows), "ERANGE")
        for row in rows:
            change(selected[row][3]["labels"], labels)

    def placement_label(self, **arguments):
        self.relabel(set.update, **arguments)

    def placement_unlabel(self, **arguments):
        self.relabel(set.difference_update, **arguments)

    def placement_clear(self, type, chunks=None):
        require(type in self.placement, "ENOENT")
        for *types, blocks in self.connectivity.values():
            for pair in blocks:
                for name, chunk in zip(types, pair, strict=True):
                    require(name != type or not (chunks is None or chunk in chunks), "EINUSE")
        for chunk in list(self.placement[type]) if chunks is None else chunks:
            self.placement[type].pop(chunk, None)
            self.loaders[type].pop(chunk, None)
        # The file has a key's shape only in the chunks that have its data.
        left = {key for *_, cell in self.select(type) for key in cell}
        shapes = {key: shape if key in left else () for key, shape in self.keys[type].items()}
        self.keys[type] = {} if chunks is None else shapes

    def placement_remove(self, type):
        require(type in self.placement, "ENOENT")
        require(all(type not in types for *types, _ in self.connectivity.values()), "EINUSE")
        del self.placement[type], self.loaders[type]

    def clear_placement(self):
        require(not any(blocks for *_, blocks in self.connectivity.values()), "EINUSE")
        self.placement, self.loaders = {}, {}

    # ---- Connectivity ----

    def links(self, tag):
        require(tag in self.connectivity, "ENOENT")
        return self.connectivity[tag]

    def connectivity_create(self, tag, pre, post):
        require(tag not in self.connectivity, "EEXIST")
        require({pre, post} <= self.placement.keys(), "ENOENT")
        self.connectivity[tag] = (pre, post, defaultdict(list))

    def connect_chunks(self, tag, pre_chunk, post_chunk, pre_locs, post_locs):
        pre, post, blocks = self.links(tag)
        require(pre_locs[:, 0].max() < len(self.select(pre, [pre_chunk])), "ERANGE")
        require(post_locs[:, 0].max() < len(self.select(post, [post_chunk])), "ERANGE")
        blocks[pre_chunk, post_chunk] += np.hstack([pre_locs, post_locs]).tolist()

    def connect(self, tag, pre_locs, post_locs, senders, receivers):
        pre, post, blocks = self.links(tag)
        senders = self.select(pre, **senders)
        require(pre_locs[:, 0].max() < len(senders), "ERANGE")
        receivers = self.select(post, **receivers)
        require(post_locs[:, 0].max() < len(receivers), "ERANGE")
        for (a, *start), (b, *end) in zip(pre_locs.tolist(), post_locs.tolist(), strict=True):
            (_, source, a, _), (_, target, b, _) = senders[a], receivers[b]
            blocks[source, target].append([a, *start, b, *end])

    def connections(self, tag, direction=OUT, numbering=NETWORK_IDS, sources=None, targets=None):
        pre, post, blocks = self.links(tag)

        def offset(type, chunk, chosen):
            return sum(
                len(cells)
                for other, cells in self.placement[type].items()
                if other < chunk and numbering != CHUNK_IDS
                if numbering != FILTERED_IDS or chosen is None or other in chosen
            )

        parts = [
            np.array(blocks[a, b]) + [offset(pre, a, sources), 0, 0, offset(post, b, targets), 0, 0]
            for a, b in sorted(blocks, key=lambda pair: pair[::-1] if direction == INC else pair)
            if (sources is None or a in sources) and (targets is None or b in targets)
        ]
        return np.vstack([np.empty((0, 6), int), *parts])

    def connectivity_clear(self, tag):
        self.links(tag)[2].clear()

    def connectivity_remove(self, tag):
        self.links(tag)
        del self.connectivity[tag]

    def clear_connectivity(self):
        self.connectivity = {}

    # ---- Morphologies and files ----

    def put(self, collection, name, value, flags):
        require(name not in collection or flags & OVERWRITE, "EEXIST")
        collection[name] = value

    def rename(self, collection, name, to, flags):
        require(name in collection, "ENOENT")
        self.put(collection, to, collection[name], flags)
        if name != to:
            del collection[name]

    def check_unused(self, name):
        require(name in self.morphologies, "ENOENT")
        for chunks in self.loaders.values():
            require(not any(name in names for names in chunks.values()), "EINUSE")

    def morphology_save(self, name, points, branches, flags):
        self.put(self.morphologies, name, points[:, :3], flags)

    def morphology_rename(self, name, to, flags):
        self.check_unused(name)
        self.rename(self.morphologies, name, to, flags)

    def morphology_remove(self, name):
        self.check_unused(name)
        del self.morphologies[name]

    def file_store(self, name, content, flags):
        self.put(self.files, name, content, flags)

    def file_rename(self, name, to, flags):
        self.rename(self.files, name, to, flags)

    def file_remove(self, name):
        require(self.files.pop(name, None) is not None, "ENOENT")

    # ---- All of it ----

    def dump(self):
        counts = defaultdict(lambda: [0, 0, 0])
        for chunks in self.placement.values():
            for chunk, cells in chunks.items():
                counts[chunk][0] += len(cells)
        for *_, blocks in self.connectivity.values():
            for (source, target), rows in blocks.items():
                counts[target][1] += len(rows)
                counts[source][2] += len(rows)
        return {
            "placement": {
                type: {
                    **self.cells(type),
                    "chunks": {id: len(cells) for id, cells in chunks.items()},
                }
                for type, chunks in self.placement.items()
            },
            "connectivity": {
                tag: {
                    "pre": pre,
                    "post": post,
                    "out": self.connections(tag),
                    "inc": self.connections(tag, INC),
                }
                for tag, (pre, post, _) in self.connectivity.items()
            },
            "morphologies": self.morphologies,
            "files": self.files,
            "chunks": dict(counts),
        }
