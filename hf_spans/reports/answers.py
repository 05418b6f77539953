"""A table's rows with their results, as a file of any of the formats that `predict` writes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any, NamedTuple

import pandas as pd

from hf_spans.core.registry import get_task
from hf_spans.data.cells import as_text
from hf_spans.data.conll import conll_lines
from hf_spans.data.files import file_format
from hf_spans.data.problems import DataError, collected_warnings
from hf_spans.data.reading import open_table
from hf_spans.data.rows import TEXT_ROLES, Examples, Row
from hf_spans.data.saving import as_bytes
from hf_spans.data.sheets import check_fits
from hf_spans.data.table import Source, Table
from hf_spans.data.writing import check_writable, write_parts
from hf_spans.reports.highlights import Highlighted, coloured_cell
from hf_spans.reports.pages import check_replaceable

_CONLL, _HTML, _XLSX = ".conll", ".html", ".xlsx"


class Answered(NamedTuple):
    table: Table
    examples: Examples
    results: list[Any]


def result_columns(pipeline: Any, row: Row) -> list[str]:
    """For rows like this one. They come from an example, since an empty text's result may lack some."""
    example: Row = get_task(pipeline.task).example(pipeline.settings) | ({"words": []} if "words" in row else {})
    return list(pipeline.flatten(example, next(pipeline.results([example]))))


def with_results(pipeline: Any, answered: Iterable[Answered], in_colour: bool = False) -> Iterator[pd.DataFrame]:
    columns: list[str] = []
    colours: dict[str, str] = {}
    for table, examples, results in answered:
        own, rows = table.frame.copy(), examples.rows
        columns = columns or result_columns(pipeline, rows[0])
        if in_colour:
            marks = list(map(pipeline.highlights, rows, results))
            for role in examples.columns.keys() & TEXT_ROLES:
                cells = map(partial(coloured_cell, role, colours), own[examples.columns[role]], rows, marks)
                own[examples.columns[role]] = pd.Series(cells, own.index, object)
        added = [list(map(each.get, columns)) for each in map(pipeline.flatten, rows, results)]
        yield pd.concat([own, pd.DataFrame(added, own.index, _apart_from(own, columns))], axis=1)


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
        elif suffix in (_CONLL, _XLSX):  # Predicted tags look like any others, and people work in a workbook.
            raise DataError(f"{path} exists. Name another --output, or pass --overwrite.")
        elif not self._holds_predictions():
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
            shown = [
                each for part in answered for each in Highlighted.of(pipeline, part.examples.rows, part.results).rows
            ]
            stream.write(as_bytes(Highlighted(shown).html("page.html")))
        elif suffix == _CONLL:
            for table, examples, results in answered:
                sentences = zip(
                    table.with_class_names().to_numpy(object),
                    map(pipeline.tagged_words, examples.rows, results),
                    strict=True,
                )
                stream.write(as_bytes("".join(conll_lines(cells, *tagged) for cells, tagged in sentences)))
        else:
            frames = with_results(pipeline, answered, suffix == _XLSX and pipeline.can_highlight())
            write_parts(frames, suffix, stream, lambda column: column >= len(self.source.columns))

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


def _spelled(cells: Iterable[Any]) -> list[str]:
    return [as_text(cell) for cell in cells]
