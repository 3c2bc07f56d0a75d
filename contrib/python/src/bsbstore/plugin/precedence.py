"""Which engine opens an existing file, as in `from_storage`.

BSB takes the first engine that sees the file and recognises it, in the order in which the file
system lists the installed packages. So the engine that is not wanted has to step aside.
"""

from typing import Any

from bsb.storage import get_engines, interfaces

from . import settings


def stock_engine_takes(root: Any, comm: Any) -> bool:
    stock = get_engines().get(settings.STOCK)
    return bool(stock and stock.peek_exists(root) and stock.recognizes(root, comm))


def let_the_user_choose() -> None:
    """Makes the stock engine see no file while the user prefers ours.

    BSB has no hook that runs before the first engine is asked, so this wraps the default of the
    interface, which the stock engine inherits and which only `open_storage` calls.
    """
    peek_exists = interfaces.Engine.peek_exists.__func__

    def peek_unless_outranked(engine: type, root: Any) -> bool:
        is_stock = engine is get_engines().get(settings.STOCK)
        outranked = is_stock and settings.opens_with() == settings.NAME
        return not outranked and bool(peek_exists(engine, root))

    interfaces.Engine.peek_exists = classmethod(peek_unless_outranked)
