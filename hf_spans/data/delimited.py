"""CSV and its kin, whichever separator they have."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from statistics import fmean
from typing import Any

from hf_spans.data.columns import TEXT, find_column
from hf_spans.data.files import File
from hf_spans.data.headers import find_header, is_familiar, under_header
from hf_spans.data.limits import LONGEST_LINE
from hf_spans.data.problems import DataError
from hf_spans.data.table import Source

logger = logging.getLogger(__name__)

_DELIMITERS = ",\t;|"
_RECORDS_TO_SNIFF = 50


def read_delimited(file: File) -> Source:
    delimiter = _delimiter(file)
    dialect: dict[str, Any] = {"strict": True}
    if delimiter == "\t" and _has_no_quoting(file):
        dialect = {"quoting": csv.QUOTE_NONE}
    elif _has_spaced_separators(_first_records(file.head, delimiter)):
        logger.warning(f"{file.name} has spaces after every separator, which are taken for no part of a cell.")
        dialect["skipinitialspace"] = True

    def records() -> Iterator[list[str]]:
        number = 0
        try:
            for record in _parse(file.lines(), delimiter, **dialect):
                number += 1
                yield record
        except csv.Error as error:
            raise DataError(
                f'{file.name}, row {number + 1}: a quote (") is out of place ({error}). '
                "Put the whole cell in quotes, and double each quote inside it."
            ) from error

    return under_header(file.name, records, file.layout)


def is_prose(head: str) -> bool:
    """No header, which would name a text, and no separator that most lines have as often with no space after it."""
    by_delimiter = {each: list(filter(None, _first_records(head, each))) for each in _DELIMITERS}
    has_header = any(
        find_column(record, TEXT, {}) and not _reads_as_sentence(record)
        for records in by_delimiter.values()
        for record in records[:3]
    )
    has_header |= re.match(r"\s*[A-Za-z_]+\r?\n", head) is not None  # A lone word may name its column.

    def makes_columns(records: list[list[str]]) -> bool:
        whole = [record for record in records if len(record) == _width(records) > 1]
        in_sentences = sum(map(_reads_as_sentence, whole))
        return len(whole) > max(len(records) * 0.8, 1) and in_sentences < len(whole) / 2

    return not has_header and not any(map(makes_columns, by_delimiter.values()))


def _delimiter(file: File) -> str:
    if given := file.layout.delimiter:
        given = {"tab": "\t", "\\t": "\t"}.get(given, given)
        if len(given) != 1 or given in '"\r\n':
            raise DataError(f"--delimiter must be one character, or tab, and is {given!r}.")
        return given

    def fit(delimiter: str) -> tuple[Any, ...]:
        records = _first_records(file.head, delimiter)[max((file.layout.header_row or 1) - 1, 0) :]
        header = find_header(records) or 0
        width = len(file.layout.column_names or ()) or _width(records)
        is_named = bool(records) and is_familiar(records[header])
        whole = fmean([len(record) == width for record in records[header if is_named else 0 :] if record] or [0])
        stray_quotes = fmean([cell.count('"') % 2 for record in records for cell in record] or [0])
        has_columns = width > 1 and (is_named or (whole >= 0.5 and header < len(records) - 1))
        return is_named, has_columns, whole, -stray_quotes, delimiter == "\t" and width > 1, width

    fits = {delimiter: fit(delimiter) for delimiter in _DELIMITERS}
    best, second = sorted(fits, key=fits.__getitem__, reverse=True)[:2]
    if fits[best] == fits[second] and fits[best][1]:
        raise DataError(f"{file.name} could be separated by {best!r} or by {second!r}. Say which with --delimiter.")
    return best


def _reads_as_sentence(record: Sequence[str]) -> bool:
    return any(record[1:]) and all(cell.startswith(" ") for cell in record[1:] if cell)


def _has_spaced_separators(records: Sequence[Sequence[str]]) -> bool:
    """As one types a table by hand: `1, soup, good`. Within a quoted cell a separator may lack its space."""
    spaced = [_reads_as_sentence(record) for record in records if any(record[1:])]
    return len(spaced) > 1 and spaced[0] and fmean(spaced) > 0.9


def _has_no_quoting(file: File) -> bool:
    """Tab-separated files are also written so. A quote that opens a cell is then text.

    It shows itself by breaking the quoted reading, or by swallowing lines that are whole rows.
    """
    width = len(file.layout.column_names or ()) or _width(_first_records(file.head, "\t"))

    def fit(**dialect: Any) -> tuple[int, int]:
        is_whole = Counter(len(record) == width > 1 for record in _parse(file.lines(), "\t", **dialect) if record)
        return -is_whole[False] * (width > 1), is_whole[True]

    try:
        return fit(strict=True) < fit(quoting=csv.QUOTE_NONE)
    except csv.Error:
        return True


def _parse(lines: Iterable[str], delimiter: str, **dialect: Any) -> Iterator[list[str]]:
    csv.field_size_limit(LONGEST_LINE)
    return csv.reader(lines, delimiter=delimiter, **dialect)


def _first_records(head: str, delimiter: str, **dialect: Any) -> list[list[str]]:
    return list(islice(_parse(io.StringIO(head, newline=""), delimiter, **dialect), _RECORDS_TO_SNIFF))


def _width(records: Sequence[Sequence[str]]) -> int:
    header = find_header(records)
    return 0 if header is None else len(records[header])
