"""Verdicts against their references, and the settings that suit labelled rows."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from hf_spans.core.decisions import fit_offsets, fit_temperature
from hf_spans.core.losses import IGNORED
from hf_spans.core.pipeline import Result
from hf_spans.data.rows import Row
from hf_spans.metrics.classes import macro_f1, macro_f1_by_aspect
from hf_spans.tasks.aspects.pipeline import RowOutput
from hf_spans.tasks.aspects.processing import label_numbers


def f1_by_aspect(rows: Sequence[Row], results: Sequence[Result]) -> dict[str, float]:
    found = [{aspect: verdict["label"] for aspect, verdict in result.items()} for result in results]
    return macro_f1_by_aspect([row["aspects"] for row in rows], found)


def scores_and_outcomes(row: Row, result: Result) -> list[tuple[float, bool]]:
    return [(result[name]["score"], result[name]["label"] == label) for name, label in row["aspects"].items() if label]


def polarity_accuracy(rows: Sequence[Row], results: Sequence[Result], not_mentioned: str | None) -> float:
    """As MAMS is scored: told that an aspect is mentioned, how often the likeliest other label is the right one."""
    outcomes = []
    for row, result in zip(rows, results, strict=True):
        for name, label in row["aspects"].items():
            if label not in (None, not_mentioned):
                others = {each: p for each, p in result[name].get("probabilities", {}).items() if each != not_mentioned}
                outcomes.append(max(others, key=others.__getitem__, default=None) == label)
    return fmean(outcomes or [0])


def fit_settings(config: Any, outputs: Sequence[RowOutput], fits_offsets: bool) -> dict[str, Any]:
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
