"""Labels against their references."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from hf_spans.core.pipeline import Result
from hf_spans.data.rows import Row
from hf_spans.metrics.ranking import LabelTable

_RANKS = (1, 3, 5)


def chosen(result: Result) -> list[str]:
    return result.get("labels", [result["label"]] if result["label"] else [])


def label_table(labels: Sequence[str], rows: Sequence[Row], results: Sequence[Result]) -> LabelTable:
    """A label that only the rows have gets a column too."""
    names = list(dict.fromkeys([*labels, *(label for row in rows for label in row["label"])]))
    probabilities = [[result.get("probabilities", {}).get(name, 0.0) for name in names] for result in results]
    is_true, is_chosen = (
        indicators(names, [row["label"] for row in rows]),
        indicators(names, list(map(chosen, results))),
    )
    return LabelTable(names, is_true, is_chosen, np.array(probabilities))


def details(table: LabelTable, is_multi_label: bool) -> dict[str, Any]:
    by_label = table.by_label()
    ranks = [k for k in _RANKS if k < len(table.labels) and (is_multi_label or k > 1)]
    return {
        "accuracy": float((table.is_true == table.is_chosen).all(1).mean()),
        "macro_f1": fmean([own["f1"] for own in by_label.values()] or [0]),
        **({"micro_f1": micro_f1(table.is_true, table.is_chosen)} if is_multi_label else {}),
        **{name: float(score) for k in ranks for name, score in table.at(k).items()},
        **table.areas(),
        "by_label": by_label,
    }


def micro_f1(is_true: np.ndarray, is_chosen: np.ndarray) -> float:
    return float(2 * (is_true & is_chosen).sum() / max(is_true.sum() + is_chosen.sum(), 1))


def indicators(names: Sequence[str], by_row: Sequence[Sequence[str]]) -> np.ndarray:
    numbers, indicators = {name: i for i, name in enumerate(names)}, np.zeros((len(by_row), len(names)), bool)
    for own, labels in zip(indicators, by_row, strict=True):
        own[[numbers[label] for label in labels if label in numbers]] = True
    return indicators
