"""A flag that the library does not know is refused, as it may ask for what a later release does."""

import pytest
from driver import FORCE, NO_SYNC, OVERWRITE, PROMOTE, Refused


@pytest.mark.parametrize(
    "call, arguments",
    [
        ("scope_write", {}),
        ("clear_connectivity", {}),
        ("network_remove", {}),
        ("network_create", {}),
        ("placement_create", {"type": "new"}),
        ("file_remove", {"name": "blob.bin"}),
    ],
)
@pytest.mark.parametrize("flag", [NO_SYNC, 1 << 2, 1 << 13, 1 << 30])
def test_an_unknown_flag_changes_nothing(filled, sample, call, arguments, flag):
    with pytest.raises(Refused, match=f"EINVAL.*unknown flags {flag:#x}$"):
        getattr(filled, call)(flags=flag | OVERWRITE, **arguments)
    with pytest.raises(Refused, match="no scope to end"):
        filled.scope_end()
    assert filled.path.read_bytes() == sample.read_bytes()


def test_a_scope_inside_another_checks_its_flags_too(empty):
    with empty.writing():
        with pytest.raises(Refused, match="unknown flags"):
            empty.scope_write(flags=1 << 13)
        empty.scope_write(flags=PROMOTE | FORCE)
        empty.placement_create(type="new")
        empty.scope_end()
    assert empty.placement_list() == ["new"]


def test_an_unknown_mode_is_refused(empty):
    with pytest.raises(Refused, match=r"EINVAL.*there is no mode 2"):
        empty.handle_open(mode=2)
