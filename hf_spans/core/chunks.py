"""Rows in chunks, each of which is sorted and batched on its own, so that memory does not grow with their number."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from hf_spans.data.rows import Row, texts_of
from hf_spans.data.table import CHARACTERS_IN_A_PART, ROWS_IN_A_PART

T = TypeVar("T")
_ROWS_OF_A_STREAM = 128  # Fewer, so that its first results come soon.


def chunks_of(rows: Iterable[Row], is_stream: bool = False) -> Iterator[list[Row]]:
    chunk, characters, most = [], 0, _ROWS_OF_A_STREAM if is_stream else ROWS_IN_A_PART
    for row in rows:
        chunk.append(row)
        characters += sum(map(len, texts_of(row)))
        if len(chunk) == most or characters >= CHARACTERS_IN_A_PART:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def one_ahead(function: Callable[[list[Row]], T], chunks: Iterator[list[Row]]) -> Iterator[T]:
    """As `map`, while a thread works on the chunk after. Tokenizers and models both let go of Python's lock."""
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
