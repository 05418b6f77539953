"""The texts of a table, whatever else it holds."""

from typing import Any

from hf_spans.data.cells import is_blank
from hf_spans.data.columns import TEXT, assign_columns
from hf_spans.data.problems import DataError
from hf_spans.data.reading import read_table
from hf_spans.data.rows import encodable


def read_texts(source: Any, text_column: str | None = None, **layout: Any) -> list[str]:
    """`source` is anything that `read_table` reads, or a list of strings."""
    table = read_table(source, purpose="train", **layout)
    column = assign_columns(table.name, list(table.frame), [TEXT], {"text": text_column} if text_column else {})["text"]
    if not (texts := [encodable(str(cell)) for cell in table.frame[column] if not is_blank(cell)]):
        raise DataError(f"{table.name} has no text.")
    return texts
