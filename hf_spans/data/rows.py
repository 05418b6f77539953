"""A table's rows under the names of their roles, as tasks read them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hf_spans.data.cells import is_missing
from hf_spans.data.columns import Role
from hf_spans.data.limits import LONGEST_TEXT, TOO_LONG
from hf_spans.data.problems import RowProblems
from hf_spans.data.table import Table

Row = dict[str, Any]

TEXT_ROLES = ("text", "second_text")
_HALF_EMOJI = re.compile("[\ud800-\udfff]")


@dataclass
class Examples:
    """Checked rows, each with its roles, its `id` and its `row` number, and what was learned while reading them."""

    name: str
    rows: list[Row]
    columns: dict[str, str]
    labels: list[str]
    counts: dict[str, int]
    targets: list[str] = field(default_factory=list)  # What each row has a label for, if several, such as aspects.
    hub_id: str | None = None  # `owner/name:split`, if they came from the Hub.

    def counted(self) -> str:
        """The counts above zero, for a person to read."""
        return ", ".join(f"{what.replace('_', ' ')}: {number:,}" for what, number in self.counts.items() if number)


def texts_of(row: Row) -> tuple[str, ...]:
    return tuple([row[role] for role in TEXT_ROLES if role in row])


def has_text(row: Row) -> bool:
    return any(map(str.strip, texts_of(row)))


def encodable(text: str) -> str:
    """The text at the same length, less the lone surrogates (halves of emoji) that Arrow and tokenizers refuse."""
    return text if text.isascii() else _HALF_EMOJI.sub("\ufffd", text)


def rows_by_role(table: Table, roles: Sequence[Role], columns: Mapping[str, str], problems: RowProblems) -> list[Row]:
    """Every row of the table, with each plain role's cell as a string. Rows with no id take their number."""
    rows: list[Row] = [{"row": number, "id": str(number)} for number in table.frame.index.tolist()]
    nested = {role.name for role in roles if role.is_nested}
    for role, column in columns.items():
        for row, cell in zip(rows, table.frame[column].tolist(), strict=True):
            if role in nested:
                row[role] = cell
                continue
            if isinstance(cell, list | dict | bytes):
                problems.add(row["row"], f"{column!r} holds {type(cell).__name__} data", "Give it as plain text")
            row[role] = "" if is_missing(cell) else encodable(str(cell))
            if len(row[role]) > LONGEST_TEXT:
                problems.add(row["row"], f"{column!r} {TOO_LONG}", "Split it")
                row[role] = ""
    return rows
