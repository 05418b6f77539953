"""The offsets and the temperature that suit labelled rows."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from hf_spans.core.decisions import fit_offsets, fit_temperature
from hf_spans.core.losses import IGNORED
from hf_spans.core.pipeline import RowReadings
from hf_spans.metrics.classes import macro_f1
from hf_spans.tasks.aspects.processing import label_numbers


def fit_settings(config: Any, outputs: Sequence[RowReadings], fits_offsets: bool) -> dict[str, Any]:
    """The offsets with the best mean macro-F1. Then the temperature whose scores best foretell a right label."""
    read = [each for each in outputs if each.readings and any(each.row["aspects"].values())]
    if not read:
        return {}
    probabilities = np.array([np.mean([own.probabilities for own in each.readings], axis=0) for each in read])
    expected = np.array([label_numbers(each.row, config) for each in read])
    is_known = expected != IGNORED

    def score(chosen: np.ndarray) -> float:
        return fmean(
            macro_f1(expected[known, i], chosen[known, i]) for i, known in enumerate(is_known.T) if known.any()
        )

    settings = {"offsets": fit_offsets(probabilities, score).round(3).tolist()} if fits_offsets else {}
    chosen = (probabilities * np.exp(settings.get("offsets", config.offsets) or 0.0)).argmax(-1)
    temperature = fit_temperature(probabilities[is_known], chosen[is_known], (chosen == expected)[is_known])
    return settings | {"temperature": temperature}
