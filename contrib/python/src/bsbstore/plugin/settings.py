"""The user's choices. They come from the environment, as BSB gives an engine only its root, and
a stored configuration must stay one that the stock engine accepts."""

import os

from .. import InvalidError

NAME = "bsbstore"
STOCK = "hdf5"

# BSB holds a read scope for as long as it plans a connection rule, and the workers wait for it.
DEFAULT_TIMEOUT_S = 3600


def _choice(variable: str, one: str, other: str) -> str | None:
    value = os.environ.get(variable) or None
    if value not in (None, one, other):
        raise InvalidError(f"{variable} must be {one} or {other}, not {value!r}")
    return value


def opens_with() -> str | None:
    return _choice("BSBSTORE_OPEN_WITH", STOCK, NAME)


def sync() -> bool:
    return _choice("BSBSTORE_SYNC", "1", "0") != "0"


def timeout() -> float:
    value = os.environ.get("BSBSTORE_TIMEOUT") or DEFAULT_TIMEOUT_S
    try:
        return float(value)
    except ValueError:
        raise InvalidError(f"BSBSTORE_TIMEOUT must be seconds, not {value!r}") from None
