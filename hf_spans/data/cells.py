"""What a cell holds: nothing, text, or more than that, also once a CSV or a spreadsheet has flattened them."""

import ast
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

_NUMPY_ARRAY = re.compile(r"array\((\[.*?\])(?:,\s*dtype=[\w'<]+)?\)", re.DOTALL)
_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++"""
_PRINTED_ARRAY = re.compile(rf"\[\s*(?:{_ITEM})(?:\s+(?:{_ITEM}))+\s*\]")
_LONGEST_NESTED_CELL = 1_000_000


def is_missing(cell: Any) -> bool:
    return cell is None or cell is pd.NA or cell is pd.NaT or (isinstance(cell, float) and cell != cell)


def is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def as_text(cell: Any) -> str:
    """As a format that has only text holds it."""
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if is_missing(cell) else str(cell)


def is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def unflattened(cell: Any) -> Any:
    """The list or object that a cell spells as JSON or as pandas writes one; any other cell as it is.

    >>> unflattened("{'text': array(['Ana'], dtype=object), 'answer_start': array([4], dtype=int32)}")
    {'text': ['Ana'], 'answer_start': [4]}
    >>> unflattened("['EU' 'rejects']"), unflattened("[ 3 10]")
    (['EU', 'rejects'], [3, 10])
    """
    if not isinstance(cell, str) or not cell.lstrip().startswith(("[", "{")) or len(cell) > _LONGEST_NESTED_CELL:
        return cell
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        pass
    if _PRINTED_ARRAY.fullmatch(cell.strip()):  # As Python, its strings would run together.
        cell = f"[{', '.join(re.findall(_ITEM, cell))}]"
    try:
        return ast.literal_eval(_NUMPY_ARRAY.sub(r"\1", cell.strip()))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell


def whole_number(cell: Any) -> int | None:
    """Also as a spreadsheet or pandas writes one: `12.0`."""
    try:
        return int(float(cell)) if float(cell).is_integer() else None
    except (TypeError, ValueError):
        return None


def named(numbers: Iterable[Any], names: Sequence[str]) -> list[Any]:
    """Each number as its name. Anything else stays as it is."""
    by_number: dict[Any, str] = dict(enumerate(names))
    return [by_number.get(whole_number(each), each) for each in numbers]
