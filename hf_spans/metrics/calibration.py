"""Whether scores mean what they say."""

from collections.abc import Sequence

import numpy as np

_BINS = 10


def calibration_error(scores_and_outcomes: Sequence[tuple[float, bool]]) -> float:
    """The expected gap between a score and how often such answers are right, over ten bins of equal width."""
    scores, is_right = np.array(scores_and_outcomes, float).reshape(-1, 2).T
    bins = np.minimum(scores * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, scores - is_right)).sum() / max(len(scores), 1))
