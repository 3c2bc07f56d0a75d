"""The ids and the hashes that the library makes for stored files."""

import hashlib
import json
import random
import uuid

import h5py


def test_hashes_are_sha256_at_every_length_of_padding(empty):
    lengths = [*range(1, 130), (1 << 20) + 1]
    contents = {str(length): random.Random(length).randbytes(length) for length in lengths}
    empty.scope_write()
    for name, content in contents.items():
        empty.file_store(name=name, content=content, meta=json.dumps({"content_sha256": ""}))
    empty.scope_end()
    with h5py.File(empty.path) as file:
        metas = {name: json.loads(item.attrs["meta"]) for name, item in file["files"].items()}
    assert {name: meta["content_sha256"] for name, meta in metas.items()} == {
        name: hashlib.sha256(content).hexdigest() for name, content in contents.items()
    }


def test_new_ids_are_random_uuids(empty):
    ids = {empty.file_store(content=b"x") for _ in range(20)}
    assert len(ids) == 20
    assert all(str(uuid.UUID(id)) == id and uuid.UUID(id).version == 4 for id in ids)


def test_many_files_get_an_index_of_their_names(empty):
    contents = {f"{number}.txt": b"file %d" % number for number in range(1600)}
    empty.scope_write()
    for name, content in contents.items():
        empty.file_store(name=name, content=content)
    empty.scope_end()
    with h5py.File(empty.path) as file:
        symbol_table_message = 1 << 0x11
        assert not h5py.h5o.get_info(file["files"].id).hdr.mesg.present & symbol_table_message
        assert {name: item[()] for name, item in file["files"].items()} == contents
