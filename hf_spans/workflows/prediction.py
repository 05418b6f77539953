"""A file of rows in, the same rows with their results out, in bounded memory."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hf_spans.data.files import layout_in
from hf_spans.data.problems import BadRowsError, DataError, collected_warnings, count
from hf_spans.data.reading import open_table
from hf_spans.data.rows import Examples, Row
from hf_spans.data.saving import discard, naming_a_full_disk, replacing
from hf_spans.data.table import NumberedCells, Source, Table
from hf_spans.reports.answers import Answered, AnswerFile, with_results
from hf_spans.training.processes import Process, say, shared_results
from hf_spans.workflows.loading import load_pipeline, rows_for

logger = logging.getLogger(__name__)

_ALONE = Process()
_MOST_FAULTS = 10  # Parts of the file whose bad rows one message lists.

Part = tuple[Table, Examples]


def predict(
    model: Any,
    data: Any,
    output: str | Path | None = None,
    overwrite: bool = False,
    *,
    process: Process = _ALONE,
    **reading: Any,
) -> Any:
    """The input's columns plus the results: as a DataFrame, or written to `output`, which gives the number of rows.

    `model` is a folder, a Hub id or a pipeline; `reading` takes the options of `load_rows`. Where the input already has
    a column with a result's name, all the results' names get the prefix `predicted_`. An `output` that exists is
    replaced only if it holds earlier predictions for these rows, or with `overwrite`. Called again after a stop, it
    carries on. With the `launched_process()`, every process must make this call: each answers a share of the rows, and
    the first writes them all.
    """
    source = open_table(data, **layout_in(reading))
    pipeline = load_pipeline(model)
    file = None if output is None else AnswerFile(Path(output), pipeline, source)
    if file:
        file.check(overwrite)
    total, parts = _checked(pipeline, source, reading, file)
    unfinished = file.path.with_name(f".{file.path.name}.unfinished") if file else None
    if unfinished and unfinished.exists():
        say(process, f"Carrying on from {unfinished}.")
    waiting: deque[Part] = deque()  # The model reads a part ahead of its results.

    def chunks() -> Iterator[list[Row]]:
        for part in parts:
            waiting.append(part)
            yield part[1].rows

    answered = (
        Answered(*waiting.popleft(), own) for own in shared_results(pipeline, chunks(), total, process, unfinished)
    )
    if not file or not unfinished:
        return pd.concat(with_results(pipeline, answered), ignore_index=True) if total else source.whole().frame
    if process.process_index:
        return sum(len(each.results) for each in answered)
    with naming_a_full_disk(file.path), replacing(file.path, unfinished) as stream:
        file.write(answered, stream)
    discard(unfinished)
    return total


def _checked(pipeline: Any, source: Source, reading: Any, file: AnswerFile | None) -> tuple[int, Iterable[Part]]:
    """Go through the file once, so that its faults show before any work. Returns its rows' number, and its parts."""
    total, faults, part = 0, [], None
    gaps: list[int] = []
    for table in replace(source, rows=lambda: _noting_blanks(source.rows(), gaps)).parts():
        total += len(table.frame)
        try:
            part = table, rows_for(pipeline, table, "predict", **reading)
        except BadRowsError as error:
            faults.append(str(error))
            if len(faults) == _MOST_FAULTS:
                break
        if file:
            file.check_part(table, total)
    if faults:
        raise DataError("\n".join(faults))
    if gaps:
        logger.warning(f"{source.name}: leaving out {count(len(gaps), 'blank row')}, from row {gaps[0]} on.")

    def again(table: Table) -> Part:
        with collected_warnings():  # They have been shown.
            return table, rows_for(pipeline, table, "predict", **reading)

    return total, [part] if part and len(part[1].rows) == total else map(again, source.parts())


def _noting_blanks(rows: Iterable[NumberedCells], numbers: list[int]) -> Iterator[NumberedCells]:
    for number, cells in rows:
        if cells is None:
            numbers.append(number)
        yield number, cells
