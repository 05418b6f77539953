"""Overlapping windows over a sequence that is too long to read at once."""

from collections.abc import Sequence
from itertools import cycle, islice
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


def cut_windows_together(lengths: Sequence[int], room: int, overlap: int) -> list[list[Window]]:
    """Windows for one sequence, or for two that are read side by side in `room` positions: as many for each.

    Two that do not fit get half the room each, or the shorter its length, and the overlap in proportion. The one with
    fewer windows starts them again as context, which answers for nothing, so the work stays linear in length.
    """
    if not any(lengths):
        return [[] for _ in lengths]
    sizes = [room]
    if len(lengths) == 2:
        first = max(min(lengths[0], room // 2), room - lengths[1])
        sizes = [first, room - first]
    own = [
        cut_windows(length, size, overlap * size // room) or [Window(0, 0, 0, 0)]
        for length, size in zip(lengths, sizes, strict=True)
    ]
    most = max(map(len, own))
    return [
        windows + [each._replace(own_end=each.own_start) for each in islice(cycle(windows), most - len(windows))]
        for windows in own
    ]
