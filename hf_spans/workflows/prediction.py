"""A file of rows in, the same rows with their results out."""

from pathlib import Path
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from hf_spans.data.problems import DataError
from hf_spans.data.reading import read_table
from hf_spans.data.writing import check_writable, write_table
from hf_spans.workflows.loading import load_pipeline, load_rows


def predict(model: Any, data: Any, output: str | Path | None = None, **reading: Any) -> pd.DataFrame:
    """The input's columns plus the results, written to `output` if it is given.

    `model` is a folder, a Hub id or a pipeline; `reading` takes the options of `load_rows`. Where the input already has
    a column with a result's name, all the results' names get the prefix `predicted_`.
    """
    table = read_table(data, reading.pop("encoding", None))
    if output is not None:
        check_writable(Path(output))
        if Path(output).resolve() == Path(table.name).resolve():
            raise DataError(f"--output {output} is the input file. Name another.")
    pipeline = load_pipeline(model)
    rows = load_rows(pipeline.task, table, "predict", like=pipeline.model.config, **reading).rows
    results = list(tqdm(pipeline.results(rows), total=len(rows), unit="row", leave=False, disable=None))

    added = pd.DataFrame(results, index=table.frame.index)
    while {str(name).strip().lower() for name in table.frame} & set(added):
        added = added.add_prefix("predicted_")
    frame = pd.concat([table.frame, added], axis=1).reset_index(drop=True)
    if output is not None:
        write_table(frame, output, guard=list(added))
    return frame
