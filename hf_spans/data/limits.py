"""What is refused as too large. Each limit is far above real use, and keeps a wrong file from filling the memory."""

from collections.abc import Callable, Iterable
from typing import Any

LONGEST_TEXT = 5_000_000  # Characters.
LONGEST_LINE = 100_000_000  # Characters, where a file is read line by line.
LARGEST_WHOLE_FILE = 2**30  # Bytes once unpacked, where it is not.
DEEPEST_NESTING = 50

TOO_LONG = f"is longer than the limit of {LONGEST_TEXT:,} characters"
TOO_DEEP = f"is nested deeper than the limit of {DEEPEST_NESTING} levels"


def _items(value: Any) -> Iterable[Any]:
    return [each for each in (value.values() if isinstance(value, dict) else value) if isinstance(each, list | dict)]


def is_too_deep(value: Any, containers_in: Callable[[Any], Iterable[Any]] = _items) -> bool:
    """For lists and dicts, or for any tree."""
    level = [value]
    for _ in range(DEEPEST_NESTING):
        level = [inner for each in level for inner in containers_in(each)]
    return bool(level)
