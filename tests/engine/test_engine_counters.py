"""The JSON counters of many chunks: a commit changes its own, however the rest is spelled."""

import json
import random
from pathlib import Path

import h5py
import pytest
from test_engine_format import ONE

CHUNKS = 1500
CELL = {"type": "cell"}


@pytest.fixture
def crowded(empty):
    """Entities need no rows, so only the counters are large."""
    empty.placement_create(**CELL)
    with empty.writing():
        for chunk in range(CHUNKS):
            empty.placement_append(chunk=chunk, entities=5, **CELL)
    return empty


def counters(path):
    with h5py.File(path) as file:
        cells = file["placement/cell"].attrs
        return json.loads(cells["chunks"]), cells["len"], json.loads(file.attrs["chunks"])


def bytes_written(engine):
    lines = Path(f"/proc/{engine.process.pid}/io").read_text().splitlines()
    return int(dict(line.split(": ") for line in lines)["wchar"])


def test_counters_follow_random_commits(crowded):
    choose = random.Random(5)
    expected = dict.fromkeys(map(str, range(CHUNKS)), 5)
    for _ in range(40):
        with crowded.writing():
            for chunk in choose.sample([0, 1, 700, 701, *range(CHUNKS - 2, CHUNKS + 3)], 2):
                if choose.random() < 0.3:
                    crowded.placement_clear(chunks=[chunk], **CELL)
                    expected.pop(str(chunk), None)
                else:
                    count = choose.choice([1, 1000])
                    crowded.placement_append(chunk=chunk, entities=count, **CELL)
                    expected[str(chunk)] = expected.get(str(chunk), 0) + count
        own, length, total = counters(crowded.path)
        assert (own, length) == (expected, sum(expected.values()))
        assert {key: one["placed"] for key, one in total.items() if one["placed"]} == expected


@pytest.mark.parametrize("chunk", [0, CHUNKS + 1])
def test_commit_writes_less_than_the_counters_take(crowded, chunk):
    crowded.placement_append(chunk=CHUNKS, entities=1, **CELL)  # gives the text room to grow
    before = bytes_written(crowded)
    crowded.placement_append(chunk=chunk, entities=1, **CELL)
    assert bytes_written(crowded) - before < len(json.dumps(counters(crowded.path)[2]))


@pytest.mark.parametrize(
    "text",
    [
        '{"0": 5, "7": 1, "0": 2}',
        '{"7":1,"0":2}',
        '{\n "7": 1,\n "note": {"0": 9},\n "0": 2\n}',
    ],
)
def test_other_spellings_count_as_in_python(empty, text):
    empty.placement_create(**CELL)
    for chunk in (0, 7):
        empty.placement_append(chunk=chunk, entities=1, **CELL)
    with h5py.File(empty.path, "a") as file:
        file["placement/cell"].attrs["chunks"] = text
    empty.placement_append(chunk=0, entities=10, **CELL)
    empty.placement_append(chunk=8, positions=ONE, **CELL)
    assert counters(empty.path)[:2] == ({**json.loads(text), "0": 12, "8": 1}, 14)
    empty.placement_clear(chunks=[0], **CELL)
    assert "0" not in counters(empty.path)[0]


def test_commit_leaves_the_text_before_its_first_change(empty):
    empty.placement_create(**CELL)
    for chunk in (0, 7, 8):
        empty.placement_append(chunk=chunk, entities=1, **CELL)
    with h5py.File(empty.path, "a") as file:
        file["placement/cell"].attrs["chunks"] = '{ "0":1,"7":1,"8":1}' + " " * 3000
    empty.placement_append(chunk=8, entities=99, **CELL)
    empty.placement_clear(chunks=[7], **CELL)
    with h5py.File(empty.path) as file:
        assert file["placement/cell"].attrs["chunks"].rstrip() == '{ "0":1, "8": 100}'
