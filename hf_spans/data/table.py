"""A file's rows under their column names: all in memory, or a part at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import pandas as pd

from hf_spans.data.cells import is_list, named
from hf_spans.data.problems import DataError, list_rows

T = TypeVar("T")
ROWS_IN_A_PART, CHARACTERS_IN_A_PART = 2048, 1_000_000

NumberedCells = tuple[int, Sequence[Any] | None]  # A row's number as its editor shows it. A blank row has no cells.


def bounded(rows: Iterable[T], texts_in: Callable[[T], Iterable[str]], most: int | None = None) -> Iterator[list[T]]:
    """Lists that are bounded in their rows and in their characters."""
    part, characters = [], 0
    for row in rows:
        part.append(row)
        characters += sum(map(len, texts_in(row)))
        if len(part) == (most or ROWS_IN_A_PART) or characters >= CHARACTERS_IN_A_PART:
            yield part
            part, characters = [], 0
    if part:
        yield part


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


@dataclass
class Source:
    """A table that is yet to be read. Each call of `rows` goes through it from the top."""

    name: str
    columns: list[Any]
    rows: Callable[[], Iterable[NumberedCells]]
    class_names: dict[str, list[str]] = field(default_factory=dict)
    hub_id: str | None = None

    @classmethod
    def of_table(cls, table: Table) -> Self:
        def rows() -> Iterable[NumberedCells]:
            return zip(table.frame.index, table.frame.to_numpy(object).tolist(), strict=True)

        return cls(table.name, list(table.frame), rows, table.class_names, table.hub_id)

    @classmethod
    def of_dicts(cls, name: str, numbered: Callable[[], Iterable[tuple[int, Any]]]) -> Self:
        columns: dict[Any, None] = {}
        strays = []
        for number, row in numbered():
            if isinstance(row, dict):
                columns.update(dict.fromkeys(row))
            else:
                strays.append(number)
        if strays:
            raise DataError(f'{name}, {list_rows(strays)}: not an object with named fields, such as {{"text": "..."}}.')
        return cls(name, list(columns), lambda: ((number, list(map(row.get, columns))) for number, row in numbered()))

    @classmethod
    def of_list(cls, name: str, rows: Sequence[Any], first: int = 1) -> Self:
        """A string stands for a row with only a text."""
        return cls.of_dicts(
            name, lambda: enumerate(({"text": row} if isinstance(row, str) else row for row in rows), first)
        )

    def with_features(self, features: Any) -> Self:
        kinds = {column: getattr(kind, "feature", kind) for column, kind in (features or {}).items()}
        return replace(self, class_names={name: kind.names for name, kind in kinds.items() if hasattr(kind, "names")})

    def whole(self) -> Table:
        return self._table(list(self.rows()))

    def parts(self) -> Iterator[Table]:
        """Tables of a bounded size, each with a row or more."""
        filled = (row for row in self.rows() if row[1] is not None)
        return map(self._table, bounded(filled, lambda row: [cell for cell in row[1] or () if isinstance(cell, str)]))

    def _table(self, rows: list[NumberedCells]) -> Table:
        filled = {number: cells for number, cells in rows if cells is not None}
        frame = pd.DataFrame(list(filled.values()), list(filled), self.columns, object)
        return Table(self.name, frame, len(rows) - len(filled), self.class_names, self.hub_id)
