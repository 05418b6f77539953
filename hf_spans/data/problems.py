"""Faults in a user's data, gathered so that one message names them all."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby


class DataError(ValueError):
    """Input that cannot be used as it is. The message names the place, the cause and the mend."""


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
    listed = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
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
        return "\n".join(f"  {list_rows(rows)}: {cause}. {mend}." for (cause, mend), rows in self._rows.items())
