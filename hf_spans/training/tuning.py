"""Fitting a trained model's decoding settings to validation rows, and measuring what that does."""

import random
from collections.abc import Sequence
from typing import Any, TypeVar

from hf_spans.core.pipeline import Decodings, Result, SpansPipeline
from hf_spans.core.task import Task
from hf_spans.data.rows import Row, texts_of
from hf_spans.metrics.calibration import calibration_error

T = TypeVar("T")
FEWEST_ROWS, MOST_ROWS = 30, 1000


def enough_to_fit(rows: Sequence[T]) -> Sequence[T]:
    """No more rows than it takes to fit a number or two."""
    return rows if len(rows) <= MOST_ROWS else random.Random(0).sample(rows, MOST_ROWS)


def calibration_of(task: Task, rows: Sequence[Row], results: Sequence[Result]) -> float:
    return calibration_error([pair for pairs in map(task.scores_and_outcomes, rows, results) for pair in pairs])


def tune(
    task: Task, pipeline: SpansPipeline, rows: Sequence[Row], outputs: Sequence[Any], may_change_answers: bool = True
) -> tuple[dict[str, Any], Decodings]:
    """Fit the settings to the rows' outputs and put them in the config. Returns a report, and the rows' results.

    Both come from cross-fitting: each half of the rows is decoded with settings that were fitted to the other half.
    With too few rows nothing is fitted, and the report is empty.
    """
    numbers = {texts: i for i, texts in enumerate(dict.fromkeys(map(texts_of, rows)))}
    if len(rows) < FEWEST_ROWS or len(numbers) < 2:
        return {}, {name: pipeline.decode(outputs, name) for name in pipeline.decodings}
    half_of = [numbers[texts_of(row)] % 2 for row in rows]
    halves = [[output for output, own in zip(outputs, half_of, strict=True) if own == half] for half in (0, 1)]
    from_other_half = [task.tune(pipeline, enough_to_fit(half), may_change_answers) for half in reversed(halves)]

    def cross_fitted(name: str) -> list[Result]:
        results = [iter(pipeline.decode(halves[half], name, **from_other_half[half])) for half in (0, 1)]
        return [next(results[half]) for half in half_of]

    decodings = {name: cross_fitted(name) for name in pipeline.decodings}
    report: dict[str, Any] = {
        "rows": len(rows),
        "error_before": calibration_of(task, rows, pipeline.decode(outputs)),
        "error_after": calibration_of(task, rows, next(iter(decodings.values()))),
        "settings": task.tune(pipeline, enough_to_fit(outputs), may_change_answers),
    }
    pipeline.settings.update(report["settings"])
    return report, decodings
