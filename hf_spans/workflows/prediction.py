"""A file of rows in, the same rows with their results out."""

from pathlib import Path
from typing import Any

import pandas as pd

from hf_spans.data.conll import conll_lines
from hf_spans.data.problems import DataError
from hf_spans.data.reading import Table, file_format, read_table
from hf_spans.data.rows import Row
from hf_spans.data.writing import check_writable, write_file, write_table
from hf_spans.reports.highlights import Highlighted
from hf_spans.reports.pages import check_replaceable
from hf_spans.training.processes import Process, map_rows
from hf_spans.workflows.loading import load_pipeline, rows_for

_CONLL, _HTML = ".conll", ".html"
_ALONE = Process()


def predict(
    model: Any,
    data: Any,
    output: str | Path | None = None,
    overwrite: bool = False,
    *,
    process: Process = _ALONE,
    **reading: Any,
) -> pd.DataFrame:
    """The input's columns plus the results, written to `output` if it is given.

    `model` is a folder, a Hub id or a pipeline; `reading` takes the options of `load_rows`. Where the input already has
    a column with a result's name, all the results' names get the prefix `predicted_`. An `output` that exists is
    replaced only if it holds earlier predictions, or with `overwrite`. With the `launched_process()`, every process
    must make this call: each answers a share of the rows, and the first writes them all.
    """
    table = read_table(data, reading.pop("encoding", None))
    if output is not None:
        check_writable(Path(output), _CONLL, _HTML)
        if Path(output).resolve() == Path(table.name).resolve():
            raise DataError(f"--output {output} is the input file. Name another.")
    pipeline = load_pipeline(model)
    rows = rows_for(pipeline, table, "predict", **reading).rows
    if output is not None:
        _check_output(Path(output), pipeline, rows[0], overwrite)
    return add_results(pipeline, table, rows, output, process)


def add_results(
    pipeline: Any, table: Table, rows: list[Row], output: str | Path | None, process: Process = _ALONE
) -> pd.DataFrame:
    results = map_rows(lambda chunk: list(pipeline.results(chunk)), rows, "predicting", process)
    added = pd.DataFrame(map(pipeline.flatten, rows, results), index=table.frame.index)
    while {str(name).strip().lower() for name in table.frame} & {name.lower() for name in added}:
        added = added.add_prefix("predicted_")
    frame = pd.concat([table.frame, added], axis=1).reset_index(drop=True)
    if output is None or process.process_index:
        return frame
    if file_format(Path(output)) == _HTML:
        Highlighted.of(pipeline, rows, results).save(output, overwrite=True)
    elif file_format(Path(output)) == _CONLL:
        sentences = zip(
            table.with_class_names().to_numpy(object), map(pipeline.tagged_words, rows, results), strict=True
        )
        write_file("".join(conll_lines(cells, *tagged) for cells, tagged in sentences), Path(output))
    else:
        write_table(frame, output, guard=list(added))
    return frame


def _check_output(path: Path, pipeline: Any, row: Row, overwrite: bool) -> None:
    is_replaced = path.exists() and path.stat().st_size and not overwrite
    if file_format(path) == _HTML:
        pipeline.check_highlights()
        if is_replaced:
            check_replaceable(path)
    elif file_format(path) == _CONLL:
        pipeline.tagged_words(row, next(pipeline.results([row])))  # Another task refuses now, and not after every row.
        if is_replaced:  # Predicted tags look like any others.
            raise DataError(f"{path} exists. Name another --output, or pass --overwrite.")
    elif is_replaced:
        result_names = list(pipeline.flatten(row, next(pipeline.results([row]))))
        try:
            names = [str(name).replace("predicted_", "") for name in read_table(path).frame]
        except DataError:
            names = []
        if names[-len(result_names) :] != result_names:
            raise DataError(
                f"{path} exists, and does not hold predictions. Name another --output, or pass --overwrite."
            )
