"""Scoring a model on labelled rows."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any

from hf_spans.core.pipeline import Decodings
from hf_spans.core.registry import get_task
from hf_spans.core.task import Task
from hf_spans.data.rows import Row
from hf_spans.training.tuning import calibration_of
from hf_spans.workflows.loading import load_pipeline, rows_for


def evaluate(model: Any, data: Any, **reading: Any) -> dict[str, Any]:
    """`score` is the task's metric on the pipeline's default answers; `scores` has every decoding, by name.

    `model` is a folder, a Hub id or a pipeline; `reading` takes the options of `load_rows`.
    """
    pipeline = load_pipeline(model)
    task = get_task(pipeline.task)
    examples = rows_for(pipeline, data, "evaluate", **reading)
    metrics = task.metrics(pipeline.settings.columns or examples.columns)
    summary = summarise(task, metrics, examples.rows, pipeline.decode_all(examples.rows), examples.labels)
    decoding, score = next(iter(summary["scores"].items()))
    return {"score": score, "metric": metrics[0], "decoding": decoding, **summary, "counts": examples.counts}


def summarise(
    task: Task,
    metrics: Sequence[str],
    rows: Sequence[Row],
    decodings: Decodings,
    labels: Sequence[str],
    folds: Sequence[int] = (),
) -> dict[str, Any]:
    """The first metric for each decoding: over all rows, by label and by fold. `details` has all, for the default."""
    by_row = {name: list(map(partial(task.score, metrics[0]), rows, results)) for name, results in decodings.items()}
    default = next(iter(decodings.values()))
    details = {metric: fmean(map(partial(task.score, metric), rows, default)) for metric in metrics}
    details["calibration_error"] = calibration_of(task, rows, default)

    def over(indices: Sequence[int]) -> dict[str, Any]:
        scores = {name: fmean(row_scores[i] for i in indices) for name, row_scores in by_row.items()}
        return {"rows": len(indices), "scores": scores}

    def by_label(indices: Sequence[int]) -> dict[str, Any]:
        groups = {label: [i for i in indices if rows[i].get(task.pipeline.label_role) == label] for label in labels}
        return over(indices) | {"by_label": {label: over(group) for label, group in groups.items() if group}}

    in_fold = defaultdict(list)
    for i, fold in enumerate(folds):
        in_fold[fold].append(i)
    summary = by_label(range(len(rows))) | {"details": details}
    if len(in_fold) > 1:
        summary["by_fold"] = {str(fold): by_label(in_fold[fold]) for fold in sorted(in_fold)}
    return summary
