"""Tables as xlsx, in which a text is always a string cell and may have parts in colour."""

import math
import re
from collections.abc import Iterable
from datetime import date
from typing import IO, Any, NamedTuple

import pandas as pd

from hf_spans.data.cells import as_text, is_missing
from hf_spans.data.numbers import ShownNumber
from hf_spans.data.problems import DataError
from hf_spans.data.rows import encodable

_MOST_ROWS, _LONGEST_CELL, _MOST_DIGITS = 1_048_575, 32_767, 15
_NOT_IN_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Coloured(NamedTuple):
    """A cell's text in stretches, each with its colour as RRGGBB, or None."""

    stretches: list[tuple[str, str | None]]


def check_fits(frame: pd.DataFrame, rows: int) -> None:
    """`rows` counts those of the parts before this one too."""
    mend = "Name a .csv, .jsonl or .parquet file."
    if rows > _MOST_ROWS:
        raise DataError(f"A sheet holds {_MOST_ROWS:,} rows, and there are more. {mend}")
    for number, cells in zip(frame.index, frame.to_numpy(object), strict=True):
        if any(isinstance(cell, str | list | dict) and len(_escaped(as_text(cell))) > _LONGEST_CELL for cell in cells):
            raise DataError(
                f"Row {number} has a cell longer than the {_LONGEST_CELL:,} characters of a sheet's. {mend}"
            )


def write_sheet(frames: Iterable[pd.DataFrame], stream: IO[bytes]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.rich_text import CellRichText, TextBlock
    from openpyxl.cell.text import InlineFont

    book = Workbook(write_only=True)
    sheet, rows = book.create_sheet(), 0

    def cell_of(value: Any) -> Any:
        if isinstance(value, Coloured):
            runs = ((_escaped(text), colour) for text, colour in value.stretches)
            return CellRichText(
                [TextBlock(InlineFont(b=True, color=colour), text) if colour else text for text, colour in runs]
            )
        if isinstance(value, ShownNumber):
            cell = WriteOnlyCell(sheet, value.number)
            cell.number_format = value.number_format
            return cell
        if is_missing(value) or _is_native(value):
            return None if is_missing(value) else value
        cell = WriteOnlyCell(sheet, _escaped(as_text(value)))
        cell.data_type = "s"  # Never a formula.
        return cell

    sheet.freeze_panes = "A2"
    try:
        for frame in frames:
            if not rows:
                sheet.append(list(map(cell_of, frame.columns)))
            rows += len(frame)
            check_fits(frame, rows)
            for cells in frame.to_numpy(object).tolist():
                sheet.append(list(map(cell_of, cells)))
    finally:
        sheet.close()
    book.save(stream)


def _is_native(value: Any) -> bool:
    """A sheet would round a longer number, such as a tweet's id, and has no time zones."""
    if isinstance(value, int | float):
        return math.isfinite(value) if isinstance(value, float) else abs(value) < 10**_MOST_DIGITS
    return isinstance(value, date) and not getattr(value, "tzinfo", None)


def _escaped(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", encodable(text))
