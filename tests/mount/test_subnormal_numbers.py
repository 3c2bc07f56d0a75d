"""GCC 11's from_chars takes these for out of range, so `make test-minimum` runs this too."""

from support.process import bsbfs


def put_radius(network, radius, **options):
    swc = f"1 1 0 0 0 1 -1\n2 3 0 1 0 {radius} 1\n".encode()
    return bsbfs("put", network, "morphologies/thin.swc", "-", input=swc, **options)


def test_the_smallest_numbers_read_back(network):
    put_radius(network, "5e-324")
    assert b",5.0e-324," in bsbfs("cat", network, "morphologies/thin/points.csv").stdout


def test_numbers_out_of_range_are_refused(network):
    for radius in "1e-400", "1e400", "5e-324x":
        assert radius in put_radius(network, radius, status=1).stderr
