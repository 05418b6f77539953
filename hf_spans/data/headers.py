"""From the rows of a sheet or a delimited file to a table: which row is the header, if any is."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from statistics import median_low
from typing import Any

from hf_spans.data.cells import is_blank
from hf_spans.data.columns import TEXT, Role, find_column
from hf_spans.data.files import Layout
from hf_spans.data.problems import DataError, count, list_rows
from hf_spans.data.table import NumberedCells, Source

logger = logging.getLogger(__name__)

Record = Sequence[Any]
_FAMILIAR = Role("", (*TEXT.usual_columns, "id", "label", "tokens", "q"))
_ROWS_ABOVE_A_HEADER, _ROWS_TO_JUDGE_BY = 50, 5000


def is_familiar(record: Record) -> bool:
    """Whether a cell is a usual name for a column."""
    return bool(find_column([cell for cell in record if isinstance(cell, str) and cell.strip()], _FAMILIAR, {}))


def find_header(records: Sequence[Record]) -> int | None:
    """The first row with a usual name that is wider than the titles above it; or else the first with two names."""
    filled = [sum(not is_blank(cell) for cell in record) for record in records[:_ROWS_ABOVE_A_HEADER]]
    named = [
        i
        for i, cells in enumerate(filled)
        if cells > max(filled[:i], default=0) or (0 < cells == max(filled) and not filled[i - 1] and i < 5)
        if is_familiar(records[i])
    ]
    if named:  # A title may be such a name too.
        return next((i for i in named if filled[i] >= median_low(filter(None, filled))), named[0])
    return next((i for needed in (2, 1) for i, cells in enumerate(filled) if cells >= needed), None)


def under_header(name: str, records: Callable[[], Iterable[Record]], layout: Layout) -> Source:
    top = list(islice(records(), max(_ROWS_TO_JUDGE_BY, layout.header_row or 0)))
    names, above = _names(name, top, layout)
    if repeated := [column for column, times in Counter(names).items() if times > 1]:
        raise DataError(f"{name}: the header (row {above}) has {repeated[0]!r} twice. Rename one of them.")
    width, usual = len(names), max([median_low(map(len, top or [()])), *map(len, top[above - 1 : above])])

    def rows() -> Iterator[NumberedCells]:
        too_wide, empty_lines = [], []
        for number, record in enumerate(islice(records(), above, None), start=above + 1):
            cells = record if len(record) == width else [*record[:width], *[""] * (width - len(record))]
            # A separator in a text pushes the cells after it along, also where the last of them is empty.
            is_pushed = len(record) > max(usual, width) and any(str(cell).startswith(" ") for cell in cells[1:])
            if is_pushed or not all(map(is_blank, record[width:])):
                too_wide.append(number)
            elif width == 1 and not record:  # So Excel saves an empty cell, if a row comes after it.
                empty_lines.append(number)
            elif width == 1:
                yield from [*((each, [""]) for each in empty_lines), (number, cells)]
                empty_lines.clear()
            else:  # Files that were joined repeat their header.
                yield number, None if all(map(is_blank, cells)) or cells == names else cells
        if too_wide:
            raise DataError(
                f"{name}, {list_rows(too_wide)}: more cells than the header (row {above}) has names. Name every "
                "column, and put quotes round any cell that holds the separator. --header_row N names another header."
            )

    return Source(name, names, rows)


def _names(name: str, records: Sequence[Record], layout: Layout) -> tuple[list[str], int]:
    """The columns' names, and the number of rows above the data."""
    if layout.column_names:
        return list(layout.column_names), layout.header_row or 0
    if layout.header_row is not None:
        if not 0 < layout.header_row <= len(records) or all(map(is_blank, records[layout.header_row - 1])):
            raise DataError(f"{name} has nothing in row {layout.header_row}. With no header, pass --column_names.")
        index = layout.header_row - 1
    elif (found := find_header(records)) is None:
        return [], len(records)
    else:
        index = found
        if titles := sum(not all(map(is_blank, record)) for record in records[:index]):
            logger.warning(
                f"{name}: passing over {count(titles, 'row')} above row {index + 1}. --header_row overrules."
            )
        if names := _names_without_header(records[index:]):
            logger.warning(f"{name} has no header, and is read as {', '.join(names)}. --column_names overrules.")
            return names, index
    header = ["" if is_blank(cell) else str(cell) for cell in records[index]]
    while not header[-1]:
        header.pop()
    return [column or f"Unnamed: {i}" for i, column in enumerate(header)], index + 1


def _names_without_header(records: Sequence[Record]) -> list[str] | None:
    """Where just one cell of the first row is among the few values that recur below it, and so is a label.

    The longest of the other columns is then the text, and one whose cells are parts of it the answer.
    """
    width = max(i for i, cell in enumerate(records[0], start=1) if not is_blank(cell))
    rows = [list(map(str, own[:width])) for own in records if len(own) >= width and not all(map(is_blank, own))]
    if width < 2 or any(map(is_blank, rows[0])) or rows.count(rows[0]) > len(rows) / 10 + 1:
        return None
    columns = list(zip(*rows, strict=True))
    others = sorted(range(width), key=lambda i: -sum(map(len, columns[i])))
    fewest = min(others, key=lambda i: len(set(columns[i])))
    if columns[fewest].count(rows[0][fewest]) < 2 or len(set(columns[fewest])) > len(rows) / 2:
        return None
    others.remove(fewest)
    if is_familiar([rows[0][i] for i in others]) or rows.count(rows[0]) == columns[fewest].count(rows[0][fewest]):
        return None
    text = others.pop(0)
    names = {fewest: "label", text: "text"}
    for i in others:
        if sum(cell.strip() in whole for cell, whole in zip(columns[i], columns[text], strict=True)) > 0.9 * len(rows):
            names |= {i: "answer", fewest: "query"}
        elif len(set(columns[i])) == len(rows) and not any(" " in cell for cell in columns[i]):
            names[i] = "id"
    is_clear = len(set(names.values())) == width and rows.count(rows[0]) == 1
    return [names[i] for i in range(width)] if is_clear or (width == 2 and rows[1] != rows[0]) else None
