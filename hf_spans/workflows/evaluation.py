"""Scoring a model on labelled rows."""

from collections import defaultdict
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hf_spans.core.pipeline import Decodings
from hf_spans.core.registry import get_task
from hf_spans.core.task import Task
from hf_spans.data.problems import DataError
from hf_spans.data.rows import Row, texts_of
from hf_spans.training.tuning import calibration_of
from hf_spans.workflows.comparing import compare
from hf_spans.workflows.loading import load_pipeline, rows_for


def evaluate(
    model: Any, data: Any, errors: bool = False, plots: str | Path | None = None, against: Any = None, **reading: Any
) -> dict[str, Any]:
    """`score` is the task's metric on the pipeline's default answers; `scores` has every decoding, by name.

    `model` is a folder, a Hub id or a pipeline; `reading` takes the options of `load_rows`. With `errors`, the wrong
    rows are listed under that name, each with its `gold` and what was `predicted`. `plots` is a folder for a
    classifier's confusion, ROC and precision-recall plots. `against` is another model: the report gets its
    `score` on the same rows, this model's lead as `difference`, and the 95% `interval` of that.
    """
    if plots and not find_spec("matplotlib"):
        raise DataError("Plots need matplotlib: pip install 'hf-spans[plots]'")
    pipeline = load_pipeline(model)
    task = get_task(pipeline.task)
    examples = rows_for(pipeline, data, "evaluate", **reading)
    metric = task.metric(pipeline.settings, examples.columns)
    other = None if against is None else load_pipeline(against, task.name, device=pipeline.device)
    other_rows = other and rows_for(other, data, "evaluate", **reading).rows
    if other_rows and list(map(texts_of, other_rows)) != list(map(texts_of, examples.rows)):
        raise DataError(f"The two models read different texts from {examples.name}, so they cannot be compared.")
    decodings = pipeline.decode_all(examples.rows)
    summary = summarise(task, metric, pipeline.settings, examples.rows, decodings)
    decoding, score = next(iter(summary["scores"].items()))
    report = {"score": score, "metric": metric, "decoding": decoding, **summary, "counts": examples.counts}
    if other:
        report["against"] = compare(task, metric, examples.rows, decodings[decoding], other.default_results(other_rows))
    if plots:
        from hf_spans.reports.plots import write_plots

        write_plots(task.label_table(pipeline.settings, examples.rows, decodings[decoding]), Path(plots))
    if errors:
        shown = ["row", *(["id"] if "id" in examples.columns else []), *(role.name for role in pipeline.roles)]
        report["errors"] = [
            {name: row[name] for name in shown if name in row} | {"gold": sides[0], "predicted": sides[1]}
            for row, result in zip(examples.rows, decodings[decoding], strict=True)
            if (sides := task.disagreement(row, result))
        ]
    return report


def summarise(
    task: Task, metric: str, settings: Any, rows: Sequence[Row], decodings: Decodings, folds: Sequence[int] = ()
) -> dict[str, Any]:
    """The metric for each decoding: over all rows, by label and by fold. `details` are those of the default one."""
    default, labels = next(iter(decodings.values())), settings.labels
    details = task.details(settings, rows, default) | {"calibration_error": calibration_of(task, rows, default)}

    def over(indices: Sequence[int]) -> dict[str, Any]:
        own = [rows[i] for i in indices]
        scores = {name: task.score(metric, own, [results[i] for i in indices]) for name, results in decodings.items()}
        return {"rows": len(indices), "scores": scores}

    def by_label(indices: Sequence[int]) -> dict[str, Any]:
        groups = {label: [i for i in indices if rows[i].get(task.pipeline.label_role) == label] for label in labels}
        scored = {label: over(group) for label, group in groups.items() if group}
        return over(indices) | ({"by_label": scored} if scored else {})

    in_fold = defaultdict(list)
    for i, fold in enumerate(folds):
        in_fold[fold].append(i)
    summary = by_label(range(len(rows))) | {"details": details}
    if len(in_fold) > 1:
        summary["by_fold"] = {str(fold): by_label(in_fold[fold]) for fold in sorted(in_fold)}
    return summary
