"""Labels against their references, and the settings that suit labelled rows."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from hf_spans.core.decisions import fit_temperature
from hf_spans.core.pipeline import Result
from hf_spans.data.rows import Row
from hf_spans.metrics.classes import macro_f1
from hf_spans.metrics.ranking import LabelTable
from hf_spans.tasks.classification.pipeline import RowOutput

_RANKS = (1, 3, 5)
_PRIOR_POWERS = np.linspace(0, 1, 11)
_THRESHOLDS = sorted(np.linspace(0.05, 0.9, 18), key=lambda each: abs(each - 0.5))  # The first wins a tie.
_FEWEST_ROWS_FOR_OWN_THRESHOLD = 30


def chosen(result: Result) -> list[str]:
    return result.get("labels", [result["label"]] if result["label"] else [])


def label_table(labels: Sequence[str], rows: Sequence[Row], results: Sequence[Result]) -> LabelTable:
    """A label that only the rows have gets a column too."""
    names = list(dict.fromkeys([*labels, *(label for row in rows for label in row["label"])]))
    probabilities = [[result.get("probabilities", {}).get(name, 0.0) for name in names] for result in results]
    sides = (row["label"] for row in rows), map(chosen, results)
    return LabelTable(names, *(_marks(names, list(side)) for side in sides), np.array(probabilities))


def details(table: LabelTable, is_multi_label: bool) -> dict[str, Any]:
    by_label = table.by_label()
    ranks = [k for k in _RANKS if k < len(table.labels) and (is_multi_label or k > 1)]
    return {
        "accuracy": float((table.is_true == table.is_chosen).all(1).mean()),
        "macro_f1": fmean([own["f1"] for own in by_label.values()] or [0]),
        **({"micro_f1": _f1(table.is_true, table.is_chosen)} if is_multi_label else {}),
        **{name: float(score) for k in ranks for name, score in table.at(k).items()},
        **table.areas(),
        "by_label": by_label,
    }


def fit_settings(config: Any, outputs: Sequence[RowOutput], fits_thresholds: bool) -> dict[str, Any]:
    read = [each for each in outputs if each.readings]
    if not read:
        return {}
    probabilities = np.array([np.mean([own.probabilities for own in each.readings], axis=0) for each in read], float)
    is_true = _marks(config.labels, [each.row["label"] for each in read])
    if config.multi_label:
        return {"thresholds": _for_each_label(probabilities, is_true)} if fits_thresholds else {}
    settings = {"thresholds": _by_priors(probabilities, is_true)} if fits_thresholds else {}
    best = (probabilities / (settings.get("thresholds", config.thresholds) or 1.0)).argmax(1)
    return settings | {"temperature": fit_temperature(probabilities, best, is_true[np.arange(len(best)), best])}


def _by_priors(probabilities: np.ndarray, is_true: np.ndarray) -> list[float]:
    """A power of each label's prior: the one with the best macro-F1, if it gains more than chance would."""
    priors, expected = probabilities.mean(0).clip(min=1e-9), np.where(is_true.any(1), is_true.argmax(1), -1)
    chance = 0.25 / math.sqrt(len(expected))

    def gain(power: float) -> float:
        return macro_f1(expected, (probabilities / priors**power).argmax(1)) - chance * bool(power)

    thresholds = priors ** max(_PRIOR_POWERS, key=gain)
    return (thresholds / thresholds.sum()).tolist()


def _for_each_label(probabilities: np.ndarray, is_true: np.ndarray) -> list[float]:
    """The threshold with the best F1 over all labels, or for a common label the one with its own best."""

    def best(at: Any) -> float:
        return round(float(max(_THRESHOLDS, key=lambda limit: _f1(is_true[:, at], probabilities[:, at] >= limit))), 2)

    shared = best(slice(None))
    return [best(i) if rows >= _FEWEST_ROWS_FOR_OWN_THRESHOLD else shared for i, rows in enumerate(is_true.sum(0))]


def _f1(is_true: np.ndarray, is_chosen: np.ndarray) -> float:
    return float(2 * (is_true & is_chosen).sum() / max(is_true.sum() + is_chosen.sum(), 1))


def _marks(names: Sequence[str], by_row: Sequence[Sequence[str]]) -> np.ndarray:
    numbers, marks = {name: i for i, name in enumerate(names)}, np.zeros((len(by_row), len(names)), bool)
    for own, labels in zip(marks, by_row, strict=True):
        own[[numbers[label] for label in labels if label in numbers]] = True
    return marks
