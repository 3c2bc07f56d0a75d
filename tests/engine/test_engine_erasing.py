"""The bytes of a stored file are gone from the network once it is removed or replaced."""

import json
import random

import h5py
import pytest
from driver import LIBRARY_ONLY, OVERWRITE

from support.process import BUILD

NO_HOLES = {"LD_PRELOAD": BUILD / "tests/engine/preload_faults.so", "FAULT_NO_HOLES": "1"}


def mark(number):
    return b"<%06d>" % number


@pytest.mark.parametrize(
    "env", [{}, NO_HOLES, LIBRARY_ONLY], ids=["holes", "no holes", "no shortcuts"]
)
@pytest.mark.parametrize("seed", range(2))
def test_only_the_files_that_are_stored_are_in_the_network(engines, network, env, seed):
    engine, dice = engines(network, env=env), random.Random(seed)
    rest = engine.dump()
    stored, gone, numbers = {}, set(), iter(range(10**6))

    def change():
        name, other = dice.sample("abcde", 2)
        action = dice.choice(["store", "store", "remove", "rename"]) if name in stored else "store"
        gone.update(stored.get(other if action == "rename" else name, ())[:1])
        if action == "store":
            number, repeats = next(numbers), dice.choice([2, 20, 512, 600, 3000, 20_000])
            engine.file_store(name=name, content=mark(number) * repeats, flags=OVERWRITE)
            stored[name] = number, repeats
        elif action == "rename":
            engine.file_rename(name=name, to=other, flags=OVERWRITE)
            stored[other] = stored.pop(name)
        else:
            engine.file_remove(name=name)
            del stored[name]

    for _ in range(50):
        with engine.writing():
            for _ in range(dice.choice([1, 1, 4])):
                change()
        whole = network.read_bytes()
        assert not [number for number in gone if mark(number) in whole]
        for name, (number, repeats) in stored.items():
            assert engine.content(name) == mark(number) * repeats
    assert len(gone) > 30
    assert {name: engine.content(name) for name in rest["files"]} == {
        name: file["content"] for name, file in rest["files"].items()
    }


def test_an_old_configuration_is_gone(empty):
    empty.config_store(json=json.dumps({"token": "private!" * 900}))
    empty.file_store(name="behind", content=b"x" * 9000)
    empty.config_store(json='{"name": "public"}')
    assert b"private!" not in empty.path.read_bytes()


def test_so_is_a_string_of_variable_length(empty):
    with h5py.File(empty.path, "a") as file:
        file["files/old"] = "private!" * 20
        file["files/old"].attrs["meta"] = "{}"
    empty.file_remove(name="old")
    assert b"private!" not in empty.path.read_bytes()


def test_a_removal_that_is_aborted_erases_nothing(filled):
    content = filled.content("blob.bin")
    filled.scope_write()
    filled.file_remove(name="blob.bin")
    filled.scope_abort()
    assert filled.content("blob.bin") == content


@pytest.mark.parametrize("is_hard", [True, False])
def test_a_file_that_has_another_name_stays(filled, is_hard):
    content = filled.content("blob.bin")
    with h5py.File(filled.path, "a") as file:
        file["files/link"] = file["files/blob.bin"] if is_hard else h5py.SoftLink("/files/blob.bin")
    filled.file_remove(name="link")
    assert filled.content("blob.bin") == content
