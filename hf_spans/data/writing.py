"""Tables out to files, a part at a time."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import pandas as pd

from hf_spans.data.cells import as_text, is_missing
from hf_spans.data.files import file_format
from hf_spans.data.problems import DataError
from hf_spans.data.rows import encodable
from hf_spans.data.saving import as_bytes, replacing
from hf_spans.data.sheets import write_sheet

_FORMATS = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)[=+\-@\t\r]")  # A label such as -1 is none.


def check_writable(path: Path, *further_formats: str) -> None:
    if file_format(path) not in (formats := (*_FORMATS, *further_formats)) or path.is_dir():
        raise DataError(f"Cannot write {path}. Name a file that ends in one of {', '.join(formats)}.")


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write CSV, TSV, JSON lines, parquet or xlsx, by the file's ending; a further `.gz` compresses it."""
    check_writable(Path(path))
    with replacing(Path(path)) as stream:
        write_parts([frame], file_format(Path(path)), stream, lambda column: False)


def write_parts(
    frames: Iterable[pd.DataFrame], suffix: str, stream: IO[bytes], is_guarded: Callable[[int], bool]
) -> None:
    """`is_guarded` takes a column's number. In CSV and TSV, such a column's formulas get a leading `'`."""
    if suffix == ".parquet":
        return _write_parquet(frames, stream)
    if suffix == ".xlsx":
        return write_sheet(frames, stream)
    for number, frame in enumerate(frames):
        text = (
            _json_lines(frame) if suffix == ".jsonl" else _delimited(frame, suffix, is_guarded, has_header=not number)
        )
        stream.write(as_bytes(text))


def _delimited(frame: pd.DataFrame, suffix: str, is_guarded: Callable[[int], bool], has_header: bool) -> str:
    def written(cell: Any, guards: bool) -> Any:
        if isinstance(cell, str):
            return f"'{cell}" if guards and _FORMULA.match(cell) else cell
        return as_text(cell) if isinstance(cell, list | dict) else cell

    guarded = list(map(is_guarded, range(frame.shape[1])))
    cells = pd.DataFrame(
        [list(map(written, row, guarded)) for row in frame.to_numpy(object)], None, frame.columns, object
    )
    # The csv module quotes only the line breaks that its terminator holds.
    return cells.to_csv(index=False, header=has_header, sep="," if suffix == ".csv" else "\t", lineterminator="\r\n")


def _json_lines(frame: pd.DataFrame) -> str:
    rows = (
        {name: None if is_missing(cell) else cell for name, cell in row.items()} for row in frame.to_dict("records")
    )
    return "".join(json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in rows)


def _write_parquet(frames: Iterable[pd.DataFrame], stream: IO[bytes]) -> None:
    """A column has one type, which only the last part may settle. Where its cells share none, it is text."""
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    def column_of(cells: list[Any], kind: Any = None) -> Any:
        try:
            return pyarrow.array(cells, kind, from_pandas=True)
        except (pyarrow.ArrowException, ValueError, TypeError, OverflowError):
            return pyarrow.array([None if is_missing(cell) else encodable(as_text(cell)) for cell in cells])

    def shared(fields: tuple[Any, ...]) -> Any:
        with suppress(pyarrow.ArrowException):
            field = pyarrow.unify_schemas([pyarrow.schema([each]) for each in fields], promote_options="permissive")[0]
            if "struct<>" not in str(field.type):  # Parquet has no empty object.
                return field
        return fields[0].with_type(pyarrow.string())

    with TemporaryFile() as spool:
        schemas, sizes = [], []
        for frame in frames:
            batch = pyarrow.record_batch({str(name): column_of(frame[name].tolist()) for name in frame})
            schemas.append(batch.schema)
            sizes.append(spool.write(batch.serialize()))
        schema = pyarrow.schema(map(shared, zip(*schemas, strict=True)))
        spool.seek(0)
        with ParquetWriter(stream, schema) as writer:
            for own, size in zip(schemas, sizes, strict=True):
                columns = zip(pyarrow.ipc.read_record_batch(spool.read(size), own).columns, schema.types, strict=True)
                cast = [each if each.type == kind else column_of(each.to_pylist(), kind) for each, kind in columns]
                writer.write_batch(pyarrow.record_batch(cast, schema=schema))
