"""A seeded generator of damaged networks. `python damage.py NETWORK SEED` damages one in place."""

import json
import random
import sys

import h5py
import numpy as np

EXTREMES = [-1, -2, 0, 1, 2**15, 2**31 - 1, 2**31, 2**40, 2**62, 2**63 - 1, -(2**63)]
TEXT = h5py.string_dtype()


def wrong_json(chance, text):
    """Text that is not JSON, or JSON that is not what was there."""
    value = chance.choice([None, "x", [], {}, [[]], {"0": {}}, 1.5, 1e999, 10**30, *EXTREMES])

    def corrupt(node):
        if not isinstance(node, dict | list) or not node or chance.random() < 0.2:
            return value
        key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if isinstance(node, dict) and chance.random() < 0.25:
            node[chance.choice(["", "-1", "x", "007", str(2**48), "9" * 30, "\ud800"])] = node.pop(
                key
            )
        else:
            node[key] = corrupt(node[key])
        return node

    cut = text[: chance.randrange(len(text))]
    damaged = json.dumps(corrupt(json.loads(text)))
    return chance.choice([cut, text + "}", "", "[" * 50_000, '{"a":' * 5000, *[damaged] * 6])


def wrong_value(chance):
    return chance.choice(
        [
            *(np.int64(number) for number in EXTREMES),
            np.uint64(2**64 - 1),
            np.nan,
            np.inf,
            1e-300,
            "text",
            "",
            np.bytes_(b"\xff\xfe"),
            ["a", "a"],
            ["../..", "a/b", "", "x" * 5000],
            np.zeros(0),
            np.zeros((2, 2, 2)),
            np.full((10_000, 3), 5, "i2"),
            np.array([[0, 0, 0], [2**40, 0, 0]]),
            np.array([(1, 2.0)], "i4,f8"),
            np.array([1 + 2j]),
            h5py.Empty("i8"),
            h5py.Empty(TEXT),
        ]
    )


def corrupt_attribute(chance, file, path):
    attributes = file[path].attrs
    unset = ["chunks", "len", "labelsets", "additional_keys", "size", "mode", "encoding"]
    name = chance.choice(unset if chance.random() < 0.08 else sorted(attributes))
    old = attributes.get(name)
    if old is not None and chance.random() < 0.15:
        del attributes[name]
    elif isinstance(old, str) and old.startswith("{") and chance.random() < 0.75:
        attributes[name] = wrong_json(chance, old)
    else:
        attributes[name] = wrong_value(chance)
    return f"@{name} = {attributes.get(name)!r:.80}"


def corrupt_values(chance, file, path):
    table = file[path]
    if not table.shape:
        old = bytes(table[()])
        text = wrong_json(chance, old.decode()) if old.startswith(b'{"') else "\xff"
        return remake(file, path, data=text)
    if table.size == 0 or (table.chunks and chance.random() < 0.4):
        return resize(chance, table) if table.chunks else retype(chance, file, path)
    where = tuple(chance.randrange(length) for length in table.shape)
    floats = [np.nan, np.inf, -np.inf, 1e308, -1e308, 0.5, 5e-324]
    table[where] = chance.choice(EXTREMES + (floats * 2 if table.dtype.kind == "f" else []))
    return f"{where} = {table[where]}"


def resize(chance, table):
    table.resize(chance.choice([0, 1, len(table) + 1, 10**5, 10**7, 2**32, 2**44]), axis=0)
    return f"resized to {table.shape}"


def remake(file, path, **options):
    attributes = dict(file[path].attrs)
    del file[path]
    made = file.create_dataset(path, **options)
    made.attrs.update(attributes)
    return f"remade as {made.dtype} {made.shape} in chunks of {made.chunks}, {made.compression}"


def retype(chance, file, path):
    types = [
        "i1",
        "u8",
        ">i4",
        "f2",
        ">f8",
        "longdouble",
        "?",
        "c16",
        "S9",
        "V8",
        "i4,f8",
        "(3,)f8",
    ]
    kind = chance.choice([*types, TEXT, h5py.vlen_dtype("f8"), h5py.ref_dtype])
    return remake(file, path, shape=file[path].shape, dtype=kind)


def reshape(chance, file, path):
    shape = file[path].shape or (1,)
    shapes = [None, (), (0,), (shape[0],), (shape[0], 0), (shape[0], 1), (*shape, 2), shape[::-1]]
    shape = chance.choice([*shapes, (1,) * 12, (1,) * 32, (shape[0], 4)])
    return remake(file, path, shape=shape, dtype=file[path].dtype)


def inflate(chance, file, path):
    """A huge declared size, of which nothing is stored."""
    old = file[path]
    size = chance.choice([10**5, 10**6, 10**7, 10**8, 2**32, 2**40, 2**58])
    if not old.shape and chance.random() < 0.5:
        return remake(file, path, shape=(), dtype=f"S{min(size, 2**31 - 1)}")
    rest = (old.shape or (1,))[1:]
    shape = chance.choice(
        [(size, *rest), (size, *rest), (len(old) if old.shape else 1, size), (0, size), (size, 0)]
    )
    if size < 2**40 and chance.random() < 0.25:
        return remake(file, path, shape=shape, dtype=old.dtype)
    rows = chance.choice([1, 1000, 10**7 if old.dtype.itemsize <= 8 else 1])
    return remake(
        file,
        path,
        shape=shape,
        maxshape=(None,) * len(shape),
        dtype=old.dtype,
        chunks=(rows, *[3] * (len(shape) - 1)),
        compression=chance.choice([None, "gzip"]),
    )


def garble(chance, file, path):
    """Filtered chunks that cannot be decoded."""
    if not file[path].size or not file[path].shape:
        return retype(chance, file, path)
    what = remake(file, path, data=file[path][()], compression=chance.choice(["gzip", "lzf"]))
    file[path].id.write_direct_chunk((0,) * file[path].ndim, chance.randbytes(50))
    return f"{what}, garbled"


def displace(chance, file, path):
    """Removes an object, and may put something of another kind in its place."""
    parent = file[path].parent
    was_group = isinstance(file[path], h5py.Group)
    if chance.random() < 0.15:
        name = chance.choice(["..", "-1", "007", str(2**48), "x" * 300, "a\nb", "9" * 25, "a/b/c"])
        file.move(path, f"{parent.name}/{name}")
        return f"renamed to {name!r:.40}"
    del file[path]
    links = [h5py.SoftLink(to) for to in (path, "/nowhere", "/", parent.name)]
    others = [h5py.ExternalLink(file.filename, "/"), np.dtype("f8"), parent, file["/"]]
    stand_in = chance.choice([None, None, None, "swap", "swap", *links, *others])
    if isinstance(stand_in, str):
        file.create_dataset(path, data=[1.0]) if was_group else file.create_group(path)
    elif stand_in is not None:
        file[path] = stand_in
    return f"replaced by {stand_in}"


def damage(network, seed):
    """Damages one object. Gives its HDF5 path, and what was done."""
    chance = random.Random(seed)
    with h5py.File(network, "a") as file:
        # Each kind of object is as likely as any other, however many there are of it.
        kinds = {"root": ["/"]}

        def sort(name, one):
            parts = name.split("/")
            kind = (
                parts[0],
                len(parts),
                parts[-1] if len(parts) > 2 and not parts[-1].isdigit() else "",
            )
            kinds.setdefault(kind, []).append(f"/{name}")

        file.visititems(sort)
        # The configuration has a random id, which must not decide what a seed does.
        kinds["files", 2, ""].sort(key=lambda path: file[path].nbytes)
        groups = sorted(kinds.values(), key=lambda paths: paths[0].split("/")[1])
        weights = [3 if file[paths[-1]].attrs else 1 for paths in groups]
        path = chance.choice(chance.choices(groups, weights)[0])
        ways = [corrupt_attribute] * (4 if file[path].attrs or path == "/" else 0)
        ways += [displace] * (path != "/")
        if isinstance(file[path], h5py.Dataset):
            ways += [corrupt_values, corrupt_values, retype, reshape, inflate, inflate, garble]
        return path, chance.choice(ways)(chance, file, path)


if __name__ == "__main__":
    print(*damage(sys.argv[1], int(sys.argv[2])))
