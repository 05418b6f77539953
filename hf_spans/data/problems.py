"""Faults in a user's data, gathered so that one message names them all."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from logging.handlers import BufferingHandler

_MOST_LISTED = 200


class DataError(ValueError):
    """Input that cannot be used as it is. The message names the place, the cause and the mend."""


class BadRowsError(DataError):
    """Some rows cannot be used, and the rest of the table can."""


class RowFault(Exception):
    """Leaves the check of one row. Its arguments are the cause and the mend, for `RowProblems.add`."""


@contextmanager
def collected_warnings() -> Iterator[list[logging.LogRecord]]:
    """What the readers say goes into this list, and is not printed."""
    logger, handler = logging.getLogger("hf_spans"), BufferingHandler(capacity=10**9)
    before = logger.handlers, logger.propagate
    logger.handlers, logger.propagate = [handler], False
    try:
        yield handler.buffer
    finally:
        logger.handlers, logger.propagate = before


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def list_rows(numbers: Iterable[int]) -> str:
    """
    >>> list_rows([2, 5, 6, 7, 8])
    'rows 2, 5-8'
    """
    ordered = sorted(numbers)
    runs = [[number for _, number in run] for _, run in groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])]
    listed = some([f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs], _MOST_LISTED)
    return f"{'row' if len(ordered) == 1 else 'rows'} {listed}"


class RowProblems:
    """The rows of one table that cannot be used, by cause."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], list[int]] = defaultdict(list)

    def add(self, row_number: int, cause: str, mend: str) -> None:
        self._rows[cause, mend].append(row_number)

    @property
    def row_numbers(self) -> set[int]:
        return {number for numbers in self._rows.values() for number in numbers}

    def __str__(self) -> str:
        lines = [f"  {list_rows(rows)}: {cause}. {mend}." for (cause, mend), rows in self._rows.items()]
        return "\n".join(
            lines[:_MOST_LISTED] + [f"  And {len(lines) - _MOST_LISTED:,} more causes."] * (len(lines) > _MOST_LISTED)
        )
