"""Figures that describe labelled rows and quote none of them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from hf_spans.core.task import Task
from hf_spans.data.rows import Examples, Row, texts_of

_MOST_LABELS = 20


def text_length(row: Row) -> int:
    return sum(map(len, texts_of(row)))


def spread(lengths: Sequence[int]) -> dict[str, int]:
    return {"median": round(float(np.median(lengths))), "longest": max(lengths)}


def describe_rows(task: Task, examples: Examples) -> dict[str, Any]:
    """For a model's config, and so for its card."""
    marks = (task.marks(row, examples.labels) for row in examples.rows)
    counts = Counter(label for own in marks for label in dict.fromkeys(mark.label for mark in own))
    return {
        "dataset": examples.hub_id,
        "rows": len(examples.rows),
        "characters": spread(list(map(text_length, examples.rows))),
        "is_taught": any("teacher" in row for row in examples.rows),
        "labels": len(counts),
        "commonest_labels": counts.most_common(_MOST_LABELS),
    }
