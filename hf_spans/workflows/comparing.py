"""Two models on the same rows."""

from collections.abc import Sequence
from typing import Any

from hf_spans.core.task import Task
from hf_spans.data.rows import Row, texts_of
from hf_spans.metrics.paired import paired_interval


def compare(
    task: Task, metric: str, rows: Sequence[Row], results: Sequence[Any], other: Sequence[Any]
) -> dict[str, Any]:
    """The `other` results' score, by how much `results` beat it, and the 95% interval of that difference."""

    def difference(indices: Sequence[int]) -> float:
        own_rows = [rows[i] for i in indices]
        ours, theirs = (task.score(metric, own_rows, [each[i] for i in indices]) for each in (results, other))
        return ours - theirs

    return {
        "score": task.score(metric, rows, other),
        "difference": difference(range(len(rows))),
        "interval": paired_interval(difference, list(map(texts_of, rows))),
    }


def in_words(comparison: dict[str, Any], this: str, other: str) -> str:
    score, difference, interval = (comparison[name] for name in ("score", "difference", "interval"))
    said = f"{this} scores {score + difference:.4f} and {other} {score:.4f}: a difference of {difference:+.4f}"
    if interval is None or interval == [0, 0]:
        return f"{said}."
    verdict = "within chance" if interval[0] <= 0 <= interval[1] else "more than chance"
    return f"{said}, which is {verdict} (95% interval {interval[0]:+.4f} to {interval[1]:+.4f})."
