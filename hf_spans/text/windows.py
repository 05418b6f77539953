"""Overlapping windows over a sequence that is too long to read at once."""

from typing import NamedTuple


class Window(NamedTuple):
    """Reads positions `start` to `end`, and answers for those from `own_start` to `own_end`.

    The owned ranges tile the sequence: an overlap is split in the middle, so that each position is judged once,
    by the window that gives it most context.
    """

    start: int
    end: int
    own_start: int
    own_end: int


def cut_windows(length: int, size: int, overlap: int) -> list[Window]:
    """Cover `length` positions with windows of at most `size`, of which neighbours share `overlap`."""
    if length <= size:
        return [Window(0, length, 0, length)] if length else []
    starts = range(0, length - overlap, size - overlap)
    borders = [0, *(start + overlap // 2 for start in starts[1:]), length]
    return [Window(start, min(start + size, length), *borders[i : i + 2]) for i, start in enumerate(starts)]
