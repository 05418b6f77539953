"""Tables out to files, which appear whole or not at all."""

import gzip
import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from hf_spans.data.problems import DataError
from hf_spans.data.reading import file_format, is_missing

_FORMATS = (".csv", ".tsv", ".jsonl", ".parquet")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` once the block has finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_new_folder(path: Path) -> None:
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise DataError(f"{path} is not empty. Name a new folder.")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A scratch folder that becomes `path`, which is absent or empty, once the block has finished."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", f".{path.name}.", path.parent) as scratch:
        (folder := Path(scratch, path.name)).mkdir()
        yield folder
        if path.exists():
            path.rmdir()
        folder.rename(path)


def write_json(content: Any, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def check_writable(path: Path, *further_formats: str) -> None:
    if file_format(path) not in (formats := (*_FORMATS, *further_formats)) or path.is_dir():
        raise DataError(f"Cannot write {path}. Name a file that ends in one of {', '.join(formats)}.")


def write_table(frame: pd.DataFrame, path: str | Path, guard: Collection[str] = ()) -> None:
    """Write CSV, TSV, JSON lines or parquet, by the file's ending; a further `.gz` compresses it.

    In CSV and TSV, a cell of a `guard` column that a spreadsheet would run as a formula gets a leading `'`.
    """
    path = Path(path)
    check_writable(path)
    suffix = file_format(path)
    if suffix == ".parquet":
        write_file(frame.apply(_of_one_type).to_parquet(index=False), path)
    elif suffix == ".jsonl":
        write_file(_json_lines(frame), path)
    else:
        write_file(_delimited(frame, "," if suffix == ".csv" else "\t", guard), path)


def write_file(content: str | bytes, path: Path) -> None:
    if isinstance(content, str):
        content = content.encode("utf-8", "backslashreplace")  # Half an emoji stays the JSON escape that it came as.
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(content) if path.suffix.lower() == ".gz" else content)


def _delimited(frame: pd.DataFrame, delimiter: str, guard: Collection[str]) -> str:
    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell

    def as_json(cell: Any) -> Any:
        return json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict) else cell

    guarded = frame.astype(object).assign(**{column: frame[column].map(as_text) for column in guard})
    guarded = pd.DataFrame([list(map(as_json, row)) for row in guarded.to_numpy(object)], None, frame.columns, object)
    # The csv module quotes only the line breaks that its terminator holds.
    return guarded.to_csv(index=False, sep=delimiter, lineterminator="\r\n")


def _json_lines(frame: pd.DataFrame) -> str:
    rows = (
        {name: None if is_missing(cell) else cell for name, cell in row.items()} for row in frame.to_dict("records")
    )
    return "".join(json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in rows)


def _of_one_type(column: pd.Series) -> pd.Series:
    """Parquet columns have one type, and a spreadsheet's may mix numbers with text."""
    if pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer") and any(isinstance(c, str) for c in column):
        return column.map(str, na_action="ignore")
    return column
