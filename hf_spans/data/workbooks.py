"""The sheet of an xlsx file that holds a table."""

import io
import logging
import warnings
import zipfile
from datetime import datetime, time
from typing import Any

from hf_spans.data.cells import is_blank
from hf_spans.data.files import File
from hf_spans.data.headers import is_familiar, under_header
from hf_spans.data.numbers import as_shown
from hf_spans.data.problems import DataError, list_rows
from hf_spans.data.table import Source

logger = logging.getLogger(__name__)


def read_workbook(file: File) -> Source:
    content = io.BytesIO(file.content())
    file.check_size(sum(each.file_size for each in zipfile.ZipFile(content).infolist()))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of features that are not read.
        sheets = _sheets(content, file.layout.sheet)
    filled = {title: rows for title, rows in sheets.items() if rows}
    tables = {
        title: rows for title, rows in filled.items() if max(map(len, rows)) > 1 or is_familiar(rows[0])
    } or filled  # Not the notes.
    if len(tables) > 1:
        raise DataError(f"{file.name} has several sheets ({', '.join(tables)}). Say which with --sheet.")
    if len(filled) > 1:
        logger.warning(f"{file.name}: reading the sheet {next(iter(tables))!r}. --sheet names another.")
    return under_header(file.name, lambda: next(iter(tables.values()), []), file.layout)


def _sheets(content: io.BytesIO, wanted: str | None) -> dict[str, list[list[Any]]]:
    from openpyxl import load_workbook

    typed, computed = (load_workbook(content, read_only=True, data_only=only) for only in (False, True))
    if wanted and wanted not in typed.sheetnames:
        raise DataError(f"There is no sheet {wanted!r}. Give --sheet one of {', '.join(typed.sheetnames)}.")
    titles = [wanted] if wanted else [each.title for each in typed.worksheets if each.sheet_state == "visible"]
    sheets = {}
    for title in titles:
        rows = _rows(typed[title])
        if any(str(cell).startswith("=") or hasattr(cell, "ref") for row in rows for cell in row):
            rows = [
                list(map(_result, row, [*own, *[""] * len(row)]))
                for row, own in zip(rows, _rows(computed[title]), strict=True)
            ]
            if unworked := [n for n, row in enumerate(rows, start=1) if any(str(cell).startswith("=") for cell in row)]:
                logger.warning(f"Sheet {title!r}, {list_rows(unworked)}: a formula with no result is read as its text.")
        while rows and all(map(is_blank, rows[-1])):
            rows.pop()
        sheets[title] = rows
    return sheets


def _rows(sheet: Any) -> list[list[Any]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs state them wrongly.
    rows = []
    for cells in sheet.iter_rows():
        row = [unescape(cell.value) if isinstance(cell.value, str) else _plain(cell) for cell in cells]
        while len(row) > 1 and row[-1] == "":
            row.pop()
        rows.append(row or [""])
    return rows


def _plain(cell: Any) -> Any:
    if type(value := cell.value) in (int, float):
        return as_shown(value, cell.number_format)
    return "" if value is None else value.date() if isinstance(value, datetime) and value.time() == time() else value


def _result(typed: Any, computed: Any) -> Any:
    """A text such as `=) thanks` is stored as a formula, which has no result or gives an error."""
    if isinstance(typed, str) and typed.startswith("=") and computed in ("", "#NAME?"):
        return typed
    return computed
