"""Which engine opens an existing file, as in `from_storage`.

BSB takes the first engine that sees the file and recognises it, in the order in which the file
system lists the installed packages. So the engine that is not wanted has to step aside.
"""

from typing import Any

from bsb.storage import get_engines, interfaces

from .. import BusyError, Error, Network
from . import settings


def stock_engine_takes(root: Any, comm: Any) -> bool:
    stock = get_engines().get(settings.STOCK)
    return bool(stock and stock.peek_exists(root) and stock.recognizes(root, comm))


def _was_made_here(root: Any) -> bool:
    """A file that we cannot read is left to the stock engine, which says what is wrong with it."""
    try:
        network = Network(root, read_only=True, timeout=settings.timeout())
        maker = network.attribute("bsb_hdf5_version")
    except BusyError:
        raise
    except Error:
        return False
    return (maker or "").startswith(f"{settings.NAME} ")


def _is_ours(root: Any) -> bool:
    chosen = settings.opens_with()
    return chosen == settings.NAME if chosen else _was_made_here(root)


def let_the_user_choose() -> None:
    """Makes the stock engine see no file that ours is to open.

    BSB has no hook that runs before the first engine is asked, so this wraps the default of the
    interface, which the stock engine inherits and which only `open_storage` calls.
    """
    peek_exists = interfaces.Engine.peek_exists.__func__

    def peek_unless_outranked(engine: type, root: Any) -> bool:
        is_stock = engine is get_engines().get(settings.STOCK)
        return bool(peek_exists(engine, root)) and not (is_stock and _is_ours(root))

    interfaces.Engine.peek_exists = classmethod(peek_unless_outranked)
