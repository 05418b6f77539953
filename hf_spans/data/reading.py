"""The one path from a file to a table. Cells stay as they were typed."""

import csv
import gzip
import io
import json
import logging
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from hf_spans.data import conll, fasttext, remote
from hf_spans.data.cells import is_list, named
from hf_spans.data.columns import TEXT, find_column
from hf_spans.data.problems import DataError, list_rows, some
from hf_spans.data.semeval import semeval_sentences
from hf_spans.data.squad import squad_questions

logger = logging.getLogger(__name__)

_SPLITS = ("train", "test", "valid", "validation", "val", "dev")
_TEXT_FILES = ("", ".txt", ".md", ".eml")
_DELIMITERS = ",\t;|"
_RECORDS_TO_SNIFF = 50
_LONGEST_CELL = 2**31 - 1


@dataclass
class Table:
    """Cells under their column names. The frame's index is the row's number as its editor shows it."""

    name: str
    frame: pd.DataFrame
    blank_rows: int = 0
    class_names: dict[str, list[str]] = field(default_factory=dict)  # For each ClassLabel column of a Hub dataset.
    hub_id: str | None = None

    def with_class_names(self) -> pd.DataFrame:
        """The frame, with names for the numbers in those columns."""
        return self.frame.assign(
            **{
                column: [
                    named(cell, names) if is_list(cell) else named([cell], names)[0] for cell in self.frame[column]
                ]
                for column, names in self.class_names.items()
            }
        )


def read_table(source: Any, encoding: str | None = None, purpose: str = "predict") -> Table:
    """Read CSV, TSV, xlsx, JSON, JSON lines, parquet, XML or CoNLL, gzipped or not, or take rows that are in memory.

    `source` may also be a URL, or a Hub dataset, whose split is by default the usual one for the `purpose`.
    `encoding` is needed only for text files that are neither UTF-8 nor UTF-16.
    """
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | PathLike):
        rows = source.to_dict("records") if isinstance(source, pd.DataFrame) else source
        table = _from_dicts("the data", dict(enumerate(rows)))
        return table if rows is not source else _with_features(table, getattr(source, "features", None))
    if remote.is_url(source):
        return _from_content(*remote.download(str(source)), encoding)
    path = Path(source)
    if path.is_dir():
        return _read_class_folders(path, encoding)
    if path.is_file():
        return _from_content(str(path), path.read_bytes(), encoding)
    if file_format(path) in _READERS or not remote.is_dataset_name(source):
        raise DataError(f"{path} does not exist.")
    name, hub_id, dataset = remote.load_split(str(source), remote.SPLITS_FOR[purpose])
    return replace(read_table(dataset), name=name, hub_id=hub_id)


def _from_content(name: str, content: bytes, encoding: str | None) -> Table:
    suffix = file_format(Path(name)) or ".txt"
    if suffix not in _READERS:
        raise DataError(f"{name}: cannot read {suffix} files. Save it as one of {', '.join(_READERS)}.")
    try:
        table = _READERS[suffix](name, gzip.decompress(content) if _is_gzip(content) else content, encoding)
    except DataError:
        raise
    except (OSError, EOFError, KeyError, ValueError, RecursionError, zlib.error, zipfile.BadZipFile) as error:
        raise DataError(f"{name} is damaged, or is not a {suffix} file: {error}") from error
    if table.frame.empty:
        raise DataError(f"{name} has no rows. It needs a header and at least one row below it.")
    return table


def file_format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_missing(cell: Any) -> bool:
    return cell is None or cell is pd.NA or cell is pd.NaT or (isinstance(cell, float) and cell != cell)


def is_blank(cell: Any) -> bool:
    return is_missing(cell) or (isinstance(cell, str) and not cell.strip())


def _is_gzip(content: bytes) -> bool:
    return content.startswith(b"\x1f\x8b")


def _decode(name: str, content: bytes, encoding: str | None) -> str:
    # Only a byte-order mark is trusted: statistical detectors take short UTF-8 files for other encodings.
    encoding = encoding or json.detect_encoding(content)
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise DataError(f"--encoding {encoding} is not an encoding that Python knows.") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DataError(
            f"{name}, line {line}: the file's encoding is not {encoding}. Save it as UTF-8, or name its encoding: "
            "--encoding cp1252 for Western Windows and Excel, --encoding gbk for Chinese."
        ) from error


def _read_delimited(name: str, content: bytes, encoding: str | None) -> Table:
    text = _decode(name, content, encoding)
    csv.field_size_limit(_LONGEST_CELL)
    delimiter = max(_DELIMITERS, key=lambda candidate: _whole_rows(_first_records(text, candidate)))
    records: list[list[str]] = []
    try:
        records.extend(_parse(text, delimiter, strict=True))
    except csv.Error as error:
        if delimiter != "\t":
            raise DataError(
                f'{name}, row {len(records) + 1}: a quote (") is out of place ({error}). '
                "Put the whole cell in quotes, and double each quote inside it."
            ) from error
        records = []
    if delimiter == "\t":
        # Tab-separated files are also written with no quoting at all. A quote that opens a cell is then text, and
        # shows itself by breaking the quoted reading, or by swallowing lines that are whole rows.
        lines = list(_parse(text, delimiter, quoting=csv.QUOTE_NONE))
        if not records or _whole_rows(lines) > _whole_rows(records):
            records = lines
    return _from_records(name, records)


def _parse(text: str, delimiter: str, **dialect: Any) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, **dialect)


def _first_records(text: str, delimiter: str) -> list[list[str]]:
    return list(islice(_parse(text[:1_000_000], delimiter), _RECORDS_TO_SNIFF))


def _whole_rows(records: Sequence[Sequence[str]]) -> tuple[int, int]:
    """How many records have as many cells as the header, and that number of cells."""
    header = _find_header(records)
    if header is None or len(records[header]) < 2:
        return 0, 0
    return sum(len(record) == len(records[header]) for record in records), len(records[header])


def _find_header(records: Sequence[Sequence[Any]]) -> int | None:
    """The first row with two names; rows above it are titles. A table of one column starts at its first cell."""
    filled = [sum(not is_blank(cell) for cell in record) for record in records[:_RECORDS_TO_SNIFF]]
    return next((i for needed in (2, 1) for i, cells in enumerate(filled) if cells >= needed), None)


def _from_records(name: str, records: Sequence[Sequence[Any]]) -> Table:
    header_index = _find_header(records)
    if header_index is None:
        return Table(name, pd.DataFrame())
    if names := _names_without_header(records):
        logger.warning(f"{name} has no header, and is read as {' and '.join(names)}.")
        table = _from_records(name, [names, *records])
        return replace(table, frame=table.frame.set_axis(table.frame.index - 1))
    header = ["" if is_blank(cell) else str(cell) for cell in records[header_index]]
    while not header[-1]:
        header.pop()
    header = [column or f"Unnamed: {i}" for i, column in enumerate(header)]
    if repeated := [column for column, times in Counter(header).items() if times > 1]:
        raise DataError(f"{name}: the header (row {header_index + 1}) has {repeated[0]!r} twice. Rename one of them.")
    width = len(header)
    body = dict(enumerate(records[header_index + 1 :], start=header_index + 2))
    rows = {number: record for number, record in body.items() if not all(map(is_blank, record))}
    if too_wide := [number for number, record in rows.items() if not all(map(is_blank, record[width:]))]:
        raise DataError(
            f"{name}, {list_rows(too_wide)}: more cells than the header (row {header_index + 1}) has names. "
            "Name every column, and put quotes round any cell that holds the separator."
        )
    cells = [[*record[:width], *[""] * (width - len(record))] for record in rows.values()]
    return Table(name, pd.DataFrame(cells, index=list(rows), columns=header, dtype=object), len(body) - len(rows))


def _names_without_header(records: Sequence[Sequence[Any]]) -> list[str] | None:
    """For two columns, where the first row's cell in one is among the few values that recur below it."""
    pairs = [record for record in records if len(record) == 2]
    if (
        len(records[0]) != 2
        or any(map(is_blank, records[0]))
        or pairs.count(records[0]) > 1
        or find_column(map(str, records[0]), TEXT, {})
    ):
        return None
    values = [Counter(column) for column in zip(*pairs, strict=True)]
    is_label = [own[first] > 1 and len(own) <= len(pairs) / 2 for first, own in zip(records[0], values, strict=True)]
    return ["label" if each else "text" for each in is_label] if sum(is_label) == 1 else None


def _read_xlsx(name: str, content: bytes, encoding: str | None) -> Table:
    sheets = pd.read_excel(io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    filled = {title: sheet for title, sheet in sheets.items() if not sheet.empty}
    filled = {title: sheet for title, sheet in filled.items() if sheet.shape[1] > 1} or filled  # Not the notes.
    if len(filled) > 1:
        raise DataError(f"{name} has several sheets ({', '.join(filled)}). Save the one you mean as a file of its own.")
    return _from_records(name, [record for sheet in filled.values() for record in sheet.to_numpy().tolist()])


def _read_json(name: str, content: bytes, encoding: str | None) -> Table:
    text = _decode(name, content, encoding)
    if text.lstrip().startswith("["):
        return _from_dicts(name, dict(enumerate(json.loads(text), start=1)))
    if (questions := squad_questions(name, text)) is not None:
        return _from_dicts(name, dict(enumerate(questions, start=1)))
    rows = {}
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        try:
            if line.strip():
                rows[number] = json.loads(line)
        except json.JSONDecodeError as error:
            raise DataError(f"{name}, line {number}: not JSON ({error.msg}). Write one object a line.") from error
    return _from_dicts(name, rows)


def _read_xml(name: str, content: bytes, encoding: str | None) -> Table:
    sentences = semeval_sentences(name, _decode(name, content, encoding) if encoding else content)
    return _from_dicts(name, dict(enumerate(sentences, start=1)))


def _read_parquet(name: str, content: bytes, encoding: str | None) -> Table:
    import pyarrow.parquet
    from datasets import Features

    stored = pyarrow.parquet.read_table(io.BytesIO(content))
    features = Features.from_arrow_schema(stored.schema) if b"huggingface" in (stored.schema.metadata or {}) else None
    return _with_features(_from_dicts(name, dict(enumerate(stored.to_pylist(), start=1))), features)


def _with_features(table: Table, features: Any) -> Table:
    kinds = {column: getattr(kind, "feature", kind) for column, kind in (features or {}).items()}
    return replace(table, class_names={column: kind.names for column, kind in kinds.items() if hasattr(kind, "names")})


def _read_text(name: str, content: bytes, encoding: str | None) -> Table:
    """What such a file holds shows only in its lines: fastText's, CoNLL columns, a table, or one text each."""
    text, suffix = _decode(name, content, encoding), file_format(Path(name))
    if fasttext.looks_like_fasttext(text):
        return _from_dicts(name, fasttext.fasttext_rows(text))
    if suffix in conll.SUFFIXES or conll.looks_like_conll(text):
        return _from_dicts(name, conll.conll_sentences(name, text))
    if suffix != ".tsv" and _is_prose(text):
        lines = enumerate(io.StringIO(text, newline=None), start=1)
        return _from_dicts(name, {number: {"text": line.rstrip("\n")} for number, line in lines if line.strip()})
    return _read_delimited(name, content, encoding)


def _is_prose(text: str) -> bool:
    """No header, which would name a text, and no separator that most lines have as often."""
    by_delimiter = [list(filter(None, _first_records(text, delimiter))) for delimiter in _DELIMITERS]
    has_header = any(find_column(record, TEXT, {}) for records in by_delimiter for record in records[:3])
    has_header |= re.match(r"\s*[A-Za-z_]+\r?\n", text) is not None  # A lone word may name its column.
    return not has_header and all(_whole_rows(own)[0] <= max(len(own) * 0.8, 1) for own in by_delimiter)


def _read_class_folders(path: Path, encoding: str | None) -> Table:
    """Each text file is a row, whose label is the name of the folder under `path` that holds it."""
    files = [each.relative_to(path) for each in sorted(path.glob("*/**/*")) if each.is_file()]
    files = [each for each in files if not any(part.startswith(".") for part in each.parts)]
    texts = [each for each in files if each.suffix.lower() in _TEXT_FILES or each.suffix[1:].isdecimal()]
    if not texts:
        raise DataError(f"{path} is a folder; name a file in it, or give it a folder of .txt files for each class.")
    if splits := sorted({each.parts[0] for each in texts if len(each.parts) > 2} & set(_SPLITS)):
        raise DataError(f"{path} holds splits, not classes. Name one of them, such as {path / splits[-1]}.")
    if others := sorted(map(str, set(files) - set(texts))):
        logger.warning(f"{path}: passing over {some(others, 3)}, as not text files.")
    rows = (
        {
            "id": each.as_posix(),
            "text": _decode(str(path / each), (path / each).read_bytes(), encoding),
            "label": each.parts[0],
        }
        for each in texts
    )
    return _from_dicts(str(path), dict(enumerate(rows, start=1)))


def _from_dicts(name: str, rows: dict[int, Any]) -> Table:
    if strays := [number for number, row in rows.items() if not isinstance(row, dict)]:
        raise DataError(f'{name}, {list_rows(strays)}: not an object with named fields, such as {{"text": "..."}}.')
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    cells = [[row.get(column) for column in columns] for row in rows.values()]
    return Table(name, pd.DataFrame(cells, index=list(rows), columns=columns, dtype=object))


_READERS: dict[str, Callable[[str, bytes, str | None], Table]] = {
    ".csv": _read_delimited,
    ".tsv": _read_text,
    ".txt": _read_text,
    ".xlsx": _read_xlsx,
    ".jsonl": _read_json,
    ".ndjson": _read_json,
    ".json": _read_json,
    ".parquet": _read_parquet,
    ".xml": _read_xml,
    **dict.fromkeys((*conll.SUFFIXES, *fasttext.SUFFIXES), _read_text),
}
