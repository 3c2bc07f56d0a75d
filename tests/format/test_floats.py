import pytest

from support.process import BUILD, run


@pytest.mark.parametrize("seed", [1, 2])
def test_floats_are_printed_as_to_chars_prints_them(seed):
    done = run(BUILD / "tests/format/floats", seed, 100_000, status=None)
    assert (done.returncode, done.stdout) == (0, b"100000 rounds\n")
