"""MorphIO accepts every morphology, and finds each of BSB's points where the edges say."""

import os

import circuits
import pytest

from support.process import SANITIZED, bsbfs

COUNT = 2000 if os.environ.get("ALL_CASES") else 100


def test_points_of_awkward_morphologies_map_to_sections_and_back(bsb7, mount, tmp_path):
    import morphio

    path = tmp_path / "awkward.hdf5"
    bsb7(circuits.write_awkward_cells, path, 1 + SANITIZED, COUNT)
    expected = bsb7(circuits.synapses_by_bsb, path, "cell", "all")
    folder = mount(path) / "sonata"
    for order in (morphio.Option.no_modifier, morphio.Option.nrn_order):
        on_soma = circuits.assert_synapses_lie_at(folder, "cell", "all", expected, order)
        assert 100 < on_soma < len(expected[0])


@pytest.mark.parametrize(
    "given, served",
    [
        pytest.param(
            "1 1 0 0 0 2 -1, 2 1 0 -2 0 2 1, 3 1 0 2 0 2 1, 4 3 0 5 0 1 3, 5 3 0 6 0 1 4",
            "1 1 0 0 0 2 -1, 2 1 0 -2 0 2 1, 3 1 0 2 0 2 1, 4 3 0 5 0 1 1, 5 3 0 6 0 1 4",
            id="a soma of three points keeps its form",
        ),
        pytest.param(
            "1 1 0 0 0 2 -1, 2 22 0.1 0 0 1 1, 3 22 2 0 0 1 2",
            "1 1 0 0 0 2 -1, 2 3 0.1 0 0 1 1, 3 3 2 0 0 1 2",
            id="a custom type is a dendrite",
        ),
    ],
)
def test_swc_is_rewritten(tmp_path, given, served):
    path = tmp_path / "new.hdf5"
    bsbfs("create", path)
    bsbfs("put", path, "morphologies/cell.swc", "-", input=given.replace(", ", "\n").encode())
    rows = bsbfs("cat", path, "sonata/morphologies/cell.swc").stdout.decode().splitlines()
    assert ", ".join(rows[1:]) == served
