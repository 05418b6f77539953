"""Choosing the span that is expected to overlap the references most, where labellers disagree."""

import numpy as np

_SPANS_WEIGHED, _SPANS_TRIED = 400, 30


def by_expected_overlap(
    starts: np.ndarray, ends: np.ndarray, weights: np.ndarray, references: int, wanted: int
) -> np.ndarray:
    """Indices of the likelier spans, by their expected overlap with the best of so many references drawn by weight.

    `starts` and `ends` count words.
    """
    weighed = np.argsort(-weights, kind="stable")[: max(_SPANS_WEIGHED, wanted)]
    tried = weighed[: max(_SPANS_TRIED, wanted), None]
    shared = np.minimum(ends[tried], ends[weighed]) - np.maximum(starts[tried], starts[weighed])
    either = np.maximum(ends[tried], ends[weighed]) - np.minimum(starts[tried], starts[weighed])
    overlaps = shared.clip(min=0) / either.clip(min=1)  # (tried, weighed)
    rising = overlaps.argsort(1)
    best_is_at_most = weights[weighed][rising].cumsum(1) / max(weights[weighed].sum(), 1e-300)
    chances = np.diff(best_is_at_most**references, axis=1, prepend=0)
    expected = (np.take_along_axis(overlaps, rising, 1) * chances).sum(1)
    # Spans that differ only in punctuation tie, and rounding error must not choose among them.
    return tried[np.argsort(-expected.round(9), kind="stable"), 0]
