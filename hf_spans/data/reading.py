"""The one path from a file to a table. Cells stay as they were typed."""

import io
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from hf_spans.data import conll, fasttext, remote
from hf_spans.data.delimited import is_prose, read_delimited
from hf_spans.data.files import File, Layout, file_format
from hf_spans.data.objects import read_objects
from hf_spans.data.problems import DataError, some
from hf_spans.data.semeval import semeval_sentences
from hf_spans.data.table import ROWS_IN_A_PART, NumberedCells, Source, Table
from hf_spans.data.workbooks import read_workbook

logger = logging.getLogger(__name__)

_SPLITS = ("train", "test", "valid", "validation", "val", "dev")
_TEXT_FILES = ("", ".txt", ".md", ".eml")


def read_table(source: Any, encoding: str | None = None, purpose: str = "predict", **layout: Any) -> Table:
    """Read CSV, TSV, xlsx, JSON, JSON lines, parquet, XML or CoNLL, gzipped or not, or take rows that are in memory.

    `source` may also be a URL, or a Hub dataset, whose split is by default the usual one for the `purpose`.
    `encoding`, `delimiter`, `header_row`, `column_names` and `sheet` overrule what is found from the file.
    """
    return source if isinstance(source, Table) else open_table(source, purpose, encoding=encoding, **layout).whole()


def open_table(source: Any, purpose: str = "predict", **layout: Any) -> Source:
    """As `read_table`, for a table that may not fit in memory."""
    if isinstance(source, Table):
        return Source.of_table(source)
    if isinstance(source, Mapping):
        raise DataError("The data is a dict. Give a list of rows, a DataFrame, or one split of a dataset.")
    if not isinstance(source, str | PathLike):
        if isinstance(source, pd.DataFrame):
            return Source.of_list("the data", source.to_dict("records"), first=0)
        rows = list(source) if isinstance(source, Iterator) else source
        return Source.of_list("the data", rows, first=0).with_features(getattr(source, "features", None))
    if remote.is_url(source):
        name, content = remote.download(str(source))
        return _from_file(File(name, partial(io.BytesIO, content), Layout(**layout)))
    path = Path(source)
    if path.is_dir():
        return _read_class_folders(path, Layout(**layout))
    if path.is_file():
        return _from_file(File(str(path), partial(path.open, "rb"), Layout(**layout)))
    if file_format(path) in _READERS or not remote.is_dataset_name(source):
        raise DataError(f"{path} {'is not a plain file' if path.exists() else 'does not exist'}.")
    name, hub_id, dataset = remote.load_split(str(source), remote.SPLITS_FOR[purpose])
    return replace(open_table(dataset), name=name, hub_id=hub_id)


def _from_file(file: File) -> Source:
    suffix = file_format(Path(file.name)) or ".txt"
    if suffix not in _READERS:
        raise DataError(f"{file.name}: cannot read {suffix} files. Save it as one of {', '.join(_READERS)}.")
    with file.naming_damage():
        source = _READERS[suffix](file)
    if not source.columns or all(cells is None for _, cells in source.rows()):
        raise DataError(f"{file.name} has no rows. It needs a header and at least one row below it.")
    return source


def _read_xml(file: File) -> Source:
    with file.opened() as stream:
        declared = re.match(rb"""<\?xml[^>]*encoding=["'](?!(?i:utf))([\w-]+)""", stream.read(200))
    if declared and not file.layout.encoding:
        file = replace(file, layout=Layout(declared[1].decode()))
    return Source.of_list(file.name, semeval_sentences(file.name, file.text().lstrip()))


def _read_parquet(file: File) -> Source:
    from pyarrow.parquet import ParquetFile, read_schema

    def rows() -> Iterator[NumberedCells]:
        with file.opened() as stream:
            batches = ParquetFile(stream).iter_batches(ROWS_IN_A_PART)
            yield from enumerate((list(row.values()) for batch in batches for row in batch.to_pylist()), start=1)

    with file.opened() as stream:
        schema = read_schema(stream)
    if b"huggingface" not in (schema.metadata or {}):
        return Source(file.name, schema.names, rows)
    from datasets import Features

    return Source(file.name, schema.names, rows).with_features(Features.from_arrow_schema(schema))


def _read_text(file: File) -> Source:
    """What such a file holds shows only in its lines: fastText's, CoNLL columns, a table, or one text each."""

    def texts() -> Iterator[NumberedCells]:
        return ((number, [line.rstrip("\r\n")]) for number, line in enumerate(file.lines(), start=1) if line.strip())

    suffix, layout = file_format(Path(file.name)), file.layout
    if layout.delimiter or layout.header_row or layout.column_names:
        return read_delimited(file)
    if fasttext.looks_like_fasttext(file.head):
        return Source.of_dicts(file.name, fasttext.fasttext_rows(file.text()).items)
    if suffix in conll.SUFFIXES or conll.looks_like_conll(file.head):
        return Source.of_dicts(file.name, conll.conll_sentences(file.name, file.text()).items)
    return Source(file.name, ["text"], texts) if suffix != ".tsv" and is_prose(file.head) else read_delimited(file)


def _read_class_folders(path: Path, layout: Layout) -> Source:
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
    rows = [
        {
            "id": each.as_posix(),
            "text": File(str(path / each), partial((path / each).open, "rb"), layout).text(),
            "label": each.parts[0],
        }
        for each in texts
    ]
    return Source.of_list(str(path), rows)


_READERS: dict[str, Callable[[File], Source]] = {
    ".csv": read_delimited,
    ".tsv": _read_text,
    ".txt": _read_text,
    ".xlsx": read_workbook,
    ".jsonl": read_objects,
    ".ndjson": read_objects,
    ".json": read_objects,
    ".parquet": _read_parquet,
    ".xml": _read_xml,
    **dict.fromkeys((*conll.SUFFIXES, *fasttext.SUFFIXES), _read_text),
}
