"""The offset of O and the temperature that suit labelled rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hf_spans.core.decisions import fit_temperature
from hf_spans.tasks.tagging.pipeline import RowOutput, SpanTaggingPipeline
from hf_spans.tasks.tagging.scoring import outcomes, scores

_OUTSIDE_OFFSETS = sorted(np.linspace(-4, 1, 11).tolist(), key=abs)  # 0 comes first, and so wins a tie.


def fit_settings(pipeline: SpanTaggingPipeline, outputs: Sequence[RowOutput], fits_offset: bool) -> dict[str, Any]:
    """The offset with the best span F1, if it gains more than chance would, and then the temperature."""
    rows = [each.row for each in outputs]

    def f1_at(offset: float) -> float:
        return scores(rows, [[each.span for each in own] for own in pipeline.find(outputs, offset)])["f1"]

    settings = {}
    if fits_offset:
        chance = 0.25 / math.sqrt(1 + sum(len(row["spans"]) for row in rows))  # About half of F1's standard error.
        settings["outside_offset"] = max(_OUTSIDE_OFFSETS, key=lambda offset: f1_at(offset) - chance * bool(offset))
    by_row = pipeline.find(outputs, settings.get("outside_offset", pipeline.settings.outside_offset))
    is_right = [each for row, own in zip(rows, by_row, strict=True) for each in outcomes(row, [it.span for it in own])]
    if is_right:
        _, probabilities, tags = zip(*(each for own in by_row for each in own), strict=True)
        settings["temperature"] = fit_temperature(np.array(probabilities), np.array(tags), np.array(is_right))
    return settings
