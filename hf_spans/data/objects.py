"""JSON: an object a line, or one document that holds all the rows."""

import json
import re
from collections.abc import Iterator
from typing import Any

from hf_spans.data.columns import TEXT, find_column
from hf_spans.data.files import File
from hf_spans.data.limits import DEEPEST_NESTING, TOO_DEEP, is_too_deep
from hf_spans.data.problems import DataError
from hf_spans.data.squad import squad_questions
from hf_spans.data.table import Source

# JSON lines close their first object on its own line, and have more after it.
_JSON_LINES = re.compile(r"\s*\{[^\r\n]*\}\s*[\r\n]\s*\{")


def read_objects(file: File) -> Source:
    if _JSON_LINES.match(file.head) or not file.head.strip():
        return Source.of_dicts(file.name, lambda: _lines(file))
    try:
        content = json.loads(file.text())
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise DataError(f"{file.name}, line {error.lineno}: not JSON ({error.msg}).") from error
        return Source.of_dicts(file.name, lambda: _lines(file))
    if isinstance(content, list | dict) and is_too_deep(content):
        raise DataError(f"{file.name} {TOO_DEEP}.")
    return Source.of_list(file.name, _rows_in(file.name, content))


def _lines(file: File) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), start=1):
        if line.strip():
            try:
                row = json.loads(line.removeprefix("\ufeff"))
            except json.JSONDecodeError as error:
                raise DataError(
                    f"{file.name}, line {number}: not JSON ({error.msg}). Write one object a line."
                ) from error
            if line.count("[") + line.count("{") >= DEEPEST_NESTING and isinstance(row, dict) and is_too_deep(row):
                raise DataError(f"{file.name}, line {number} {TOO_DEEP}.")
            yield number, row


def _rows_in(name: str, content: Any) -> list[Any]:
    """A list of rows; SQuAD; the columns that pandas writes by default; rows under any one key; or a single row."""
    if not isinstance(content, dict):
        return content if isinstance(content, list) else [content]
    if isinstance(content.get("columns"), list) and isinstance(content.get("data"), list):
        rows = [dict(zip(content["columns"], row, strict=True)) for row in content["data"]]
        return _with_keys(rows, content.get("index", range(len(rows))))
    if isinstance(content.get("data"), list):
        return squad_questions(name, content["data"])
    values, text = list(content.values()), content.get(find_column(content, TEXT, {}))
    if values and all(isinstance(own, dict) and own.keys() == values[0].keys() for own in values):
        is_by_row = all(map(str.isdecimal, content)) or find_column(values[0], TEXT, {})
        if is_by_row:
            return _with_keys(values, content)
        return _with_keys([{column: own[key] for column, own in content.items()} for key in values[0]], values[0])
    if isinstance(text, list) and all(isinstance(own, list) and len(own) == len(text) for own in values):
        return [dict(zip(content, cells, strict=True)) for cells in zip(*values, strict=True)]
    lists = [own for own in values if isinstance(own, list) and own and all(isinstance(each, dict) for each in own)]
    return lists[0] if len(lists) == 1 and (text is None or _has_own_texts(lists[0], text)) else [content]


def _has_own_texts(objects: list[Any], beside: Any) -> bool:
    """Rows under a title do. A single row's spans or answers only quote its text."""
    texts = [each.get(find_column(each, TEXT, {})) for each in objects]
    return sum(isinstance(own, str) and own not in str(beside) for own in texts) > len(texts) / 2


def _with_keys(rows: list[Any], keys: Any) -> list[Any]:
    """Keys that do more than count the rows become a column."""
    if list(map(str, keys)) == list(map(str, range(len(rows)))):
        return rows
    return [{"key": key} | row for key, row in zip(keys, rows, strict=True)]
