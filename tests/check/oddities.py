"""Objects that BSB never writes, but that HDF5 allows in its files."""

import h5py
import numpy as np

TEXT = h5py.string_dtype()
RECORD = np.dtype(
    {
        "names": ["id", "it's µ", "xyz", "inner"],
        "formats": [">i2", "S3", ("<f4", (2, 3)), [("flag", "?"), ("z", "<c16")]],
        "offsets": [0, 4, 8, 40],
        "itemsize": 64,
    }
)


def arrays():
    """For each name, the values and how to store them. Every one has a numpy type."""
    random = np.random.default_rng(2)
    records = np.zeros(5, RECORD)
    records["id"] = range(5)
    records["it's µ"] = b"abc"
    records["xyz"] = random.random((5, 2, 3))
    records["inner"]["z"] = 1 - 2j
    numbers = ["i1", "u1", ">i2", "<u4", ">u8", "<f2", ">f4", "<f8", "longdouble", "<c8", ">c16"]
    return {
        **{f"number {kind}": (np.arange(7).astype(kind), {}) for kind in numbers},
        "bool": (np.array([True, False]), {}),
        "enum": (np.array([1, 5], h5py.enum_dtype({"a": 1, "b": 5}, basetype="<i2")), {}),
        "fixed strings": (np.array([b"a", b"bcd", b""]), {}),
        "opaque": (np.array([b"\0\1\2", b"abc"], "V3"), {}),
        "records": (records, {}),
        "scalar": (np.array(2.5), {}),
        "empty": (np.zeros((0, 3)), {"maxshape": (None, 3)}),
        "no columns": (np.zeros((4, 0)), {}),
        "narrow chunks": (random.random((30_000, 3)), {"chunks": (512, 2)}),
        "cube": (random.integers(0, 9, (31, 47, 53)), {"chunks": (4, 5, 6), "fletcher32": True}),
        "long rows": (random.random((2, 50_001)), {"chunks": (2, 1000)}),
        "deflated": (np.arange(200_000, dtype="i4"), {"compression": "gzip", "shuffle": True}),
    }


ATTRIBUTES = {
    "text": 'quote " and \n and µ',
    "texts": [["a", "b"], ["c", ""]],
    "largest": np.uint64(2**64 - 1),
    "smallest": np.int64(-(2**63)),
    "floats": np.array([0.1, np.nan, -np.inf, 1.0], ">f8"),
    "half": np.float16(0.5),
    "flag": True,
    "fixed": np.bytes_(b"bytes"),
    "nothing": h5py.Empty("f8"),
    "none": np.zeros(0),
    "record": np.array((3, [1.5, 2.5]), [("n", "i1"), ("pair", "f4", 2)]),
    "opaque": np.void(b"\x00\xff"),
}
ATTRIBUTES_AS_JSON = {
    **ATTRIBUTES,
    "floats": [0.1, None, None, 1.0],
    "fixed": "bytes",
    "nothing": None,
    "none": [],
    "record": {"n": 3, "pair": [1.5, 2.5]},
    "opaque": "00ff",
}

# What datasets without a numpy type hold.
JSON_VALUES = {
    "words": [[f"word {row} {'µ' * column}" for column in range(7)] for row in range(300)],
    "ragged": [[1, 2, 3], [], [4]],
    "named rows": [{"name": "a", "n": 1}, {"name": "bc", "n": 2}],
    "null": None,
}


def add_values(group):
    for name, (values, options) in arrays().items():
        group.create_dataset(name, data=values, **options)
    group.create_dataset("unwritten", (100, 3), "i4", chunks=(10, 3), fillvalue=7)[15] = 1
    group.create_dataset("array type", (4,), np.dtype(("<i2", (2, 3))))[1] = np.ones((2, 3))
    group.create_dataset("words", data=JSON_VALUES["words"], dtype=TEXT, chunks=(16, 4))
    ragged = group.create_dataset("ragged", (3,), h5py.vlen_dtype("i4"))
    for row, values in enumerate(JSON_VALUES["ragged"]):
        ragged[row] = values
    group["named rows"] = np.array([("a", 1), ("bc", 2)], [("name", TEXT), ("n", "i2")])
    group["null"] = h5py.Empty("i4")
    group["text"] = "variable µ"
    group["bytes"] = np.bytes_(b"fixed\0\xff")
    group["type"] = np.dtype("<i2")
    group.create_dataset("typed", data=[1, 2], dtype=group["type"])
    for holder in (group, group["scalar"], group["type"]):
        holder.attrs.update(ATTRIBUTES)


def add_links(group):
    group["soft"] = h5py.SoftLink("/placement")
    group["dangling"] = h5py.SoftLink("/nowhere")
    group["loop"] = h5py.SoftLink(f"{group.name}/loop")
    group["external"] = h5py.ExternalLink("other.hdf5", "/secret")
    group["root"] = group.file["/"]
    group.create_group("nest")["up"] = group
    group["nest/one"] = [1, 2]
    group["nest/two"] = group["nest/one"]


def add_outside_data(group, raw, other):
    """Datasets of 4 by 3 floats that lie in the plain file `raw`, and in /secret of `other`."""
    group.create_dataset("outside", (4, 3), "f8", external=[(str(raw), 0, 96)])
    layout = h5py.VirtualLayout((4, 3), "f8", maxshape=(None, 3))
    source = h5py.VirtualSource(str(other), "/secret", (4, 3), maxshape=(None, 3))
    layout[: h5py.h5s.UNLIMITED] = source[: h5py.h5s.UNLIMITED]
    group.create_virtual_dataset("virtual", layout)


def add_references(group):
    group["target"] = np.arange(10)
    group.create_dataset("references", (3,), h5py.ref_dtype)[:2] = [group.ref, group["target"].ref]
    group.attrs["reference"] = group["target"].ref
