"""Python's search for reference cycles, which takes as long as all our work on short rows."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_SEARCHES = 200_000


@contextmanager
def rare_collections() -> Iterator[None]:
    """A chunk's many small lists would set off searches through everything that torch and transformers have loaded."""
    usual, *older = gc.get_threshold()
    if not 0 < usual < _OBJECTS_BETWEEN_SEARCHES:  # Off, or in the hands of another thread, which will put it back.
        yield
        return
    gc.set_threshold(_OBJECTS_BETWEEN_SEARCHES, *older)
    try:
        yield
    finally:
        gc.set_threshold(usual, *older)
