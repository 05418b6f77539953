"""Rows in chunks, each of which is sorted and batched on its own, so that memory does not grow with their number."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from hf_spans.core.garbage import rare_collections
from hf_spans.data.rows import Row, texts_of
from hf_spans.data.table import bounded

T = TypeVar("T")
_ROWS_OF_A_STREAM = 128  # Fewer, so that its first results come soon.


def chunks_of(rows: Iterable[Row], is_stream: bool = False) -> Iterator[list[Row]]:
    return bounded(rows, texts_of, _ROWS_OF_A_STREAM if is_stream else None)


def one_ahead(function: Callable[[list[Row]], T], chunks: Iterator[list[Row]]) -> Iterator[T]:
    """As `map`, while a thread works on the chunk after. Tokenizers and models both let go of Python's lock."""
    with rare_collections():
        opening = list(islice(chunks, 2))
        if len(opening) < 2:
            yield from map(function, opening)
            return
        with ThreadPoolExecutor(1) as pool:
            ready = pool.submit(function, opening[0])
            for chunk in chain(opening[1:], chunks):
                current, ready = ready.result(), pool.submit(function, chunk)
                yield current
            yield ready.result()
