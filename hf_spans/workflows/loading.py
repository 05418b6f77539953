"""From a user's file to checked rows, and from a model's name to its pipeline."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import transformers

from hf_spans.core.registry import get_task, task_of
from hf_spans.core.task import Task
from hf_spans.data.columns import assign_columns
from hf_spans.data.labels import match_label
from hf_spans.data.problems import DataError, RowProblems, count
from hf_spans.data.reading import read_table
from hf_spans.data.rows import Examples, Row, rows_by_role
from hf_spans.registration import register

logger = logging.getLogger(__name__)


def load_rows(
    task: str,
    data: Any,
    purpose: Literal["train", "evaluate", "predict"] = "train",
    *,
    like: Any = None,
    labels: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
) -> Examples:
    """Read and check a file, DataFrame, Dataset or list of dicts. One `DataError` lists every bad row.

    Args:
        purpose: Rows to train on lose the empty ones. Rows to predict need no targets and are all kept: an empty or
            skipped one has its text blanked, so that it gets an empty result.
        like: The training rows, or a model's config, whose columns and labels these rows share.
        labels: The values allowed in the label column. By default, those that the training rows show.
        columns: The column for a role, where its name is not a usual one: `{"text": "body"}`.
        encoding: For a text file that is neither UTF-8 nor UTF-16.
        skip_bad_rows: Report bad rows and go on without them.

    ```python
    rows = load_rows("span-extraction", "train.csv", labels=["negative", "neutral", "positive"])
    ```
    """
    if isinstance(data, Examples):
        return data
    definition = get_task(task)
    table = read_table(data, encoding)
    inputs = definition.pipeline.roles
    roles = inputs if purpose == "predict" else (*inputs, *definition.targets)
    assigned = assign_columns(table.name, list(table.frame), roles, columns, like.columns if like else None)
    problems = RowProblems()
    rows = rows_by_role(table, assigned, problems)

    # A text with an empty field beside it is a fault where it should teach or score, and an empty result otherwise.
    needed = [role.name for role in (inputs if purpose == "predict" else inputs[:1])]
    filled = [row for row in rows if all(row[name].strip() for name in needed)]
    if labels is None:
        labels = like.labels if like else definition.find_labels(filled, assigned)
    counts = {"empty": len(rows) - len(filled) + table.blank_rows}
    if definition.pipeline.label_role in assigned:
        _check_labels(filled, definition, assigned[definition.pipeline.label_role], labels, purpose, problems)
    if purpose != "predict":
        counts |= definition.check_targets(filled, assigned, problems)

    bad = problems.row_numbers
    counts["skipped"] = len(bad)
    if bad and not skip_bad_rows:
        raise DataError(
            f"{table.name} has {count(len(bad), 'bad row')}:\n{problems}\n"
            "Mend the file, or pass --skip_bad_rows to go on without such rows."
        )
    if bad:
        logger.warning(f"{table.name}: skipping {count(len(bad), 'bad row')}:\n{problems}")

    if counts["empty"] and purpose == "predict":
        logger.warning(f"{table.name}: {count(counts['empty'], 'row')} with nothing to answer, for an empty cell.")

    usable = {row["row"] for row in filled} - bad
    if purpose != "predict" and not usable:
        raise DataError(f"{table.name} has no row with a text and a label that can be used.")
    if purpose == "predict":
        rows = [row if row["row"] in usable else row | {"text": ""} for row in rows]
    else:
        rows = [row for row in rows if row["row"] in usable or (purpose == "evaluate" and row["row"] not in bad)]
    return Examples(table.name, rows, assigned, list(labels), counts)


def _check_labels(
    rows: list[Row], task: Task, column: str, labels: Sequence[str], purpose: str, problems: RowProblems
) -> None:
    """Give each row its label's usual spelling, or report it."""
    mend = f"Use one of {', '.join(labels)}" if labels else "Fill it in"
    for row in rows:
        value = row[task.pipeline.label_role]
        if not value.strip():
            problems.add(row["row"], f"{column!r} is empty", mend)
        elif label := match_label(value, labels):
            row[task.pipeline.label_role] = label
        elif labels:
            declare = ", or list it with them under --labels" if purpose == "train" else ""
            problems.add(row["row"], f"{value!r} is an unknown {column}", mend + declare)


def load_pipeline(model: Any, **options: Any) -> Any:
    """The pipeline of a saved model, whatever its task. A pipeline is returned as it is."""
    if isinstance(model, transformers.Pipeline):
        return model
    register()
    if Path(model).is_dir() and not Path(model, "config.json").exists():
        raise DataError(f"{model} holds no finished model. If its run was stopped, start that run again to finish it.")
    return transformers.pipeline(task_of(load_config(model)).name, model=str(model), **options)


def load_config(name: str | Path) -> Any:
    if Path(name).is_file():
        raise DataError(f"{name} is a file, and a model is a folder or a Hub id.")
    try:
        return transformers.AutoConfig.from_pretrained(name)
    except OSError as error:
        if Path(name).is_dir():
            raise
        raise DataError(f"{name} is not a folder here, and could not be loaded from the Hub:\n{error}") from error
