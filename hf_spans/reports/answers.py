"""A table's rows with their results, as a file of any of the formats that `predict` writes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, cycle, islice, zip_longest
from pathlib import Path
from typing import IO, Any, NamedTuple

import pandas as pd

from hf_spans.core.registry import get_task
from hf_spans.data.cells import as_text
from hf_spans.data.conll import conll_lines
from hf_spans.data.files import file_format
from hf_spans.data.problems import DataError, collected_warnings
from hf_spans.data.reading import open_table
from hf_spans.data.rows import TEXT_ROLES, Row
from hf_spans.data.saving import as_bytes
from hf_spans.data.sheets import Coloured, check_fits
from hf_spans.data.table import Source, Table
from hf_spans.data.writing import check_writable, write_parts
from hf_spans.reports.highlights import Highlighted, stretches
from hf_spans.reports.pages import check_replaceable

_CONLL, _HTML, _XLSX = ".conll", ".html", ".xlsx"
_FONT_COLOURS = ("C2410C", "1D4ED8", "15803D", "A21CAF", "B91C1C", "0E7490")


class Answered(NamedTuple):
    table: Table
    rows: list[Row]
    results: list[Any]


def result_columns(pipeline: Any, row: Row) -> list[str]:
    """For rows like this one. They come from an example, since an empty text's result may lack some."""
    example: Row = get_task(pipeline.task).example(pipeline.settings) | ({"words": []} if "words" in row else {})
    return list(pipeline.flatten(example, next(pipeline.results([example]))))


def with_results(pipeline: Any, part: Answered, columns: list[str]) -> pd.DataFrame:
    own = part.table.frame
    cells = [list(map(each.get, columns)) for each in map(pipeline.flatten, part.rows, part.results)]
    return pd.concat([own, pd.DataFrame(cells, own.index, _apart_from(own, columns))], axis=1)


def _apart_from(taken: Iterable[Any], names: list[str]) -> list[str]:
    while {str(name).strip().lower() for name in taken} & {name.lower() for name in names}:
        names = [f"predicted_{name}" for name in names]
    return names


@dataclass
class AnswerFile:
    path: Path
    pipeline: Any
    source: Source

    def check(self, overwrite: bool) -> None:
        path, suffix = self.path, file_format(self.path)
        check_writable(path, _CONLL, _HTML)
        if path.exists() and Path(self.source.name).exists() and path.samefile(self.source.name):
            raise DataError(f"--output {path} is the input file. Name another.")
        if suffix == _HTML:
            self.pipeline.check_highlights()
        elif suffix == _CONLL:
            self.pipeline.tagged_words({"text": ""}, [])  # Another task refuses now, and not after every row.
        if overwrite or not path.exists() or not path.stat().st_size:
            return
        if suffix == _HTML:
            check_replaceable(path)
        elif suffix == _CONLL or not self._holds_predictions():  # Predicted tags look like any others.
            raise DataError(
                f"{path} exists, and does not hold predictions for these rows. "
                "Name another --output, or pass --overwrite."
            )

    def check_part(self, table: Table, rows_so_far: int) -> None:
        if file_format(self.path) == _XLSX:
            check_fits(table.frame, rows_so_far)

    def write(self, answered: Iterator[Answered], stream: IO[bytes]) -> None:
        pipeline, suffix = self.pipeline, file_format(self.path)
        if suffix == _HTML:
            shown = [each for part in answered for each in Highlighted.of(pipeline, part.rows, part.results).rows]
            stream.write(as_bytes(Highlighted(shown).html("page.html")))
        elif suffix == _CONLL:
            for table, rows, results in answered:
                sentences = zip(
                    table.with_class_names().to_numpy(object), map(pipeline.tagged_words, rows, results), strict=True
                )
                stream.write(as_bytes("".join(conll_lines(cells, *tagged) for cells, tagged in sentences)))
        elif first := next(answered, None):
            columns = result_columns(pipeline, first.rows[0])
            colours: dict[str, str] = {}
            frames = (
                self._in_colour(frame, part, colours) if suffix == _XLSX else frame
                for part in chain([first], answered)
                for frame in [with_results(pipeline, part, columns)]
            )
            write_parts(frames, suffix, stream, _apart_from(self.source.columns, columns))

    def _holds_predictions(self) -> bool:
        """The input's own columns and rows, or its first rows, and then only results."""
        own, named = list(map(str, self.source.columns)), result_columns(self.pipeline, {})
        try:
            with collected_warnings():
                earlier = open_table(self.path, header_row=1)
            added = [str(name).replace("predicted_", "") for name in earlier.columns[len(own) :]]
            if earlier.columns[: len(own)] != own or added not in (named, result_columns(self.pipeline, {"words": []})):
                return False
            old, new = ((cells for _, cells in each.rows() if cells is not None) for each in (earlier, self.source))
            return all(
                _spelled(this[: len(own)]) == _spelled(that or []) for this, that in zip_longest(old, new) if this
            )
        except DataError:
            return False

    def _in_colour(self, frame: pd.DataFrame, part: Answered, colours: dict[str, str]) -> pd.DataFrame:
        """The spans stand out in the cells of their texts. `colours` gains each new label's."""
        if not self.pipeline.can_highlight():
            return frame
        marks = list(map(self.pipeline.highlights, part.rows, part.results))
        for label in (mark.label for own in marks for mark in own if mark.label not in colours):
            colours[label] = next(islice(cycle(_FONT_COLOURS), len(colours), None))

        def coloured(cell: Any, row: Row, own: Any, role: str) -> Any:
            parts = [(text, colours[over[0].label] if over else None) for text, over in stretches(row, role, own)]
            return (
                Coloured(parts)
                if isinstance(cell, str) and cell == row[role] and any(each for _, each in parts)
                else cell
            )

        for role in TEXT_ROLES:
            texts = [row.get(role) for row in part.rows]
            for column in part.table.frame if role in part.rows[0] else ():
                cells = part.table.frame[column].tolist()
                if all(cell == text for cell, text in zip(cells, texts, strict=True) if text and isinstance(cell, str)):
                    frame[column] = pd.Series(
                        [coloured(*each, role) for each in zip(cells, part.rows, marks, strict=True)],
                        frame.index,
                        object,
                    )
        return frame


def _spelled(cells: Iterable[Any]) -> list[str]:
    return [as_text(cell) for cell in cells]
