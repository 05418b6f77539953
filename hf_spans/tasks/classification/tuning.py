"""The thresholds and the temperature that suit labelled rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hf_spans.core.decisions import PRIOR_POWERS, fit_temperature
from hf_spans.core.pipeline import RowReadings
from hf_spans.metrics.classes import macro_f1
from hf_spans.tasks.classification.scoring import indicators, micro_f1

_THRESHOLDS = sorted(np.linspace(0.05, 0.9, 18), key=lambda each: abs(each - 0.5))  # The first wins a tie.
_FEWEST_ROWS_FOR_OWN_THRESHOLD = 30


def fit_settings(config: Any, outputs: Sequence[RowReadings], fits_thresholds: bool) -> dict[str, Any]:
    read = [each for each in outputs if each.readings]
    if not read:
        return {}
    probabilities = np.array([np.mean([own.probabilities for own in each.readings], axis=0) for each in read], float)
    is_true = indicators(config.labels, [each.row["label"] for each in read])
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

    thresholds = priors ** max(PRIOR_POWERS, key=gain)
    return (thresholds / thresholds.sum()).tolist()


def _for_each_label(probabilities: np.ndarray, is_true: np.ndarray) -> list[float]:
    """The threshold with the best F1 over all labels, or for a common label the one with its own best."""

    def best(at: Any) -> float:
        return round(
            float(max(_THRESHOLDS, key=lambda limit: micro_f1(is_true[:, at], probabilities[:, at] >= limit))), 2
        )

    shared = best(slice(None))
    return [best(i) if rows >= _FEWEST_ROWS_FOR_OWN_THRESHOLD else shared for i, rows in enumerate(is_true.sum(0))]
